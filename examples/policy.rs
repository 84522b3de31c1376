//! Balances a pole on a cart with a policy exported from PyTorch by policy/train.py.

use dnn_runtime::network;

network! {
    /// From the cart's state to a force in newtons. The build fails if it differs from PyTorch.
    struct Policy = "examples/policy/policy.onnx", check = "examples/policy/samples.npz";
}

const GRAVITY: f32 = 9.8;
const CART_MASS: f32 = 1.0;
const POLE_MASS: f32 = 0.1;
const HALF_LENGTH: f32 = 0.5;
/// Seconds between two decisions.
const STEP: f32 = 0.02;

struct Cart {
    position: f32,
    velocity: f32,
    /// Radians from upright.
    angle: f32,
    spin: f32,
}

impl Cart {
    fn advance(&mut self, force: f32) {
        let (mass, moment) = (CART_MASS + POLE_MASS, POLE_MASS * HALF_LENGTH);
        let (sin, cos) = self.angle.sin_cos();
        let push = (force + moment * self.spin.powi(2) * sin) / mass;
        let inertia = HALF_LENGTH * (4.0 / 3.0 - POLE_MASS * cos * cos / mass);
        let turn = (GRAVITY * sin - cos * push) / inertia;
        self.position += STEP * self.velocity;
        self.velocity += STEP * (push - moment * turn * cos / mass);
        self.angle += STEP * self.spin;
        self.spin += STEP * turn;
    }
}

fn main() {
    println!("{Policy}\n");
    println!("time (s)  position (m)  angle (°)  force (N)");

    let mut cart = Cart { position: -0.8, velocity: 0.0, angle: 0.3, spin: 0.0 };
    for step in 0..=500 {
        let [force] = Policy.forward(&[cart.position, cart.velocity, cart.angle, cart.spin]);
        if step % 25 == 0 {
            let (time, degrees) = (step as f32 * STEP, cart.angle.to_degrees());
            println!("{time:8.1}  {:12.3}  {degrees:9.2}  {force:9.2}", cart.position);
        }
        cart.advance(force);
        if step == 245 {
            println!("          the pole is knocked");
            cart.spin -= 1.5;
        }
    }
    assert!(cart.angle.abs() < 0.01, "the pole is not upright");
}
