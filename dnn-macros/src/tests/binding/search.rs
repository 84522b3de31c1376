//! The search for the one order that fits.

use dnn_compiler::chain::Binding;
use dnn_compiler::tensors::{StoredData, StoredTensor, Writer};

use super::attempt;

/// A dense layer without a bias: its module's name, inputs and outputs.
type Layer = (String, usize, usize);

fn bind_layers(widths: &[usize], layers: &[Layer]) -> Result<Binding, String> {
    let widths: Vec<_> = widths.iter().map(usize::to_string).collect();
    let tensor = |(name, inputs, outputs): &Layer| StoredTensor {
        name: format!("{name}.weight"),
        shape: vec![*outputs, *inputs],
        data: StoredData::Float(vec![1.0; inputs * outputs].into()),
    };
    let tensors: Vec<_> = layers.iter().map(tensor).collect();
    Ok(attempt(&widths.join(" => relu "), &tensors, Writer::Pytorch)?.binding)
}

/// Every order that fits `widths`, and keeps the numbers that follow each letter rising.
fn orders(widths: &[usize], layers: &[Layer]) -> Vec<Vec<String>> {
    if layers.is_empty() {
        return vec![Vec::new()];
    }
    let mut found = Vec::new();
    for position in 0..layers.len() {
        let mut others = layers.to_vec();
        let (name, inputs, outputs) = others.remove(position);
        let is_next = others.iter().all(|(other, ..)| other[..1] != name[..1] || *other > name);
        if is_next && [inputs, outputs] == widths[..2] {
            let rests = orders(&widths[1..], &others).into_iter();
            found.extend(rests.map(|rest| [vec![name.clone()], rest].concat()));
        }
    }
    found
}

#[test]
fn the_search_agrees_with_trying_every_order() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut outcomes = [0; 3];
    for _ in 0..1_000 {
        let widths: Vec<_> = (0..random.usize(2..8)).map(|_| random.usize(2..4)).collect();
        let mut numbers: Vec<_> = (1..widths.len()).collect();
        if random.bool() {
            random.shuffle(&mut numbers);
        }
        let layer = |(pair, number): (&[usize], usize)| {
            (format!("{}{number}", random.char('a'..='c')), pair[0], pair[1])
        };
        let mut layers: Vec<_> = widths.windows(2).zip(numbers).map(layer).collect();
        random.shuffle(&mut layers);

        let orders = orders(&widths, &layers);
        outcomes[orders.len().min(2)] += 1;
        match (&orders[..], bind_layers(&widths, &layers)) {
            ([only], Ok(binding)) => {
                let bound = binding.layers.iter().map(|module| &module.tensors[0][..2]);
                assert!(bound.eq(only), "{layers:?}");
            }
            ([], Err(_)) => {}
            ([first, _, ..], Err(error)) => {
                let entry = |(slot, name): (usize, &String)| {
                    let is_certain = orders.iter().all(|order| order[slot] == *name);
                    if is_certain { format!("{name:?}") } else { "_".to_owned() }
                };
                let entries: Vec<_> = first.iter().enumerate().map(entry).collect();
                let line = format!("layers = [{}]", entries.join(", "));
                assert!(error.contains(&line), "{error}\nlacks {line}");
            }
            (_, result) => panic!("{layers:?} has orders {orders:?}, but gave {:?}", result.err()),
        }
    }
    assert!(outcomes.iter().all(|&count| count > 50), "{outcomes:?}");
}

#[test]
fn indices_order_only_the_items_of_one_list() {
    let binds = |names: [&str; 2]| {
        let binding = bind_layers(&[2; 3], &names.map(|name| (name.to_owned(), 2, 2)));
        binding.is_ok_and(|binding| binding.layers[0].tensors == [format!("{}.weight", names[0])])
    };
    for ordered in [["0.0", "1"], ["2", "10.fc"], ["net.0.up", "net.1.down"], ["0.1.b", "0.2"]] {
        assert!(binds(ordered), "{ordered:?}");
    }
    for [a, b] in [["0.up", "0.down"], ["a.0", "b.1"], ["0.a.0", "0.b.1"], ["0", "head"]] {
        assert!(!binds([a, b]) && !binds([b, a]), "{a} and {b}");
    }
}

#[test]
fn a_thousand_equal_layers_bind_if_numbered_and_are_refused_if_not() {
    let widths = [2; 1_001];
    let numbered: Vec<_> = (0..1_000).map(|number| (format!("fc{number}"), 2, 2)).collect();
    assert_eq!(bind_layers(&widths, &numbered).unwrap().layers[999].tensors, ["fc999.weight"]);

    let letter = |digit: u8| char::from(digit - b'0' + b'a');
    let in_letters = |number: usize| number.to_string().bytes().map(letter).collect();
    let mut unordered: Vec<_> = (0..1_000).map(|number| (in_letters(number), 2, 2)).collect();
    let error = bind_layers(&widths, &unordered).err().unwrap();
    assert!(error.contains("layers = [_, _, _"), "{error}");

    // Every order fails, but only at its last step.
    unordered[0].1 = 3;
    assert!(bind_layers(&widths, &unordered).is_err());
}
