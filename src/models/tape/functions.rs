//! The functions that likelihoods need.

use std::f64::consts::TAU;

use super::{Operation, Real, Unary, trace};

/// A comparison of two [`Real`]s, which is decided draw by draw.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    above: Real,
    below: Real,
}

impl Condition {
    /// `then` where the condition holds, and `otherwise` elsewhere; NaN where it compares a NaN.
    ///
    /// The branch not taken may be NaN or infinite. Derivatives are those of the branch taken, so
    /// they know nothing of a jump: a likelihood that jumps as θ moves cannot be fitted.
    pub fn select(self, then: impl Into<Real>, otherwise: impl Into<Real>) -> Real {
        let (Self { above, below }, then, otherwise) = (self, then.into(), otherwise.into());
        if !(above.is_constant() && below.is_constant()) {
            return trace::apply(Operation::Select, [above, below, then, otherwise]);
        }
        above
            .offset
            .partial_cmp(&below.offset)
            .map_or(f64::NAN.into(), |order| {
                if order.is_gt() { then } else { otherwise }
            })
    }
}

macro_rules! unary_methods {
    ($($(#[$doc:meta])* $name:ident $function:ident;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(self) -> Self {
            self.apply(Unary::$function)
        }
    )*};
}

impl Real {
    unary_methods! {
        /// eˣ.
        exp Exp;
        /// eˣ − 1, exact near zero.
        exp_m1 ExpM1;
        /// ln(1 + x), exact near zero.
        ln_1p Ln1p;
        /// 1/x.
        recip Recip;
        /// √x.
        sqrt Sqrt;
        /// |x|, whose slope at zero is taken as one.
        abs Abs;
        /// The sine.
        sin Sin;
        /// The cosine.
        cos Cos;
        /// The hyperbolic tangent.
        tanh Tanh;
        /// 1/(1 + e⁻ˣ). Its logarithm is `-(-x).softplus()`.
        logistic Logistic;
        /// ln(1 + eˣ), which never overflows.
        softplus Softplus;
        /// Φ(x).
        normal_cdf NormalCdf;
        /// ln Φ(x), exact however far out x is.
        ln_normal_cdf LnNormalCdf;
        /// Φ⁻¹(p).
        normal_quantile NormalQuantile;
        /// ln Γ(x) for x > 0.
        ln_gamma LnGamma;
    }

    /// φ(x).
    #[must_use]
    pub fn normal_density(self) -> Self {
        self.ln_normal_density().exp()
    }

    /// ln φ(x).
    #[must_use]
    pub fn ln_normal_density(self) -> Self {
        -0.5 * (self * self + TAU.ln())
    }

    /// xⁿ.
    #[must_use]
    pub fn powi(self, n: i32) -> Self {
        let base = if n < 0 { self.recip() } else { self };
        let bits = (0..u32::BITS - n.unsigned_abs().leading_zeros()).rev();
        bits.fold(1.0.into(), |power: Self, bit| {
            if n.unsigned_abs() >> bit & 1 == 1 {
                power * power * base
            } else {
                power * power
            }
        })
    }

    /// x to a power, which may be a `Real`. x must not be negative, unless the power is whole.
    #[must_use]
    pub fn powf(self, power: impl Into<Self>) -> Self {
        let power = power.into();
        match power.is_constant() && power.offset == f64::from(power.offset as i32) {
            true => self.powi(power.offset as i32),
            false => (power * self.ln()).exp(),
        }
    }

    /// The condition x > other.
    pub fn is_above(self, other: impl Into<Self>) -> Condition {
        Condition {
            above: self,
            below: other.into(),
        }
    }

    /// The condition x < other.
    pub fn is_below(self, other: impl Into<Self>) -> Condition {
        other.into().is_above(self)
    }

    /// The greater of the two, or NaN if either is.
    #[must_use]
    pub fn max(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        self.is_above(other).select(self, other)
    }

    /// The lesser of the two, or NaN if either is.
    #[must_use]
    pub fn min(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        self.is_below(other).select(self, other)
    }

    /// Σ coefficient · datum, or NaN if the lengths differ.
    pub fn dot(coefficients: &[Self], data: &[f64]) -> Self {
        if coefficients.len() != data.len() {
            return f64::NAN.into();
        }
        coefficients
            .iter()
            .zip(data)
            .map(|(coefficient, datum)| coefficient * datum)
            .sum()
    }

    /// ln Σ eˣ, which never overflows. Terms may be −∞.
    pub fn log_sum_exp(terms: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let terms: Vec<Self> = terms.into_iter().map(Into::into).collect();
        trace::apply_to_all(Operation::LogSumExp, &terms)
    }

    /// Each term less the [`log_sum_exp`](Self::log_sum_exp) of all: a logit's log probabilities.
    pub fn log_softmax(terms: impl IntoIterator<Item = impl Into<Self>>) -> Vec<Self> {
        let terms: Vec<Self> = terms.into_iter().map(Into::into).collect();
        let total = Self::log_sum_exp(&terms);
        terms.into_iter().map(|term| term - total).collect()
    }
}
