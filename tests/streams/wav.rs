//! The WAV files that the `amp` example reads.

#[path = "../../examples/amp/sound.rs"]
#[expect(dead_code, reason = "only reading is tested")]
mod sound;

use std::fs::File;
use std::path::Path;

use hound::{SampleFormat, WavSpec, WavSpecEx, WavWriter};
use sound::Sound;

/// Reads a file of one 24-bit sample, at half of full scale.
fn read(sample_rate: u32, bytes_per_sample: u16) -> Result<Vec<Vec<f32>>, String> {
    let name = format!("{sample_rate}-{bytes_per_sample}.wav");
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let spec =
        WavSpec { channels: 1, sample_rate, bits_per_sample: 24, sample_format: SampleFormat::Int };
    let file = File::create(&path).unwrap();
    let mut writer =
        WavWriter::new_with_spec_ex(file, WavSpecEx { spec, bytes_per_sample }).unwrap();
    writer.write_sample(1 << 22).unwrap();
    writer.finalize().unwrap();
    Sound::read(&path).map(|sound| sound.channels).map_err(|error| error.to_string())
}

#[test]
fn a_sound_is_read_right_or_refused() {
    assert_eq!(read(48_000, 3), Ok(vec![vec![0.5]]));
    assert!(read(48_000, 4).unwrap_err().contains("padded"));
    assert!(read(1 << 30, 3).unwrap_err().contains("Hz"));
}
