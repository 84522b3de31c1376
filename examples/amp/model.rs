//! The amplifiers: our own, and any capture of a common preset.

use std::fmt::Display;
use std::path::Path;

use dnn_runtime::{LoadError, Stream, network};

/// The samples that an audio callback might be given.
pub const BLOCK: usize = 64;

network! {
    /// A diode distortion, as a WaveNet has learnt it.
    pub struct Amp = "examples/amp/amp.nam";
}

/// A stream of any type.
pub trait Amplifier: Display {
    fn trained_rate(&self) -> Option<f32>;
    /// Plays one channel from rest.
    fn amplify(&self, dry: &[f32]) -> Vec<f32>;
}

impl<S: Stream<1, 1> + Display> Amplifier for S {
    fn trained_rate(&self) -> Option<f32> {
        self.sample_rate()
    }

    fn amplify(&self, dry: &[f32]) -> Vec<f32> {
        let (mut state, mut wet) = (self.boxed_state(), vec![0.0; dry.len()]);
        for (dry, wet) in dry.chunks(BLOCK).zip(wet.chunks_mut(BLOCK)) {
            self.run(&mut state, dry.as_chunks().0, wet.as_chunks_mut().0);
        }
        wet
    }
}

type Loader = fn(&Path) -> Result<Box<dyn Amplifier>, LoadError>;

/// Each preset is a type of its own, compiled for its shape.
macro_rules! presets {
    ($($name:literal)*) => {
        [$(($name, |path| {
            network! { struct Preset like concat!("examples/amp/presets/", $name, ".nam"); }
            Ok(Preset::from_file(path)?)
        })),*]
    };
}

const PRESETS: [(&str, Loader); 11] = presets!(
    "standard" "lite" "feather" "nano" "a2_full" "a2_lite"
    "lstm_1x24" "lstm_1x16" "lstm_1x12" "lstm_2x16" "lstm_2x8"
);

/// The capture as the first preset that it fits.
pub fn load(path: &Path) -> Result<Box<dyn Amplifier>, String> {
    let mut errors = Vec::new();
    for (_, load) in PRESETS {
        match load(path) {
            Ok(amplifier) => return Ok(amplifier),
            Err(error) => errors.push(error),
        }
    }
    // A file that is damaged fails in the same way for all.
    if errors.iter().all(|error| *error == errors[0]) {
        return Err(errors[0].to_string());
    }
    let names = PRESETS.map(|(name, _)| name).join(", ");
    Err(format!("{} is none of the presets {names}; declare a network like it", path.display()))
}
