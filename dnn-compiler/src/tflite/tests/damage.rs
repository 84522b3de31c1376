//! Files that are cut, garbled, or built to claim more than they hold.

use super::{fixture, lower};
use crate::declaration::Options;
use crate::graph::Storage;
use crate::optimize::optimize;

fn attempt(bytes: &[u8]) -> Result<(), String> {
    let import = lower(bytes, &Options::default())?;
    optimize(import.network, Storage::F32);
    Ok(())
}

#[test]
fn truncated_files_are_refused() {
    let (file, mut random) = (fixture("sensor.tflite"), fastrand::Rng::with_seed(1));
    let lengths = (0..40).chain(file.len() - 40..file.len() - 4);
    for length in lengths.chain((0..200).map(|_| random.usize(..file.len() - 4))) {
        let error = attempt(&file[..length]).unwrap_err();
        assert!(error.starts_with("m.tflite is damaged: "), "cut to {length} bytes: {error}");
    }
}

#[test]
fn weights_after_the_flatbuffer_must_be_there() {
    let file = fixture("offsets.tflite");
    assert!(attempt(&file[..file.len() - 200]).unwrap_err().contains("ends within a tensor"));
}

#[test]
fn damaged_files_never_panic() {
    let mut random = fastrand::Rng::with_seed(2);
    let floats = ["sensor", "float16", "causal", "images", "axes", "loops", "lists", "fused"];
    let quantized = ["layers", "functions", "wake_word"].map(|name| format!("../quantized/{name}"));
    for name in floats.into_iter().chain(quantized.iter().map(String::as_str)) {
        let (original, mut refused) = (fixture(&format!("{name}.tflite")), 0);
        for _ in 0..100 {
            let mut file = original.clone();
            for _ in 0..random.usize(1..4) {
                // Nearly all that gives a file its structure is whole words.
                let word = &mut file[4 * random.usize(2..original.len() / 4)..][..4];
                let old = i32::from_le_bytes(word.try_into().unwrap());
                let new =
                    [0, -1, 1, 2, old.wrapping_add(1), old.wrapping_sub(4), 1 << 20, i32::MAX];
                word.copy_from_slice(&random.choice(new).unwrap().to_le_bytes());
            }
            if let Err(error) = attempt(&file) {
                assert!(error.contains("\nhelp: "), "{error}");
                refused += 1;
            }
        }
        assert!((1..100).contains(&refused), "{name}: {refused} refusals");
    }
}

/// A file with one subgraph many times over, which has one tensor many times over, of this rank.
fn shared(subgraphs: u32, tensors: u32, rank: u32) -> Vec<u8> {
    let halves = |low: u32, high: u32| low | high << 16;
    // Each table follows its vtable, and starts with the distance back to that.
    let mut words = vec![20, u32::from_le_bytes(*b"TFL3"), halves(10, 12), 4, 8];
    words.extend([12, 3, 4]);
    for count in [subgraphs, tensors] {
        words.push(count);
        words.extend((1..=count).rev().map(|left| 4 * left + 8));
        words.extend([halves(6, 8), 4, 8, 4]);
    }
    words.push(rank);
    words.extend(vec![1; rank as usize]);
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

#[test]
fn shared_tables_and_lists_count_each_time() {
    for (file, words) in [
        (shared(2, 2, 2), "it has no inputs"),
        (shared(5_000, 5_000, 0), "tensors, operators and buffers"),
        (shared(200, 1_000, 64), "entries in its lists"),
        (shared(1, 1, 65), "entries in one list"),
    ] {
        let error = attempt(&file).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}
