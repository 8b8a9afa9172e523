//! Draws that grow with the sample.

use std::fmt;

use super::positive;
use crate::{Error, Result};

/// The rule R = nᵃ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Schedule {
    exponent: f64,
}

/// What becomes of the bias √n b/R as n grows, when b is not zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BiasLimit {
    /// a > ½: the estimator has the distribution of exact maximum likelihood.
    Vanishes,
    /// a = ½: it is consistent, but its intervals stay off centre by a fixed amount.
    Persists,
    /// 0 < a < ½: it is consistent, but its intervals cover less and less.
    Grows,
    /// a = 0: it settles on the maximiser of another criterion.
    Inconsistent,
}

impl Schedule {
    /// R = nᵃ.
    ///
    /// # Errors
    ///
    /// When the exponent is negative or not finite.
    pub fn power(exponent: f64) -> Result<Self> {
        match exponent >= 0.0 && exponent.is_finite() {
            true => Ok(Self { exponent }),
            false => Err(Error::invalid(
                "the schedule's exponent",
                format!("{exponent} is not zero or a positive number"),
            )),
        }
    }

    /// nᵃ, to the nearest whole number.
    pub fn draws(&self, observations: usize) -> usize {
        (observations as f64).powf(self.exponent).round() as usize
    }

    /// √n b/R with R unrounded.
    ///
    /// # Errors
    ///
    /// When there are no observations.
    pub fn root_n_bias(&self, b: f64, observations: usize) -> Result<f64> {
        Ok(
            b * positive("the number of observations", observations as f64)?
                .powf(0.5 - self.exponent),
        )
    }

    /// The verdict on this schedule.
    pub fn bias_limit(&self) -> BiasLimit {
        match self.exponent {
            0.0 => BiasLimit::Inconsistent,
            ..0.5 => BiasLimit::Grows,
            0.5 => BiasLimit::Persists,
            _ => BiasLimit::Vanishes,
        }
    }
}

impl fmt::Display for BiasLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Vanishes => "the bias vanishes, so intervals are centred",
            Self::Persists => "the bias persists, so intervals stay off centre",
            Self::Grows => "the bias grows, so intervals cover less and less",
            Self::Inconsistent => "the draws are fixed, so the estimator is not consistent",
        })
    }
}
