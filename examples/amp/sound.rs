//! Sounds, and the WAV files that hold them.

use std::fs::File;
use std::io::{BufWriter, Seek};
use std::path::Path;

use hound::{SampleFormat, WavReader, WavSpec, WavWriter};

/// Within these, the header that is written can hold the bytes of a second.
const MAX_RATE: u32 = 768_000;
const MAX_CHANNELS: u16 = 1024;

pub struct Sound {
    /// In hertz.
    pub rate: u32,
    /// There is at least one, and all have the same length. Full scale is 1.
    pub channels: Vec<Vec<f32>>,
}

impl Sound {
    /// Two seconds of a guitar's A string, by the method of Karplus and Strong.
    pub fn plucked_string(rate: u32) -> Self {
        let (period, length) = (rate as usize / 110, 2 * rate as usize);
        let mut random = fastrand::Rng::with_seed(1);
        let mut samples: Vec<f32> = (0..=period).map(|_| random.f32() - 0.5).collect();
        for at in 0..length - samples.len() {
            samples.push(0.496 * (samples[at] + samples[at + 1]));
        }
        Self { rate, channels: vec![samples] }
    }

    pub fn seconds(&self) -> f64 {
        self.channels[0].len() as f64 / f64::from(self.rate)
    }

    pub fn read(path: &Path) -> Result<Self, Box<dyn std::error::Error>> {
        let mut reader = WavReader::open(path)?;
        let WavSpec { channels, sample_rate: rate, bits_per_sample, sample_format } = reader.spec();
        if rate > MAX_RATE || channels > MAX_CHANNELS {
            return Err(format!("it has more than {MAX_RATE} Hz or {MAX_CHANNELS} channels").into());
        }
        let full_scale = 2f32.powi(i32::from(bits_per_sample) - 1);
        let samples: hound::Result<Vec<f32>> = match sample_format {
            SampleFormat::Float => reader.samples().collect(),
            SampleFormat::Int => {
                reader.samples::<i32>().map(|sample| Ok(sample? as f32 / full_scale)).collect()
            }
        };
        let samples = samples?;
        if samples.is_empty() || rate == 0 {
            return Err("it holds no sound".into());
        }
        // hound reads the wrong end of a padded sample, and only their length gives those away.
        let start = WavReader::open(path)?.into_inner().stream_position()?;
        let bytes = reader.into_inner().stream_position()? - start;
        if 8 * bytes != u64::from(bits_per_sample) * samples.len() as u64 {
            return Err(format!(
                "its {bits_per_sample}-bit samples are padded; save them unpadded"
            )
            .into());
        }
        if !samples.iter().all(|sample| sample.is_finite()) {
            return Err("it has samples that are NaN or infinite".into());
        }
        let channel =
            |first| samples.iter().copied().skip(first).step_by(channels.into()).collect();
        Ok(Self { rate, channels: (0..channels.into()).map(channel).collect() })
    }

    /// As floats, which cannot clip.
    pub fn write(&self, file: File) -> hound::Result<()> {
        let spec = WavSpec {
            channels: self.channels.len() as u16,
            sample_rate: self.rate,
            bits_per_sample: 32,
            sample_format: SampleFormat::Float,
        };
        let mut writer = WavWriter::new(BufWriter::new(file), spec)?;
        for at in 0..self.channels[0].len() {
            self.channels.iter().try_for_each(|channel| writer.write_sample(channel[at]))?;
        }
        writer.finalize()
    }
}
