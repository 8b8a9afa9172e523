//! Ordered categories, with P(y ≤ k) = F(cutₖ − η).
//!
//! A middle category's index is b = cutₖ − η, and its further number is its width. The lowest
//! category's probability is F(b), and the highest's is F(η − cut).

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::binomial::Cdf;
use super::{Density, Local, Outcome, mean};
use crate::simd::{self, Simd, Truncated, Vector, splat};
use crate::sml::ParameterSpec;

#[derive(Debug)]
pub(super) struct Ordered {
    pub cdf: Cdf,
    pub levels: usize,
}

impl Ordered {
    #[inline(always)]
    fn is_outer(&self, outcome: Outcome) -> bool {
        outcome.y == 0.0 || outcome.y as usize == self.levels - 1
    }
}

impl Density for Ordered {
    fn parameters(&self) -> Vec<ParameterSpec> {
        (1..self.levels)
            .map(|k| ParameterSpec::new(format!("cut.{k}"), k as f64))
            .collect()
    }

    fn support(&self) -> String {
        "one of the levels".into()
    }

    fn admits(&self, outcome: Outcome) -> bool {
        outcome.y < self.levels as f64
    }

    fn arrange(&self, outcome: Outcome, in_index: &mut [f64], in_width: &mut [f64]) -> f64 {
        let k = outcome.y as usize;
        if k == self.levels - 1 {
            in_index[k - 1] = -1.0;
            return 1.0;
        }
        in_index[k] = 1.0;
        if k > 0 {
            (in_width[k - 1], in_width[k]) = (-1.0, 1.0);
        }
        -1.0
    }

    /// The width w, and for the logit ln(1 − e^−w) with its two derivatives.
    #[inline(always)]
    fn prepare<S: Simd>(&self, outcome: Outcome, width: Vector<S>) -> [Vector<S>; 5] {
        if self.cdf == Cdf::Normal || self.is_outer(outcome) {
            return [width; 5];
        }
        let share = -simd::exp_m1(-width);
        let slope = simd::exp(-width) / share;
        [width, simd::ln(share), slope, -slope / share, width]
    }

    #[inline(always)]
    fn at<S: Simd>(
        &self,
        outcome: Outcome,
        b: Vector<S>,
        [width, gap, gap_slope, gap_bend, _]: [Vector<S>; 5],
    ) -> Local<S> {
        if self.is_outer(outcome) {
            return Local::single(self.cdf.ln(b));
        }
        let a = b - width;
        if self.cdf == Cdf::Logistic {
            // F(b) − F(a) = F(b) F(−a) (1 − e^−w), which does not cancel.
            let (below, above) = (self.cdf.ln(b), self.cdf.ln(-a));
            return Local {
                value: below[0] + above[0] + gap,
                slopes: [below[1] - above[1], above[1] + gap_slope],
                bends: [below[2] + above[2], -above[2], above[2] + gap_bend],
            };
        }
        let interval = Truncated::new(a, b, width);
        let ((at_lower, _), (centre, variance)) = (interval.densities(), interval.moments());
        Local {
            // Cut points out of order are outside the domain.
            value: if width[0] < 0.0 {
                splat(b.simd, f64::NAN)
            } else {
                interval.ln_probability()
            },
            slopes: [-centre, at_lower],
            bends: [
                variance - 1.0,
                at_lower * (centre - a),
                at_lower * (a - at_lower),
            ],
        }
    }

    #[inline(always)]
    fn mean<S: Simd>(&self, eta: Vector<S>, cuts: &[f64], trials: f64, k: usize) -> Vector<S> {
        let outcome = Outcome {
            y: k as f64,
            trials,
        };
        let index = if k == cuts.len() {
            eta - cuts[k - 1]
        } else {
            -eta + cuts[k]
        };
        let width = if self.is_outer(outcome) {
            0.0
        } else {
            cuts[k] - cuts[k - 1]
        };
        simd::exp(
            self.at(
                outcome,
                index,
                self.prepare(outcome, splat(eta.simd, width)),
            )
            .value,
        )
    }

    fn start(&self, outcomes: &[Outcome], cuts: &mut [ParameterSpec]) -> f64 {
        for (k, cut) in cuts.iter_mut().enumerate() {
            cut.start = self
                .cdf
                .quantile(mean(outcomes, |one| f64::from(one.y as usize <= k)));
        }
        0.0
    }

    fn sample(&self, eta: f64, cuts: &[f64], _: f64, rng: &mut ChaCha8Rng) -> f64 {
        let chance: f64 = rng.random();
        let passed = cuts.iter().filter(|&cut| self.cdf.at(cut - eta) < chance);
        if cuts.is_sorted() {
            passed.count() as f64
        } else {
            f64::NAN
        }
    }
}
