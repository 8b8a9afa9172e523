//! The integral of a function over a box, or its expectation under a distribution.

mod adapt;
mod batch;
mod domain;
mod forms;
mod job;
mod run;
mod tails;

use std::fmt;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector};
use rand_chacha::ChaCha8Rng;
use rand_distr::Distribution;

use self::domain::Domain;
pub use self::forms::Points;
pub use self::run::Doubt;
use super::{DEFAULT_SEED, Draws};
use crate::Result;

type Importance = dyn Fn(&mut [f64]) -> f64 + Send + Sync;

/// Averages a function over draws, and measures the error of the average.
///
/// By default it doubles its points until the standard error is a thousandth of the value.
///
/// The error always comes from independent replicates: single pseudo-random points, antithetic
/// pairs, or 16 randomisations of a whole Sobol, Halton or Latin hypercube set. For those three
/// the count of the [`Draws`] is the size of one set, so the function is called 16 times as often.
///
/// The work runs on rayon's current pool, and gives the same bits on any number of threads.
///
/// # Examples
///
/// ```
/// use simlik::mc::Integrator;
///
/// let estimate = Integrator::uniform(3)
///     .relative_tolerance(1e-5)
///     .seed(7)
///     .integrate(|x: &[f64]| x.iter().sum::<f64>().exp())?;
/// assert!((estimate.value() - (1f64.exp() - 1.0).powi(3)).abs() < 4.0 * estimate.std_error());
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Integrator {
    domain: Domain,
    dimension: usize,
    importance: Option<Arc<Importance>>,
    draws: Option<Draws>,
    absolute_tolerance: Option<f64>,
    relative_tolerance: Option<f64>,
    max_evaluations: usize,
    first_count: usize,
    /// Whether the integrand is known to have no jumps.
    is_smooth: bool,
    seed: u64,
}

impl Integrator {
    fn new(domain: Domain, dimension: usize) -> Self {
        Self {
            domain,
            dimension,
            importance: None,
            draws: None,
            absolute_tolerance: None,
            relative_tolerance: None,
            max_evaluations: 1 << 27,
            first_count: 128,
            is_smooth: false,
            seed: DEFAULT_SEED,
        }
    }

    /// Integrates over the unit cube. No coordinate is ever exactly 0 or 1.
    pub fn uniform(dimension: usize) -> Self {
        Self::new(Domain::Cube, dimension)
    }

    /// Integrates over a box, whose limits may be infinite.
    ///
    /// An infinite side is mapped to a finite one at a scale of 1, from its other limit or from
    /// zero. So shift and scale such a variable until the integrand's bulk lies there.
    ///
    /// # Errors
    ///
    /// When the lengths differ, or a lower limit is not below its upper one.
    pub fn over_box(lower: &[f64], upper: &[f64]) -> Result<Self> {
        Ok(Self::new(Domain::new_box(lower, upper)?, lower.len()))
    }

    /// Takes the expectation over independent standard normal variables.
    pub fn normal(dimension: usize) -> Self {
        Self::new(Domain::Normal, dimension)
    }

    /// Takes the expectation over a normal vector.
    ///
    /// # Errors
    ///
    /// When the sizes differ, or the covariance is not symmetric and positive definite.
    pub fn correlated_normal(mean: &[f64], covariance: &DMatrix<f64>) -> Result<Self> {
        Ok(Self::new(
            Domain::new_correlated(DVector::from_row_slice(mean), covariance)?,
            mean.len(),
        ))
    }

    /// Takes the expectation over independent variables from one of `rand_distr`'s distributions.
    pub fn distribution(
        dimension: usize,
        distribution: impl Distribution<f64> + Send + Sync + 'static,
    ) -> Self {
        Self::sampler(dimension, move |rng, point| {
            point.fill_with(|| distribution.sample(rng))
        })
    }

    /// Takes the expectation over the points that `sampler` writes, using the generator it is given.
    ///
    /// Such points are pseudo-random. Where you have inverse distribution functions, applying them
    /// to [`uniform`](Self::uniform) points is far more precise.
    pub fn sampler(
        dimension: usize,
        sampler: impl Fn(&mut ChaCha8Rng, &mut [f64]) + Send + Sync + 'static,
    ) -> Self {
        Self::new(Domain::Sampled(Arc::new(sampler)), dimension)
    }

    /// Samples by importance. `proposal` may move each point, and returns the log of its weight:
    /// the density that you want over the one that the moved point has.
    ///
    /// # Examples
    ///
    /// P(Z > 6), from points moved six to the right:
    ///
    /// ```
    /// let tail = simlik::mc::Integrator::normal(1)
    ///     .importance(|z| {
    ///         z[0] += 6.0;
    ///         18.0 - 6.0 * z[0]
    ///     })
    ///     .integrate(|z| f64::from(z[0] > 6.0))?;
    /// assert!((tail.value() / 9.865876e-10 - 1.0).abs() < 5e-3);
    /// # Ok::<(), simlik::Error>(())
    /// ```
    pub fn importance(
        mut self,
        proposal: impl Fn(&mut [f64]) -> f64 + Send + Sync + 'static,
    ) -> Self {
        self.importance = Some(Arc::new(proposal));
        self
    }

    /// Uses exactly these draws or, with a tolerance too, starts from them.
    ///
    /// [`adapted`](Draws::adapted) draws first learn where the integrand is large.
    pub fn draws(mut self, draws: Draws) -> Self {
        self.draws = Some(draws);
        self
    }

    /// Stops once the standard error is at most this share of the value's size.
    pub fn relative_tolerance(mut self, tolerance: f64) -> Self {
        self.relative_tolerance = Some(tolerance);
        self
    }

    /// Stops once the standard error is at most this. Give one if the integral may be zero.
    pub fn absolute_tolerance(mut self, tolerance: f64) -> Self {
        self.absolute_tolerance = Some(tolerance);
        self
    }

    /// Caps the evaluations spent on reaching a tolerance. The default is 2²⁷.
    pub fn max_evaluations(mut self, cap: usize) -> Self {
        self.max_evaluations = cap;
        self
    }

    /// Sets the seed. The default is [`DEFAULT_SEED`].
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// For an integrand known to be smooth: the size of each set in the first round, when no draws
    /// are given.
    pub(crate) fn smooth_from(mut self, points_per_set: usize) -> Self {
        (self.first_count, self.is_smooth) = (points_per_set, true);
        self
    }
}

impl fmt::Debug for Integrator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Integrator")
            .field("dimension", &self.dimension)
            .field("draws", &self.draws)
            .field("seed", &self.seed)
            .finish_non_exhaustive()
    }
}
