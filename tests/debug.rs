//! In a debug build this crate runs the precompiled kernels, which must give the digests that
//! `dnn-numerics` has from those of a release build.

#[path = "numerics/tests/derivatives.rs"]
mod derivatives;
#[path = "numerics/tests/images.rs"]
mod images;
#[path = "numerics/tests/kernels.rs"]
mod kernels;
#[path = "numerics/tests/streams.rs"]
mod streams;
