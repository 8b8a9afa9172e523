//! The Hessian from differences of the score across a standard error.
//!
//! Where the integrand has sharp edges, as when some people choose almost without noise, the
//! second derivatives are spikes that no number of draws averages out. The maximum also tends to
//! sit on one, so the curvature there overstates the precision. A secant is about as precise as the
//! score, and spans the distance at which the truth lies.

use nalgebra::{DMatrix, DVector};

use super::stencil::Stencil;
use super::survey::Survey;

use crate::sml::{Criterion, Fit};
use crate::{Error, Result};

impl Criterion<'_> {
    /// Puts secants in place of the survey's second derivatives in these parameters, and of their
    /// noise. The steps follow this inverse Hessian. Returns whether they could be taken.
    pub(crate) fn smooth_hessian(
        &mut self,
        fit: &Fit,
        bread: &DMatrix<f64>,
        spiky: &[usize],
        survey: &mut Survey,
    ) -> Result<bool> {
        let Some(stencil) = Stencil::new(self, fit, bread, spiky) else {
            return Ok(false);
        };
        let (parts, basis) = match (self.secants(&stencil), stencil.basis().try_inverse()) {
            (Err(Error::NotFinite { .. }), _) | (_, None) => return Ok(false),
            (parts, Some(basis)) => (parts?, basis),
        };
        // The two copies' mean is used, so its noise is half their difference.
        let mut changes = 0.0 * &stencil.steps;
        for ([one, other], (_, noise)) in parts.into_iter().zip(&mut survey.scatter.hessians) {
            changes += (&one + &other) * (0.5 / self.total_weight);
            stencil.impose(&((one - other) * 0.5), &basis, noise);
        }
        stencil.impose(&changes, &basis, &mut survey.evaluation.hessian);
        Ok(true)
    }

    /// By chunk of observations and copy of the draws, the score's change along each step.
    fn secants(&mut self, stencil: &Stencil) -> Result<Vec<[DMatrix<f64>; 2]>> {
        let (mut parts, zeros) = (Vec::new(), 0.0 * &stencil.steps);
        for column in 0..zeros.ncols() {
            for side in [1.0, -1.0] {
                let (point, slopes) = stencil.point(column, side);
                // A spread may end far from where the proposals were fitted.
                let kept = self.adaptation.clone();
                let scores = self
                    .adapt(point.as_slice())
                    .and_then(|()| self.scores(point.as_slice()));
                self.adaptation = kept;
                let scores = scores?;
                parts.resize(scores.len(), [zeros.clone(), zeros.clone()]);
                for (changes, score) in parts.iter_mut().flatten().zip(scores.iter().flatten()) {
                    changes
                        .column_mut(column)
                        .cmpy(0.5 * side, &slopes, score, 1.0);
                }
            }
        }
        Ok(parts)
    }

    /// Each chunk's weighted score, on two copies of the draws.
    fn scores(&self, theta: &[f64]) -> Result<Vec<[DVector<f64>; 2]>> {
        self.map_chunks(|worker, chunk| {
            let mut score = |copy: u64| -> Result<_> {
                let request = self.request(theta, false, copy..copy + 1);
                let mut total = DVector::zeros(theta.len());
                for (observation, weight) in self.weighted(chunk.clone()) {
                    self.average(worker, observation, &request)?;
                    total.axpy(weight, &worker.average.score, 1.0);
                }
                Ok(total)
            };
            Ok([score(0)?, score(1)?])
        })
    }
}
