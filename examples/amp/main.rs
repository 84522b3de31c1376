//! Plays a guitar note, or a WAV file, through an amplifier model.

mod model;
mod sound;

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use dnn_runtime::instruction_set;
use model::Amp;
use sound::Sound;

const USAGE: &str = "usage: cargo run --release --example amp [input.wav [output.wav]]";
/// The samples that an audio callback might be given.
const BLOCK: usize = 64;

fn main() -> ExitCode {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let result = match &paths[..] {
        [] => play(None, None),
        [input] if input != Path::new("--help") => play(Some(input), None),
        [input, output] => play(Some(input), Some(output)),
        _ => Err(USAGE.into()),
    };
    result
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn play(input: Option<&Path>, output: Option<&Path>) -> Result<(), String> {
    let rate = Amp.sample_rate().expect("train.py saves the rate") as u32;
    let dry = match input {
        Some(path) => {
            Sound::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?
        }
        None => Sound::plucked_string(rate),
    };
    if let Some((input, output)) = input.zip(output)
        && same_file::is_same_file(input, output).unwrap_or(false)
    {
        return Err(format!("{} is the input: name another output", output.display()));
    }
    if dry.rate != rate {
        eprintln!(
            "warning: the sound is at {} Hz, but the model was trained at {rate} Hz; resample the \
             sound to hear the model's true tone",
            dry.rate
        );
    }

    let start = Instant::now();
    let wet = Sound { channels: dry.channels.iter().map(|dry| amplify(dry)).collect(), ..dry };
    let share = 100.0 * start.elapsed().as_secs_f64() / wet.seconds();

    let (path, file) = output.map_or_else(unused_file, |path| (path.into(), File::create(path)));
    let written = file.map_err(hound::Error::from).and_then(|file| wet.write(file));
    written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;

    println!("{Amp}\n");
    println!("wrote:           {} ({:.1} s)", path.display(), wet.seconds());
    println!("channels:        {}", wet.channels.len());
    println!("instruction set: {}", instruction_set());
    println!("time:            {share:.2}% of one core, in blocks of {BLOCK}");
    Ok(())
}

/// Each channel has a state of its own.
fn amplify(dry: &[f32]) -> Vec<f32> {
    let (mut state, mut wet) = (Amp.state(), vec![0.0; dry.len()]);
    for (dry, wet) in dry.chunks(BLOCK).zip(wet.chunks_mut(BLOCK)) {
        Amp.run(&mut state, dry.as_chunks().0, wet.as_chunks_mut().0);
    }
    wet
}

/// The first of amp-1.wav, amp-2.wav and so on that does not exist yet.
fn unused_file() -> (PathBuf, io::Result<File>) {
    let paths = (1..).map(|number| PathBuf::from(format!("amp-{number}.wav")));
    paths
        .map(|path| (path.clone(), File::create_new(path)))
        .find(|(_, file)| !matches!(file, Err(error) if error.kind() == ErrorKind::AlreadyExists))
        .expect("the numbers do not end")
}
