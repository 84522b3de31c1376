//! Writes ONNX files. The field numbers are those of `onnx.proto`.

pub const FLOAT: i64 = 1;
pub const INT64: i64 = 7;
const OPSET: i64 = 20;

pub enum Attribute<'a> {
    Float(f32),
    Int(i64),
    Ints(&'a [i64]),
    Text(&'a str),
}

/// A value's name in a [`Model`].
#[derive(Clone, Copy, PartialEq)]
pub struct Name(usize);

#[derive(Default)]
pub struct Model {
    graph: Message,
    names: usize,
}

impl Model {
    /// An input that has a batch axis, and then these.
    pub fn input(&mut self, dims: &[usize]) -> Name {
        let batch = Message::default().bytes(2, b"batch");
        let sizes = dims.iter().map(|&size| Message::default().int(1, size as i64));
        let dims = [batch].into_iter().chain(sizes);
        let shape = dims.fold(Message::default(), |shape, dim| shape.bytes(1, &dim.0));
        let tensor = Message::default().int(1, FLOAT).bytes(2, &shape.0);
        let (name, kind) = (self.name(), Message::default().bytes(1, &tensor.0));
        self.add(11, Message::default().name(1, name).bytes(2, &kind.0));
        name
    }

    pub fn output(&mut self, name: Name) {
        self.add(12, Message::default().name(1, name));
    }

    pub fn floats(&mut self, dims: &[usize], numbers: impl IntoIterator<Item = f32>) -> Name {
        self.constant(FLOAT, dims, numbers.into_iter().flat_map(f32::to_le_bytes).collect())
    }

    pub fn float(&mut self, number: f32) -> Name {
        self.floats(&[], [number])
    }

    pub fn ints(&mut self, numbers: &[i64]) -> Name {
        let raw = numbers.iter().flat_map(|number| number.to_le_bytes());
        self.constant(INT64, &[numbers.len()], raw.collect())
    }

    pub fn int(&mut self, number: i64) -> Name {
        self.constant(INT64, &[], number.to_le_bytes().into())
    }

    pub fn node(&mut self, operator: &str, inputs: &[Name]) -> Name {
        self.node_with(operator, inputs, &[])
    }

    pub fn node_with(
        &mut self,
        operator: &str,
        inputs: &[Name],
        attributes: &[(&str, Attribute)],
    ) -> Name {
        let mut node = inputs.iter().fold(Message::default(), |node, &input| node.name(1, input));
        for (name, value) in attributes {
            let named = Message::default().bytes(1, name.as_bytes());
            let attribute = match *value {
                Attribute::Float(number) => named.float(2, number).int(20, 1),
                Attribute::Int(number) => named.int(3, number).int(20, 2),
                Attribute::Text(text) => named.bytes(4, text.as_bytes()).int(20, 3),
                Attribute::Ints(all) => all.iter().fold(named, |a, &n| a.int(8, n)).int(20, 7),
            };
            node = node.bytes(5, &attribute.0);
        }
        let name = self.name();
        self.add(1, node.name(2, name).bytes(4, operator.as_bytes()));
        name
    }

    /// The entries of `axis` from `start` towards `end`, `step` apart.
    pub fn slice(&mut self, x: Name, axis: i64, [start, end, step]: [i64; 3]) -> Name {
        let [start, end, axis, step] = [start, end, axis, step].map(|number| self.ints(&[number]));
        self.node("Slice", &[x, start, end, axis, step])
    }

    pub fn finish(self) -> Vec<u8> {
        let opset = Message::default().int(2, OPSET);
        Message::default().int(1, 9).bytes(7, &self.graph.0).bytes(8, &opset.0).0
    }

    fn constant(&mut self, kind: i64, dims: &[usize], raw: Vec<u8>) -> Name {
        let tensor = dims.iter().fold(Message::default(), |t, &size| t.int(1, size as i64));
        let name = self.name();
        self.add(5, tensor.int(2, kind).name(8, name).bytes(9, &raw));
        name
    }

    fn name(&mut self) -> Name {
        self.names += 1;
        Name(self.names)
    }

    fn add(&mut self, field: u64, item: Message) {
        self.graph = std::mem::take(&mut self.graph).bytes(field, &item.0);
    }
}

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn varint(mut self, mut number: u64) -> Self {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.raw(&[number as u8])
    }

    fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    fn int(self, field: u64, number: i64) -> Self {
        self.varint(field << 3).varint(number.cast_unsigned())
    }

    fn float(self, field: u64, number: f32) -> Self {
        self.varint(field << 3 | 5).raw(&number.to_le_bytes())
    }

    fn bytes(self, field: u64, bytes: &[u8]) -> Self {
        self.varint(field << 3 | 2).varint(bytes.len() as u64).raw(bytes)
    }

    fn name(self, field: u64, name: Name) -> Self {
        self.bytes(field, format!("v{}", name.0).as_bytes())
    }
}
