//! Where secants are taken, and how they enter the Hessian.

use nalgebra::{Cholesky, DMatrix, DVector};

use crate::sml::spec::Role;
use crate::sml::{Criterion, Fit, Status};

/// The share of its way to a bound, or a spread's to zero, that a step may go.
const ROOM: f64 = 0.375;

/// Beside edges, a spread steps at least this many standard errors, whatever its room.
const LEAST_REACH: f64 = 0.5;

/// Steps from the estimate, one for each spiky parameter.
pub(super) struct Stencil {
    theta: DVector<f64>,
    parameters: Vec<usize>,
    /// A column for each of those. The other parameters follow to their best values.
    pub steps: DMatrix<f64>,
    /// Spreads so near zero that the likelihood is quadratic in their squares, and not in them.
    squared: Vec<usize>,
}

impl Stencil {
    /// Steps of a standard error by this inverse Hessian, or nothing if it is not definite.
    pub fn new(
        criterion: &Criterion,
        fit: &Fit,
        bread: &DMatrix<f64>,
        spiky: &[usize],
    ) -> Option<Self> {
        let (specs, theta) = (&criterion.parameters, DVector::from_vec(fit.estimates()));
        let mut variance = bread * (criterion.total_weight / criterion.size);
        // At zero the likelihood is even in a spread, so a step may cross it.
        let mut rooms = DVector::repeat(theta.len(), f64::INFINITY);
        let (mut parameters, mut squared) = (Vec::new(), Vec::new());
        for (p, spec) in specs.iter().enumerate() {
            let (status, (lower, upper)) = (fit.parameters[p].status, fit.ranges[p]);
            let edged = spec
                .column()
                .filter(|&row| spec.is_spread() && criterion.has_edges_in(row));
            let takes_a_step = match status {
                Status::Free => edged.is_some() || spiky.contains(&p),
                other => other == Status::AtZero,
            };
            if takes_a_step {
                parameters.push(p);
            }
            if status == Status::Free {
                rooms[p] = ROOM * (theta[p] - lower).min(upper - theta[p]);
            }
            // The likelihood depends on a spread through its square if its column has no other.
            let column = specs.iter().filter(|other| other.column() == spec.column());
            if !(spec.is_spread() && column.count() == 1 && (lower, upper) == (0.0, f64::INFINITY))
            {
                continue;
            }
            let mean =
                edged.and_then(|row| specs.iter().position(|spec| spec.role == Role::Mean(row)));
            if let Some(mean) = mean.filter(|_| takes_a_step) {
                let least =
                    least_variance(theta[p], status, variance[(mean, mean)], criterion.size);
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
        Some(Self {
            squared,
            theta,
            parameters,
            steps,
        })
    }

    /// One end of a step, and the slope there of each parameter in the scale that it steps on.
    pub fn point(&self, column: usize, side: f64) -> (DVector<f64>, DVector<f64>) {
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
    pub fn basis(&self) -> DMatrix<f64> {
        let mut basis = DMatrix::identity(self.theta.len(), self.theta.len());
        for (&p, step) in self.parameters.iter().zip(self.steps.column_iter()) {
            basis.set_column(p, &step);
        }
        basis
    }

    /// Makes a Hessian give these changes of the score along the steps, and keeps its block in the
    /// other parameters. `inverse` is that of the basis.
    pub fn impose(
        &self,
        changes: &DMatrix<f64>,
        inverse: &DMatrix<f64>,
        hessian: &mut DMatrix<f64>,
    ) {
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

/// A floor for a spread's variance, from that of its mean, since a spike's own is no guide.
fn least_variance(spread: f64, status: Status, of_mean: f64, observations: f64) -> f64 {
    // With normal scores, the standard error of σ² would be twice this.
    let of_square = (0.5 * observations).sqrt() * of_mean;
    match status {
        Status::Free => (of_square / (2.0 * spread)).powi(2),
        _ => 0.5 * of_square,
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
