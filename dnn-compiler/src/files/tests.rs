use super::cksum::cksum;
use super::web_page::is_web_page;
use super::{FilePath, Files};

/// The expected values are those of GNU's `cksum`.
#[test]
fn checksums_are_those_of_cksum() {
    assert_eq!(cksum(b""), 4_294_967_295);
    assert_eq!(cksum(b"123456789"), 930_766_865);
    assert_eq!(cksum(&[0; 256]), 4_215_202_376);
    assert_eq!(cksum(&vec![0xff; 70_000]), 2_060_310_866);
}

#[test]
fn a_web_page_is_known_in_any_case_and_encoding() {
    for page in ["<!DOCTYPE html>", "\n\n \t\r\n<html lang=en>", "<HEAD>", "<!-- a -->", "<?xml "] {
        let marked = format!("\u{feff}{page}");
        let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
        let encodings: [Vec<u8>; 4] =
            [page.into(), marked.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
        assert!(encodings.iter().all(|bytes| is_web_page(bytes)), "{page}");
    }
    // A safetensors header may have 60 bytes, which is `<`.
    assert!(!is_web_page(b"<\0\0\0\0\0\0\0{"));
}

#[test]
fn a_variable_is_shown_by_its_name() {
    let mut path = FilePath::default();
    path.push_variable("FOLDER", env!("CARGO_MANIFEST_DIR"));
    path.push_text("/gone.npz");
    let refusal = Files::under("elsewhere".into()).read(&path).unwrap_err();
    assert_eq!(refusal.cause, "${FOLDER}/gone.npz does not exist");
    assert!(refusal.help.contains("`FOLDER`"), "{refusal}");
}
