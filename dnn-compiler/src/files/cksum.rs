//! The checksum of POSIX's `cksum`, by which a user can tell which file a program was built from.
//!
//! It guards against accidents only. Every build pays for it unoptimized, where a cryptographic
//! hash would take longer than all the rest of the macro.

const POLYNOMIAL: u32 = 0x04c1_1db7;

/// The remainder that each value of the top byte leaves.
static REMAINDERS: [u32; 256] = {
    let (mut remainders, mut byte) = ([0; 256], 0);
    while byte < remainders.len() {
        let (mut remainder, mut bit) = ((byte as u32) << 24, 0);
        while bit < 8 {
            remainder = (remainder << 1) ^ if remainder >> 31 == 1 { POLYNOMIAL } else { 0 };
            bit += 1;
        }
        remainders[byte] = remainder;
        byte += 1;
    }
    remainders
};

pub fn cksum(bytes: &[u8]) -> u32 {
    // The length follows the content, in as few bytes as hold it.
    let length = bytes.len().to_le_bytes();
    let unused = bytes.len().leading_zeros() as usize / 8;
    !divide(divide(0, bytes), &length[..length.len() - unused])
}

fn divide(mut remainder: u32, mut bytes: &[u8]) -> u32 {
    // Unoptimized, a pattern is several times faster than an iterator.
    while let [byte, rest @ ..] = bytes {
        remainder = (remainder << 8) ^ REMAINDERS[((remainder >> 24) as u8 ^ *byte) as usize];
        bytes = rest;
    }
    remainder
}
