//! Counts with mean μ = e^η and variance μ + αμ².
//!
//! With z = αμ and A = Σ ln(1 + jα) over j < y, the log density is
//! A + yη − y ln(1 + z) − ln(1 + z)/α − ln y!. Data often want α = 0, so series take over near it.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::binomial::Cdf;
use super::poisson::Poisson;
use super::{Density, Local, Outcome};
use crate::simd::{self, Select, Simd, SimdBase, SimdFloat, SimdMask, Vector, splat};
use crate::sml::ParameterSpec;

/// Below this α, αy or z, the closed forms cancel.
const SMALL: f64 = 0.01;

#[derive(Debug)]
pub(super) struct NegativeBinomial;

impl Density for NegativeBinomial {
    fn parameters(&self) -> Vec<ParameterSpec> {
        vec![ParameterSpec::new("alpha", 0.5).bounded(0.0, f64::INFINITY)]
    }

    fn support(&self) -> String {
        Poisson.support()
    }

    fn admits(&self, outcome: Outcome) -> bool {
        Poisson.admits(outcome)
    }

    fn constant(&self, outcome: Outcome) -> f64 {
        Poisson.constant(outcome)
    }

    /// α, ln α, and A with its two derivatives.
    #[inline(always)]
    fn prepare<S: Simd>(&self, Outcome { y, .. }: Outcome, other: Vector<S>) -> [Vector<S>; 5] {
        let (alpha, log_alpha) = (other[0], simd::ln(other));
        let sums = if alpha * y < SMALL || y < 2.0 {
            rising_series(y, alpha)
        } else if alpha < SMALL {
            rising_stirling(y, alpha)
        } else {
            let mut arguments = splat(other.simd, alpha.recip());
            arguments[1] += y;
            let [log, digamma, trigamma] = simd::ln_gamma(arguments);
            let (r, rise) = (alpha.recip(), digamma[1] - digamma[0]);
            let bend = r * r * (2.0 * r * rise - y + r * r * (trigamma[1] - trigamma[0]));
            [log[1] - log[0] + y * log_alpha[0], r * (y - r * rise), bend]
        };
        [
            other,
            log_alpha,
            splat(other.simd, sums[0]),
            splat(other.simd, sums[1]),
            splat(other.simd, sums[2]),
        ]
    }

    #[inline(always)]
    fn at<S: Simd>(
        &self,
        Outcome { y, .. }: Outcome,
        eta: Vector<S>,
        [alpha, log_alpha, a, a_slope, a_bend]: [Vector<S>; 5],
    ) -> Local<S> {
        // −ln(1 + z) and z/(1 + z), which cannot overflow.
        let [fall, share, _] = Cdf::Logistic.ln(-(eta + log_alpha));
        let (rest, r) = (simd::exp(fall), alpha[0].recip());
        // μ/(1 + z), then ln(1 + z)/α and its two derivatives in α.
        let mut q = share * r;
        let mut b = [
            fall * -r,
            (share + fall) * (r * r),
            (share * (share + 2.0) + fall * 2.0) * -(r * r * r),
        ];
        let is_small = share.simd_lt(SMALL);
        if is_small.any_true() {
            let mu = simd::exp(eta);
            let (z, mut series) = (mu * alpha, [splat(eta.simd, 0.0); 3]);
            // ln(1 + z)/z = Σ (−z)ᵏ/(k + 1), and its derivatives, by Horner's rule.
            for k in (0..10).rev() {
                let term = (-1f64).powi(k) / f64::from(k + 1);
                series = [
                    series[0].mul_add(z, term),
                    series[1].mul_add(z, series[0]),
                    series[2].mul_add(z, series[1] * 2.0),
                ];
            }
            q = is_small.select(mu * rest, q);
            b = [
                is_small.select(mu * series[0], b[0]),
                is_small.select(mu * mu * series[1], b[1]),
                is_small.select(mu * mu * mu * series[2], b[2]),
            ];
        }
        let slope = rest * y - q;
        Local {
            value: a + (eta + fall) * y - b[0],
            slopes: [slope, a_slope - q * y - b[1]],
            bends: [
                -(share * y + q) * rest,
                -q * slope,
                a_bend + q * q * y - b[2],
            ],
        }
    }

    #[inline(always)]
    fn mean<S: Simd>(&self, eta: Vector<S>, _: &[f64], _: f64, _: usize) -> Vector<S> {
        simd::exp(eta)
    }

    fn start(&self, outcomes: &[Outcome], own: &mut [ParameterSpec]) -> f64 {
        Poisson.start(outcomes, own)
    }

    fn sample(&self, eta: f64, own: &[f64], trials: f64, rng: &mut ChaCha8Rng) -> f64 {
        let frailty: f64 =
            rand_distr::Gamma::new(own[0].recip(), own[0]).map_or(1.0, |law| rng.sample(law));
        Poisson.sample(eta + frailty.ln(), own, trials, rng)
    }
}

/// A and its derivatives for a small αy, from the sums of j, j², … , j⁶.
fn rising_series(y: f64, alpha: f64) -> [f64; 3] {
    let first = y * (y - 1.0) / 2.0;
    let (second, third) = (first * (2.0 * y - 1.0) / 3.0, first * first);
    let sums = [
        first,
        second,
        third,
        second * (6.0 * first - 1.0) / 5.0,
        third * (4.0 * first - 1.0) / 3.0,
        second * (12.0 * third - 6.0 * first + 1.0) / 7.0,
    ];
    let mut series = [0.0; 3];
    for (sum, k) in sums.into_iter().zip(0..) {
        let term = sum * (-alpha).powi(k);
        series[0] += term * alpha / f64::from(k + 1);
        series[1] += term;
        series[2] -= sum * f64::from(k) * (-alpha).powi((k - 1).max(0));
    }
    series
}

/// The same for a small α, from Stirling's series, as the gamma functions of 1/α cancel.
fn rising_stirling(y: f64, alpha: f64) -> [f64; 3] {
    let (log, s, r) = (
        libm::log1p(alpha * y),
        (1.0 + alpha * y).recip(),
        alpha.recip(),
    );
    let (slope, square, cube) = (y * s, s * s, s * s * s);
    let (excess, fourth) = (r * (slope - r * log), square * square);
    [
        (y - 0.5) * log
            + (r * log - y)
            + alpha * ((s - 1.0) / 12.0 - alpha * alpha * (cube - 1.0) / 360.0),
        (y - 0.5) * slope + excess + (square - 1.0) / 12.0 - alpha * alpha * (fourth - 1.0) / 120.0,
        -(y - 0.5 + r) * slope * slope
            - 2.0 * r * excess
            - y * cube / 6.0
            - alpha * (fourth * (1.0 - 2.0 * alpha * slope) - 1.0) / 60.0,
    ]
}
