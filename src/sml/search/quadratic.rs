//! The criterion's quadratic model at one point, free of the parameters' units.

use nalgebra::{DMatrix, DVector};

use crate::mc::eigen;
use crate::sml::{Evaluation, ParameterSpec};

/// A scaled curvature below this cannot be told from rounding error.
const FLAT: f64 = 1e-9;

/// The gradient and the negated Hessian in the free parameters, scaled and diagonalised.
#[derive(Debug)]
pub(crate) struct Quadratic {
    free: Vec<usize>,
    /// One over each parameter's natural unit.
    pub scales: DVector<f64>,
    directions: DMatrix<f64>,
    curvatures: DVector<f64>,
    slopes: DVector<f64>,
    /// The number of observations, which turns scaled lengths into standard errors.
    size: f64,
}

impl Quadratic {
    /// Leaves out the parameters that are held, or pressed against a bound.
    pub fn within_bounds(
        at: &Evaluation,
        theta: &DVector<f64>,
        specs: &[ParameterSpec],
        size: f64,
    ) -> Self {
        let is_free = |&p: &usize| {
            !specs[p].is_held() && !points_outside(&specs[p], theta[p], at.gradient[p])
        };
        Self::new(at, (0..theta.len()).filter(is_free).collect(), size)
    }

    pub fn new(at: &Evaluation, free: Vec<usize>, size: f64) -> Self {
        // The scores set the unit where the curvature vanishes, as it does far out in a logit.
        let squares = at.hessian.diagonal().abs() + 1e-3 * &at.score_squares;
        let scales = squares.map(|square| if square > 0.0 { square.sqrt() } else { 1.0 });
        let scaled = DMatrix::from_fn(free.len(), free.len(), |row, column| {
            let (p, q) = (free[row], free[column]);
            -at.hessian[(p, q)] / scales[p] / scales[q]
        });
        let (curvatures, directions) = eigen(scaled);
        let gradient = DVector::from_fn(free.len(), |row, _| {
            at.gradient[free[row]] / scales[free[row]]
        });
        let slopes = directions.tr_mul(&gradient);
        Self {
            free,
            scales,
            directions,
            curvatures,
            slopes,
            size,
        }
    }

    pub fn free(&self) -> &[usize] {
        &self.free
    }

    /// √(g′(−H)⁻¹g) of the log likelihood: no Newton step is longer, in standard errors.
    pub fn scaled_gradient(&self) -> f64 {
        let terms = self.slopes.zip_map(&self.curvatures, |slope, curvature| {
            slope * slope / curvature.abs().max(FLAT)
        });
        (self.size * terms.sum()).sqrt()
    }

    /// Whether the criterion curves upward in some direction.
    pub fn is_saddle(&self) -> bool {
        self.curvatures.iter().any(|&curvature| curvature < -FLAT)
    }

    /// The parameters that take part in directions where the criterion is flat.
    pub fn flat_parameters(&self) -> Vec<usize> {
        let flat =
            || (0..self.free.len()).filter(|&direction| self.curvatures[direction].abs() < FLAT);
        let takes_part =
            |row: usize| flat().any(|direction| self.directions[(row, direction)].abs() > 1e-5);
        (0..self.free.len())
            .filter(|&row| takes_part(row))
            .map(|row| self.free[row])
            .collect()
    }

    /// Newton's step, made uphill where the criterion is not concave, and damped until its scaled
    /// length is at most `radius`.
    pub fn step(&self, radius: f64) -> DVector<f64> {
        // Where it curves upward the slope may be zero, so go at least half a standard error.
        let slopes = self.slopes.zip_map(&self.curvatures, |slope, curvature| {
            let least = if curvature < -FLAT {
                0.5 * (-curvature / self.size).sqrt()
            } else {
                0.0
            };
            slope.abs().max(least).copysign(slope)
        });
        let damped = |damping: f64| {
            slopes.zip_map(&self.curvatures, |slope, curvature| {
                slope / (curvature.abs().max(FLAT) + damping)
            })
        };
        let mut lengths = damped(0.0);
        if lengths.norm() > radius {
            let (mut low, mut high) = (1e-3 * FLAT, slopes.norm() / radius);
            for _ in 0..12 {
                let middle = low.sqrt() * high.sqrt();
                *(if damped(middle).norm() > radius {
                    &mut low
                } else {
                    &mut high
                }) = middle;
            }
            lengths = damped(high);
        }
        let mut step = DVector::zeros(self.scales.len());
        for (&p, scaled) in self.free.iter().zip(&(&self.directions * lengths)) {
            step[p] = scaled / self.scales[p];
        }
        step
    }
}

/// Whether moving this way from `value` leaves the bounds at once.
pub(crate) fn points_outside(spec: &ParameterSpec, value: f64, direction: f64) -> bool {
    (value <= spec.lower && direction < 0.0) || (value >= spec.upper && direction > 0.0)
}
