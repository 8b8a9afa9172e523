//! Latin hypercubes whose permutations are computed from keys, never stored.

use super::grid::{self, Words};
use super::{Stream, pseudo_random};
use crate::simd::{
    LANES, Rows, Select, Simd, SimdBase, SimdInt, SimdMask, Vector, load, vectors_mut,
};

/// Keys for each dimension: a rotation, then one for each round of the permutation.
pub(super) const KEYS: usize = 5;

#[inline(always)]
pub(super) fn fill<S: Simd>(simd: S, stream: &mut Stream, count: u64, first: u64, out: &mut Rows) {
    // The position of each point within its stratum.
    pseudo_random::fill(simd, stream, first, out);

    let stratum_width = 1.0 / count as f64;
    for (row, [rotation, rounds @ ..]) in stream.keys.as_chunks::<KEYS>().0.iter().enumerate() {
        // The rotation makes every stratum equally likely, whatever the permutation's flaws.
        let rotation = ((u128::from(*rotation) * u128::from(count)) >> 64) as u64;
        let mut points = grid::lane_numbers(simd) + first;
        for lanes in vectors_mut(&mut out[row]) {
            let rotated = permute(points.min(count - 1), count, rounds) + rotation;
            let stratum: Vector<S> = rotated
                .simd_lt(count)
                .select(rotated, rotated - count)
                .to_float();
            grid::snap((stratum + load(simd, lanes)) * stratum_width).store_array(lanes);
            points += LANES as u64;
        }
    }
}

/// A keyed permutation of `0..count`.
///
/// It repeats a permutation of the next power of two until the value is back in range. That ends,
/// because the cycle through a point leads back to the point.
#[inline(always)]
fn permute<S: Simd>(points: Words<S>, count: u64, rounds: &[u64; KEYS - 1]) -> Words<S> {
    let bits = count.next_power_of_two().ilog2();
    let mut values = mix(points, bits, rounds);
    loop {
        let is_inside = values.simd_lt(count);
        if is_inside.all_true() {
            return values;
        }
        values = is_inside.select(values, mix(values, bits, rounds));
    }
}

/// A keyed permutation of the numbers with `bits` bits.
#[inline(always)]
fn mix<S: Simd>(mut x: Words<S>, bits: u32, rounds: &[u64; KEYS - 1]) -> Words<S> {
    for &key in rounds {
        x = (x * (key | 1) + (key >> 32)) & ((1 << bits) - 1);
        x ^= x >> bits.div_ceil(2);
    }
    x
}
