//! Lanes, the choice of instruction set at run time, and vector functions.
//!
//! Vectors have eight lanes on every CPU, so sums are taken in the same order everywhere.
//! A kernel is an `#[inline(always)]` function generic over [`Simd`], entered by [`vectorized!`].

mod algebra;
mod cdf;
mod exp;
mod gamma;
mod ln;
mod normal;
mod polynomial;
mod rows;
#[cfg(test)]
mod testing;
mod truncated;

pub(crate) use algebra::*;
pub(crate) use cdf::{ln_normal_cdf, normal_cdf};
pub(crate) use exp::{exp, exp_m1, exp2_bounded, power_of_two};
pub(crate) use fearless_simd::prelude::*;
pub(crate) use gamma::ln_gamma;
pub(crate) use ln::{ln, ln_1p, ln_normal};
pub(crate) use normal::normal_quantile;
pub(crate) use rows::Rows;
#[cfg(test)]
pub(crate) use testing::levels;
pub(crate) use truncated::Truncated;

/// Numbers in a vector.
pub(crate) const LANES: usize = 8;

/// A vector of [`LANES`] numbers.
pub(crate) type Vector<S> = fearless_simd::f64x8<S>;

/// Evaluates `$body` compiled for the best instruction set of this CPU, bound to `$simd`.
///
/// It passes over SSE4.2: few CPUs stop there, and every level adds to the compile time.
#[cfg(target_arch = "x86_64")]
macro_rules! vectorized {
    (@with $token:ident, $simd:pat => $body:expr) => {
        fearless_simd::Simd::vectorize($token, #[inline(always)] || { let $simd = $token; $body })
    };
    ($simd:pat => $body:expr) => {{
        let level = fearless_simd::Level::new();
        if let Some(token) = level.as_avx512().filter(|_| !cfg!(disable_dispatch_avx512)) {
            $crate::simd::vectorized!(@with token, $simd => $body)
        } else if let Some(token) = level.as_avx2() {
            $crate::simd::vectorized!(@with token, $simd => $body)
        } else {
            let token = level.as_sse2().expect("every x86-64 CPU has SSE2");
            $crate::simd::vectorized!(@with token, $simd => $body)
        }
    }};
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! vectorized {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
}
pub(crate) use vectorized;

#[inline(always)]
pub(crate) fn splat<S: Simd>(simd: S, value: f64) -> Vector<S> {
    Vector::splat(simd, value)
}

#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, lanes: &[f64; LANES]) -> Vector<S> {
    Vector::load_array_ref(simd, lanes)
}

/// The whole vectors of a row.
#[inline(always)]
pub(crate) fn vectors(row: &[f64]) -> &[[f64; LANES]] {
    row.as_chunks().0
}

#[inline(always)]
pub(crate) fn vectors_mut(row: &mut [f64]) -> &mut [[f64; LANES]] {
    row.as_chunks_mut().0
}
