//! All that a file must have in common with the example, and the first thing that it has not.

use std::collections::HashMap;

use super::outline::{Home, Outline};
use crate::chain::Lowered;
use crate::files::cksum;
use crate::table::{Port, Summary};
use crate::tensors::Format;
use crate::text::quoted;

/// Its lists are lines of one string, which is the least for a program to compile.
pub struct Architecture {
    /// The lines of an `Outline`. These alone decide whether two networks compute alike.
    pub operations: String,
    /// The steps or layers as their author knows them, which make the better message.
    pub steps: String,
    /// The names of the inputs and of the outputs.
    pub ports: [String; 2],
    /// For each operation that names numbers, the position of their home.
    pub homes: Vec<usize>,
    /// The checksum of the file's format and of the tensors that each step took.
    pub binding: u32,
}

impl Architecture {
    /// Also gives the distinct homes.
    pub(crate) fn of(
        lowered: &Lowered,
        summary: Option<&Summary>,
        format: Format,
    ) -> (Self, Vec<Home>) {
        let Outline { operations, homes } = Outline::of(&lowered.network);
        let (mut distinct, mut positions) = (Vec::new(), HashMap::new());
        let position = |home| {
            *positions.entry(home).or_insert_with(|| {
                distinct.push(home);
                distinct.len() - 1
            })
        };
        let homes = homes.into_iter().map(position).collect();

        let rows = lowered
            .table
            .iter()
            .map(|row| [row.step.clone(), row.inputs.to_string(), row.outputs.to_string()]);
        let layers = summary.iter().flat_map(|summary| &summary.layers).map(|row| {
            let [layer, inputs, outputs, ..] = row.cells();
            [layer, inputs, outputs]
        });
        let line =
            |[step, from, to]: [String; 3]| format!("{} from {from} to {to}\n", quoted(&step));
        let steps = rows.chain(layers).map(line).collect();

        let names =
            |ports: &Vec<Port>| ports.iter().map(|port| quoted(&port.name) + "\n").collect();
        let ports = summary.map(|all| [&all.inputs, &all.outputs].map(names)).unwrap_or_default();
        let tensors = Vec::from_iter(lowered.table.iter().map(|row| &row.tensors));
        let binding = cksum(format!("{format:?} {tensors:?}").as_bytes());
        (Self { operations, steps, ports, homes, binding }, distinct)
    }

    /// Where it first departs from the `example`.
    pub fn difference(&self, example: &Self) -> Option<String> {
        let Some((_, operations)) = first_unequal(&self.operations, &example.operations) else {
            return self.moved_port(example);
        };
        if let Some((index, steps)) = first_unequal(&self.steps, &example.steps) {
            let [own, expected] = steps.map(|step| step.unwrap_or("missing"));
            return Some(format!(
                "its step {} is {own}, but the example's is {expected}",
                index + 1
            ));
        }
        let descriptions = operations.map(|line| Some(line?.split_once(' ')?.1));
        let [own, expected] = descriptions.map(|text| text.unwrap_or("nothing"));
        Some(match own == expected {
            true => format!(
                "it has {own} in the same place as the example, \
                 but computed from other values or with other settings"
            ),
            false => format!("it has {own} where the example has {expected}"),
        })
    }

    /// Exporters number what has no name, so names may change. But none may change its place.
    fn moved_port(&self, example: &Self) -> Option<String> {
        let sides = ["input", "output"].into_iter().zip(self.ports.iter().zip(&example.ports));
        sides.into_iter().find_map(|(side, (own, expected))| {
            let places: HashMap<&str, usize> = expected.lines().zip(1..).collect();
            own.lines().zip(1..).find_map(|(name, place)| {
                let expected = places.get(name).filter(|&&expected| expected != place)?;
                Some(format!(
                    "its {side} {place} is {name}, which is {side} {expected} in the example"
                ))
            })
        })
    }
}

/// The first line in which two texts differ, and its index.
fn first_unequal<'a>(a: &'a str, b: &'a str) -> Option<(usize, [Option<&'a str>; 2])> {
    let (mut a, mut b) = (a.lines(), b.lines());
    let pairs = std::iter::repeat_with(|| [a.next(), b.next()]);
    pairs.take_while(|pair| *pair != [None; 2]).enumerate().find(|(_, [a, b])| a != b)
}
