//! Writes a network as ONNX, with the input `x`, the output `y` and the symbolic axis `batch`.

use anyhow::{Result, bail};
use rten_onnx::onnx::{
    AttributeProto, AttributeType, DataType, Dimension, GraphProto, ModelProto, NodeProto,
    OperatorSetIdProto, TensorProto, TensorShapeProto, TypeProto, TypeProtoTensor, ValueInfoProto,
};

use crate::{Activation, Network};

/// How a dense layer is spelt. Engines optimize the two differently.
#[derive(Clone, Copy)]
pub enum Spelling {
    /// `Gemm` with transposed weights, as PyTorch exports it.
    Gemm,
    /// `MatMul` and `Add`, as Keras does.
    MatMul,
}

/// The bytes of an ONNX file.
pub fn encode(network: &Network, spelling: Spelling) -> Result<Vec<u8>> {
    let mut graph = Builder::default();
    let mut x = "x".to_owned();
    for layer in network.layers() {
        let biases = graph.constant(&[layer.outputs], &layer.biases);
        let z = match spelling {
            Spelling::Gemm => {
                let weights = graph.constant(&[layer.outputs, layer.inputs], &layer.weights);
                graph.node("Gemm", &[&x, &weights, &biases], &["transB"])
            }
            Spelling::MatMul => {
                let weights = graph.constant(&[layer.inputs, layer.outputs], &layer.transposed());
                let product = graph.node("MatMul", &[&x, &weights], &[]);
                graph.node("Add", &[&product, &biases], &[])
            }
        };
        x = match layer.activation {
            Activation::Linear => z,
            Activation::Relu => graph.node("Relu", &[&z], &[]),
            Activation::Elu => graph.node("Elu", &[&z], &[]),
            Activation::Tanh => graph.node("Tanh", &[&z], &[]),
            Activation::Sigmoid => graph.node("Sigmoid", &[&z], &[]),
            Activation::Softmax => graph.node("Softmax", &[&z], &[]),
            Activation::Silu => {
                let gate = graph.node("Sigmoid", &[&z], &[]);
                graph.node("Mul", &[&z, &gate], &[])
            }
            other => bail!("{other:?} is not written as ONNX"),
        };
    }
    let Builder(mut graph) = graph;
    if let Some(last) = graph.node.last_mut() {
        last.output = vec!["y".into()];
    }
    graph.input = vec![port("x", network.inputs)];
    graph.output = vec![port("y", network.outputs)];
    let model = ModelProto {
        ir_version: Some(8),
        opset_import: vec![OperatorSetIdProto { domain: Some(String::new()), version: Some(17) }],
        graph: Some(graph),
        ..Default::default()
    };
    Ok(model.write_buf()?)
}

#[derive(Default)]
struct Builder(GraphProto);

impl Builder {
    fn constant(&mut self, shape: &[usize], values: &[f32]) -> String {
        let name = format!("constant{}", self.0.initializer.len());
        let bytes: Vec<u8> = values.iter().flat_map(|x| x.to_le_bytes()).collect();
        self.0.initializer.push(TensorProto {
            name: Some(name.clone()),
            dims: shape.iter().map(|&length| length as i64).collect(),
            data_type: Some(DataType::FLOAT),
            raw_data: Some(bytes.into()),
            ..Default::default()
        });
        name
    }

    /// `flags` are the integer attributes to set to 1.
    fn node(&mut self, operator: &str, inputs: &[&str], flags: &[&str]) -> String {
        let name = format!("value{}", self.0.node.len());
        let flag = |&flag: &&str| AttributeProto {
            name: Some(flag.into()),
            r#type: Some(AttributeType::INT),
            i: Some(1),
            ..Default::default()
        };
        self.0.node.push(NodeProto {
            op_type: Some(operator.into()),
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: vec![name.clone()],
            attribute: flags.iter().map(flag).collect(),
            ..Default::default()
        });
        name
    }
}

fn port(name: &str, width: usize) -> ValueInfoProto {
    let dim = vec![
        Dimension { dim_param: Some("batch".into()), dim_value: None },
        Dimension { dim_param: None, dim_value: Some(width as i64) },
    ];
    let tensor =
        TypeProtoTensor { elem_type: Some(DataType::FLOAT), shape: Some(TensorShapeProto { dim }) };
    let r#type = TypeProto { tensor_type: Some(tensor), sequence: None };
    ValueInfoProto { name: Some(name.into()), r#type: Some(r#type) }
}
