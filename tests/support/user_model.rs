//! A model written as a user would, with no Hessian of its own.

use std::sync::Mutex;

use simlik::mc::Draws;
use simlik::sml::{Block, Criterion, Latent, Model, ParameterSpec};

pub struct UserModel<F> {
    observations: usize,
    normals: usize,
    parameters: Vec<ParameterSpec>,
    log_value: F,
}

impl<F: Fn(usize, &[f64], &[f64], &mut [f64]) -> f64 + Sync> UserModel<F> {
    /// `log_value(observation, θ, u, gradient)` returns ln m and fills in its gradient.
    pub fn new(
        observations: usize,
        normals: usize,
        parameters: Vec<ParameterSpec>,
        log_value: F,
    ) -> Self {
        Self {
            observations,
            normals,
            parameters,
            log_value,
        }
    }
}

impl<F: Fn(usize, &[f64], &[f64], &mut [f64]) -> f64 + Sync> Model for UserModel<F> {
    fn observations(&self) -> usize {
        self.observations
    }

    fn parameters(&self) -> Vec<ParameterSpec> {
        self.parameters.clone()
    }

    fn latent(&self) -> Latent {
        Latent::normal(self.normals)
    }

    fn evaluate(&self, observation: usize, theta: &[f64], block: &mut Block) {
        block.for_each_draw(|u, gradient| (self.log_value)(observation, theta, u, gradient));
    }
}

/// The normal points that any model of this dimension is given for an observation.
pub fn draws_of(observation: usize, normals: usize, draws: Draws, seed: u64) -> Vec<Vec<f64>> {
    let points = Mutex::new(Vec::new());
    let parameters = vec![ParameterSpec::new("unused", 0.0)];
    let recorder = UserModel::new(observation + 1, normals, parameters, |_, _, u, _| {
        points.lock().unwrap().push(u.to_vec());
        0.0
    });
    Criterion::new(&recorder, draws, seed)
        .unwrap()
        .observation(observation, &[0.0])
        .unwrap();
    points.into_inner().unwrap()
}
