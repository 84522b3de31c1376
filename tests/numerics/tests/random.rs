//! Seeded random chains against the reference, on ordinary, huge, subnormal and non-finite inputs.

include!(concat!(env!("OUT_DIR"), "/chains.rs"));
