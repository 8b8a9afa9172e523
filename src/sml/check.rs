//! A check of a hand-written model's derivatives.

use std::fmt;

use nalgebra::DVector;

use super::{Criterion, Model};
use crate::Result;
use crate::mc::{DEFAULT_SEED, Draws};

/// A relative error above this is not rounding or truncation.
const LIMIT: f64 = 1e-5;

/// Observations compared one by one, so that their errors cannot cancel.
const MOST_OBSERVATIONS: usize = 500;

/// What [`check_derivatives`] found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DerivativeCheck {
    /// The parameter whose score is furthest from the difference of the log likelihood.
    pub gradient: Mismatch,
    /// The parameter whose column of the Hessian is furthest from the difference of the gradient.
    pub hessian: Mismatch,
}

/// A parameter, and how far a derivative in it is from the numerical one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mismatch {
    /// Its name.
    pub parameter: String,
    /// Relative to the derivative's size, so free of units.
    pub error: f64,
}

impl DerivativeCheck {
    /// Whether both errors are below 1e-5.
    pub fn is_right(&self) -> bool {
        self.gradient.error <= LIMIT && self.hessian.error <= LIMIT
    }
}

/// Compares a model's derivatives at θ with central differences, under fixed draws.
///
/// Take a θ with no special values: at zero, many mistakes vanish.
///
/// # Errors
///
/// When the model cannot be evaluated at θ.
pub fn check_derivatives(model: &dyn Model, theta: &[f64]) -> Result<DerivativeCheck> {
    let criterion = Criterion::new(model, Draws::sobol(32), DEFAULT_SEED)?;
    let at = criterion.evaluate(theta)?;
    let stride = model.observations().div_ceil(MOST_OBSERVATIONS);
    let sample: Vec<_> = criterion
        .weighted(0..model.observations())
        .step_by(stride)
        .map(|(observation, _)| observation)
        .collect();
    let observe = |theta: &[f64]| {
        sample
            .iter()
            .map(|&i| criterion.observation(i, theta))
            .collect::<Result<Vec<_>>>()
    };
    let scores = observe(theta)?;
    let units = at.scales();

    let mut worst = [(0, 0.0); 2];
    for p in 0..theta.len() {
        let analytic =
            DVector::from_iterator(sample.len(), scores.iter().map(|(_, score)| score[p]));
        let errors_at = |step: f64| -> Result<[f64; 2]> {
            let [above, below] = [step, -step].map(|offset| {
                let mut point = theta.to_vec();
                point[p] += offset;
                point
            });
            let width = above[p] - below[p];
            let slopes = observe(&above)?
                .into_iter()
                .zip(observe(&below)?)
                .map(|(high, low)| (high.0 - low.0) / width);
            let numeric = DVector::from_iterator(sample.len(), slopes);
            let column = (criterion.value_and_gradient(&above)?.1
                - criterion.value_and_gradient(&below)?.1)
                / width;
            Ok([
                (&numeric - &analytic).norm()
                    / numeric.norm().max(analytic.norm()).max(1e-4 * units[p]),
                (column - at.hessian.column(p)).component_div(&units).amax() / units[p],
            ])
        };
        // The units come from the derivatives in doubt, so several steps are tried.
        let tries = [1e-3, 1e-5, 1e-7]
            .into_iter()
            .filter_map(|step| errors_at(step / units[p]).ok());
        let errors = tries.fold([f64::INFINITY; 2], |best, errors| {
            [best[0].min(errors[0]), best[1].min(errors[1])]
        });
        for (worst, error) in worst
            .iter_mut()
            .zip(errors)
            .filter(|(worst, error)| *error > worst.1)
        {
            *worst = (p, error);
        }
    }
    let [gradient, hessian] = worst.map(|(p, error)| Mismatch {
        parameter: criterion.parameters[p].name.clone(),
        error,
    });
    Ok(DerivativeCheck { gradient, hessian })
}

impl fmt::Display for DerivativeCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A wrong gradient makes the Hessian look wrong too.
        let (what, Mismatch { parameter, error }) =
            match self.gradient.error > LIMIT || self.gradient.error >= self.hessian.error {
                true => ("gradient", &self.gradient),
                false => ("Hessian", &self.hessian),
            };
        let verdict = if self.is_right() { "right" } else { "wrong" };
        write!(
            f,
            "the derivatives are {verdict}: the {what} in `{parameter}` is worst, with a relative error of {error:.1e}"
        )
    }
}
