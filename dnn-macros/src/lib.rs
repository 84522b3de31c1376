//! The compiler behind `dnn_runtime::network!`. Depend on `dnn-runtime`, not on this crate.

mod check;
mod error;
mod files;
mod graph;
mod limits;
mod model;
mod numbers;
mod storage;
mod tensors;
mod text;
