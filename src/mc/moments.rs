//! A running mean and sum of squares that neither overflow nor underflow.

use std::f64::consts::{LN_2, LOG2_E};

use nalgebra::DMatrix;

use crate::simd::{LANES, vectorized};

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
        vectorized!(_ => Self::of_inlined(values))
    }

    #[inline(always)]
    fn of_inlined(values: &[f64]) -> Self {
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

    /// The moments of the values times e^`log`, which is finite.
    fn times_exp(self, log: f64) -> Self {
        match Self::of_log(log.min(1e300)) {
            Some(factor) if self.exponent > f64::MIN => Self {
                count: self.count,
                mean: self.mean * factor.mean,
                squares: self.squares * factor.mean * factor.mean,
                exponent: self.exponent + factor.exponent,
            },
            _ => self,
        }
    }

    /// The log of the mean's standard error.
    pub(super) fn log_error(&self) -> f64 {
        self.exponent
            .max(-1e300)
            .mul_add(LN_2, 0.5 * libm::log(self.squares / pairs(self.count)))
    }

    /// `count` values whose mean is moved by `shift` standard errors, and has `variance` times
    /// the variance.
    pub(super) fn adjusted(self, shift: f64, variance: f64, count: usize) -> Self {
        let own = self.squares / pairs(self.count);
        Self {
            count,
            mean: self.mean + shift * own.sqrt(),
            squares: own * variance * pairs(count),
            ..self
        }
    }

    /// The mean, as a single value.
    fn averaged(self) -> Self {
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

    /// The log of the mean's size.
    pub(super) fn log_size(&self) -> f64 {
        self.exponent.mul_add(LN_2, libm::log(self.mean.abs()))
    }
}

/// The sum of squares over the variance of the mean.
fn pairs(count: usize) -> f64 {
    count as f64 * (count as f64 - 1.0)
}

/// The moments of several quantities that are observed together.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct JointMoments {
    pub(super) each: Vec<Moments>,
    /// Sums of products of deviations, below the diagonal by rows, in the product of two units.
    /// They are left out of values that will only be [averaged](Self::averaged).
    crosses: Vec<f64>,
}

fn below_diagonal(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(|i| (0..i).map(move |j| (i, j)))
}

impl JointMoments {
    /// Of each row's values times the exponential of its shift.
    pub(super) fn of(rows: &[&[f64]], shifts: &[f64], with_crosses: bool) -> Self {
        let unshifted = rows.iter().map(|row| Moments::of(row));
        let each: Vec<_> = unshifted
            .clone()
            .zip(shifts)
            .map(|(moments, &shift)| moments.times_exp(shift))
            .collect();
        if !with_crosses || rows.len() == 1 {
            return Self {
                each,
                crosses: Vec::new(),
            };
        }
        // Deviations of length one give correlations, in any units.
        let directions = rows.iter().zip(unshifted).map(|(row, moments)| {
            let length = if moments.squares > 0.0 {
                moments.squares.sqrt()
            } else {
                f64::INFINITY
            };
            row.iter()
                .map(|&x| (times_power_of_two(x, -moments.exponent) - moments.mean) / length)
                .collect()
        });
        let directions: Vec<Vec<f64>> = directions.collect();
        let correlation = |i: usize, j: usize| {
            directions[i]
                .iter()
                .zip(&directions[j])
                .map(|(a, b)| a * b)
                .sum::<f64>()
        };
        let crosses = below_diagonal(rows.len())
            .map(|(i, j)| correlation(i, j) * (each[i].squares * each[j].squares).sqrt());
        Self {
            crosses: crosses.collect(),
            each,
        }
    }

    /// The means, as a single observation.
    pub(super) fn averaged(&self) -> Self {
        Self {
            each: self.each.iter().map(|moments| moments.averaged()).collect(),
            crosses: below_diagonal(self.each.len()).map(|_| 0.0).collect(),
        }
    }

    pub(super) fn merged(&self, other: &Self) -> Self {
        let each: Vec<_> = self
            .each
            .iter()
            .zip(&other.each)
            .map(|(a, b)| a.merged(*b))
            .collect();
        let gap = |i: usize| {
            other.each[i].in_units(each[i].exponent).mean
                - self.each[i].in_units(each[i].exponent).mean
        };
        let share = self.each[0].count as f64 * other.each[0].count as f64 / each[0].count as f64;
        let crosses = below_diagonal(each.len())
            .zip(self.crosses.iter().zip(&other.crosses))
            .map(|((i, j), (&own, &others))| {
                let change = |from: &Self| {
                    (from.each[i].exponent - each[i].exponent)
                        + (from.each[j].exponent - each[j].exponent)
                };
                times_power_of_two(own, change(self))
                    + times_power_of_two(others, change(other))
                    + gap(i) * gap(j) * share
            });
        Self {
            crosses: crosses.collect(),
            each,
        }
    }

    /// Makes one mean's standard error at least e^`log`.
    pub(super) fn raise_error(&mut self, output: usize, log: f64) {
        let old = self.each[output];
        let Some(error) = Moments::of_log(log).filter(|_| log > old.log_error()) else {
            return;
        };
        let exponent = old.exponent.max(error.exponent);
        let squares = error.in_units(exponent).mean.powi(2) * pairs(old.count);
        self.each[output] = Moments {
            squares,
            ..old.in_units(exponent)
        };
        for ((i, j), cross) in below_diagonal(self.each.len()).zip(&mut self.crosses) {
            if i == output || j == output {
                *cross = times_power_of_two(*cross, old.exponent - exponent);
            }
        }
    }

    /// A quantity that does not vary is taken as uncorrelated.
    pub(super) fn correlation(&self) -> DMatrix<f64> {
        let mut matrix = DMatrix::identity(self.each.len(), self.each.len());
        for ((i, j), cross) in below_diagonal(self.each.len()).zip(&self.crosses) {
            let scale = self.each[i].squares.sqrt() * self.each[j].squares.sqrt();
            matrix[(i, j)] = if scale > 0.0 { cross / scale } else { 0.0 };
        }
        matrix.fill_upper_triangle_with_lower_triangle();
        matrix
    }
}

fn times_power_of_two(value: f64, exponent: f64) -> f64 {
    libm::scalbn(value, exponent.clamp(-4096.0, 4096.0) as i32)
}

/// Combines the terms of `values` from zero, in independent lanes that the compiler can vectorise.
#[inline(always)]
fn fold(values: &[f64], term: impl Fn(f64) -> f64, combine: impl Fn(f64, f64) -> f64) -> f64 {
    let (groups, rest) = values.as_chunks::<{ 2 * LANES }>();
    let mut lanes = [0.0; 2 * LANES];
    for group in groups {
        for (lane, &value) in lanes.iter_mut().zip(group) {
            *lane = combine(*lane, term(value));
        }
    }
    lanes
        .into_iter()
        .chain(rest.iter().map(|&x| term(x)))
        .fold(0.0, combine)
}
