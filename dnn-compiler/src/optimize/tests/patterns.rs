//! Activations and norms that are written as arithmetic.

use super::spellings::{LOOK_ALIKES, SPELLINGS, Spelling, torch_softplus};
use super::{optimized, stays, summary};
use crate::graph::Unary::{Log, Sigmoid, Tanh};

#[test]
fn every_spelling_is_recognized_whatever_comes_before_it() {
    let contexts: [(&str, Spelling); 4] = [
        ("", |x| x),
        ("Dense ", |x| x.dense(7)),
        ("Mul Add ", |x| x * 0.5 + 1.0),
        ("Tanh Mul ", |x| x.apply(Tanh) * x),
    ];
    for (expected, spellings) in SPELLINGS {
        for (number, spelling) in spellings.iter().enumerate() {
            for (before, context) in contexts {
                let found = summary(&optimized(|x| spelling(context(x))));
                assert_eq!(found, format!("{before}{expected}"), "spelling {number}");
            }
        }
    }
}

#[test]
fn look_alikes_keep_their_meaning() {
    for (name, spellings) in LOOK_ALIKES {
        for (number, spelling) in spellings.iter().enumerate() {
            let found = summary(&optimized(spelling));
            assert!(!found.contains(name), "look-alike {number} of {name} became {found}");
        }
    }
}

#[test]
fn softplus_keeps_a_threshold_that_matters() {
    stays(|x| torch_softplus(x, 5.0));
}

#[test]
fn the_logarithm_of_a_sigmoid_does_not_underflow() {
    let network = optimized(|x| x.apply(Sigmoid).apply(Log));
    assert_eq!(summary(&network), "Neg Softplus Neg");
    let y = network.evaluate(&[-100.0, -1000.0, 0.0, f64::INFINITY]).unwrap();
    assert_eq!(y, [-100.0, -1000.0, -std::f64::consts::LN_2, 0.0]);
}

#[test]
fn a_gate_on_one_broadcast_number_keeps_its_width() {
    stays(|x| {
        let number = x.gather([1]);
        number.splat(3) * number.apply(Sigmoid)
    });
}
