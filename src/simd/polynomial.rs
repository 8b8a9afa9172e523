//! Polynomial evaluation.

use super::{Simd, SimdFloat, Vector, splat};

/// Horner's rule, with the constant term first in `coefficients`.
#[inline(always)]
pub(super) fn polynomial<S: Simd, const N: usize>(
    x: Vector<S>,
    coefficients: &[f64; N],
) -> Vector<S> {
    let mut sum = splat(x.simd, coefficients[N - 1]);
    for power in (0..N - 1).rev() {
        sum = sum.mul_add(x, coefficients[power]);
    }
    sum
}
