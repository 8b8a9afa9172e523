//! A fit's log likelihood on other data.

use crate::Result;
use crate::mc::{Draws, Estimate};
use crate::sml::{Criterion, Fit, Model};

/// Adapted draws in each of the copies that are pooled.
const DRAWS: usize = 256;
const COPIES: u64 = 4;

/// The log likelihood of a model's data at estimates from elsewhere.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HeldOut {
    /// The sum over observations, under their weights.
    pub log_likelihood: f64,
    /// Its standard deviation over fresh draws.
    pub simulation_error: f64,
    /// Each observation's own, unweighted, in the model's order; zero for one without weight.
    pub observations: Vec<f64>,
}

impl Fit {
    /// The log likelihood, at these estimates, of the same model built on other data.
    ///
    /// # Errors
    ///
    /// When the model is not the one fitted, or an observation's likelihood is zero.
    pub fn held_out(&self, model: &dyn Model) -> Result<HeldOut> {
        self.check_model(model)?;
        let theta = self.estimates();
        let mut criterion =
            Criterion::for_prediction(model, Draws::sobol(DRAWS).adapted(), self.seed)?;
        criterion.adapt(&theta)?;
        let copies = if criterion.is_exact() { 1 } else { COPIES };
        let requests: Vec<_> = (0..copies)
            .map(|copy| criterion.request(&theta, false, copy..copy + 1))
            .collect();
        let parts = criterion.map_chunks(|worker, chunk| {
            let mut part = vec![(0.0, 0.0); chunk.len()];
            let mut logs = vec![0.0; requests.len()];
            for (observation, _) in criterion.weighted(chunk.clone()) {
                for (log, request) in logs.iter_mut().zip(&requests) {
                    criterion.average(worker, observation, request)?;
                    *log = worker.average.log_likelihood;
                }
                part[observation - chunk.start] = pool(&logs)?;
            }
            Ok(part)
        })?;
        let (observations, variances): (Vec<f64>, Vec<f64>) = parts.into_iter().flatten().unzip();
        let weighted = || criterion.weighted(0..observations.len());
        Ok(HeldOut {
            log_likelihood: weighted().map(|(i, weight)| weight * observations[i]).sum(),
            simulation_error: weighted()
                .map(|(i, weight)| weight * weight * variances[i])
                .sum::<f64>()
                .sqrt(),
            observations,
        })
    }
}

/// The log of the copies' mean likelihood, and its variance. An exact likelihood has one copy.
fn pool(logs: &[f64]) -> Result<(f64, f64)> {
    if let &[exact] = logs {
        return Ok((exact, 0.0));
    }
    let pooled = Estimate::from_log_values(logs)?.log()?;
    Ok((pooled.value(), pooled.variance()))
}
