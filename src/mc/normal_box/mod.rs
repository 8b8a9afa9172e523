//! The probability that a normal vector lies in a box.

mod ghk;
mod gradient;
mod order;
mod reverse;
mod tilt;

use std::fmt;
use std::sync::Arc;

use nalgebra::DMatrix;

use self::ghk::Ghk;
pub use self::gradient::{BoxGradient, BoxPartials};
use self::order::Order;
use super::covariance::check_covariance;
use super::{DEFAULT_SEED, Draws, Estimate, Integrator};
use crate::{Error, Result};

const MAX_DIMENSION: usize = 2000;

/// Tilted weights vary so little that small boxes seldom need more points than this in a set.
const FEWEST_AT_FIRST: f64 = 16.0;
const MOST_AT_FIRST: f64 = 16_384.0;

/// P(`lower` < X < `upper`) for a normal vector X of mean zero, however small.
///
/// It runs the GHK recursion on the log scale, with Genz's order of variables and Botev's minimax
/// tilt. By default it doubles its points until the standard error is a thousandth of the value.
///
/// # Examples
///
/// ```
/// use simlik::mc::NormalBox;
/// use simlik::nalgebra::DMatrix;
///
/// // With every correlation ½, each of d + 1 independent normals is equally often the largest.
/// let covariance = DMatrix::from_fn(4, 4, |i, j| if i == j { 1.0 } else { 0.5 });
/// let orthant = NormalBox::new(&covariance, &[0.0; 4], &[f64::INFINITY; 4])?.probability()?;
/// assert!((orthant.value() - 0.2).abs() < 4.0 * orthant.std_error());
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct NormalBox {
    dimension: usize,
    ghk: Arc<Ghk>,
    order: Arc<Order>,
    /// Whether the coordinates that have a finite limit are independent.
    is_exact: bool,
    integrator: Integrator,
    seed: u64,
}

impl NormalBox {
    /// Orders the variables, factors the covariance and finds the tilt. Limits may be infinite.
    ///
    /// # Errors
    ///
    /// Unless there are 1 to 2,000 coordinates, each lower limit is below its upper one, and the
    /// covariance is of that size, symmetric and positive definite.
    pub fn new(covariance: &DMatrix<f64>, lower: &[f64], upper: &[f64]) -> Result<Self> {
        check_limits(covariance, lower, upper)?;
        check_covariance(covariance)?;
        let (mut ghk, order) = order::factor(covariance, lower, upper)?;
        let count = ghk.sides.len();
        let is_exact = (0..count).all(|i| ghk.row(i).iter().all(|&entry| entry == 0.0));
        if !is_exact {
            ghk.tilt = tilt::minimax(&ghk, &order.shifts);
        }
        let first_count = first_count(&ghk);
        Ok(Self {
            dimension: lower.len(),
            ghk: Arc::new(ghk),
            order: Arc::new(order),
            is_exact,
            integrator: Integrator::uniform(count.saturating_sub(1)).smooth_from(first_count),
            seed: DEFAULT_SEED,
        })
    }

    /// Stops once the standard error is at most this share of the probability. That share is also
    /// the standard error of its logarithm.
    pub fn relative_tolerance(mut self, tolerance: f64) -> Self {
        self.integrator = self.integrator.relative_tolerance(tolerance);
        self
    }

    /// Caps the draws spent on reaching the tolerance, as [`Integrator::max_evaluations`] does.
    pub fn max_evaluations(mut self, cap: usize) -> Self {
        self.integrator = self.integrator.max_evaluations(cap);
        self
    }

    /// Uses exactly these draws or, with a tolerance too, starts from them.
    pub fn draws(mut self, draws: Draws) -> Self {
        self.integrator = self.integrator.draws(draws);
        self
    }

    /// Sets the seed. The default is [`DEFAULT_SEED`].
    pub fn seed(mut self, seed: u64) -> Self {
        (self.integrator, self.seed) = (self.integrator.seed(seed), seed);
        self
    }

    /// Estimates the probability. Read it with [`Estimate::log`] if it may underflow.
    ///
    /// If the coordinates that have a finite limit are independent, it is exact and draws nothing.
    ///
    /// # Errors
    ///
    /// [`Error::Inexact`] carries an estimate that missed its tolerance, or whose error cannot be
    /// trusted. [`Error::Invalid`] names a setting that cannot be used.
    pub fn probability(&self) -> Result<Estimate> {
        self.estimate(|_| {})
    }

    /// `count` is told the number of points in each block.
    fn estimate(&self, count: impl Fn(usize) + Sync) -> Result<Estimate> {
        if self.is_exact {
            return Ok(Estimate::exact_log(self.order.log_weight));
        }
        self.integrator.integrate_log_rows(&|points, logs, shifts| {
            count(points.width());
            self.ghk.run(points, logs, shifts);
        })
    }
}

/// A variable that the earlier ones nearly determine meets its limit in a layer about 1/|Lᵢ| thick.
/// Sets that all missed the layer would agree, and claim no error.
fn first_count(ghk: &Ghk) -> usize {
    let squares = (0..ghk.sides.len()).map(|i| ghk.row(i).iter().map(|entry| entry * entry).sum());
    let count = 2.0 * squares.fold(0.0, f64::max).sqrt();
    (count.clamp(FEWEST_AT_FIRST, MOST_AT_FIRST) as usize).next_power_of_two()
}

fn check_limits(covariance: &DMatrix<f64>, lower: &[f64], upper: &[f64]) -> Result<()> {
    let (rows, columns) = covariance.shape();
    if lower.len() != rows || upper.len() != rows {
        return Err(Error::invalid(
            "the limits",
            format!(
                "there are {} lower and {} upper ones, and the covariance is {rows} by {columns}",
                lower.len(),
                upper.len()
            ),
        ));
    }
    if !(1..=MAX_DIMENSION).contains(&rows) {
        return Err(Error::invalid(
            "the box",
            format!("it must have 1 to {MAX_DIMENSION} dimensions, not {rows}"),
        ));
    }
    for (i, (low, high)) in lower.iter().zip(upper).enumerate() {
        let cause = match low.partial_cmp(high) {
            Some(std::cmp::Ordering::Less) => continue,
            Some(std::cmp::Ordering::Equal) => "are equal, and enclose nothing",
            Some(std::cmp::Ordering::Greater) => "are reversed",
            None => "are not both numbers",
        };
        return Err(Error::invalid(
            format!("coordinate {i}"),
            format!("its limits, {low} and {high}, {cause}"),
        ));
    }
    Ok(())
}

impl fmt::Debug for NormalBox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NormalBox")
            .field("dimension", &self.dimension)
            .field("integrator", &self.integrator)
            .finish_non_exhaustive()
    }
}
