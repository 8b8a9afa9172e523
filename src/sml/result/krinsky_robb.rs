//! A function's sampling distribution, by drawing the parameters from theirs.

use nalgebra::DVector;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::function::Arguments;
use crate::mc::check_level;
use crate::sml::Fit;
use crate::{Error, Result};

const DRAWS: std::ops::RangeInclusive<usize> = 100..=10_000_000;

/// A function's values over draws of the parameters, from [`Fit::krinsky_robb`].
///
/// It has no mean or standard deviation, since a ratio of normals has neither.
#[derive(Clone, Debug, PartialEq)]
pub struct KrinskyRobb {
    sorted: Vec<f64>,
}

/// A quantile of simulated values.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Quantile {
    /// Its value.
    pub value: f64,
    /// Its standard deviation over other seeds, which more draws reduce.
    pub monte_carlo_error: f64,
}

impl KrinskyRobb {
    /// The median.
    pub fn median(&self) -> Quantile {
        self.quantile(0.5)
    }

    /// The ends of the percentile interval at a confidence level such as 0.95.
    ///
    /// # Errors
    ///
    /// When the level is not between 0 and 1, or leaves fewer than five draws in a tail.
    pub fn interval(&self, level: f64) -> Result<(Quantile, Quantile)> {
        check_level(level)?;
        let tail = 0.5 * (1.0 - level);
        if tail * (self.sorted.len() as f64) < 5.0 {
            let cause = format!("{level} needs at least {} draws", (5.0 / tail).ceil());
            return Err(Error::invalid("the confidence level", cause));
        }
        Ok((self.quantile(tail), self.quantile(1.0 - tail)))
    }

    fn quantile(&self, p: f64) -> Quantile {
        let last = self.sorted.len() - 1;
        let at = |p: f64| {
            let rank = p.clamp(0.0, 1.0) * last as f64;
            let (below, above) = (
                self.sorted[rank as usize],
                self.sorted[rank.ceil() as usize],
            );
            below + rank.fract() * (above - below)
        };
        // The share of draws below the true quantile is binomial.
        let error = (p * (1.0 - p) / last as f64).sqrt();
        Quantile {
            value: at(p),
            monte_carlo_error: (at(p + 2.0 * error) - at(p - 2.0 * error)) / 4.0,
        }
    }
}

impl Fit {
    /// A function of the named parameters over `draws` draws from the normal distribution with the
    /// fit's estimates and covariance (Krinsky and Robb's method).
    ///
    /// Derived parameters are drawn as jointly normal with the rest. Draws ignore bounds.
    ///
    /// # Examples
    ///
    /// ```
    /// # fn example(fit: simlik::sml::Fit) -> simlik::Result<()> {
    /// let (draws, seed) = (100_000, 1);
    /// let wtp = fit.krinsky_robb(["time", "cost"], |p| p[0] / p[1], draws, seed)?;
    /// let (low, high) = wtp.interval(0.95)?;
    /// println!("{} ({} to {})", wtp.median().value, low.value, high.value);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// When a name is unknown, the fit has no covariance, `draws` is not from 100 to ten million,
    /// or the function is not finite at a draw.
    pub fn krinsky_robb(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
        function: impl Fn(&[f64]) -> f64,
        draws: usize,
        seed: u64,
    ) -> Result<KrinskyRobb> {
        self.draw_function(&Arguments::new(self, names)?, &function, draws, seed)
    }

    fn draw_function(
        &self,
        arguments: &Arguments,
        function: &dyn Fn(&[f64]) -> f64,
        draws: usize,
        seed: u64,
    ) -> Result<KrinskyRobb> {
        if !DRAWS.contains(&draws) {
            let cause = format!("{draws} is not from {} to {}", DRAWS.start(), DRAWS.end());
            return Err(Error::invalid("the number of draws", cause));
        }
        let root = &arguments.jacobian * self.axes()?.directions;
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let draw = |_| {
            let z = DVector::<f64>::from_fn(root.ncols(), |_, _| rng.sample(StandardNormal));
            let point = &arguments.values + &root * z;
            arguments.finite(function(point.as_slice()), &point)
        };
        let mut sorted = (0..draws).map(draw).collect::<Result<Vec<_>>>()?;
        sorted.sort_unstable_by(f64::total_cmp);
        Ok(KrinskyRobb { sorted })
    }
}
