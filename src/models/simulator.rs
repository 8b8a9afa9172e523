//! A user's simulator ln m(observation, θ, u), in any form.

use nalgebra::DMatrix;

use super::kernel::{Outputs, pair_count, pairs};
use super::tape::{self, Real, Tape};
use crate::data::Sample;
use crate::simd::{self, Rows, vectorized};
use crate::sml::{Block, Latent, MAX_PARAMETERS, Model, ParameterSpec, Scratch, clear_weightless};
use crate::{Error, Result};

/// The most latent variables that a closure can be given.
const MOST_LATENT: usize = 100_000;

/// A model of your own whose likelihood is E[m(θ, u)], from one closure for ln m.
///
/// Prefer [`Custom`](super::Custom) where u only makes coefficients vary: it finds its own starts.
///
/// # Examples
///
/// Durations that are exponential, with a rate that is `scale` times a uniform variable:
///
/// ```
/// use simlik::models::Simulator;
/// use simlik::sml::{Estimator, Latent, ParameterSpec};
///
/// let durations = [0.3, 1.1, 2.5, 0.7, 6.0];
/// let scale = ParameterSpec::new("scale", 1.0).bounded(0.0, f64::INFINITY);
/// let model = Simulator::new(durations.len(), [scale], Latent::uniform(1), |i, theta, u| {
///     let rate = theta[0] * u[0];
///     rate.ln() - rate * durations[i]
/// })?;
/// assert!(Estimator::new().fit(&model)?.parameter("scale")?.estimate > 0.5);
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Simulator {
    parameters: Vec<ParameterSpec>,
    latent: Latent,
    tapes: Vec<Tape>,
    sample: Sample,
}

#[derive(Default)]
struct Workspace {
    inputs: Rows,
    hessians: Rows,
    scratch: Scratch,
}

impl Simulator {
    /// `log_value(observation, theta, u)` returns ln m, which may be −∞ on some draws.
    ///
    /// It is called here, once for each observation from 0 up, as for [`Custom`](super::Custom).
    ///
    /// # Errors
    ///
    /// When there are too many parameters, latent variables or operations.
    pub fn new(
        observations: usize,
        parameters: impl IntoIterator<Item = ParameterSpec>,
        latent: Latent,
        mut log_value: impl FnMut(usize, &[Real], &[Real]) -> Real,
    ) -> Result<Self> {
        let parameters: Vec<_> = parameters.into_iter().collect();
        let count = parameters.len();
        if count > MAX_PARAMETERS || latent.dimension() > MOST_LATENT {
            let cause = format!(
                "it has more than {MAX_PARAMETERS} parameters or {MOST_LATENT} latent variables"
            );
            return Err(Error::invalid("the model", cause));
        }
        let label = |observation| format!("observation {observation}");
        let tapes = tape::record_all(
            observations,
            (count + latent.dimension(), count),
            label,
            |observation, inputs| log_value(observation, &inputs[..count], &inputs[count..]),
        )?;
        Ok(Self {
            parameters,
            latent,
            tapes,
            sample: Sample::new(),
        })
    }

    /// Gives the observations weights or clusters.
    ///
    /// # Errors
    ///
    /// When the sample describes another number of observations.
    pub fn with_sample(self, sample: Sample) -> Result<Self> {
        sample.check_length(self.tapes.len())?;
        Ok(Self { sample, ..self })
    }
}

impl Model for Simulator {
    fn observations(&self) -> usize {
        self.tapes.len()
    }

    fn parameters(&self) -> Vec<ParameterSpec> {
        self.parameters.clone()
    }

    fn latent(&self) -> Latent {
        self.latent
    }

    fn evaluate(&self, observation: usize, theta: &[f64], block: &mut Block) {
        let width = block.width();
        let Workspace {
            inputs,
            hessians,
            scratch,
        } = block.scratch.get();
        inputs.reshape(theta.len() + block.draws.count(), width);
        theta
            .iter()
            .enumerate()
            .for_each(|(p, &value)| inputs[p].fill(value));
        inputs.all_mut()[theta.len() * width..].copy_from_slice(block.draws.all());
        hessians.reshape(pair_count(theta.len()), width);
        let outputs = Outputs {
            log_values: &mut block.log_values[0],
            gradients: block.gradients.all_mut(),
            hessians: block.wants_hessian.then_some(hessians),
            scratch,
        };
        self.tapes[observation].run(inputs, outputs);
    }

    fn add_hessian(
        &self,
        _: usize,
        theta: &[f64],
        block: &mut Block,
        weights: &[f64],
        hessian: &mut DMatrix<f64>,
    ) {
        let Workspace { hessians, .. } = block.scratch.get();
        vectorized!(simd => {
            clear_weightless(simd, hessians.all_mut(), weights);
            for (pair, place) in pairs(theta.len()).enumerate() {
                hessian[place] += simd::dot(simd, weights, &hessians[pair]);
            }
        });
    }

    fn sample(&self) -> Sample {
        self.sample.clone()
    }
}
