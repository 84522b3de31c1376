//! Plays a guitar note, or a WAV file, through an amplifier model or a `.nam` capture.

mod model;
mod sound;

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use dnn_runtime::instruction_set;
use model::{Amp, Amplifier, BLOCK};
use sound::Sound;

const USAGE: &str =
    "usage: cargo run --release --example amp [capture.nam] [input.wav [output.wav]]";
/// What NAM's plugin takes a capture's rate to be, if it does not say.
const USUAL_RATE: f32 = 48_000.0;

fn main() -> ExitCode {
    let is_capture =
        |path: &PathBuf| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("nam"));
    let (captures, sounds): (Vec<_>, Vec<_>) =
        std::env::args_os().skip(1).map(PathBuf::from).partition(is_capture);
    let amplifier = match &captures[..] {
        [] => Ok(Box::new(Amp) as Box<dyn Amplifier>),
        [capture] => model::load(capture),
        _ => Err(USAGE.into()),
    };
    let result = amplifier.and_then(|amplifier| match &sounds[..] {
        [] => play(&*amplifier, None, None),
        [input] if input != Path::new("--help") => play(&*amplifier, Some(input), None),
        [input, output] => play(&*amplifier, Some(input), Some(output)),
        _ => Err(USAGE.into()),
    });
    result
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn play(
    amplifier: &dyn Amplifier,
    input: Option<&Path>,
    output: Option<&Path>,
) -> Result<(), String> {
    let rate = amplifier.trained_rate().unwrap_or(USUAL_RATE) as u32;
    if !(8_000..=768_000).contains(&rate) {
        return Err(format!("the capture is for {rate} Hz, which is no rate of audio"));
    }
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
    let wet =
        Sound { channels: dry.channels.iter().map(|dry| amplifier.amplify(dry)).collect(), ..dry };
    let share = 100.0 * start.elapsed().as_secs_f64() / wet.seconds();

    let (path, file) = output.map_or_else(unused_file, |path| (path.into(), File::create(path)));
    let written = file.map_err(hound::Error::from).and_then(|file| wet.write(file));
    written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;

    println!("{amplifier}\n");
    println!("wrote:           {} ({:.1} s)", path.display(), wet.seconds());
    println!("channels:        {}", wet.channels.len());
    println!("instruction set: {}", instruction_set());
    println!("time:            {share:.2}% of one core, in blocks of {BLOCK}");
    Ok(())
}

/// The first of amp-1.wav, amp-2.wav and so on that does not exist yet.
fn unused_file() -> (PathBuf, io::Result<File>) {
    let paths = (1..).map(|number| PathBuf::from(format!("amp-{number}.wav")));
    paths
        .map(|path| (path.clone(), File::create_new(path)))
        .find(|(_, file)| !matches!(file, Err(error) if error.kind() == ErrorKind::AlreadyExists))
        .expect("the numbers do not end")
}
