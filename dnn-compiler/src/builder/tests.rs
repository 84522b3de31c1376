//! Convolutions and pooling against their definitions, and the graphs that they become.

use fastrand::Rng;

use super::convolution::Filters;
use super::fault::Result;
use super::nodes::{Batch, TensorBuilder};
use super::pad::Padding;
use super::recurrent::{CellKind, CellWeights, usual_functions};
use super::shape::Shape;
use super::sliding::Pooling;
use super::tensor::{Data, Tensor};
use crate::graph::{Network, Node, Op, Reduction, Slide, Unary};
use crate::numbers;
use crate::testing::optimize;

fn constant(random: &mut Rng, dims: &[usize]) -> Tensor {
    let numbers: Vec<f32> = (0..dims.iter().product()).map(|_| random.f32() - 0.5).collect();
    Tensor::floats(&numbers).with_shape(Shape::of(dims))
}

fn numbers_of(x: &Tensor) -> Vec<f64> {
    let Data::Floats(numbers) = &x.data else { panic!("it is not a constant") };
    numbers::map(numbers, f64::from)
}

/// Every index into these sizes, in row-major order.
fn indices(dims: &[usize]) -> Vec<Vec<usize>> {
    let shape = Shape::of(dims);
    let index = |at| (0..dims.len()).map(|axis| shape.index_along(axis, at)).collect();
    (0..shape.len()).map(index).collect()
}

fn flat(dims: &[usize], first: [usize; 2], rest: &[usize]) -> usize {
    first.iter().chain(rest).zip(dims).fold(0, |at, (index, size)| at * size + index)
}

fn lower(dims: &[usize], layer: impl FnOnce(&TensorBuilder, &Tensor) -> Tensor) -> Network {
    let b = TensorBuilder::new(dims.iter().product(), Batch::Any);
    let y = layer(&b, &b.input().with_shape(Shape::of(dims)));
    b.finish(&y).unwrap()
}

#[track_caller]
fn assert_gives(network: Network, x: &[f64], expected: &[f64], seed: u64) {
    for network in [network.clone(), optimize(network)] {
        let found = network.evaluate(x).unwrap();
        let is_close = |(a, b): (&f64, &f64)| a == b || (a - b).abs() < 1e-6;
        let agrees = found.len() == expected.len() && found.iter().zip(expected).all(is_close);
        assert!(agrees, "seed {seed}: {found:?} is not {expected:?}\n{}", network.graph);
    }
}

/// The sizes of one to three axes, and a slide with at least one place along each.
fn geometry(random: &mut Rng) -> (Vec<usize>, Vec<Slide>) {
    let axes = [1, 1, 2, 2, 2, 3][random.usize(..6)];
    let draw = |_| loop {
        let (size, taps) = (random.usize(1..9 - 2 * axes + 1), random.usize(1..7 - axes));
        let (dilation, stride) = ([1, 1, 2][random.usize(..3)], random.usize(1..4));
        let pads = [(); 2].map(|()| random.usize(..=(taps - 1) * dilation) * random.usize(..2));
        let slide = Slide { taps, dilation, stride, pads };
        if slide.places(size) > 0 {
            break (size, slide);
        }
    };
    (0..axes).map(draw).unzip()
}

/// Each place, and each tap there with the entry that it reads, if it does.
fn visits(sizes: &[usize], slides: &[Slide]) -> (Vec<usize>, Vec<[Vec<usize>; 3]>) {
    let padded = |(size, slide): (&usize, &Slide)| size + slide.pads[0] + slide.pads[1];
    let places = sizes
        .iter()
        .zip(slides)
        .map(|axis| (padded(axis) - axis.1.reach() - 1) / axis.1.stride + 1);
    let (places, kernel) = (Vec::from_iter(places), Vec::from_iter(slides.iter().map(|s| s.taps)));
    let mut all = Vec::new();
    for (place, tap) in
        indices(&places).iter().flat_map(|p| indices(&kernel).into_iter().map(move |t| (p, t)))
    {
        let entry = |axis: usize| {
            let Slide { dilation, stride, pads, .. } = slides[axis];
            (place[axis] * stride + tap[axis] * dilation)
                .checked_sub(pads[0])
                .filter(|&at| at < sizes[axis])
        };
        let entry: Option<Vec<usize>> = (0..sizes.len()).map(entry).collect();
        all.extend(entry.map(|entry| [place.clone(), tap, entry]));
    }
    (places, all)
}

/// A transposed convolution sends along the same connections as a plain one, the other way.
#[test]
fn convolutions_and_their_transposes_match_the_definition() {
    for seed in 0..400 {
        let random = &mut Rng::with_seed(seed);
        let ((sizes, slides), is_transposed) = (geometry(random), seed % 2 == 1);
        let [rows, groups, inputs, outputs] = [2, 3, 3, 3].map(|most| random.usize(1..=most));
        let (places, visits) = visits(&sizes, &slides);
        let near = [&[rows, groups * inputs], &sizes[..]].concat();
        let far = [&[rows, groups * outputs], &places[..]].concat();
        let (from, to) = if is_transposed { (&far, &near) } else { (&near, &far) };
        let kernel =
            [vec![groups * outputs, inputs], slides.iter().map(|s| s.taps).collect()].concat();
        let (weights, bias) = (constant(random, &kernel), constant(random, &to[1..2]));
        let (x, w, b) =
            (numbers_of(&constant(random, from)), numbers_of(&weights), numbers_of(&bias));

        let mut expected: Vec<f64> = indices(to).iter().map(|index| b[index[1]]).collect();
        for index in indices(&[rows, groups * outputs, inputs]) {
            let ([row, output], input) =
                ([index[0], index[1]], index[1] / outputs * inputs + index[2]);
            for [place, tap, entry] in &visits {
                let ends = (flat(&near, [row, input], entry), flat(&far, [row, output], place));
                let (source, target) = if is_transposed { (ends.1, ends.0) } else { ends };
                expected[target] += w[flat(&kernel, [output, index[2]], tap)] * x[source];
            }
        }
        let network = lower(from, |b, x| {
            let filters = Filters { weights: &weights, bias: Some(&bias), groups };
            let left_over = |(size, s): (&usize, &Slide)| {
                (size + s.pads[0] + s.pads[1] - s.reach() - 1) % s.stride
            };
            let extra: Vec<usize> = sizes.iter().zip(&slides).map(left_over).collect();
            match is_transposed {
                true => b.slide_transposed(x, &slides, &extra, filters).unwrap(),
                false => b.slide_filters(x, &slides, filters).unwrap(),
            }
        });
        assert_gives(network, &x, &expected, seed);
    }
}

#[test]
fn pooling_matches_the_definition() {
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let (sizes, slides) = geometry(random);
        let (places, visits) = visits(&sizes, &slides);
        let [from, to] = [&sizes, &places].map(|sizes| [&[2, 3], &sizes[..]].concat());
        let x = numbers_of(&constant(random, &from));
        let mut taps = vec![Vec::new(); to.iter().product()];
        for (first, [place, _, entry]) in
            indices(&[2, 3]).iter().flat_map(|i| visits.iter().map(move |v| ([i[0], i[1]], v)))
        {
            taps[flat(&to, first, place)].push(x[flat(&from, first, entry)]);
        }
        let has_empty_place = taps.iter().any(Vec::is_empty);
        let pooling = [Pooling::Max, Pooling::Mean, Pooling::MeanWithoutPadding]
            [seed as usize % (3 - usize::from(has_empty_place))];
        let pooled = |taps: &Vec<f64>| match pooling {
            Pooling::Max => taps.iter().copied().fold(f64::NEG_INFINITY, f64::max),
            Pooling::Mean => {
                taps.iter().sum::<f64>() / slides.iter().map(|s| s.taps as f64).product::<f64>()
            }
            Pooling::MeanWithoutPadding => taps.iter().sum::<f64>() / taps.len() as f64,
        };
        let network = lower(&from, |b, x| b.pool(x, &slides, pooling).unwrap());
        assert_gives(network, &x, &Vec::from_iter(taps.iter().map(pooled)), seed);
    }
}

#[test]
fn a_mean_counts_its_taps_at_compile_time() {
    let slides = [Slide::same(3, 1, 1, 40, true); 2];
    let pool = |b: &TensorBuilder, x: &Tensor| b.pool(x, &slides, Pooling::MeanWithoutPadding);
    let found = operations(lower(&[1, 2, 40, 40], |b, x| pool(b, x).unwrap()));
    assert_eq!(found, "input view pool view mul view");
}

/// The operations of the optimized network, without their geometry.
fn operations(network: Network) -> String {
    let nodes = optimize(network)
        .graph
        .nodes
        .into_iter()
        .filter(|node| !matches!(node.op, Op::Parameter(_)));
    Vec::from_iter(nodes.map(|node| node.op.to_string().split('(').next().unwrap().to_owned()))
        .join(" ")
}

#[test]
fn channels_first_images_are_transposed_once() {
    let random = &mut Rng::with_seed(1);
    let slides = [Slide::same(3, 1, 1, 6, true); 2];
    let mut convolve = |b: &TensorBuilder, x: &Tensor, outputs| {
        let (weights, bias) =
            (constant(random, &[outputs, x.shape.dims[1], 3, 3]), constant(random, &[outputs]));
        let y = b.slide_filters(
            x,
            &slides,
            Filters { weights: &weights, bias: Some(&bias), groups: 1 },
        );
        let [mean, scale] = [(); 2].map(|()| constant(random, &[outputs, 1, 1]));
        b.mul(&b.sub(&y.unwrap(), &mean).unwrap(), &scale).unwrap()
    };
    let head = constant(&mut Rng::with_seed(2), &[8 * 3 * 3, 5]);
    let network = lower(&[1, 3, 6, 6], |b, x| {
        let x = b.unary(Unary::Relu, &convolve(b, x, 4)).unwrap();
        let sum = b.add(&convolve(b, &x, 4), &x).unwrap();
        let both = b.concat(&[sum, x], 1).unwrap();
        let pooled = b
            .pool(&both, &[Slide { taps: 2, stride: 2, ..Slide::POINT }; 2], Pooling::Max)
            .unwrap();
        let flat = pooled.with_shape(Shape::of([72]));
        let operand = |tensor, axes| super::contract::Operand { tensor, axes };
        let scores = b.contract(operand(&flat, vec![1]), operand(&head, vec![1, 0]), 2, 1).unwrap();
        b.join(&[scores, b.reduce(Reduction::Sum, &pooled, &[2, 3]).unwrap()]).unwrap()
    });
    let expected =
        "input view convolution relu convolution add concat pool dense reduce_sum concat";
    assert_eq!(operations(network), expected);
}

#[test]
fn a_convolution_takes_in_the_zeros_before_it() {
    let random = &mut Rng::with_seed(6);
    let [first, second] = [(); 2].map(|()| constant(random, &[2, 2, 2, 3]));
    let network = lower(&[1, 2, 4, 5], |b, x| {
        let slides = [2, 3].map(|taps| Slide { taps, ..Slide::POINT });
        let convolve = |x: &Tensor, weights| {
            b.slide_filters(x, &slides, Filters { weights, bias: None, groups: 1 })
        };
        let pad = |x: Tensor, (axis, pads)| {
            b.pad(&x, axis, pads, Padding::Constant, &Tensor::float(0.0)).unwrap()
        };
        convolve(
            &[(2, [1, 0]), (3, [2, 1])].into_iter().fold(convolve(x, &first).unwrap(), pad),
            &second,
        )
        .unwrap()
    });
    let x = numbers_of(&constant(random, &[40]));
    assert_gives(network.clone(), &x, &network.evaluate(&x).unwrap(), 6);
    assert_eq!(operations(network), "input view convolution convolution view");
}

#[test]
fn a_transposed_convolution_takes_in_what_follows_it() {
    let random = &mut Rng::with_seed(4);
    for (inputs, outputs) in [(3, 4), (20, 70)] {
        let [weights, bias, scale] = [&[inputs, outputs, 3, 3][..], &[outputs], &[outputs, 1, 1]]
            .map(|dims| constant(random, dims));
        let network = lower(&[1, inputs, 5, 5], |b, x| {
            let slides = [Slide { taps: 3, stride: 2, pads: [1, 1], dilation: 1 }; 2];
            let filters = Filters { weights: &weights, bias: Some(&bias), groups: 1 };
            let y = b.slide_transposed(x, &slides, &[1, 1], filters).unwrap();
            b.unary(Unary::Relu, &b.mul(&y, &scale).unwrap()).unwrap()
        });
        let x = numbers_of(&constant(random, &[inputs * 25]));
        assert_gives(network.clone(), &x, &network.evaluate(&x).unwrap(), 4);
        let found = operations(network);
        assert_eq!(found.trim_end_matches(" view"), "input view convolution relu");
    }
}

/// Each block pads both ends and cuts one off again, and only some last steps are read.
#[test]
fn a_causal_network_computes_only_the_steps_that_are_read() {
    for (steps, expected) in [(39..40, [7, 1]), (20..23, [9, 3]), (2..4, [4, 2]), (0..40, [40, 40])]
    {
        let random = &mut Rng::with_seed(5);
        let network = lower(&[1, 2, 40], |b, x| {
            let block = |x: Tensor, dilation| {
                let slide = Slide { taps: 3, dilation, stride: 1, pads: [2 * dilation; 2] };
                let filters =
                    Filters { weights: &constant(random, &[2, 2, 3]), bias: None, groups: 1 };
                let y =
                    b.slice(&b.slide_filters(&x, &[slide], filters).unwrap(), 2, 0..40).unwrap();
                b.add(&b.unary(Unary::Relu, &y).unwrap(), &x).unwrap()
            };
            b.slice(&[1, 3].into_iter().fold(x.clone(), block), 2, steps).unwrap()
        });
        let x = numbers_of(&constant(random, &[80]));
        assert_gives(network.clone(), &x, &network.evaluate(&x).unwrap(), 5);
        let nodes = optimize(network).graph.nodes.into_iter();
        let positions = nodes.filter(|node| node.op.layer().is_some()).map(|node| node.len / 2);
        assert_eq!(Vec::from_iter(positions), expected);
    }
}

#[test]
fn a_loop_keeps_no_rows_for_its_last_step() {
    // With 48 cells the input's product runs on blocks of steps, in a loop of its own.
    for (cells, is_backward) in [(4, false), (48, false), (48, true)] {
        let random = &mut Rng::with_seed(3);
        let [input, hidden] = [(); 2].map(|()| {
            numbers::map(&numbers_of(&constant(random, &[4 * cells, cells])), |n| n as f32)
        });
        let weights =
            CellWeights { input: &input, hidden: &hidden, input_bias: None, hidden_bias: None };
        let network = lower(&[32, 1, cells], |b, x| {
            let (cell, zeros) =
                (b.cell(CellKind::Lstm, cells, &weights).unwrap(), Tensor::float(0.0));
            let run =
                b.recur(&cell, &usual_functions, x, &[zeros.clone(), zeros], is_backward).unwrap();
            b.slice(&run.sequence, 0, if is_backward { 0..1 } else { 31..32 }).unwrap()
        });
        let x = numbers_of(&constant(random, &[32, cells]));
        let (expected, optimized) = (network.evaluate(&x), optimize(network));
        assert!(
            matches!(&optimized.graph[optimized.graph.result()].op, Op::Yielded(part, _) if *part == (0..cells))
        );
        assert_eq!(optimized.evaluate(&x), expected);
    }
}

#[test]
fn a_kernel_does_not_slide_from_one_example_to_the_next() {
    let b = TensorBuilder::new(8, Batch::Any);
    let x = b.input().with_shape(Shape { batch: Some(2), ..Shape::of([1, 2, 4]) });
    let refusal = b.pool(&x, &[Slide { taps: 2, ..Slide::POINT }], Pooling::Max).unwrap_err();
    assert_eq!(refusal, super::fault::mixes_rows());
}

#[test]
fn a_stencil_spans_no_more_than_a_tensor_may() {
    let pool = |slide| {
        let b = TensorBuilder::new(4 * 600, Batch::Any);
        let x = b.input().with_shape(Shape::of([1, 600, 2, 2]));
        let y = b.pool(&x, &[slide, Slide { stride: 1 << 23, ..Slide::POINT }], Pooling::Max)?;
        b.finish(&y)
    };
    let slides =
        |node: &Node| if let Op::Stencil(own, _) = node.op { Some(own.slides) } else { None };
    let network = pool(Slide::POINT).unwrap();
    assert_eq!(network.graph.nodes.iter().find_map(slides).unwrap()[1].stride, 2);

    let between_lines = Slide { taps: 2, dilation: 1 << 23, stride: 1, pads: [1 << 22; 2] };
    assert!(pool(between_lines).unwrap_err().cause.contains("past the limit"));
}

/// So many `steps` of `step`, from `x` on.
fn repeated(
    b: &TensorBuilder,
    x: &Tensor,
    steps: usize,
    step: impl FnOnce(&Tensor) -> Result<Tensor>,
) -> Result<Tensor> {
    let mut turns = b.begin_loop(steps, false);
    let next = step(&turns.carry(x)?)?;
    Ok(turns.finish(&[next], &[])?.last.remove(0))
}

#[test]
fn nested_loops_share_a_limit() {
    let b = TensorBuilder::new(1, Batch::Any);
    let nested = |steps| {
        repeated(&b, &b.input(), steps, |x| repeated(&b, x, 4096, |x| b.mul(x, x))).map(drop)
    };
    assert!(nested(4096).is_ok());
    assert!(nested(4097).unwrap_err().cause.contains("16781312 steps with the loops inside it"));
}

#[test]
fn each_loop_pays_for_its_copy_of_shared_weights() {
    let b = TensorBuilder::new(1024, Batch::Any);
    let weights = Tensor::floats(&vec![0.5; 1 << 20]).with_shape(Shape::of([1024, 1024]));
    let once = |x: Tensor, _| repeated(&b, &x, 2, |x| b.matmul(x, &weights));
    let refusal = (0..100).try_fold(b.input(), once).map(drop).unwrap_err();
    assert!(refusal.cause.contains("too many constants"), "{refusal}");
}
