//! Independent points.

use rand_chacha::rand_core::Rng;

use super::Stream;
use super::grid::{self, Words};
use crate::simd::{LANES, Rows, Simd, SimdBase, vectors_mut};

/// Spends the generator's words on one vector of every row in turn, so a block needs one seek.
#[inline(always)]
pub(super) fn fill<S: Simd>(simd: S, stream: &mut Stream, first: u64, out: &mut Rows) {
    let generator = stream.generator_at(first.wrapping_mul(out.count() as u64));
    for vector in 0..out.width() / LANES {
        for row in 0..out.count() {
            let words = Words::load_array(simd, std::array::from_fn(|_| generator.next_u64()));
            grid::from_fraction(words).store_array(&mut vectors_mut(&mut out[row])[vector]);
        }
    }
}
