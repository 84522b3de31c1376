//! Classifies handwritten digits with a model trained in PyTorch. README.md credits the images.

mod model;

use std::hint::black_box;
use std::time::Instant;

use dnn_runtime::{argmax, instruction_set};
use model::Digits;

/// How many digits are drawn.
const SHOWN: usize = 5;

fn main() {
    let (images, labels) = model::held_out();
    let mut outputs = vec![[0.0; Digits::OUTPUTS]; images.len()];
    Digits.forward_batch(&images, &mut outputs);

    println!("{Digits}\n");
    draw(&images[..SHOWN]);
    for probabilities in &outputs[..SHOWN] {
        let digit = argmax(probabilities).expect("pixels are never NaN");
        print!("{:^18}", format!("{digit} ({:.1}%)", 100.0 * probabilities[digit]));
    }

    let right =
        outputs.iter().zip(&labels).filter(|(y, label)| argmax(*y) == Some(**label)).count();
    let accuracy = 100.0 * right as f64 / images.len() as f64;
    println!("\n\naccuracy:        {accuracy:.1}% ({right} of {} held-out images)", images.len());
    println!("instruction set: {}", instruction_set());

    let singly = nanoseconds(|| {
        for image in &images {
            black_box(Digits.forward(black_box(image)));
        }
    });
    let batched = nanoseconds(|| Digits.forward_batch(black_box(&images), black_box(&mut outputs)));
    let [singly, batched] = [singly, batched].map(|total| total / images.len() as f64);
    println!("time per image:  {singly:.0} ns singly, {batched:.0} ns in a batch");
}

fn draw(images: &[[f32; 64]]) {
    for row in 0..8 {
        for image in images {
            let shade =
                |&pixel: &f32| ["  ", "░░", "▒▒", "▓▓", "██"][(pixel * 4.0).round() as usize];
            print!(" {} ", image[8 * row..][..8].iter().map(shade).collect::<String>());
        }
        println!();
    }
}

/// The best of several runs.
fn nanoseconds(mut run: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        run();
        start.elapsed().as_secs_f64() * 1e9
    };
    (0..if cfg!(debug_assertions) { 1 } else { 100 }).map(time).fold(f64::INFINITY, f64::min)
}
