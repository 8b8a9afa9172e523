//! A fit's log likelihood on other data.

use crate::mc::Draws;
use crate::sml::{Criterion, Fit, Model};
use crate::{Error, Result};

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
        let parts = criterion.map_chunks(|worker, chunk| {
            let mut part = vec![(0.0, 0.0); chunk.len()];
            for (observation, _) in criterion.weighted(chunk.clone()) {
                let mut logs = Vec::new();
                for copy in 0..if criterion.is_exact() { 1 } else { COPIES } {
                    criterion.average(
                        worker,
                        observation,
                        &criterion.request(&theta, false, copy..copy + 1),
                    )?;
                    logs.push(worker.average.log_likelihood);
                }
                let (count, largest) = (
                    logs.len() as f64,
                    logs.iter().copied().fold(f64::MIN, f64::max),
                );
                let pooled = largest
                    + (logs.iter().map(|log| (log - largest).exp()).sum::<f64>() / count).ln();
                let squares: f64 = logs.iter().map(|log| (log - pooled).exp_m1().powi(2)).sum();
                part[observation - chunk.start] =
                    (pooled, squares / (count * (count - 1.0)).max(1.0));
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

    /// Refuses a model that is not the one fitted, whatever its data.
    pub(crate) fn check_model(&self, model: &dyn Model) -> Result<()> {
        let names: Vec<_> = model
            .parameters()
            .into_iter()
            .map(|spec| spec.name)
            .collect();
        let own: Vec<_> = self
            .parameters
            .iter()
            .map(|parameter| parameter.name.clone())
            .collect();
        let lists = [
            (&own, &names),
            (
                &self.description.specification,
                &model.describe().specification,
            ),
        ];
        let Some((own, other)) = lists.into_iter().find(|(own, other)| own != other) else {
            return Ok(());
        };
        let absent = |list: &[String], from: &[String]| {
            list.iter().find(|item| !from.contains(item)).cloned()
        };
        let cause = match (absent(own, other), absent(other, own)) {
            (Some(own), Some(other)) => format!("the fit has `{own}`, and the model `{other}`"),
            (Some(own), None) => format!("the fit has `{own}`, and the model does not"),
            (None, Some(other)) => format!("the model has `{other}`, and the fit does not"),
            (None, None) => "they declare their coefficients in different orders".into(),
        };
        Err(Error::invalid("the model is not the one fitted", cause))
    }
}
