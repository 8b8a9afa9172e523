//! A running mean and sum of squares that neither overflow nor underflow.

use std::f64::consts::{LN_2, LOG2_E};

use crate::simd::LANES;

/// The count, mean and spread of some values, in units of a power of two near the largest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Moments {
    pub(super) count: usize,
    pub(super) mean: f64,
    /// The sum of squared deviations from the mean.
    pub(super) squares: f64,
    /// The unit is 2 to this power: a whole number, which may be far outside any integer type.
    exponent: f64,
}

impl Moments {
    pub(super) const EMPTY: Self = Self {
        count: 0,
        mean: 0.0,
        squares: 0.0,
        exponent: f64::MIN,
    };

    /// The moments of finite values.
    pub(super) fn of(values: &[f64]) -> Self {
        let count = values.len();
        let largest = fold(values, f64::abs, |a, b| if a < b { b } else { a });
        if largest == 0.0 {
            return Self {
                count,
                ..Self::EMPTY
            };
        }
        let exponent = libm::ilogb(largest).clamp(-1022, 1022);
        let scale = libm::scalbn(1.0, -exponent);
        // Measured from the first, equal values have exactly no spread.
        let first = values[0] * scale;
        let mean = first + fold(values, |x| x * scale - first, |a, b| a + b) / count as f64;
        let squares = fold(values, |x| (x * scale - mean).powi(2), |a, b| a + b);
        Self {
            count,
            mean,
            squares,
            exponent: exponent.into(),
        }
    }

    /// The one value e^`log`, or `None` if it is NaN or too large even for these units.
    pub(super) fn of_log(log: f64) -> Option<Self> {
        let exponent = (log * LOG2_E).round();
        if exponent == f64::NEG_INFINITY {
            return Some(Self::of(&[0.0]));
        }
        // The clamp acts only where `log` is so large that its own rounding exceeds the remainder.
        let remainder = (-exponent).mul_add(LN_2, log).clamp(-1.0, 1.0);
        exponent.is_finite().then(|| Self {
            count: 1,
            mean: libm::exp(remainder),
            squares: 0.0,
            exponent,
        })
    }

    /// The mean, as a single value.
    pub(super) fn averaged(self) -> Self {
        Self {
            count: 1,
            squares: 0.0,
            ..self
        }
    }

    /// The moments of both sets of values together.
    pub(super) fn merged(self, other: Self) -> Self {
        let exponent = self.exponent.max(other.exponent);
        let (a, b) = (self.in_units(exponent), other.in_units(exponent));
        let count = a.count.saturating_add(b.count);
        let share = b.count as f64 / (a.count as f64 + b.count as f64).max(1.0);
        let gap = b.mean - a.mean;
        Self {
            count,
            mean: a.mean + gap * share,
            squares: a.squares + b.squares + gap * gap * share * a.count as f64,
            exponent,
        }
    }

    fn in_units(self, exponent: f64) -> Self {
        let change = self.exponent - exponent;
        Self {
            count: self.count,
            mean: times_power_of_two(self.mean, change),
            squares: times_power_of_two(self.squares, 2.0 * change),
            exponent,
        }
    }

    /// Converts a quantity such as the mean from these units to a plain number.
    pub(super) fn unscaled(&self, quantity: f64) -> f64 {
        times_power_of_two(quantity, self.exponent)
    }

    /// Converts a quantity such as a variance from these units squared to a plain number.
    pub(super) fn unscaled_square(&self, quantity: f64) -> f64 {
        times_power_of_two(quantity, 2.0 * self.exponent)
    }

    pub(super) fn log_mean(&self) -> f64 {
        self.exponent.mul_add(LN_2, libm::log(self.mean))
    }
}

fn times_power_of_two(value: f64, exponent: f64) -> f64 {
    libm::scalbn(value, exponent.clamp(-4096.0, 4096.0) as i32)
}

/// Combines the terms of `values` from zero, in independent lanes that the compiler can vectorise.
fn fold(values: &[f64], term: impl Fn(f64) -> f64, combine: impl Fn(f64, f64) -> f64) -> f64 {
    let (vectors, rest) = values.as_chunks::<LANES>();
    let lanes = vectors.iter().fold([0.0; LANES], |lanes, vector| {
        std::array::from_fn(|lane| combine(lanes[lane], term(vector[lane])))
    });
    lanes
        .into_iter()
        .chain(rest.iter().map(|&x| term(x)))
        .fold(0.0, combine)
}
