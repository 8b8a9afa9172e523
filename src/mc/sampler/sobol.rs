//! Sobol points under a hashed nested scramble.
//!
//! Coordinates are kept with their bits reversed, first binary digit lowest. Carries then run from
//! earlier digits to later ones, which is just the dependence that a nested scramble allows.

use std::sync::OnceLock;

use ::sobol::params::{JoeKuoD6, JoeKuoD6Dim};
use fearless_simd::u32x16;

use super::{Stream, grid};
use crate::simd::{LANES, Rows, Simd, SimdBase, SimdInt, Vector, vectors_mut};

pub(super) const MAX_DIMENSION: usize = 21_201;

/// Keys for each dimension: one for each round of the scramble, then one for the last digits.
pub(super) const KEYS: usize = 4;

const DIGITS: usize = 32;

/// Points made at once: 32-bit words fill a register with two vectors' worth.
const GROUP: usize = 2 * LANES;
const GROUP_BITS: usize = GROUP.ilog2() as usize;

/// One coordinate of the unscrambled sequence.
struct Coordinate {
    /// The first group of points. Every other group is this one xor its own first point.
    first_group: [u32; GROUP],
    /// What changes in a group's first point when the lowest k + 1 bits of its number flip.
    steps: [u32; DIGITS - GROUP_BITS],
}

impl Coordinate {
    /// At least the first `dimension` coordinates, from the smallest table that has them.
    fn first(dimension: usize) -> &'static [Self] {
        static TABLES: [OnceLock<Vec<Coordinate>>; 3] = [const { OnceLock::new() }; _];
        let (table, unpack): (_, fn() -> JoeKuoD6) = match dimension {
            0..=100 => (&TABLES[0], JoeKuoD6::minimal),
            101..=1000 => (&TABLES[1], JoeKuoD6::standard),
            _ => (&TABLES[2], JoeKuoD6::extended),
        };
        table.get_or_init(|| {
            let van_der_corput = std::array::from_fn(|k| 1 << k);
            let later = unpack().dim_params;
            std::iter::once(van_der_corput)
                .chain(later.iter().map(direction_numbers))
                .map(Self::new)
                .collect()
        })
    }

    fn new(directions: [u32; DIGITS]) -> Self {
        let mut step = 0;
        Self {
            first_group: std::array::from_fn(|point| xor_selected(&directions, point as u32)),
            steps: std::array::from_fn(|k| {
                step ^= directions[GROUP_BITS + k];
                step
            }),
        }
    }
}

/// Extends Joe and Kuo's initial numbers by the recurrence of their primitive polynomial.
fn direction_numbers(initial: &JoeKuoD6Dim) -> [u32; DIGITS] {
    let degree = initial.m.len();
    let mut directions = [0; DIGITS];
    for (k, m) in initial.m.iter().enumerate() {
        directions[k] = (m << (DIGITS - 1 - k)).reverse_bits();
    }
    for k in degree..DIGITS {
        let oldest = directions[k - degree];
        directions[k] =
            oldest ^ (oldest << degree) ^ xor_selected(&directions[k + 1 - degree..], initial.a);
    }
    directions
}

/// The xor of the words whose positions are set in `selection`.
#[inline(always)]
fn xor_selected(words: &[u32], mut selection: u32) -> u32 {
    let mut sum = 0;
    while selection != 0 {
        sum ^= words[selection.trailing_zeros() as usize];
        selection &= selection - 1;
    }
    sum
}

#[inline(always)]
fn multiply_and_add<S: Simd>(x: u32x16<S>, key: u64) -> u32x16<S> {
    x * (key as u32 | 1) + (key >> 32) as u32
}

/// Scrambles a group of points, and extends their 32 digits to 52.
///
/// A random odd multiplier and a random addend give any two points exactly the joint distribution
/// they have under Owen's scramble, and so any integral his variance. Alone they leave the error
/// heavy-tailed; the rounds of Laine and Karras's `x ^= x * even` make it close to normal.
#[inline(always)]
fn scramble<S: Simd>(mut x: u32x16<S>, keys: &[u64; KEYS]) -> [Vector<S>; 2] {
    let [first_key, rounds @ .., last_key] = *keys;
    x = multiply_and_add(x, first_key);
    for key in rounds {
        x = multiply_and_add(x ^ (x * 0x9e37_79b6), key);
    }
    let last_digits = multiply_and_add(x ^ (x >> 16), last_key);
    let leading = x.simd.widen_u32x16(x.reverse_bits());
    let last = x.simd.widen_u32x16(last_digits);
    [
        grid::from_fraction((leading.0 << 32) | last.0),
        grid::from_fraction((leading.1 << 32) | last.1),
    ]
}

#[inline(always)]
pub(super) fn fill<S: Simd>(simd: S, stream: &Stream, first: u64, out: &mut Rows) {
    let coordinates = Coordinate::first(out.count());
    let starts_mid_group = !first.is_multiple_of(GROUP as u64);
    for (row, (keys, coordinate)) in stream
        .keys
        .as_chunks()
        .0
        .iter()
        .zip(coordinates)
        .enumerate()
    {
        let mut group = first as u32 >> GROUP_BITS;
        let mut points = u32x16::load_array_ref(simd, &coordinate.first_group)
            ^ xor_selected(&coordinate.steps, group ^ (group >> 1));
        // A copy stays in registers across the stores.
        let keys = *keys;
        let mut next_step = || {
            // The bound makes the sequence start again after its last point.
            let step =
                coordinate.steps[(group.trailing_ones() as usize).min(coordinate.steps.len() - 1)];
            group += 1;
            step
        };
        let vectors = vectors_mut(&mut out[row]);
        let (head, vectors) =
            vectors.split_at_mut(usize::from(starts_mid_group).min(vectors.len()));
        let (pairs, tail) = vectors.as_chunks_mut::<2>();
        if let [lanes] = head {
            *lanes = *scramble(points, &keys)[1];
            points ^= next_step();
        }
        for pair in pairs {
            let [early, late] = scramble(points, &keys);
            points ^= next_step();
            *pair = [*early, *late];
        }
        if let [lanes] = tail {
            *lanes = *scramble(points, &keys)[0];
        }
    }
}
