//! The largest input that the compiler accepts. Each limit is listed in docs/syntax.md.

/// Values in one tensor that is computed. An `f32` holds each of their positions.
pub const VALUES: usize = 1 << 24;
/// A width in a chain.
pub const WIDTH: usize = 1 << 20;
/// Steps in one chain, with those inside `residual`.
pub const STEPS: usize = 1_024;
/// Levels of `residual` inside `residual`.
pub const NESTING: usize = 8;
/// Operations in one graph.
pub const NODES: usize = 16_384;
/// Turns of an ONNX `Loop`, for each of which its counters and its condition are worked out.
#[cfg(feature = "onnx")]
pub const TURNS: usize = 1 << 16;
/// Kernels of distinct sizes or functions, each of which rustc compiles. No chain has so many.
pub const KERNELS: usize = 2_500;
/// Values that one example needs at once.
pub const SCRATCH: usize = 1 << 28;
/// Values that a stream remembers. An `f32` holds each position among them.
pub const STATE: usize = 1 << 23;
/// Values in all the fields of a trace. A larger network has no `trace`.
pub const TRACE: usize = 1 << 22;
/// Operations in a network that has derivatives, whose code every build must check.
pub const DIFFERENTIATED_NODES: usize = 2_048;
/// Parameters in one network.
pub const PARAMS: usize = 1 << 25;
/// Bytes in one file, and in all that one archive inflates to.
pub const FILE_BYTES: u64 = 1 << 30;
/// An archive may inflate to so many times its size, and so many bytes more. Trained numbers
/// shrink by a tenth, and pruned ones ten times.
pub const INFLATION: (u64, u64) = (64, 1 << 24);
/// Multiplications in one `check`: several seconds, unoptimized.
pub const CHECK_WORK: usize = 1 << 31;
/// The same for a `check` of just one row.
pub const CHECK_ROW_WORK: usize = CHECK_WORK.saturating_mul(16);

/// Tensors in one weight file.
pub const TENSORS: usize = 1 << 16;
/// Axes in one of its tensors, as in NumPy.
pub const RANK: usize = 64;
/// Numbers in all its tensors.
pub const NUMBERS: usize = FILE_BYTES as usize / size_of::<f32>();
/// Those of them that a file may have beyond one for each of its bytes, by strides of zero.
pub const REPEATED_NUMBERS: usize = 1 << 22;
/// Models of a container that loading tries.
#[cfg(all(feature = "json", feature = "load"))]
pub const SUBMODELS: usize = 16;
/// Bytes in the header of a safetensors file.
#[cfg(feature = "safetensors")]
pub const HEADER_BYTES: usize = 1 << 24;

#[cfg(feature = "json")]
pub mod json {
    /// Bytes in one file: several seconds, unoptimized.
    pub const BYTES: usize = 1 << 27;
    /// Members of an object, or entries of a list of anything but numbers.
    pub const ENTRIES: usize = super::TENSORS;
    /// Objects around a tensor, each of which is a pass over its text.
    pub const NESTING: usize = 16;
    /// Bytes in a tensor's name, which repeats the keys around it.
    pub const NAME_BYTES: usize = 1_024;
}

#[cfg(feature = "pytorch")]
pub mod pickle {
    /// Opcodes in one pickle, and objects on all the ways through it. A tensor takes about thirty.
    pub const OPCODES: usize = 1 << 22;
    /// Containers within containers.
    pub const NESTING: usize = 64;
    /// Bytes in a tensor's name, whose keys a pickle can repeat for nothing.
    pub const NAME_BYTES: usize = 1_024;
}

#[cfg(feature = "keras")]
pub mod keras {
    /// Bytes of JSON that describe a model's layers, each of which takes about a thousand.
    pub const CONFIG_BYTES: usize = 1 << 22;
    /// Groups and arrays in one HDF5 file.
    pub const OBJECTS: usize = super::TENSORS;
    /// Bytes in the path of one of them.
    pub const NAME_BYTES: usize = 1_024;
}

#[cfg(feature = "tflite")]
pub mod tflite {
    /// Tensors, operators and buffers in one file.
    pub const TABLES: usize = 1 << 18;
    /// Entries in all its shapes and lists of operands, and visits to those.
    pub const ENTRIES: usize = 1 << 21;
    /// Subgraphs inside subgraphs.
    pub const DEPTH: usize = 8;
    /// Bytes that are kept of a name.
    pub const NAME_BYTES: usize = 256;
}
