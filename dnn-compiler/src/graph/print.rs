//! A graph as text, one node a line: `%2: 4 = tanh %1`.

use std::fmt::{self, Display, Formatter};

use dnn_layout::Tuning;

use super::memory::Taps;
use super::op::{Graph, Layer, Op, Product, Value};
use super::parameter::ParameterId;
use super::scan::Scan;
use super::stencil::{Filter, Slide, Stencil};
use super::view::{Axis, View};

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (value, node) in self.iter() {
            write!(f, "{value}: {} = {}", node.len, node.op)?;
            node.op.operands().iter().try_for_each(|operand| write!(f, " {operand}"))?;
            writeln!(f)?;
            if let Op::Scan(scan, ..) = &node.op {
                scan.body.to_string().lines().try_for_each(|line| writeln!(f, "    {line}"))?;
            }
        }
        f.write_str("return")?;
        self.outputs.iter().try_for_each(|output| write!(f, " {output}"))
    }
}

/// Without its operands.
impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Op::Input(position) => write!(f, "input({position})"),
            Op::Parameter(id) => write!(f, "parameter({id})"),
            Op::Dense(layer, _) => write!(f, "dense({layer})"),
            Op::Transposed(layer, _) => write!(f, "transposed({layer})"),
            Op::Stencil(Stencil { filter, images, sizes, channels, slides }, _) => {
                match filter {
                    Filter::Full(layer) => write!(f, "convolution({layer})"),
                    Filter::Depthwise(layer) => write!(f, "depthwise({layer})"),
                    Filter::Pool(reduction) => write!(f, "pool({})", reduction.names().step),
                }?;
                write!(f, " over {images}x{}x{}x{channels}", sizes[0], sizes[1])?;
                slides.iter().try_for_each(|slide| write!(f, " ({slide})"))
            }
            Op::MatMul(Product { stacks, rows, depth, columns }, ..) => {
                write!(f, "matmul({stacks} of {rows}x{depth} by {depth}x{columns})")
            }
            Op::Unary(function, _) => write!(f, "{function}"),
            Op::Binary(function, ..) => f.write_str(function.names().step),
            Op::Select(..) => f.write_str("where"),
            Op::Rowwise { function, width, .. } => write!(f, "{function} of {width}"),
            Op::Reduce { reduction, length, inner, .. } => {
                write!(f, "{}({length}x{inner})", reduction.names().step)
            }
            Op::View(view, _) => write!(f, "view({view})"),
            Op::Scatter { view, .. } => write!(f, "scatter({view})"),
            Op::Concat { rows, .. } => write!(f, "concat({rows})"),
            Op::Lookup { width, .. } => write!(f, "lookup({width})"),
            Op::Quantized(op, _) => op.fmt(f),
            Op::Scan(Scan { steps, is_backward, .. }, _) => {
                write!(f, "scan({steps}{})", if *is_backward { ", backward" } else { "" })
            }
            Op::Yielded(part, _) => write!(f, "yielded({part:?})"),
            Op::Gate(gate, layout, _) => write!(f, "gate({gate} of {})", layout.gates),
            Op::State { index, .. } => write!(f, "state({index})"),
            Op::History { taps: Taps { count, dilation, delay }, .. } => {
                write!(f, "history({count} by {dilation}, from {delay} ago)")
            }
        }
    }
}

impl Display for Layer {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { inputs, outputs, weights, bias, tuning, storage } = self;
        let bias = bias.map(|bias| format!(" + {bias}")).unwrap_or_default();
        let tuning = match tuning {
            Tuning::General => "",
            Tuning::Rectified => ", rectified",
            Tuning::Inputs => ", on inputs",
            Tuning::Blocks => ", for blocks",
            Tuning::Latency => ", for latency",
            Tuning::Positions => ", for positions",
        };
        write!(f, "{inputs} => {outputs}, {weights}{bias}{tuning}")?;
        if *storage == super::Storage::F32 { Ok(()) } else { write!(f, ", in {storage:?}") }
    }
}

impl Display for Slide {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { taps, dilation, stride, pads } = self;
        write!(f, "{taps} by {dilation}, every {stride}, padded {pads:?}")
    }
}

impl Display for View {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "from {}", self.start())?;
        self.axes().iter().try_for_each(|axis| match axis {
            Axis::Strided { count, stride } => write!(f, ", {count} by {stride}"),
            Axis::Listed(offsets) => write!(f, ", {} listed", offsets.len()),
        })
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

impl Display for ParameterId {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}
