//! The functions of one argument, each with its first and second derivative.

use std::cell::Cell;
use std::f64::consts::TAU;

use crate::simd::{
    self, LANES, Select, Simd, SimdBase, SimdFloat, Vector, load, splat, vectorized,
};

/// Vectors that other rows of the same buffer may be read beside.
pub(super) type Row = [Cell<[f64; LANES]>];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unary {
    Exp,
    ExpM1,
    Ln,
    LnAbs,
    /// ±1, and 1 at zero.
    Sign,
    Ln1p,
    Recip,
    Sqrt,
    Abs,
    Sin,
    Cos,
    Tanh,
    Logistic,
    Softplus,
    NormalCdf,
    LnNormalCdf,
    NormalQuantile,
    LnGamma,
}

impl Unary {
    pub fn of_constant(self, x: f64) -> f64 {
        let rows = [(); 3].map(|()| [Cell::new([x; LANES])]);
        self.run(&rows[0], [&rows[0], &rows[1], &rows[2]]);
        rows[0][0].get()[0]
    }

    /// Writes the values, slopes and curvatures at a row of arguments.
    pub fn run(self, arguments: &Row, outputs: [&Row; 3]) {
        vectorized!(simd => self.run_with(simd, arguments, outputs));
    }

    #[inline(always)]
    fn run_with<S: Simd>(self, simd: S, arguments: &Row, [values, slopes, curvatures]: [&Row; 3]) {
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        // One loop for each function, so that its vectors overlap in the CPU.
        macro_rules! each {
            ($x:ident => $results:expr) => {
                for (((argument, value), slope), curvature) in
                    arguments.iter().zip(values).zip(slopes).zip(curvatures)
                {
                    let $x = load(simd, &argument.get());
                    let results: [Vector<S>; 3] = $results;
                    value.set(*results[0]);
                    slope.set(*results[1]);
                    curvature.set(*results[2]);
                }
            };
        }
        match self {
            Self::Exp => each!(x => [simd::exp(x); 3]),
            Self::ExpM1 => each!(x => {
                let slope = simd::exp(x);
                [simd::exp_m1(x), slope, slope]
            }),
            Self::Ln => each!(x => {
                let slope = one / x;
                [simd::ln(x), slope, -slope * slope]
            }),
            Self::LnAbs => each!(x => {
                let slope = one / x;
                [simd::ln(x.abs()), slope, -slope * slope]
            }),
            Self::Sign => each!(x => [x.simd_lt(0.0).select(-one, one), zero, zero]),
            Self::Ln1p => each!(x => {
                let slope = one / (x + 1.0);
                [simd::ln_1p(x), slope, -slope * slope]
            }),
            Self::Recip => each!(x => {
                let value = one / x;
                [value, -value * value, value * value * value * 2.0]
            }),
            Self::Sqrt => each!(x => {
                let (value, slope) = (x.sqrt(), one / (x.sqrt() * 2.0));
                [value, slope, slope * slope * slope * -2.0]
            }),
            Self::Abs => each!(x => [x.abs(), x.simd_lt(0.0).select(-one, one), zero]),
            Self::Sin | Self::Cos => each!(x => {
                let [sin, cos] = [libm::sin, libm::cos].map(|function| load(simd, &x.map(function)));
                if self == Self::Sin { [sin, cos, -sin] } else { [cos, -sin, -cos] }
            }),
            Self::Tanh => each!(x => {
                let (small, gap) = (simd::exp(x.abs() * -2.0), simd::exp_m1(x.abs() * -2.0));
                let inverse = one / (small + 1.0);
                let (value, slope) = ((gap * inverse).copysign(x), small * inverse * inverse * 4.0);
                [value, slope, value * slope * -2.0]
            }),
            Self::Logistic => each!(x => {
                let (_, p, q) = logistic(x);
                [p, p * q, p * q * (q - p)]
            }),
            Self::Softplus => each!(x => {
                let (small, p, q) = logistic(x);
                [x.simd_gt(0.0).select(x, zero) + simd::ln_1p(small), p, p * q]
            }),
            Self::NormalCdf => each!(x => {
                let (value, density) = simd::normal_cdf(x);
                [value, density, density.simd_gt(0.0).select(-x * density, zero)]
            }),
            Self::LnNormalCdf => each!(x => {
                let (value, slope) = simd::ln_normal_cdf(x);
                // Far out, x + slope cancels, and the series takes over.
                let series = one / (x * x) * (one - one / (x * x) * 6.0) - 1.0;
                let curvature = slope.simd_gt(0.0).select(-slope * (x + slope), zero);
                [value, slope, x.simd_lt(-200.0).select(series, curvature)]
            }),
            Self::NormalQuantile => each!(p => {
                let outside = (p.simd_eq(0.0) | p.simd_eq(1.0)).select((p - 0.5) * f64::INFINITY, zero + f64::NAN);
                let value = (p.simd_gt(0.0) & p.simd_lt(1.0)).select(simd::normal_quantile(p), outside);
                let slope = simd::exp(value * value * 0.5) * TAU.sqrt();
                [value, slope, value * slope * slope]
            }),
            Self::LnGamma => each!(x => simd::ln_gamma(x)),
        }
    }
}

/// exp(−|x|), the logistic function, and one minus it; none by subtraction.
#[inline(always)]
fn logistic<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>, Vector<S>) {
    let small = simd::exp(-x.abs());
    let larger = splat(x.simd, 1.0) / (small + 1.0);
    let (smaller, is_positive) = (small * larger, x.simd_gt(0.0));
    (
        small,
        is_positive.select(larger, smaller),
        is_positive.select(smaller, larger),
    )
}
