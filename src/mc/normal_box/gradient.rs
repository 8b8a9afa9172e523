//! The gradient of the log probability in the user's limits and covariance.

use std::sync::atomic::{AtomicUsize, Ordering};

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::NormalBox;
use super::reverse::Sweep;
use crate::mc::{Draws, Estimate, Sampler, Stream};
use crate::simd::{LANES, Rows};
use crate::{Error, Result};

const SETS: usize = 16;
const BLOCK: usize = 128;

/// One number for each limit of a [`NormalBox`], and for each entry of its covariance.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BoxPartials {
    /// For the lower limits. It is zero for an infinite one.
    pub lower: DVector<f64>,
    /// For the upper limits. It is zero for an infinite one.
    pub upper: DVector<f64>,
    /// Symmetric, and every entry counts alone: adding h to the covariance at both (i, j) and
    /// (j, i) adds 2h times the derivative at (i, j).
    pub covariance: DMatrix<f64>,
}

/// The result of [`NormalBox::gradient`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BoxGradient {
    /// What [`NormalBox::probability`] returns.
    pub probability: Estimate,
    /// The derivatives of its logarithm.
    pub value: BoxPartials,
    /// Their simulation errors.
    pub std_error: BoxPartials,
}

impl NormalBox {
    /// Estimates the probability, and the gradient of its logarithm.
    ///
    /// The gradient comes from 16 Sobol sets, with about as many points as the probability took
    /// and at least 2,048. The tolerance does not bind it, so read its own errors.
    ///
    /// # Errors
    ///
    /// As for [`probability`](Self::probability), or if a derivative is beyond the range of an `f64`.
    pub fn gradient(&self) -> Result<BoxGradient> {
        let evaluations = AtomicUsize::new(0);
        let probability = self.estimate(|points| {
            evaluations.fetch_add(points, Ordering::Relaxed);
        })?;
        let count = match self.is_exact {
            true => LANES,
            false => (evaluations.load(Ordering::Relaxed) / SETS)
                .next_power_of_two()
                .max(BLOCK),
        };
        let (mean, error) = match self.ghk.sides.len() {
            0 => (DMatrix::zeros(0, 2), DMatrix::zeros(0, 2)),
            _ => self.average(count, probability.log()?.value())?,
        };
        if mean.iter().chain(&error).any(|value| !value.is_finite()) {
            return Err(Error::not_finite(
                "the box's gradient",
                "a derivative is out of range",
            ));
        }
        Ok(BoxGradient {
            probability,
            value: self.in_coordinates(&mean),
            std_error: self.in_coordinates(&error),
        })
    }

    /// The mean of the sets' gradients, each weighted by its probability, and its standard error.
    fn average(&self, count: usize, log_unit: f64) -> Result<(DMatrix<f64>, DMatrix<f64>)> {
        let size = self.ghk.sides.len();
        let sampler = Sampler::new(Draws::sobol(count), self.seed, size)?;
        let factor = DMatrix::from_fn(size, size, |i, j| self.ghk.factor[i][j] + f64::from(i == j));
        let mut inverse = DMatrix::identity(size, size);
        factor.solve_lower_triangular_with_diag_mut(&mut inverse, 1.0);
        let (factor_t, inverse_t) = (factor.transpose(), inverse.transpose());
        let one_set = |&set: &u64| {
            let (mut stream, mut uniforms) = (Stream::default(), Rows::default());
            let mut sweep = Sweep::new(&self.ghk, log_unit);
            uniforms.reshape(size, count.min(BLOCK));
            sampler.open(&mut stream, 0, set);
            for first in (0..count).step_by(BLOCK) {
                sampler.fill(&mut stream, first, &mut uniforms);
                sweep.add(&uniforms, self.is_exact);
            }
            // A change dA moves its Cholesky factor C by C times the lower half of C⁻¹ dA C⁻ᵀ.
            let mut half = &factor_t * &sweep.factor;
            half.fill_upper_triangle_with_lower_triangle();
            let covariance = &inverse_t * half * &inverse;
            let units = &self.order.units;
            let all = DMatrix::from_fn(size, size + 2, |i, j| {
                let sum = match j {
                    0 => sweep.lower[i],
                    1 => sweep.upper[i],
                    _ => 0.5 * covariance[(i, j - 2)] / units[j - 2],
                };
                sum / sweep.weight / units[i]
            });
            (sweep.weight, all)
        };
        let sets: Vec<u64> = (1..=if self.is_exact { 1 } else { SETS as u64 }).collect();
        let (mut total, mut mean) = (0.0, DMatrix::zeros(size, size + 2));
        let mut squares = mean.clone();
        // A few sets at a time, since each holds several matrices.
        for group in sets.chunks(rayon::current_num_threads()) {
            for (weight, value) in group.par_iter().map(one_set).collect::<Vec<_>>() {
                let (gap, share) = (value - &mean, weight / (total + weight));
                squares += (&gap * (total * share)).component_mul(&gap);
                mean += gap * share;
                total += weight;
            }
        }
        let divisor = total * (SETS - 1) as f64;
        Ok((mean, squares.map(|sum| (sum / divisor).sqrt())))
    }

    /// Unpacks columns for the lower limits, the upper limits and the covariance.
    fn in_coordinates(&self, packed: &DMatrix<f64>) -> BoxPartials {
        let mut partials = BoxPartials {
            lower: DVector::zeros(self.dimension),
            upper: DVector::zeros(self.dimension),
            covariance: DMatrix::zeros(self.dimension, self.dimension),
        };
        for (i, &row) in self.order.coordinates.iter().enumerate() {
            (partials.lower[row], partials.upper[row]) = (packed[(i, 0)], packed[(i, 1)]);
            for (j, &column) in self.order.coordinates.iter().enumerate() {
                partials.covariance[(row, column)] = packed[(i.max(j), i.min(j) + 2)];
            }
        }
        partials
    }
}
