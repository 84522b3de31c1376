//! The zip archives that NumPy, PyTorch and Keras write.

use std::borrow::Cow;

use miniz_oxide::inflate::decompress_to_vec_with_limit;
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveEntryWayfinder, ZipSliceArchive};

use super::refusals::{damaged, too_large, truncated};
use crate::error::Refusal;
use crate::limits;
use crate::text::quoted;

pub struct Archive<'a> {
    zip: ZipSliceArchive<&'a [u8]>,
    pub members: Vec<Member>,
    /// The size of all members once inflated.
    pub inflated_bytes: usize,
}

pub struct Member {
    pub name: String,
    place: ZipArchiveEntryWayfinder,
    method: CompressionMethod,
    encrypted: bool,
    checksum: u32,
}

impl<'a> Archive<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, Refusal> {
        let zip = ZipArchive::from_slice(bytes)
            .map_err(|_| truncated("the directory that ends a zip archive is missing"))?;
        let (mut members, mut inflated, mut compressed) = (Vec::new(), 0_u64, 0_u64);
        for entry in zip.entries() {
            let entry = entry.map_err(|_| damaged("its zip directory cannot be read"))?;
            inflated = inflated.saturating_add(entry.uncompressed_size_hint());
            compressed = compressed.saturating_add(entry.compressed_size_hint());
            members.push(Member {
                name: String::from_utf8_lossy(entry.file_path().as_bytes()).into_owned(),
                place: entry.wayfinder(),
                method: entry.compression_method(),
                encrypted: entry.flags().is_encrypted(),
                checksum: entry.crc32(),
            });
        }
        let (times, more) = limits::INFLATION;
        let limit = limits::FILE_BYTES.min(times * bytes.len() as u64 + more);
        if inflated > limit {
            let limit = limit >> 20;
            return Err(too_large(format!("inflates to more than its limit of {limit} MiB")));
        }
        // Members that overlap would have the same bytes inflated again and again.
        if compressed > bytes.len() as u64 {
            return Err(damaged("its zip directory claims more than the file holds"));
        }
        // A member lost from the directory could pass for a layer without a bias.
        if (members.len() as u64) < zip.entries_hint() {
            return Err(damaged("its zip directory lacks members"));
        }
        Ok(Self { zip, members, inflated_bytes: inflated as usize })
    }

    pub fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    /// The member's content, once its name, size and checksum are verified.
    pub fn read(&self, member: &Member) -> Result<Cow<'_, [u8]>, Refusal> {
        let name = quoted(&member.name);
        let entry = self.zip.get_entry(member.place).ok().filter(|entry| {
            String::from_utf8_lossy(entry.local_header().file_path().as_bytes()) == member.name
        });
        let entry = entry.ok_or_else(|| damaged(format!("{name} is not where it should be")))?;
        let size = member.place.uncompressed_size_hint() as usize;
        let content = match (member.method, member.encrypted) {
            (CompressionMethod::STORE, false) => Cow::Borrowed(entry.data()),
            (CompressionMethod::DEFLATE, false) => decompress_to_vec_with_limit(entry.data(), size)
                .map_err(|_| damaged(format!("{name} does not inflate to its {size} bytes")))?
                .into(),
            _ => {
                return Err(Refusal::new(
                    format!("has {name} encrypted, or compressed otherwise than by deflate"),
                    "use the file as `np.savez`, `np.savez_compressed` or `torch.save` wrote it",
                ));
            }
        };
        // PyTorch writes zeros after `torch.serialization.set_crc32_options(False)`.
        let has_checksum = member.checksum != 0;
        if content.len() != size || has_checksum && rawzip::crc32(&content) != member.checksum {
            return Err(damaged(format!("{name} fails its checksum")));
        }
        Ok(content)
    }
}
