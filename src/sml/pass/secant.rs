//! The Hessian from differences of the score across half a standard error.
//!
//! Where the integrand has sharp edges, as when some people choose almost without noise, the
//! second derivatives are spikes that no number of draws averages out. The exact likelihood is
//! smooth all the same, and its secant is about as precise as its score.

use nalgebra::{Cholesky, DMatrix, DVector};

use super::survey::Survey;
use crate::sml::{Criterion, Fit, Status};
use crate::{Error, Result};

/// The step to either side, in standard errors.
const REACH: f64 = 0.5;

/// The share of its way to a bound, or a spread's to zero, that a step may go.
const ROOM: f64 = 0.3;

impl Criterion<'_> {
    /// Puts secants in place of the survey's second derivatives in the free parameters, and of
    /// their noise. `fit` is the one that the survey gave; if it shows no way, nothing changes.
    pub(crate) fn smooth_hessian(&self, fit: &Fit, survey: &mut Survey) -> Result<()> {
        let theta = DVector::from_vec(fit.estimates());
        let free: Vec<usize> = (0..theta.len())
            .filter(|&p| fit.parameters[p].status == Status::Free)
            .collect();
        let embed = DMatrix::<f64>::identity(theta.len(), theta.len()).select_columns(&free);
        let variance = embed.tr_mul(&fit.errors.bread) * &embed * (self.total_weight / self.size);
        let Some(mut steps) = Cholesky::new(variance).map(|root| root.unpack() * REACH) else {
            return Ok(());
        };
        for mut step in steps.column_iter_mut() {
            let room = |(&p, step): (&usize, &f64)| {
                ROOM * (theta[p] - fit.ranges[p].0).min(fit.ranges[p].1 - theta[p]) / step.abs()
            };
            step *= free.iter().zip(&step).map(room).fold(1.0, f64::min);
        }
        let Some(inverse) =
            steps.solve_lower_triangular(&DMatrix::identity(free.len(), free.len()))
        else {
            return Ok(());
        };
        let steps = &embed * steps;
        let parts = self.map_chunks(|worker, chunk| {
            let mut secant = |copy: u64| -> Result<DMatrix<f64>> {
                let mut changes = DMatrix::zeros(theta.len(), free.len());
                for (step, mut change) in steps.column_iter().zip(changes.column_iter_mut()) {
                    for side in [0.5, -0.5] {
                        let point = &theta + step * (2.0 * side);
                        let request = self.request(point.as_slice(), false, copy..copy + 1);
                        for (observation, weight) in self.weighted(chunk.clone()) {
                            self.average(worker, observation, &request)?;
                            change.axpy(side * weight, &worker.average.score, 1.0);
                        }
                    }
                }
                Ok(&embed
                    * (embed.tr_mul(&changes) * &inverse).symmetric_part()
                    * embed.transpose())
            };
            Ok([secant(0)?, secant(1)?])
        });
        let parts = match parts {
            Err(Error::NotFinite { .. }) => return Ok(()),
            parts => parts?,
        };
        // The two copies' mean is used, so its noise is half their difference.
        let hessian = &mut survey.evaluation.hessian;
        let projection = &embed * embed.transpose();
        *hessian -= &projection * &*hessian * &projection;
        for ([one, other], (_, noise)) in parts.into_iter().zip(&mut survey.scatter.hessians) {
            *hessian += (&one + &other) * (0.5 / self.total_weight);
            *noise = (one - other) * 0.5;
        }
        Ok(())
    }
}
