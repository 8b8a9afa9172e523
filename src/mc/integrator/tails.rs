//! Whether a few terms are so large that a standard error means nothing.

use crate::simd::{self, LANES, Simd, SimdBase, load, splat};

/// The most extremes that the tail's index is estimated from, and the fewest.
const MOST: usize = 400;
const FEWEST: usize = 12;

/// Terms that compete for one place among the extremes; the largest few rarely meet.
const GROUP: usize = 16;

/// The spread of a long tail exceeds its mean excess by about this factor.
const SKEW_ROOM: f64 = 1.3;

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
        let (whole, rest) = terms.as_chunks::<LANES>();
        let (mut sum, mut least, mut most) = (
            splat(simd, 0.0),
            splat(simd, terms[0]),
            splat(simd, terms[0]),
        );
        for lanes in whole {
            let lanes = load(simd, lanes);
            (sum, least, most) = (sum + (lanes - terms[0]), least.min(lanes), most.max(lanes));
        }
        // A mean without the two extremes: alike in every set, and not dragged by an outlier.
        let ends = (least.reduce_min() - terms[0]) + (most.reduce_max() - terms[0]);
        let offset =
            (sum.reduce_sum() - ends) / (whole.len() * LANES).saturating_sub(2).max(1) as f64;
        let centre = terms[0] + if offset.is_finite() { offset } else { 0.0 };
        let mut logs = Vec::with_capacity(terms.len() / GROUP + LANES);
        // A lane of a Sobol set keeps to one stratum, so even a small set needs several groups.
        for group in whole.chunks((whole.len() / 4).clamp(1, GROUP)) {
            let mut largest = splat(simd, 0.0);
            for lanes in group {
                largest = largest.max((load(simd, lanes) - centre).abs());
            }
            logs.extend(*(simd::ln(largest) + shift));
        }
        logs.extend(
            rest.iter()
                .map(|term| libm::log((term - centre).abs()) + shift),
        );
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

    /// The log of the least standard error that `sets` balanced sets of normal points can have, with
    /// this many terms in all: that of the one outermost term in each.
    ///
    /// For an unbounded integrand this is most of the error. It is skewed, so sets that met no
    /// outlier are both too low and too alike; the mean excess of many extremes is steadier.
    pub fn log_least_error(&self, sets: usize, terms: usize) -> f64 {
        let (count, largest) = (2 * sets, self.largest());
        if terms < 64 * count || self.0.len() <= count || largest == f64::NEG_INFINITY {
            return f64::NEG_INFINITY;
        }
        let mut logs = self.0.clone();
        let (top, &mut next, _) = logs.select_nth_unstable_by(count, |a, b| b.total_cmp(a));
        let excess = top
            .iter()
            .map(|log| libm::exp(log - largest) - libm::exp(next - largest))
            .sum::<f64>()
            / count as f64;
        largest + libm::log(SKEW_ROOM * excess * (sets as f64).sqrt() / terms as f64)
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
