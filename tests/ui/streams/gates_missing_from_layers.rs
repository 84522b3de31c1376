use dnn_runtime::network;

fn main() {
    let (matrix, bias) = (&[[0.0; 1]; 3], &[0.0; 4]);
    let _ = network!(1 => lstm 1).with_layers((matrix, &[[0.0]; 4], bias, bias));
}
