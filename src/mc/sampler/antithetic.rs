//! Independent pairs u and 1 − u, at positions 2k and 2k + 1.

use rand_chacha::rand_core::Rng;

use super::Stream;
use super::grid::{self, Words};
use crate::simd::{LANES, Rows, Simd, SimdBase, vectors_mut};

#[inline(always)]
pub(super) fn fill<S: Simd>(simd: S, stream: &mut Stream, first: u64, out: &mut Rows) {
    let generator = stream.generator_at((first / 2).wrapping_mul(out.count() as u64));
    for vector in 0..out.width() / LANES {
        for row in 0..out.count() {
            let [a, b, c, d] = std::array::from_fn(|_| generator.next_u64());
            let words = Words::load_array(simd, [a, !a, b, !b, c, !c, d, !d]);
            grid::from_fraction(words).store_array(&mut vectors_mut(&mut out[row])[vector]);
        }
    }
}
