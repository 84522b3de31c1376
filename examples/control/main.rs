//! Balances a pendulum by model-predictive control. Each step linearises a learned model of it.

use dnn_runtime::network;
use nalgebra::{Matrix3, RowVector3, Vector2, Vector3};

network! {
    /// From the angle, its rate and a torque to the next angle and rate.
    struct Dynamics = "examples/control/pendulum.onnx";
}

/// In seconds.
const STEP: f32 = 0.05;
/// The steps that the controller looks ahead.
const HORIZON: usize = 30;
const MOST_TORQUE: f32 = 12.0;

fn main() {
    let (mut state, mut torque) = (Vector2::new(1.0, 0.0), 0.0);
    println!("time   angle    rate  torque");
    for step in 0..=60 {
        torque = best_torque(state, torque).clamp(-MOST_TORQUE, MOST_TORQUE);
        if step % 5 == 0 {
            println!("{:4.2} {:7.3} {:7.3} {torque:7.3}", step as f32 * STEP, state.x, state.y);
        }
        state = pendulum(state, torque);
    }
    assert!(state.norm() < 0.02, "the pendulum is not upright");
}

/// The first torque of the cheapest plan, if the model were as it is near this state and torque.
fn best_torque(state: Vector2<f32>, last_torque: f32) -> f32 {
    let point = Vector3::new(state.x, state.y, last_torque);
    let (next, jacobian) = Dynamics.jacobian(point.as_ref());
    let rows = jacobian.map(RowVector3::from);

    // With a third state that is always 1, the affine model is linear: x' = a·x + b·torque.
    let [angle, rate] =
        [0, 1].map(|i| RowVector3::new(rows[i].x, rows[i].y, next[i] - rows[i].tr_dot(&point)));
    let a = Matrix3::from_rows(&[angle, rate, Vector3::z().transpose()]);
    let b = Vector3::new(rows[0].z, rows[1].z, 0.0);

    // Riccati's recursion, from the horizon back to now.
    let (state_cost, torque_cost) = (Matrix3::from_diagonal(&Vector3::new(10.0, 1.0, 0.0)), 0.05);
    let (mut cost, mut gain) = (state_cost, RowVector3::zeros());
    for _ in 0..HORIZON {
        gain = b.transpose() * cost * a / (torque_cost + b.dot(&(cost * b)));
        cost = state_cost + a.transpose() * cost * (a - b * gain);
    }
    -gain.tr_dot(&state.push(1.0))
}

/// The real thing, which the controller knows only through the model.
fn pendulum(state: Vector2<f32>, torque: f32) -> Vector2<f32> {
    let rate = state.y + STEP * (9.81 * state.x.sin() - 0.1 * state.y + torque);
    Vector2::new(state.x + STEP * rate, rate)
}
