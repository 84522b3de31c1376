//! What a Stable-Baselines3 archive says about its policy, beside the tensors.

use crate::graph::Unary;

#[derive(Debug, Default)]
pub struct Policy {
    /// Of the hidden layers, if it is one that a chain can name.
    pub activation: Option<Unary>,
    /// Whether the observations are images, which the policy divides by 255.
    pub takes_images: bool,
    /// Absent for discrete actions, and for a policy of the user's own class.
    pub actions: Option<Actions>,
}

/// How `predict` brings the last layer's outputs within the bounds of a `Box`.
#[derive(Debug)]
pub struct Actions {
    /// By `tanh` and a linear map. Otherwise they are clipped.
    pub are_squashed: bool,
    /// With state-dependent exploration, SAC clips to this magnitude before `tanh`.
    pub clip_mean: Option<f32>,
    /// Absent if they differ from action to action.
    pub bounds: Option<[f32; 2]>,
}
