//! The values a coordinate can take: the midpoints of 2⁵² equal cells of (0, 1).
//!
//! Neither 0 nor 1 is among them, and 1 − u is whenever u is.

use crate::simd::{Simd, SimdBase, SimdFloat, Vector};

/// A vector of 64-bit words.
pub(super) type Words<S> = fearless_simd::u64x8<S>;

/// The position of each lane in a vector.
#[inline(always)]
pub(super) fn lane_numbers<S: Simd>(simd: S) -> Words<S> {
    Words::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7])
}

/// The midpoint of the cell that holds `fraction` / 2⁶⁴.
#[inline(always)]
pub(super) fn from_fraction<S: Simd>(fraction: Words<S>) -> Vector<S> {
    midpoint(Vector::from_bits((fraction >> 12) | 1f64.to_bits()))
}

/// A midpoint within one cell of `value`, which is in [0, 1].
#[inline(always)]
pub(super) fn snap<S: Simd>(value: Vector<S>) -> Vector<S> {
    midpoint((value + 1.0).min(2.0 - f64::EPSILON))
}

/// The numbers in [1, 2) are one cell apart, so this subtraction is exact.
#[inline(always)]
fn midpoint<S: Simd>(one_plus_edge: Vector<S>) -> Vector<S> {
    one_plus_edge - (1.0 - f64::EPSILON / 2.0)
}
