use super::operators::assert_matches;
use super::{assert_refused, declare, edited, fixture, lower, lower_with};
use crate::declaration::{Located, Options};
use crate::error::Site;
use crate::files::Files;

#[test]
fn loops_and_scans_match_onnx_runtime_whatever_the_declared_batch() {
    for rows in [0, 1, 7] {
        let model = edited("loops.onnx", |_, graph| declare(&mut graph.inputs[0], &[rows, 6]));
        assert_matches("loops", &model);
    }
}

#[test]
fn exported_loops_match_their_frameworks() {
    for (name, model) in
        [("keras2", "keras2"), ("keras3", "keras3"), ("scripted", "scripted_legacy")]
    {
        assert_matches(&format!("exported/{name}"), &fixture(&format!("exported/{model}.onnx")));
    }
}

#[test]
fn a_graph_does_not_grow_with_its_turns() {
    let nodes = |case| lower(&fixture("loops.onnx"), &[case]).unwrap().network.graph.nodes.len();
    // Only the first needs a node to repeat its rows.
    assert_eq!(nodes("many_turns"), nodes("backward") + 1);
}

#[test]
fn a_loop_that_cannot_be_followed_is_refused() {
    const DEPENDS: &str = "a loop whose count or condition depends on the input";
    const MIXES_ROWS: &str = "it mixes the rows of a batch";
    let model = fixture("refused_loops.onnx");
    for (case, words) in [
        ("count_from_input", DEPENDS),
        ("condition_from_state", DEPENDS),
        ("count_of_rows", MIXES_ROWS),
        ("endless", "more than the limit of 65536 turns"),
        ("break_without_condition", "on which runtimes differ"),
        ("doubling", "not a plain counter"),
        ("growing", "a state changes its shape"),
        ("rereading", "more with a sequence than append"),
        ("prefix", "on the turn of a loop"),
        ("past_the_end", "index 6 where there are 6"),
        ("mixing_later", MIXES_ROWS),
        ("scan_of_rows", MIXES_ROWS),
    ] {
        assert_refused(lower(&model, &[case]), words);
    }
}

#[test]
fn a_loop_along_time_says_how_to_make_a_stream() {
    let time = Some(Located { value: 1, site: Site::default() });
    let (files, model) = (&mut Files::under(super::folder()), fixture("exported/keras3.onnx"));
    let lowered = lower_with(files, "m.onnx", &model, &Options { time, ..Options::default() });
    assert_refused(lowered, "`unroll=True`");
}
