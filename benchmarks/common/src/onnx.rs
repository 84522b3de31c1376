//! Writes ONNX graphs as PyTorch's exporter does: opset 20, weights as initializers, and other
//! constants as nodes. Every input and output has an axis for the batch, which is the symbolic
//! `batch` unless the graph is made for one example.

use std::array;
use std::collections::HashMap;

use anyhow::Result;
use rten_onnx::onnx::{
    AttributeProto, AttributeType, DataType, Dimension, GraphProto, ModelProto, NodeProto,
    OperatorSetIdProto, TensorProto, TensorShapeProto, TypeProto, TypeProtoTensor, ValueInfoProto,
};

/// How a dense layer is spelt. Engines optimize the two differently.
#[derive(Clone, Copy)]
pub enum Spelling {
    /// `Gemm` with transposed weights, as PyTorch exports a layer on a batch of vectors.
    Gemm,
    /// `MatMul` and `Add`, as it does at any higher rank, and as Keras always does.
    MatMul,
}

/// A tensor in a [`Graph`].
#[derive(Clone, Copy)]
pub struct Value(usize);

/// The value of a node's attribute.
#[expect(missing_docs, reason = "they are ONNX's own types")]
pub enum Attribute<'a> {
    Float(f32),
    Int(i64),
    Ints(&'a [i64]),
    Text(&'a str),
}

/// A graph that is being written. It knows no operator, and checks no shape.
#[derive(Default)]
pub struct Graph {
    proto: GraphProto,
    /// By [`Value`].
    names: Vec<String>,
    /// By shape and bytes.
    weights: HashMap<(Vec<usize>, Vec<u8>), Value>,
    is_for_one: bool,
}

impl Graph {
    /// A graph whose batch is fixed at 1.
    pub fn for_one_example() -> Self {
        Self { is_for_one: true, ..Self::default() }
    }

    /// Adds an input. `shape` leaves out the batch, which comes first.
    pub fn input(&mut self, name: &str, shape: &[usize]) -> Value {
        self.add_input(name, self.port(name, shape, 0))
    }

    /// Makes a node's result an output. `shape` leaves out the batch, which comes first.
    pub fn output(&mut self, name: &str, value: Value, shape: &[usize]) {
        self.add_output(name, value, self.port(name, shape, 0));
    }

    /// Adds an input in the shape of a recurrent layer's state: `[1, batch, cells]`.
    pub fn state_input(&mut self, name: &str, cells: usize) -> Value {
        self.add_input(name, self.port(name, &[1, cells], 1))
    }

    /// Makes a node's result an output of that shape.
    pub fn state_output(&mut self, name: &str, value: Value, cells: usize) {
        self.add_output(name, value, self.port(name, &[1, cells], 1));
    }

    /// Trained numbers. A layer that is written twice shares them.
    pub fn weights(&mut self, shape: &[usize], values: &[f32]) -> Value {
        let bytes: Vec<_> = values.iter().flat_map(|x| x.to_le_bytes()).collect();
        let key = (shape.to_vec(), bytes.clone());
        if let Some(&known) = self.weights.get(&key) {
            return known;
        }
        let value = self.new_value();
        let tensor = tensor(DataType::FLOAT, shape, bytes);
        self.proto.initializer.push(TensorProto { name: Some(self.name(value)), ..tensor });
        self.weights.insert(key, value);
        value
    }

    /// Stands for an optional input that is left out.
    pub fn omitted(&mut self) -> Value {
        let value = self.new_value();
        self.names[value.0].clear();
        value
    }

    /// A float of rank 0.
    pub fn float(&mut self, value: f32) -> Value {
        self.constant(tensor(DataType::FLOAT, &[], value.to_le_bytes()))
    }

    /// An integer of rank 0.
    pub fn int(&mut self, value: i64) -> Value {
        self.constant(tensor(DataType::INT64, &[], value.to_le_bytes()))
    }

    /// A list of integers, such as a shape or axes.
    pub fn ints(&mut self, values: &[i64]) -> Value {
        let bytes = values.iter().flat_map(|x| x.to_le_bytes());
        self.constant(tensor(DataType::INT64, &[values.len()], bytes))
    }

    /// A node without attributes.
    pub fn op(&mut self, operator: &str, inputs: &[Value]) -> Value {
        self.op_with(operator, inputs, &[])
    }

    /// A node with attributes.
    pub fn op_with(
        &mut self,
        operator: &str,
        inputs: &[Value],
        attributes: &[(&str, Attribute)],
    ) -> Value {
        let [output] = self.node(operator, inputs, attributes);
        output
    }

    /// A node with any number of outputs.
    pub fn node<const N: usize>(
        &mut self,
        operator: &str,
        inputs: &[Value],
        attributes: &[(&str, Attribute)],
    ) -> [Value; N] {
        let attributes = attributes.iter().map(|(name, value)| attribute(name, value));
        self.push(operator, inputs, attributes.collect())
    }

    /// `x OPERATOR number`
    pub fn op_scalar(&mut self, operator: &str, x: Value, number: f32) -> Value {
        let number = self.float(number);
        self.op(operator, &[x, number])
    }

    /// An operator whose second input is its axes, such as `Squeeze`.
    pub fn op_along(&mut self, operator: &str, x: Value, axis: i64) -> Value {
        let axes = self.ints(&[axis]);
        self.op(operator, &[x, axes])
    }

    /// Permutes the axes, of which the batch is 0.
    pub fn transpose(&mut self, x: Value, axes: &[i64]) -> Value {
        self.op_with("Transpose", &[x], &[("perm", Attribute::Ints(axes))])
    }

    /// `shape` leaves out the batch.
    pub fn reshape(&mut self, x: Value, shape: &[usize]) -> Value {
        let shape = self.ints(&[vec![-1], signed(shape)].concat());
        self.op("Reshape", &[x, shape])
    }

    /// Applies a `Reduce` operator along `axis`, and drops the axis.
    pub fn reduce(&mut self, operator: &str, x: Value, axis: i64) -> Value {
        let axes = self.ints(&[axis]);
        self.op_with(operator, &[x, axes], &[("keepdims", Attribute::Int(0))])
    }

    /// The bytes of the file.
    pub fn encode(self) -> Result<Vec<u8>> {
        let opset = OperatorSetIdProto { domain: Some(String::new()), version: Some(20) };
        let model = ModelProto {
            ir_version: Some(9),
            opset_import: vec![opset],
            graph: Some(self.proto),
            ..Default::default()
        };
        Ok(model.write_buf()?)
    }

    fn port(&self, name: &str, shape: &[usize], batch_axis: usize) -> ValueInfoProto {
        let fixed = |length| Dimension { dim_param: None, dim_value: Some(length) };
        let symbolic = Dimension { dim_param: Some("batch".into()), dim_value: None };
        let mut dim = Vec::from_iter(signed(shape).into_iter().map(fixed));
        dim.insert(batch_axis, if self.is_for_one { fixed(1) } else { symbolic });
        let shape = Some(TensorShapeProto { dim });
        let tensor = TypeProtoTensor { elem_type: Some(DataType::FLOAT), shape };
        let r#type = TypeProto { tensor_type: Some(tensor), sequence: None };
        ValueInfoProto { name: Some(name.into()), r#type: Some(r#type) }
    }

    fn add_input(&mut self, name: &str, port: ValueInfoProto) -> Value {
        self.proto.input.push(port);
        let value = self.new_value();
        self.names[value.0] = name.into();
        value
    }

    fn add_output(&mut self, name: &str, value: Value, port: ValueInfoProto) {
        self.proto.output.push(port);
        let uses = self.proto.node.iter_mut().flat_map(|node| [&mut node.input, &mut node.output]);
        for used in uses.flatten().filter(|used| **used == self.names[value.0]) {
            *used = name.into();
        }
        self.names[value.0] = name.into();
    }

    fn constant(&mut self, tensor: TensorProto) -> Value {
        let value = AttributeProto { t: Some(tensor), ..blank("value", AttributeType::TENSOR) };
        let [output] = self.push("Constant", &[], vec![value]);
        output
    }

    fn push<const N: usize>(
        &mut self,
        operator: &str,
        inputs: &[Value],
        attribute: Vec<AttributeProto>,
    ) -> [Value; N] {
        let outputs = array::from_fn(|_| self.new_value());
        self.proto.node.push(NodeProto {
            op_type: Some(operator.into()),
            input: inputs.iter().map(|&input| self.name(input)).collect(),
            output: outputs.map(|output| self.name(output)).into(),
            attribute,
            ..Default::default()
        });
        outputs
    }

    fn new_value(&mut self) -> Value {
        let index = self.names.len();
        self.names.push(format!("value{index}"));
        Value(index)
    }

    fn name(&self, value: Value) -> String {
        self.names[value.0].clone()
    }
}

fn attribute(name: &str, value: &Attribute) -> AttributeProto {
    use AttributeType as Type;
    match *value {
        Attribute::Float(f) => AttributeProto { f: Some(f), ..blank(name, Type::FLOAT) },
        Attribute::Int(i) => AttributeProto { i: Some(i), ..blank(name, Type::INT) },
        Attribute::Ints(ints) => AttributeProto { ints: ints.into(), ..blank(name, Type::INTS) },
        Attribute::Text(s) => AttributeProto { s: Some(s.into()), ..blank(name, Type::STRING) },
    }
}

fn blank(name: &str, r#type: AttributeType) -> AttributeProto {
    AttributeProto { name: Some(name.into()), r#type: Some(r#type), ..Default::default() }
}

fn tensor(r#type: DataType, shape: &[usize], bytes: impl IntoIterator<Item = u8>) -> TensorProto {
    TensorProto {
        dims: signed(shape),
        data_type: Some(r#type),
        raw_data: Some(Vec::from_iter(bytes).into()),
        ..Default::default()
    }
}

pub(crate) fn signed(shape: &[usize]) -> Vec<i64> {
    shape.iter().map(|&length| length as i64).collect()
}
