//! Finds the dilated convolutions that TensorFlow writes as plain ones over blocks of the batch.
//!
//! The converter joins some itself. The others would be slower, and could not run along time.

use super::node::Options;
use super::ops::{CONV_2D, DEPTHWISE};
use super::schema::{Code, Operator, Subgraph};

/// Where a joined convolution has three more inputs: the block, its pads and its crops.
pub const BLOCK: usize = 3;

/// Replaces the last operator of each. The others stay, in case something else reads them.
pub fn join(subgraph: &mut Subgraph) {
    for position in 0..subgraph.operators.len() {
        if let Some(joined) = joined(subgraph, &subgraph.operators[position]) {
            subgraph.operators[position] = joined;
        }
    }
}

fn joined<'a>(subgraph: &Subgraph<'a>, last: &Operator) -> Option<Operator<'a>> {
    let (Code::Builtin("BATCH_TO_SPACE_ND"), &[Some(blocks), block, crops]) =
        (last.code, &last.inputs[..])
    else {
        return None;
    };
    let conv = subgraph.producer(before_reshape(subgraph, blocks))?;
    let (options, dilations) = match conv.code {
        Code::Builtin("CONV_2D") => (Options::of(conv, CONV_2D).ok()?, [4, 5]),
        Code::Builtin("DEPTHWISE_CONV_2D") => (Options::of(conv, DEPTHWISE).ok()?, [5, 6]),
        _ => return None,
    };
    // VALID padding, and strides and dilations of 1.
    let is_plain = options.choice(0) == Ok(1)
        && [1, 2].iter().all(|&field| options.int(field) == Ok(1))
        && dilations.iter().all(|&field| options.or(field, 1i32) == Ok(1));
    let &[Some(input), Some(weights), bias] = &conv.inputs[..] else { return None };
    let first = subgraph.producer(before_reshape(subgraph, input))?;
    let (Code::Builtin("SPACE_TO_BATCH_ND"), &[x, same_block, pads]) =
        (first.code, &first.inputs[..])
    else {
        return None;
    };

    let tensor = |tensor: Option<usize>| Some(&subgraph.tensors[tensor?]);
    let (block_data, rank) = (tensor(block)?.data, tensor(x)?.shape.len());
    let fits = match (rank, &subgraph.tensors[weights].shape[..]) {
        (4, _) | (3, [_, 1, (2..), _]) => block_data.len() == (rank - 2) * size_of::<i32>(),
        _ => false,
    };
    let is_undone =
        fits && block_data == tensor(same_block)?.data && tensor(Some(blocks))?.shape.len() == rank;
    let inputs = vec![x, Some(weights), bias, block, pads, crops];
    (is_plain && is_undone).then(|| Operator { inputs, outputs: last.outputs.clone(), ..*conv })
}

/// Looks through the reshape by which a sequence becomes an image of height 1, or a sequence again.
fn before_reshape(subgraph: &Subgraph, tensor: usize) -> usize {
    let operator = subgraph.producer(tensor).map(|operator| (operator.code, &operator.inputs[..]));
    let Some((Code::Builtin("EXPAND_DIMS" | "RESHAPE" | "SQUEEZE"), &[Some(source), ..])) =
        operator
    else {
        return tensor;
    };
    match [source, tensor].map(|tensor| &subgraph.tensors[tensor].shape[..]) {
        [&[rows, 1, steps, channels], sequence] | [sequence, &[rows, 1, steps, channels]]
            if sequence == [rows, steps, channels] =>
        {
            source
        }
        _ => tensor,
    }
}
