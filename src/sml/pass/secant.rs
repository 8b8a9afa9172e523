//! The Hessian from differences of the score across a standard error.
//!
//! Where the integrand has sharp edges, as when some people choose almost without noise, the
//! second derivatives are spikes that no number of draws averages out. The maximum also tends to
//! sit on one, so the curvature there overstates the precision. A secant is about as precise as the
//! score, and spans the distance at which the truth lies.

use nalgebra::{Cholesky, DMatrix, DVector};

use super::survey::Survey;
use crate::sml::spec::Role;
use crate::sml::{Criterion, Fit, Status};
use crate::{Error, Result};

/// The share of its way to a bound, or a spread's to zero, that a step may go.
const ROOM: f64 = 0.375;

/// Beside edges, a spread steps at least this many standard errors, whatever its room.
const LEAST_REACH: f64 = 0.5;

/// Steps from the estimate, one for each spiky parameter.
struct Stencil {
    theta: DVector<f64>,
    parameters: Vec<usize>,
    /// A column for each of those. The other parameters follow to their best values.
    steps: DMatrix<f64>,
    /// Spreads so near zero that the likelihood is quadratic in their squares, and not in them.
    squared: Vec<usize>,
}

impl Criterion<'_> {
    /// If this spiky parameter is an index's mean, notes that posteriors have sharp edges in it.
    pub(crate) fn note_edges(&mut self, parameter: usize) {
        if let (Role::Mean(row), Some(adaptation)) =
            (self.parameters[parameter].role, &mut self.adaptation)
        {
            adaptation.has_edges[row] = true;
        }
    }

    pub(crate) fn has_edges(&self) -> bool {
        (0..self.latent.normal).any(|row| self.has_edges_in(row))
    }

    fn has_edges_in(&self, row: usize) -> bool {
        self.adaptation
            .as_ref()
            .is_some_and(|adaptation| adaptation.has_edges[row])
    }

    /// Puts secants in place of the survey's second derivatives in these parameters, and of their
    /// noise. The steps follow this inverse Hessian. Returns whether they could be taken.
    pub(crate) fn smooth_hessian(
        &mut self,
        fit: &Fit,
        bread: &DMatrix<f64>,
        spiky: &[usize],
        survey: &mut Survey,
    ) -> Result<bool> {
        let Some(stencil) = self.stencil(fit, bread, spiky) else {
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

    fn stencil(&self, fit: &Fit, bread: &DMatrix<f64>, spiky: &[usize]) -> Option<Stencil> {
        let (specs, theta) = (&self.parameters, DVector::from_vec(fit.estimates()));
        let mut variance = bread * (self.total_weight / self.size);
        let mut rooms = DVector::repeat(theta.len(), f64::INFINITY);
        let (mut parameters, mut squared) = (Vec::new(), Vec::new());
        for (p, spec) in specs.iter().enumerate() {
            let (status, (lower, upper)) = (fit.parameters[p].status, fit.ranges[p]);
            // At zero the likelihood is even in a spread, so a step may cross it.
            let has_edges =
                spec.is_spread() && spec.column().is_some_and(|row| self.has_edges_in(row));
            if status == Status::AtZero
                || (status == Status::Free && (has_edges || spiky.contains(&p)))
            {
                parameters.push(p);
            }
            if status == Status::Free {
                rooms[p] = ROOM * (theta[p] - lower).min(upper - theta[p]);
            }
            let is_lone = specs
                .iter()
                .filter(|other| other.column() == spec.column())
                .count()
                == 1;
            let Some(row) = spec
                .column()
                .filter(|_| is_lone && (lower, upper) == (0.0, f64::INFINITY))
            else {
                continue;
            };
            let mean = specs.iter().position(|spec| spec.role == Role::Mean(row));
            let mean = mean.filter(|_| has_edges && parameters.contains(&p));
            if let Some(mean) = mean {
                // A spike's own error is no guide. With normal scores, σ²'s would be twice this.
                let of_square = (0.5 * self.size).sqrt() * variance[(mean, mean)];
                let least = match status {
                    Status::Free => (of_square / (2.0 * theta[p])).powi(2),
                    _ => 0.5 * of_square,
                };
                variance[(p, p)] = variance[(p, p)].max(least);
                rooms[p] = rooms[p].max(LEAST_REACH * variance[(p, p)].sqrt());
            }
            if rooms[p] < variance[(p, p)].sqrt() {
                squared.push(p);
            }
        }
        let reach = |p: usize| rooms[p] / variance[(p, p)].sqrt();
        // A step leaves the parameters before its own alone, so the cramped ones shorten no other.
        parameters.sort_by(|&p, &q| reach(p).total_cmp(&reach(q)));
        let rows = variance.select_rows(&parameters);
        let root = Cholesky::new(rows.select_columns(&parameters))?.unpack();
        let mut steps = root.solve_lower_triangular(&rows)?.transpose();
        for mut step in steps.column_iter_mut() {
            let shares = step
                .iter()
                .enumerate()
                .map(|(p, step)| rooms[p] / step.abs());
            step *= shares.fold(1.0, f64::min);
        }
        Some(Stencil {
            squared,
            theta,
            parameters,
            steps,
        })
    }
}

impl Stencil {
    /// One end of a step, and the slope there of each parameter in the scale that it steps on.
    fn point(&self, column: usize, side: f64) -> (DVector<f64>, DVector<f64>) {
        let mut point = &self.theta + self.steps.column(column) * side;
        let mut slopes = DVector::repeat(point.len(), 1.0);
        for &p in &self.squared {
            // Where the step in σ² would pass zero, both ends move up.
            let step = 2.0 * self.steps[(p, column)] / self.theta[p];
            let ratio = ((0.5 * step.abs() / ROOM).max(1.0) + side * step).sqrt();
            (point[p], slopes[p]) = (self.theta[p] * ratio, ratio.recip());
        }
        (point, slopes)
    }

    /// The axes, with the steps in place of their parameters' own.
    fn basis(&self) -> DMatrix<f64> {
        let mut basis = DMatrix::identity(self.theta.len(), self.theta.len());
        for (&p, step) in self.parameters.iter().zip(self.steps.column_iter()) {
            basis.set_column(p, &step);
        }
        basis
    }

    /// Makes a Hessian give these changes of the score along the steps, and keeps its block in the
    /// other parameters. `inverse` is that of the basis.
    fn impose(&self, changes: &DMatrix<f64>, inverse: &DMatrix<f64>, hessian: &mut DMatrix<f64>) {
        let mut columns = self.basis().tr_mul(changes);
        let within = columns.select_rows(&self.parameters).symmetric_part();
        for (&p, row) in self.parameters.iter().zip(within.row_iter()) {
            columns.set_row(p, &row);
        }
        for (&p, column) in self.parameters.iter().zip(columns.column_iter()) {
            hessian.set_column(p, &column);
            hessian.set_row(p, &column.transpose());
        }
        *hessian = inverse.tr_mul(hessian) * inverse;
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use nalgebra::{dmatrix, dvector};

    use super::*;

    #[test]
    fn a_quadratics_secants_restore_the_rows_that_were_spoilt() {
        let truth = -dmatrix![4.0, 1.0, 0.5; 1.0, 3.0, -1.0; 0.5, -1.0, 2.0];
        let stencil = Stencil {
            theta: dvector![0.0, 0.0, 0.0],
            parameters: vec![2, 0],
            steps: dmatrix![0.2, 0.5; -0.3, 0.1; 0.7, 0.0],
            squared: Vec::new(),
        };
        let mut hessian = DMatrix::repeat(3, 3, 99.0);
        hessian[(1, 1)] = truth[(1, 1)];
        let inverse = stencil.basis().try_inverse().unwrap();
        stencil.impose(&(&truth * &stencil.steps), &inverse, &mut hessian);
        assert_abs_diff_eq!(hessian, truth, epsilon = 1e-12);
    }

    /// ln L = 2σ² − σ⁴ has its maximum at 1, where its second derivative is −8.
    #[test]
    fn steps_in_a_square_are_exact_for_a_quartic_however_long() {
        for step in [0.1, 5.0] {
            let stencil = Stencil {
                theta: dvector![1.0],
                parameters: vec![0],
                steps: dmatrix![step],
                squared: vec![0],
            };
            let score = |side: f64| {
                let (point, slopes) = stencil.point(0, side);
                slopes[0] * 4.0 * (point[0] - point[0].powi(3))
            };
            assert_abs_diff_eq!(
                (score(1.0) - score(-1.0)) / (2.0 * step),
                -8.0,
                epsilon = 1e-12
            );
        }
    }
}
