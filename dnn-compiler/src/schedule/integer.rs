//! The statements of 8-bit values, and of layers that multiply 16-bit integers.
//!
//! Codes are kept in bytes from the operation that makes them, through any views and joins. Whatever
//! else reads them gets a copy in floats, and the reverse, so no graph is ill formed.

use std::rc::Rc;

use dnn_layout::LINE;
use dnn_layout::integer::{byte_cells, rounded_cells};

use super::pattern::Pattern;
use super::select::Scope;
use super::statement::{IntegerKernel, Kernel, Place};
use crate::graph::{
    Filter, Graph, Node, Op, Quantization, Quantized, Stencil, Ties, Unary, Value, View, int16,
};
use crate::numbers;

/// For each value, whether it is computed in bytes.
pub fn are_codes(graph: &Graph) -> Vec<bool> {
    let mut are_codes: Vec<bool> = Vec::new();
    for Node { op, .. } in &graph.nodes {
        are_codes.push(match op {
            Op::Quantized(op, _) => !matches!(op, Quantized::Dequantize(_) | Quantized::Pack),
            Op::View(..) | Op::Concat { .. } => op.operands().iter().any(|x| are_codes[x.0]),
            _ => false,
        });
    }
    are_codes
}

/// The cells of the buffer in which a value enters a routine, or leaves it.
pub fn port_cells(graph: &Graph, value: Value) -> usize {
    let unpacks =
        |node: &Node| matches!(&node.op, Op::Quantized(Quantized::Unpack, x) if x[0] == value);
    let is_packed = is_packed(graph, value) || graph.nodes.iter().any(unpacks);
    if is_packed { byte_cells(graph[value].len) } else { graph[value].len }
}

pub fn is_packed(graph: &Graph, value: Value) -> bool {
    matches!(graph[value].op, Op::Quantized(Quantized::Pack, _))
}

impl Scope<'_> {
    /// Where a value's bytes are, once they have been computed.
    pub fn codes(&mut self, value: Value) -> Place {
        if let Some(place) = self.code_places[value.0] {
            return place;
        }
        let place = self.compute_codes(value);
        *self.code_places[value.0].insert(place)
    }

    fn compute_codes(&mut self, value: Value) -> Place {
        let (graph, len) = (self.graph, self.graph[value].len);
        if let Op::Quantized(Quantized::Unpack, x) = &graph[value].op {
            return self.place(x[0]);
        }
        let (y, is_own) = (self.list.slot(byte_cells(len)), self.are_codes[value.0]);
        match &graph[value].op {
            Op::Quantized(op, operands) if is_own => self.apply(op, operands, y),
            &Op::Concat { rows, ref parts } if is_own => {
                let mut start = 0;
                for &part in parts {
                    self.copy_codes(part, rows, (y, start), len / rows);
                    start += graph[part].len / rows;
                }
            }
            Op::View(..) if is_own => self.copy_codes(value, 1, (y, 0), 0),
            _ if self.constant_codes(value).is_some() => self.copy_codes(value, 1, (y, 0), 0),
            _ => {
                let as_they_are =
                    Quantized::Quantize(Quantization::of_integers(false), Ties::ToEven);
                self.apply(&as_they_are, &[value], y);
            }
        }
        y
    }

    /// Computes the floats of a value that is an operation on codes, or that holds some.
    pub fn floats_of_codes(&mut self, value: Value) -> Place {
        let as_they_are = Quantized::Dequantize(Quantization::of_integers(false));
        let (op, x) = match &self.graph[value].op {
            Op::Quantized(Quantized::Pack, x) => return self.codes(x[0]),
            Op::Quantized(op @ Quantized::Dequantize(_), x) => (op, x[0]),
            _ => (&as_they_are, value),
        };
        let y = self.destination(value, false);
        self.apply(op, &[x], y);
        y
    }

    fn apply(&mut self, op: &Quantized, operands: &[Value], y: Place) {
        let (mut op, len) = (op.clone(), self.graph[operands[0]].len);
        let mut reads = vec![if let Quantized::Quantize(..) = op {
            self.place(operands[0])
        } else {
            self.codes(operands[0])
        }];
        let mut width = len;
        if let Quantized::Filter {
            stencil: stencil @ Stencil { filter: Filter::Full(_), .. },
            zero_point,
            ..
        } = &mut op
        {
            reads[0] = self.padded(stencil, reads[0], 1, *zero_point);
        }
        if let [_, mut second] = *operands {
            // A row that is the same for all is read where it is, unless it is short of a vector.
            if let Op::View(view, row) = &self.graph[second].op
                && self.graph[*row].len >= LINE
                && view.tiles(self.graph[*row].len)
            {
                (second, width) = (*row, self.graph[*row].len);
            }
            reads.push(self.codes(second));
        }
        self.list.push(Kernel::Integer(IntegerKernel::Apply { op, len, width }), &reads, y);
    }

    /// The bytes of the constant that `value` is, or is a view of.
    fn constant_codes(&self, value: Value) -> Option<Rc<[u8]>> {
        let numbers = self.parameters.embedded(self.graph.parameter_behind(value)?)?;
        Some(numbers::map(numbers, |code| code as u8).into())
    }

    /// Copies the `rows` rows of a value to some byte of a place, where they are `row_stride` apart.
    fn copy_codes(
        &mut self,
        value: Value,
        rows: usize,
        (y, to): (Place, usize),
        row_stride: usize,
    ) {
        let is_pending = self.code_places[value.0].is_none()
            && (self.are_codes[value.0] || self.graph.parameter_behind(value).is_some());
        let (view, source) = match &self.graph[value].op {
            Op::View(view, source) if is_pending && view.split(rows).is_some() => {
                (view.clone(), *source)
            }
            _ => (View::slice(0, self.graph[value].len), value),
        };
        let constant = matches!(self.graph[source].op, Op::Parameter(_))
            .then(|| self.constant_codes(source))
            .flatten();
        let reads = Vec::from_iter(constant.is_none().then(|| self.codes(source)));
        let (outer, inner) = view.split(rows).unwrap_or_default();
        let (from, pattern) = (view.start(), Pattern::of(outer, inner, row_stride));
        let copy = IntegerKernel::Copy { constant, from, to, pattern };
        self.list.push(Kernel::Integer(copy), &reads, y);
    }

    /// Moves a stencil's padding into memory, whose numbers have `size` bytes that are all `filler`.
    fn padded(&mut self, stencil: &mut Stencil, x: Place, size: usize, filler: u8) -> Place {
        let Stencil { images, sizes: [lines, positions], slides: [across, along], .. } = *stencil;
        if across.pads == [0, 0] && along.pads == [0, 0] {
            return x;
        }
        stencil.sizes = [across.padded(lines), along.padded(positions)];
        stencil.slides.iter_mut().for_each(|slide| slide.pads = [0, 0]);
        let (pixel, len) = (stencil.channels * size, stencil.input_len() * size);
        let y = self.list.slot(byte_cells(len));
        let run = positions * pixel;
        let line = stencil.sizes[1] * pixel;
        let fill = IntegerKernel::Copy {
            constant: Some([filler].into()),
            from: 0,
            to: 0,
            pattern: Pattern::Fill(len),
        };
        self.list.push(Kernel::Integer(fill), &[], y);

        let each = |count, x_stride: usize, y_stride, inner| Pattern::Each {
            count,
            x_stride: x_stride.cast_signed(),
            y_stride,
            inner: Box::new(inner),
        };
        let pattern =
            each(images, lines * run, len / images, each(lines, run, line, Pattern::Run(run)));
        let to = across.pads[0] * line + along.pads[0] * pixel;
        let copy = IntegerKernel::Copy { constant: None, from: 0, to, pattern };
        self.list.push(Kernel::Integer(copy), &[x], y);
        y
    }

    /// Computes `result`, which is a full stencil of `x` in 16 bits, and then any activation.
    pub fn in_int16(
        &mut self,
        mut stencil: Stencil,
        x: Value,
        activation: Option<Unary>,
        result: Value,
    ) -> Place {
        let x = self.place(x);
        let len = stencil.input_len();
        let (chunk, chunks) = int16::chunks(&stencil);
        let rounded = self.list.slot(rounded_cells(len));
        self.list.push(Kernel::Integer(IntegerKernel::Round { len, chunk, chunks }), &[x], rounded);
        let step = rounded.part(rounded.len - 1, 1);
        let reads = [self.padded(&mut stencil, rounded, size_of::<i16>(), 0), step];
        let later = activation.filter(|function| !function.is_cheap());
        let y = if later.is_some() {
            self.list.slot(stencil.result_len())
        } else {
            self.destination(result, false)
        };
        let activation = activation.filter(|_| later.is_none());
        self.list.push(Kernel::Integer(IntegerKernel::Int16 { stencil, activation }), &reads, y);
        if let Some(function) = later {
            self.list.push(Kernel::Activate(function), &[], y);
        }
        y
    }
}
