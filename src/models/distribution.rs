//! How a coefficient varies across people. Everything particular to one distribution is here.
//!
//! A coefficient is a link of its index, β = g(v), with v = μ + σ h(u) and u standard normal.

use std::f64::consts::{FRAC_2_PI, SQRT_2, TAU};

use crate::simd::{self, Select, Simd, SimdBase, SimdFloat, Vector, splat};

/// The censored normal's corner is rounded within this many σ of zero. A sharp corner holds part
/// of the likelihood's curvature in a point that no draw hits, and standard errors would miss it.
pub(super) const CORNER: f64 = 0.02;

/// Φ⁻¹(¾).
const NORMAL_QUARTILE: f64 = 0.6744897501960817;

/// Terms of the Hermite series for a covariance. A censored normal's fall as n to the power −5/2.
const SERIES: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Distribution {
    Fixed,
    Positive,
    Normal,
    Lognormal {
        sign: f64,
    },
    CensoredNormal,
    Uniform,
    Triangular,
    /// Its index is μ h(u), with no σ.
    ZeroBoundedTriangular,
    /// A frontier's inefficiency. Its h rises with u: |u| would give the posterior two modes.
    HalfNormal,
}

impl Distribution {
    pub fn is_random(self) -> bool {
        !matches!(self, Self::Fixed | Self::Positive)
    }

    /// Whether h(u) = u, so that its index can be correlated with others.
    pub fn has_normal_index(self) -> bool {
        matches!(
            self,
            Self::Normal | Self::Lognormal { .. } | Self::CensoredNormal
        )
    }

    /// Whether g(v) = v.
    pub fn is_linear(self) -> bool {
        !matches!(self, Self::Lognormal { .. } | Self::CensoredNormal)
    }

    /// The sign that g gives every coefficient, if any.
    pub fn sign(self) -> Option<f64> {
        match self {
            Self::Lognormal { sign } => Some(sign),
            Self::CensoredNormal => Some(1.0),
            _ => None,
        }
    }

    /// Its name in a saved fit's specification, if the names of its parameters leave it open.
    pub fn label(self) -> Option<&'static str> {
        Some(match self {
            Self::Fixed | Self::Positive | Self::HalfNormal => return None,
            Self::Normal => "normal",
            Self::Lognormal { sign } if sign < 0.0 => "negative lognormal",
            Self::Lognormal { .. } => "lognormal",
            Self::CensoredNormal => "censored normal",
            Self::Uniform => "uniform",
            Self::Triangular => "triangular",
            Self::ZeroBoundedTriangular => "zero-bounded triangular",
        })
    }

    /// What a reader of its parameters must know.
    pub fn note(self) -> Option<String> {
        let formula = match self {
            Self::Fixed | Self::Positive | Self::Normal | Self::HalfNormal => return None,
            Self::Lognormal { sign } if sign < 0.0 => {
                "−exp(mean + sd·z), so its mean and sd are on the log scale"
            }
            Self::Lognormal { .. } => "exp(mean + sd·z), so its mean and sd are on the log scale",
            Self::CensoredNormal => {
                "max(0, mean + sd·z), so its mean and sd are those before censoring"
            }
            Self::Uniform => "uniform on mean ± spread",
            Self::Triangular => "triangular on mean ± spread",
            Self::ZeroBoundedTriangular => "triangular between 0 and twice its mean",
        };
        Some(format!("the coefficient is {formula}"))
    }

    /// h(u), for an index that is not normal.
    #[inline(always)]
    pub fn shape<S: Simd>(self, u: Vector<S>) -> Vector<S> {
        if self == Self::HalfNormal {
            return -simd::normal_quantile((simd::normal_cdf(-u).0 * 0.5).max(f64::MIN_POSITIVE));
        }
        let tails = simd::normal_cdf(-u.abs()).0 * 2.0;
        let rest = if self == Self::Uniform {
            tails
        } else {
            tails.sqrt()
        };
        let odd = u.simd_lt(0.0).select(rest - 1.0, -rest + 1.0);
        if self == Self::ZeroBoundedTriangular {
            odd + 1.0
        } else {
            odd
        }
    }

    /// g(v) and its two derivatives, for a link that is not linear.
    #[inline(always)]
    pub fn link<S: Simd>(self, v: Vector<S>, sigma: f64) -> [Vector<S>; 3] {
        if let Self::Lognormal { sign } = self {
            return [simd::exp(v) * sign; 3];
        }
        let (zero, one) = (splat(v.simd, 0.0), splat(v.simd, 1.0));
        let reach = CORNER * sigma.abs();
        let (is_rounded, is_above) = (v.abs().simd_lt(reach), v.simd_gt(0.0));
        let slope = (v + reach) / (2.0 * reach);
        [
            is_rounded.select(slope * slope * reach, is_above.select(v, zero)),
            is_rounded.select(slope, is_above.select(one, zero)),
            is_rounded.select(one / (2.0 * reach), zero),
        ]
    }

    /// The μ and σ at which the coefficient is about `centre`, and spreads by about `spread`.
    pub fn start(self, centre: f64, spread: f64) -> (f64, f64) {
        match self {
            Self::Lognormal { sign } => {
                let size = (sign * centre).max(spread / 6.0);
                (size.ln(), (spread / size).min(1.0))
            }
            Self::CensoredNormal => (centre.max(0.0), spread),
            Self::Uniform | Self::Triangular => (centre, spread / self.moments(0.0, 1.0)[2]),
            _ => (centre, spread),
        }
    }

    /// The coefficient's mean, median and standard deviation. The last has the sign of σ, so that
    /// all three are smooth through σ = 0 and can be differenced there.
    pub fn moments(self, mu: f64, sigma: f64) -> [f64; 3] {
        match self {
            Self::Fixed | Self::Positive | Self::Normal => [mu, mu, sigma],
            Self::HalfNormal => {
                let mean = FRAC_2_PI.sqrt();
                [mean, NORMAL_QUARTILE, (1.0 - mean * mean).sqrt()].map(|unit| unit * sigma)
            }
            Self::Uniform => [mu, mu, sigma / 3f64.sqrt()],
            Self::Triangular => [mu, mu, sigma / 6f64.sqrt()],
            Self::ZeroBoundedTriangular => [mu, mu, mu.abs() / 6f64.sqrt()],
            Self::Lognormal { sign } => {
                let size = (mu + 0.5 * sigma * sigma).exp();
                [
                    sign * size,
                    sign * mu.exp(),
                    size * (sigma * sigma).exp_m1().sqrt().copysign(sigma),
                ]
            }
            Self::CensoredNormal if sigma == 0.0 => [mu.max(0.0), mu.max(0.0), 0.0],
            Self::CensoredNormal => {
                let t = mu / sigma.abs();
                let (above, below, density) = (cdf(t), cdf(-t), density(t));
                let variance = above + t * t * above * below + t * density * (below - above)
                    - density * density;
                [
                    mu * above + sigma.abs() * density,
                    mu.max(0.0),
                    sigma * variance.max(0.0).sqrt(),
                ]
            }
        }
    }

    /// The value that a share of people have exactly, and that share, if there is one.
    pub fn atom(self, mu: f64, sigma: f64) -> Option<(f64, f64)> {
        match self.moments(mu, sigma) {
            [_, median, 0.0] => Some((median, 1.0)),
            _ => (self == Self::CensoredNormal).then(|| (0.0, cdf(-mu / sigma))),
        }
    }

    /// P(β ≤ x) less any atom's part, up to a constant, for a coefficient that varies.
    pub fn cumulative(self, mu: f64, sigma: f64, x: f64) -> f64 {
        let triangle = |t: f64| 0.5 + t * (1.0 - 0.5 * t.abs());
        let within = |reach: f64| ((x - mu) / reach).clamp(-1.0, 1.0);
        match self {
            Self::Fixed | Self::Positive | Self::Normal => cdf((x - mu) / sigma),
            Self::Lognormal { sign } => cdf(sign * ((sign * x).max(0.0).ln() - mu) / sigma),
            Self::CensoredNormal => cdf((x.max(0.0) - mu) / sigma),
            Self::HalfNormal => 2.0 * cdf(x.max(0.0) / sigma),
            Self::Uniform => 0.5 * within(sigma),
            Self::Triangular => triangle(within(sigma)),
            Self::ZeroBoundedTriangular => triangle(within(mu.abs())),
        }
    }

    /// Two values with nearly everyone between them. A lognormal's long tail is cut at 2.3%.
    pub fn extent(self, mu: f64, sigma: f64) -> [f64; 2] {
        let around = |reach: f64| [mu - reach, mu + reach];
        match self {
            Self::Fixed | Self::Positive | Self::Normal => around(3.0 * sigma),
            Self::Lognormal { sign } => [0.0, sign * (mu + 2.0 * sigma).exp()],
            Self::CensoredNormal | Self::HalfNormal => [0.0, (mu + 3.0 * sigma).max(0.0)],
            Self::Uniform | Self::Triangular => around(sigma),
            Self::ZeroBoundedTriangular => around(mu),
        }
    }

    /// The coefficients aₙ = σⁿ E g⁽ⁿ⁾(v) / √n! from n = 1, for a normal index. Two coefficients
    /// whose indices have the correlation ρ have the covariance Σ ρⁿ aₙ bₙ.
    pub fn hermite_series(self, mu: f64, sigma: f64) -> Vec<f64> {
        let mut series = vec![sigma];
        match self {
            Self::Lognormal { .. } => {
                series[0] *= self.moments(mu, sigma)[0];
                for n in 2..=SERIES {
                    series.push(series[n - 2] * sigma / (n as f64).sqrt());
                }
            }
            Self::CensoredNormal => {
                let t = mu / sigma.abs();
                series[0] *= cdf(t);
                // φ(t) Heₖ(−t) / √k!, from k = 0.
                let (mut before, mut term) = (0.0, density(t));
                for k in (0..SERIES - 1).map(|k| k as f64) {
                    series.push(sigma * term / ((k + 1.0) * (k + 2.0)).sqrt());
                    (before, term) = (term, (-t * term - k.sqrt() * before) / (k + 1.0).sqrt());
                }
            }
            _ => {}
        }
        series
    }
}

fn cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x / SQRT_2)
}

fn density(x: f64) -> f64 {
    (-0.5 * x * x).exp() / TAU.sqrt()
}
