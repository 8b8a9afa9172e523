//! A simulated mean with its error, and its logarithm with its bias.

use std::fmt;

use super::moments::Moments;
use super::t_quantile;
use crate::{Error, Result};

/// The mean of two or more independent simulated values, with its simulation error.
///
/// The values are held on a scale of their own, so they may be far smaller or larger than an
/// `f64`. Only a result that is itself out of range becomes 0 or infinity; [`log`](Self::log)
/// still reads it.
///
/// # Examples
///
/// ```
/// use simlik::mc::Estimate;
///
/// let mut estimate = Estimate::from_values(&[1.0, 3.0])?;
/// assert_eq!((estimate.value(), estimate.std_error()), (2.0, 1.0));
/// estimate.push(5.0)?;
/// let (low, high) = estimate.interval(0.95)?;
/// assert!(low < 3.0 && 3.0 < high);
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub(super) moments: Moments,
}

impl Estimate {
    pub(super) fn new(moments: Moments) -> Result<Self> {
        match moments.count {
            count @ (0 | 1) => Err(Error::invalid(
                "estimate",
                format!("a standard error needs at least 2 independent values, not {count}"),
            )),
            _ => Ok(Self { moments }),
        }
    }

    /// Averages independent values.
    ///
    /// # Errors
    ///
    /// If there are fewer than two, or one is NaN or infinite.
    pub fn from_values(values: &[f64]) -> Result<Self> {
        for (index, &value) in values.iter().enumerate() {
            check_finite(value, index)?;
        }
        Self::new(Moments::of(values))
    }

    /// Averages independent values, given their natural logarithms. −∞ stands for a zero.
    ///
    /// # Errors
    ///
    /// If there are fewer than two, or one is NaN or +∞.
    pub fn from_log_values(logs: &[f64]) -> Result<Self> {
        let mut moments = Moments::EMPTY;
        for (index, &log) in logs.iter().enumerate() {
            moments = moments.merged(exponentiate(log, index)?);
        }
        Self::new(moments)
    }

    /// Adds one more value.
    ///
    /// # Errors
    ///
    /// If it is NaN or infinite. The estimate is then unchanged.
    pub fn push(&mut self, value: f64) -> Result<()> {
        check_finite(value, self.count())?;
        self.moments = self.moments.merged(Moments::of(&[value]));
        Ok(())
    }

    /// Adds one more value, given its natural logarithm.
    ///
    /// # Errors
    ///
    /// If it is NaN or +∞. The estimate is then unchanged.
    pub fn push_log(&mut self, log: f64) -> Result<()> {
        self.moments = self.moments.merged(exponentiate(log, self.count())?);
        Ok(())
    }

    /// Adds the values of another estimate, which must be independent of these and alike in
    /// distribution: the same integral and draws under another seed, for instance.
    pub fn merge(&mut self, other: &Self) {
        self.moments = self.moments.merged(other.moments);
    }

    /// The number of independent values, R.
    pub fn count(&self) -> usize {
        self.moments.count
    }

    /// The mean of the values, Î.
    pub fn value(&self) -> f64 {
        self.moments.unscaled(self.moments.mean)
    }

    /// The variance of one value, s², with divisor R − 1.
    pub fn sample_variance(&self) -> f64 {
        self.moments
            .unscaled_square(self.moments.squares / self.degrees_of_freedom())
    }

    /// The standard error of the mean, s/√R. It is zero if [nothing varied](Self::nothing_varied).
    pub fn std_error(&self) -> f64 {
        self.moments.unscaled(self.scaled_variance_of_mean().sqrt())
    }

    /// The mean squared error, s²/R. The mean is unbiased, so this is also its variance.
    pub fn mean_squared_error(&self) -> f64 {
        self.moments.unscaled_square(self.scaled_variance_of_mean())
    }

    /// Whether all the values were equal, so that they say nothing of the error.
    ///
    /// The mean may be exact, or every draw may have missed a rare event.
    pub fn nothing_varied(&self) -> bool {
        self.moments.squares == 0.0
    }

    /// The Student t confidence interval, for a `level` such as 0.95.
    ///
    /// # Errors
    ///
    /// Unless 0 < `level` < 1, or if every value was zero.
    pub fn interval(&self, level: f64) -> Result<(f64, f64)> {
        check_level(level)?;
        if self.is_all_zero() {
            return Err(Error::invalid(
                "confidence interval",
                format!(
                    "all {} values were zero: the mean is exact, or more draws are needed",
                    self.count()
                ),
            ));
        }
        let t = -t_quantile((1.0 - level) / 2.0, self.degrees_of_freedom());
        let (mean, margin) = (self.moments.mean, t * self.scaled_variance_of_mean().sqrt());
        Ok((
            self.moments.unscaled(mean - margin),
            self.moments.unscaled(mean + margin),
        ))
    }

    /// The logarithm of the mean.
    ///
    /// # Errors
    ///
    /// If the mean is zero or negative.
    pub fn log(&self) -> Result<Transformed> {
        if self.moments.mean <= 0.0 {
            let sign = if self.moments.mean == 0.0 {
                "zero"
            } else {
                "negative"
            };
            return Err(Error::not_finite(
                "logarithm of an estimate",
                format!("the mean of the {} values is {sign}", self.count()),
            ));
        }
        let std_error = self.relative_error();
        Ok(Transformed {
            value: self.moments.log_size(),
            bias: -0.5 * std_error * std_error,
            std_error,
        })
    }

    /// A value that is known without simulation, given its logarithm.
    pub(super) fn exact_log(log: f64) -> Self {
        let one = Moments::of_log(log).unwrap_or(Moments::of(&[0.0]));
        Self {
            moments: one.merged(one),
        }
    }

    fn relative_error(&self) -> f64 {
        self.scaled_variance_of_mean().sqrt() / self.moments.mean.abs()
    }

    pub(super) fn is_all_zero(&self) -> bool {
        self.nothing_varied() && self.moments.mean == 0.0
    }

    fn degrees_of_freedom(&self) -> f64 {
        (self.count() - 1) as f64
    }

    fn scaled_variance_of_mean(&self) -> f64 {
        self.moments.squares / self.degrees_of_freedom() / self.count() as f64
    }
}

pub(crate) fn check_level(level: f64) -> Result<()> {
    if level > 0.0 && level < 1.0 {
        return Ok(());
    }
    let cause = format!("{level} is not strictly between 0 and 1");
    Err(Error::invalid("the confidence level", cause))
}

fn check_finite(value: f64, index: usize) -> Result<()> {
    if value.is_finite() {
        return Ok(());
    }
    Err(Error::not_finite(
        format!("value at index {index}"),
        format!("{value} cannot be averaged"),
    ))
}

fn exponentiate(log: f64, index: usize) -> Result<Moments> {
    Moments::of_log(log).ok_or_else(|| {
        Error::not_finite(
            format!("log value at index {index}"),
            format!("exp({log:e}) cannot be averaged"),
        )
    })
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (value, error) = match self.log() {
            Ok(log) if !self.value().is_normal() => (
                format!("exp({:.6})", log.value),
                format!("relative standard error {:.1e}", log.std_error),
            ),
            _ => (
                format!("{:.6e}", self.value()),
                format!("standard error {:.1e}", self.std_error()),
            ),
        };
        if self.nothing_varied() {
            write!(f, "{value} (nothing varied)")
        } else {
            write!(f, "{value} ({error})")
        }
    }
}

/// A smooth function of estimates, such as a logarithm or a ratio. It is biased although they are
/// not.
///
/// The bias and variance are the leading terms in 1/R. They hold while the function is nearly
/// linear over a standard error; for a logarithm, while its own is well below 1.
///
/// # Examples
///
/// ```
/// use simlik::mc::Estimate;
///
/// // e^-3000 and 3e^-3000
/// let log = Estimate::from_log_values(&[-3000.0, -3000.0 + 3f64.ln()])?.log()?;
/// assert!((log.value() - (-3000.0 + 2f64.ln())).abs() < 1e-11);
/// assert!((log.bias() + 0.125).abs() < 1e-11);
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transformed {
    pub(super) value: f64,
    pub(super) bias: f64,
    pub(super) std_error: f64,
}

impl Transformed {
    /// The function at the means.
    pub fn value(&self) -> f64 {
        self.value
    }

    /// Its bias; for a logarithm, −s²/(2RÎ²).
    pub fn bias(&self) -> f64 {
        self.bias
    }

    /// Its variance; for a logarithm, s²/(RÎ²).
    pub fn variance(&self) -> f64 {
        self.std_error * self.std_error
    }

    /// The root of its variance.
    pub fn std_error(&self) -> f64 {
        self.std_error
    }

    /// The value less its bias.
    pub fn corrected(&self) -> f64 {
        self.value - self.bias
    }
}
