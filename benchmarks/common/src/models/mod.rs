//! Whole models of convolutions, or of recurrent layers over a window.

mod conv;
pub mod images;
mod recurrent;
pub mod series;
mod sliding;
mod stack;

pub use sliding::Slide;
pub use stack::Stack;
