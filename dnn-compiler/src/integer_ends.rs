//! `forward_quantized`: a network that takes and gives its file's own integers.

use dnn_layout::integer::byte_cells;

use crate::graph::{Graph, Network, Op, Quantized, Ties, Value, View};
use crate::model::Model;
use crate::optimize::tidy;
use crate::schedule::{Routine, Unit, schedule, schedule_step};
use crate::table::{Encoding, Port, Summary};

pub struct IntegerEnds {
    /// Of each input, and of each output. Empty unless all of a side are bytes of one kind.
    pub encodings: [Vec<Encoding>; 2],
    /// The cells in which the routine takes its input, and gives its output.
    pub cells: [usize; 2],
    /// Its state is the network's own.
    pub routine: Routine,
}

impl IntegerEnds {
    /// Puts the inverse of each end's conversion next to it, and lets the two cancel.
    pub(crate) fn of(model: &Model, Summary { inputs, outputs, .. }: &Summary) -> Option<Self> {
        let encodings = [inputs, outputs].map(|ports| encodings(ports).unwrap_or_default());
        if encodings.iter().all(Vec::is_empty) {
            return None;
        }
        let (own, mut graph) = (&model.network, Graph::new(model.network.inputs()));
        let mut moved = vec![Graph::INPUT];
        if !encodings[0].is_empty() {
            let codes = graph.push(Op::Quantized(Quantized::Unpack, moved.clone()), own.inputs());
            moved[0] = convert(&mut graph, codes, inputs, &encodings[0], |from| {
                Quantized::Dequantize(from.quantization)
            });
        }
        for node in &own.graph.nodes[1..] {
            moved.push(graph.push(node.op.map_operands(|x| moved[x.0]), node.len));
        }
        graph.outputs = own.graph.outputs.iter().map(|output| moved[output.0]).collect();
        if !encodings[1].is_empty() {
            let reals = graph.result();
            let quantize = |to: Encoding| Quantized::Quantize(to.quantization, Ties::AwayFromZero);
            let codes = convert(&mut graph, reals, outputs, &encodings[1], quantize);
            graph.outputs[0] =
                graph.push(Op::Quantized(Quantized::Pack, vec![codes]), own.outputs());
        }

        let network = tidy(Network { graph, parameters: own.parameters.clone() });
        let routine = match model.stream {
            Some(_) => schedule_step(&network, Unit::Cell),
            None => schedule(&network, &network.graph.outputs, Unit::Cell),
        };
        let cells =
            |side: usize, len| if encodings[side].is_empty() { len } else { byte_cells(len) };
        let cells = [cells(0, own.inputs()), cells(1, own.outputs())];
        (routine.histories == model.forward.histories).then_some(Self { encodings, cells, routine })
    }
}

fn encodings(ports: &[Port]) -> Option<Vec<Encoding>> {
    let all: Vec<Encoding> = ports.iter().map(|port| port.encoding).collect::<Option<_>>()?;
    all.iter().all(|one| one.is_signed == all[0].is_signed).then_some(all)
}

/// Applies an operation to each port's part of `x`.
fn convert(
    graph: &mut Graph,
    x: Value,
    ports: &[Port],
    encodings: &[Encoding],
    op: impl Fn(Encoding) -> Quantized,
) -> Value {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (&Port { width, .. }, &encoding) in ports.iter().zip(encodings) {
        let part = graph.push(Op::View(View::slice(start, width), x), width);
        parts.push(graph.push(Op::Quantized(op(encoding), vec![part]), width));
        start += width;
    }
    graph.push(Op::Concat { rows: 1, parts }, start)
}
