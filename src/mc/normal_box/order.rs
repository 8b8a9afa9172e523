//! Genz's order of variables, chosen while the covariance is factored.

use nalgebra::DMatrix;

use super::ghk::{Ghk, Side};
use crate::simd::{self, LANES, Rows, Simd, SimdBase, Truncated, load, splat, vectorized};
use crate::{Error, Result};

/// How the variables of a [`Ghk`] stand to the user's coordinates.
#[derive(Debug)]
pub(super) struct Order {
    /// The user's index of each variable. Coordinates with no finite limit are left out.
    pub coordinates: Vec<usize>,
    /// Each variable's standard deviation, given the earlier ones.
    pub units: Vec<f64>,
    /// Σ Lᵢⱼyⱼ, when each y is its mean given the earlier ones.
    pub shifts: Vec<f64>,
    /// The log weight of that path. It is the log probability if the variables are independent.
    pub log_weight: f64,
}

/// A coordinate in units of its standard deviation, given the variables placed so far.
#[derive(Clone, Copy)]
struct Candidate {
    coordinate: usize,
    spread: f64,
    side: Side,
    is_free: bool,
    mean: f64,
    variance: f64,
}

/// Takes next, at each step, the variable least likely to lie within its limits.
pub(super) fn factor(
    covariance: &DMatrix<f64>,
    lower: &[f64],
    upper: &[f64],
) -> Result<(Ghk, Order)> {
    let candidate = |(coordinate, (&lower, &upper)): (usize, (&f64, &f64))| {
        let (spread, width) = (covariance[(coordinate, coordinate)].sqrt(), upper - lower);
        Candidate {
            coordinate,
            spread,
            side: Side {
                lower,
                upper,
                width,
            }
            .over(spread),
            is_free: lower.is_infinite() && upper.is_infinite(),
            mean: 0.0,
            variance: 1.0,
        }
    };
    let mut all: Vec<_> = lower.iter().zip(upper).enumerate().map(candidate).collect();
    all.sort_by_key(|one| one.is_free);
    let count = all.partition_point(|one| !one.is_free);
    let mut factor = Rows::default();
    factor.reshape(all.len(), all.len().next_multiple_of(LANES));
    let log_weight =
        vectorized!(simd => eliminate(simd, covariance, &mut all, count, &mut factor))?;

    let placed = all[..count].iter();
    for (i, one) in placed.clone().enumerate() {
        let unit = one.variance.sqrt();
        factor[i][..i].iter_mut().for_each(|entry| *entry /= unit);
    }
    let ghk = Ghk {
        sides: placed
            .clone()
            .map(|one| one.side.over(one.variance.sqrt()))
            .collect(),
        factor,
        tilt: vec![0.0; count],
    };
    let order = Order {
        coordinates: placed.clone().map(|one| one.coordinate).collect(),
        units: placed
            .clone()
            .map(|one| one.spread * one.variance.sqrt())
            .collect(),
        shifts: placed.map(|one| one.mean / one.variance.sqrt()).collect(),
        log_weight,
    };
    Ok((ghk, order))
}

/// Cholesky's method on the correlations, with pivots among the first `count` candidates.
///
/// The others are factored only to check the matrix.
#[inline(always)]
fn eliminate<S: Simd>(
    simd: S,
    covariance: &DMatrix<f64>,
    all: &mut [Candidate],
    count: usize,
    factor: &mut Rows,
) -> Result<f64> {
    let (mut log_weight, rounding) = (0.0, all.len() as f64 * f64::EPSILON);
    for k in 0..all.len() {
        let mut mean = 0.0;
        if k < count {
            let (offset, log) = least_likely(simd, &all[k..count]);
            all.swap(k, k + offset);
            if offset > 0 {
                let width = factor.width();
                let (above, below) = factor.all_mut().split_at_mut((k + offset) * width);
                above[k * width..][..k].swap_with_slice(&mut below[..k]);
            }
            log_weight += log;
            if !log_weight.is_finite() {
                return Err(Error::not_finite(
                    format!("coordinate {}", all[k].coordinate),
                    "its limits are so remote or so close that even the log probability is out of range",
                ));
            }
            let unit = all[k].variance.sqrt();
            let shift = splat(simd, all[k].mean / unit);
            mean = all[k].side.over(unit).less(shift).moments().0[0];
        }
        let (pivot, known) = (all[k], k.next_multiple_of(LANES));
        let inverse = pivot.variance.sqrt().recip();
        for (i, one) in all.iter_mut().enumerate().skip(k + 1) {
            let correlation =
                covariance[(one.coordinate, pivot.coordinate)] / one.spread / pivot.spread;
            let entry = (correlation - simd::dot(simd, &factor[i][..known], &factor[k])) * inverse;
            factor[i][k] = entry;
            one.mean += entry * mean;
            one.variance -= entry * entry;
            if one.variance <= rounding {
                return Err(Error::invalid(
                    "the covariance",
                    format!(
                        "it is not positive definite: coordinate {} has no variance left, given coordinate {} and {k} more",
                        one.coordinate, pivot.coordinate
                    ),
                ));
            }
        }
    }
    Ok(log_weight)
}

/// The position and the log probability of the least likely candidate.
#[inline(always)]
fn least_likely<S: Simd>(simd: S, candidates: &[Candidate]) -> (usize, f64) {
    let mut least = (0, f64::INFINITY);
    for (index, group) in candidates.chunks(LANES).enumerate() {
        let [mut lower, mut upper, mut width, mut variance] =
            [0.0, f64::INFINITY, f64::INFINITY, 1.0].map(|filler| [filler; LANES]);
        for (lane, one) in group.iter().enumerate() {
            (lower[lane], upper[lane]) = (one.side.lower - one.mean, one.side.upper - one.mean);
            (width[lane], variance[lane]) = (one.side.width, one.variance);
        }
        let unit = simd::SimdFloat::sqrt(load(simd, &variance));
        let (lower, upper) = (load(simd, &lower) / unit, load(simd, &upper) / unit);
        let logs = Truncated::new(lower, upper, load(simd, &width) / unit).ln_probability();
        for (lane, &log) in logs.as_slice()[..group.len()].iter().enumerate() {
            if log < least.1 || log.is_nan() {
                least = (index * LANES + lane, log);
            }
        }
    }
    least
}
