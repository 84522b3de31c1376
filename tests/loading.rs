//! Files that are loaded when the program runs, beside the same files embedded.

use std::array;
use std::fs;

use dnn_numerics::uniform;
use dnn_runtime::{LoadError, Network, Stream, network};

macro_rules! fixture {
    ($name:literal) => {
        concat!("tests/fixtures/", $name)
    };
}

/// Declares `Example` and `Embedded`, loads the file into the first, and compares them.
macro_rules! cases {
    ($($test:ident: $compare:ident $([$($chain:tt)*])? $example:literal, $file:literal $(, $option:ident = $value:tt)*;)*) => {$(
        #[test]
        fn $test() {
            network! {
                struct Example $(<$($chain)*>)? like concat!("tests/fixtures/", $example) $(, $option = $value)*;
                struct Embedded $(<$($chain)*>)? = concat!("tests/fixtures/", $file) $(, $option = $value)*;
            }
            let loaded = Example::from_file(fixture!($file)).unwrap_or_else(|error| panic!("{error}"));
            assert_eq!(Example::from_bytes(&fs::read(fixture!($file)).unwrap()).unwrap(), loaded);
            $compare(&*loaded.boxed_clone(), &Embedded);
        }
    )*};
}

const LIMIT: f32 = 0.75;
const HIDDEN: usize = 12;

cases! {
    pytorch: networks [5 => standardize("mean", "std") => linear HIDDEN => batch_norm => elu => linear 12
        => layer_norm => tanh => linear 2 => clip(-LIMIT, LIMIT) => scale([2.0, 3.0])]
        "loading/policy_example.pt", "loading/policy.pt", ignore = ["critic.*"];
    onnx: networks "loading/policy_example.onnx", "loading/policy.onnx";
    dynamo: networks "loading/policy_dynamo_example.onnx", "loading/policy_dynamo.onnx";
    tiny_halves: networks [5 => standardize("mean", "std") => linear 12 => batch_norm => elu => linear 12
        => layer_norm => tanh => linear 2 => scale([1.0, 1e6])]
        "loading/policy_example.pt", "loading/policy.pt", ignore = ["critic.*"], storage = f16;
    tied_layers: networks "loading/heads.onnx", "loading/heads_tied.onnx", outputs = [1];
    single_numbers: networks "loading/image_example.onnx", "loading/image.onnx";
    npz: networks [4 => tanh 8 => linear 3] "formats/numpy.npz", "formats/numpy.npz";
    keras: networks "formats/model.keras", "formats/model.keras";
    tflite: networks "tflite/sensor.tflite", "tflite/sensor.tflite";
    int16: networks "onnx/wide_filters.onnx", "onnx/wide_filters.onnx", precision = int16;
    only_weights_quantized: networks "tflite/weights_only.tflite", "tflite/weights_only.tflite";
    resting_state: streams "loading/causal_example.onnx", "loading/causal.onnx", time = 2;
    lstm: streams [4 => lstm 16 => lstm 16 => linear 1] "formats/lstm.pt", "formats/lstm.pt";
    wavenet: streams "json/wavenet.nam", "json/wavenet.nam";
    stored_state: streams "json/lstm.nam", "json/lstm.nam";
    rtneural: streams "json/aida.json", "json/aida.json";
}

fn rows<const N: usize>() -> Vec<[f32; N]> {
    let random = &mut fastrand::Rng::with_seed(1);
    (0..20).map(|_| array::from_fn(|_| uniform(random))).collect()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32]) {
    let is_close = |(a, b): (&f32, &f32)| (a - b).abs() <= 1e-5 * b.abs().max(1.0);
    assert!(found.iter().zip(expected).all(is_close), "{found:?} is not {expected:?}");
}

fn networks<const I: usize, const O: usize>(
    loaded: &impl Network<I, O>,
    embedded: &impl Network<I, O>,
) {
    rows().iter().for_each(|x| assert_close(&loaded.forward(x), &embedded.forward(x)));
}

fn streams<const I: usize, const O: usize>(
    loaded: &impl Stream<I, O>,
    embedded: &impl Stream<I, O>,
) {
    let (mut own, mut expected) = (loaded.state(), embedded.state());
    for x in &rows() {
        assert_close(&loaded.step(&mut own, x), &embedded.step(&mut expected, x));
    }
    assert_eq!(loaded.sample_rate(), embedded.sample_rate());
    assert_eq!(loaded.loudness(), embedded.loudness());
}

network! {
    struct Policy like "tests/fixtures/loading/policy_example.onnx";
    struct Actor<5 => standardize("mean", "std") => linear 12 => batch_norm => elu => linear 12
        => layer_norm => tanh => linear 2> like "tests/fixtures/loading/policy_example.pt", ignore = ["critic.*"];
    struct Trained = "tests/fixtures/loading/policy.onnx";
}

#[test]
fn another_container_loads_without_the_tensors_that_are_ignored() {
    networks(&*Actor::from_file(fixture!("loading/policy.safetensors")).unwrap(), &Trained);
}

#[test]
fn the_example_itself_loads() {
    network! { struct Untrained = "tests/fixtures/loading/policy_example.onnx"; }
    networks(&*Policy::from_file(fixture!("loading/policy_example.onnx")).unwrap(), &Untrained);
}

#[test]
fn a_container_gives_the_submodel_that_fits() {
    network! {
        struct Small like "tests/fixtures/json/container.nam", submodel = 0;
        struct Embedded = "tests/fixtures/json/container.nam", submodel = 0;
    }
    streams(&*Small::from_file(fixture!("json/container.nam")).unwrap(), &Embedded);
}

#[test]
fn side_files_are_found_beside_a_path() {
    network! {
        struct Agent like "tests/fixtures/onnx/agent.onnx", outputs = ["probs"];
        struct Embedded = "tests/fixtures/onnx/agent.onnx", outputs = ["probs"];
    }
    networks(&*Agent::from_file(fixture!("onnx/agent.onnx")).unwrap(), &Embedded);
    let bytes = fs::read(fixture!("onnx/agent.onnx")).unwrap();
    refused(Agent::from_bytes(&bytes), &["cannot load the model", "side file agent.onnx.data"]);
}

#[track_caller]
fn refused<N>(outcome: Result<N, LoadError>, phrases: &[&str]) {
    let message = outcome.err().expect("the file loads").to_string();
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{message}");
}

#[test]
fn an_error_names_the_file_and_the_first_difference() {
    let silu = Policy::from_file(fixture!("loading/silu.onnx"));
    assert_eq!(silu.as_ref().unwrap_err().path(), Some(fixture!("loading/silu.onnx").as_ref()));
    refused(silu, &["cannot load tests/fixtures/loading/silu.onnx: ", "`silu`", "`elu`"]);
    refused(Actor::from_file(fixture!("loading/wider.pt")), &["wider.pt", "13"]);
    refused(Actor::from_file(fixture!("loading/diverged.pt")), &["NaN", "actor.3.weight"]);
    refused(Policy::from_file(fixture!("loading/policy.pt")), &["policy.pt", "holds weights"]);
    refused(Policy::from_file(fixture!("json/lstm.nam")), &["`lstm`"]);
    refused(Policy::from_file("absent.onnx"), &["absent.onnx: the file does not exist"]);
    refused(Policy::from_file("tests"), &["is a folder"]);
    refused(Policy::from_bytes(&[]), &["is empty"]);
}

#[test]
fn outputs_keep_their_places_and_shared_layers_their_numbers() {
    network! {
        struct Heads like "tests/fixtures/loading/heads.onnx";
        struct Tied like "tests/fixtures/loading/heads_tied.onnx";
    }
    let swapped = Heads::from_file(fixture!("loading/heads_swapped.onnx"));
    refused(swapped, &["its output 1 is `value`, which is output 2 in the example"]);
    refused(Tied::from_file(fixture!("loading/heads.onnx")), &["two layers that share"]);
    assert!(Tied::from_file(fixture!("loading/heads_tied.onnx")).is_ok());
}

#[test]
fn a_reading_that_only_check_confirmed_holds_for_the_same_names_alone() {
    network! {
        struct Square<3 => tanh 3 => tanh 3 => linear 3> like "tests/fixtures/binding/square_kernels.safetensors",
            check = "tests/fixtures/binding/square_samples.npz";
    }
    let mut bytes = fs::read(fixture!("binding/square_kernels.safetensors")).unwrap();
    assert!(Square::from_bytes(&bytes).is_ok());
    while let Some(at) = bytes.windows(7).position(|name| name == b"Dense_3") {
        bytes[at + 6] = b'4';
    }
    refused(Square::from_bytes(&bytes), &["order"]);
}

#[test]
fn no_half_written_file_loads_and_no_damage_panics() {
    type Load = fn(&[u8]) -> bool;
    let files: [(&str, Load); 3] = [
        (fixture!("loading/policy.onnx"), |bytes| Policy::from_bytes(bytes).is_ok()),
        (fixture!("loading/policy.pt"), |bytes| Actor::from_bytes(bytes).is_ok()),
        (fixture!("loading/policy.safetensors"), |bytes| Actor::from_bytes(bytes).is_ok()),
    ];
    let random = &mut fastrand::Rng::with_seed(2);
    for (path, loads) in files {
        let whole = fs::read(path).unwrap();
        assert!((0..whole.len()).all(|len| !loads(&whole[..len])), "{path}");
        let mut damaged = || {
            let mut bytes = whole.clone();
            bytes[random.usize(..whole.len())] = random.u8(..);
            loads(&bytes)
        };
        assert!((0..300).filter(|_| !damaged()).count() > 20, "{path}");
    }
}

#[test]
fn an_amplifiers_gains_and_skip_come_from_the_file() {
    network! {
        struct Plain like "tests/fixtures/json/aida_plain.json";
        struct Full like "tests/fixtures/json/aida.json";
        struct EmbeddedPlain = "tests/fixtures/json/aida_plain.json";
        struct EmbeddedFull = "tests/fixtures/json/aida.json";
    }
    streams(&*Plain::from_file(fixture!("json/aida.json")).unwrap(), &EmbeddedFull);
    streams(&*Full::from_file(fixture!("json/aida_plain.json")).unwrap(), &EmbeddedPlain);

    // The gates saturate, and without a skip nothing else reads the input.
    let (plain, spike) =
        (Plain::from_file(fixture!("json/aida_plain.json")).unwrap(), [f32::INFINITY, 0.5]);
    let expected = EmbeddedPlain.step(&mut EmbeddedPlain.state(), &spike);
    assert!(expected[0].is_finite());
    assert_close(&plain.step(&mut plain.state(), &spike), &expected);
}
