//! The containers, and the names that weight files give to binding.

use super::models::{case, failure};
use super::{assert_refused, fixture, folder, open};
use crate::tensors::{self, StoredData};

#[test]
fn paths_of_windows_and_of_older_versions() {
    for (file, original) in [("windows.keras", "nested.keras"), ("keras_2_13.keras", "many.keras")]
    {
        let case = case(&folder().join("keras_2"), original);
        assert_eq!(failure(&fixture(&format!("containers/{file}")), &case), None);
    }
}

#[test]
fn hdf5_that_keras_does_not_write() {
    for (file, words) in [
        ("cycle.h5", "`a/b` as a link to something that it holds already"),
        ("link.h5", "has a link to another file"),
        ("external.h5", "keeps `a` in another file"),
        ("claim.h5", "claims more than it holds"),
        ("repeated_text.h5", "claims more than it holds"),
        ("long_name.h5", "1024 bytes in a path"),
        ("chunks.h5", "keeps `a` in chunks or compressed"),
    ] {
        assert_refused(open(&fixture(&format!("containers/{file}"))), words);
    }
}

#[test]
fn every_truncation_is_told() {
    for file in ["keras_2/classifier.h5", "keras_3/classifier.keras", "keras_3/dense.weights.h5"] {
        let bytes = fixture(file);
        for length in (8..bytes.len()).step_by(97).chain([bytes.len() - 1]) {
            assert_refused(open(&bytes[..length]), "is truncated");
        }
    }
}

#[test]
fn numbers_of_any_width_and_byte_order() {
    let file = tensors::read("file", &fixture("containers/types.h5")).unwrap();
    assert_eq!(file.tensors.len(), 4);
    for tensor in file.tensors {
        let (StoredData::Float(numbers) | StoredData::Integer(numbers)) = tensor.data else {
            panic!("{} was not read", tensor.name)
        };
        assert_eq!((&tensor.shape[..], &numbers[..]), (&[1, 2][..], &[1.0, -2.0][..]));
    }
}
