//! Whether a few terms are so large that a standard error means nothing.

use crate::simd::{self, LANES, Simd, SimdBase, load, splat, vectors};

/// The most extremes that the tail's index is estimated from, and the fewest.
const MOST: usize = 400;
const FEWEST: usize = 12;

/// Terms that compete for one place among the extremes; the largest few rarely meet.
const GROUP: usize = 16;

/// The variance is well estimated if it rests on at least this many terms.
const WELL_SPREAD: f64 = 20.0;

/// With this many terms the extremes tell a power law from a tail that is merely long.
pub(super) const DECISIVE: usize = 1 << 20;

/// The logs of the largest distances from the centre, in no order.
#[derive(Clone, Debug, Default)]
pub(super) struct Extremes(Vec<f64>);

impl Extremes {
    /// Of terms that are in units of exp(`shift`).
    #[inline(always)]
    pub fn of<S: Simd>(simd: S, terms: &[f64], shift: f64) -> Self {
        // A median, which the extremes cannot drag along.
        let centre = terms
            .first_chunk()
            .map_or(terms[0], |&[a, b, c]| a.max(b).min(c).max(a.min(b)));
        let mut logs = Vec::with_capacity(terms.len() / GROUP + LANES);
        for group in vectors(terms).chunks(GROUP) {
            let mut largest = splat(simd, 0.0);
            for lanes in group {
                largest = largest.max((load(simd, lanes) - centre).abs());
            }
            logs.extend(*(simd::ln(largest) + shift));
        }
        Self(logs)
    }

    pub fn merged(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        if self.0.len() > 4 * MOST {
            self.0.select_nth_unstable_by(MOST, |a, b| b.total_cmp(a));
            self.0.truncate(MOST + 1);
        }
        self
    }

    /// The log of the largest distance.
    pub fn largest(&self) -> f64 {
        self.0.iter().copied().fold(f64::NEG_INFINITY, f64::max)
    }

    /// Whether the variance of this many terms looks infinite, and rests on a handful of them.
    ///
    /// Terms that exceed x with probability x^(−1/k) have no variance from k = ½ up. Hill's
    /// estimate of k is the mean log ratio of the extremes to the next term down.
    /// Unless the answer is to be final, it errs towards yes.
    pub fn are_too_heavy(&self, terms: usize, is_final: bool) -> bool {
        let count = (terms / 64)
            .min((terms / 2048).clamp(MOST / 4, MOST))
            .min(self.0.len().saturating_sub(1));
        let largest = self.largest();
        if count < FEWEST || largest == f64::NEG_INFINITY {
            return false;
        }
        let mut logs = self.0.clone();
        let (top, &mut next, _) = logs.select_nth_unstable_by(count, |a, b| b.total_cmp(a));
        let index = top
            .iter()
            .filter(|&&log| log > next)
            .map(|log| log - next)
            .sum::<f64>()
            / count as f64;
        let power = |power: f64| {
            top.iter()
                .map(|log| libm::exp(power * (log - largest)))
                .sum::<f64>()
        };
        let margin = if is_final {
            2.5 / (count as f64).sqrt()
        } else {
            0.0
        };
        index > 0.5 + margin && power(2.0).powi(2) < WELL_SPREAD * power(4.0)
    }
}
