//! Halton points, shifted modulo 1 by one key for each dimension.
//!
//! Values are 64-bit binary fractions, so sums wrap modulo 1 and are the same on every CPU.

use std::sync::OnceLock;

use super::Stream;
use super::grid::{self, Words};
use crate::simd::{LANES, Rows, Select, Simd, SimdBase, vectors_mut};

pub(super) const MAX_DIMENSION: usize = 256;

/// By convention the sequence starts here, where index 0 is the origin.
const DROPPED: u64 = 100;

/// A table covers as many digits as fit in this many entries, and at least one.
const TABLE_SIZE: u64 = 1024;

/// The radical inverse in one prime base, taken several digits at a time.
struct RadicalInverse {
    /// The power of the prime after which the low digits repeat.
    period: u64,
    /// 1 / `period`.
    reciprocal: u64,
    /// The inverses of one period and the start of the next, so a vector can begin anywhere.
    low_digits: Vec<u64>,
}

impl RadicalInverse {
    fn of_dimension(dimension: usize) -> &'static Self {
        static TABLES: [OnceLock<RadicalInverse>; MAX_DIMENSION] = [const { OnceLock::new() }; _];
        TABLES[dimension].get_or_init(|| {
            let mut primes = (2u64..).filter(|&n| (2..=n.isqrt()).all(|factor| n % factor != 0));
            Self::new(primes.nth(dimension).expect("the primes do not end"))
        })
    }

    fn new(prime: u64) -> Self {
        let digits = TABLE_SIZE.ilog(prime).max(1);
        let period = prime.pow(digits);
        let over_period = |n: u64| ((u128::from(n) << 64) / u128::from(period)) as u64;
        let reverse = |index: u64| {
            (0..digits).fold(0, |reversed, place| {
                reversed * prime + index / prime.pow(place) % prime
            })
        };
        Self {
            period,
            reciprocal: over_period(1),
            low_digits: (0..period + LANES as u64)
                .map(|i| over_period(reverse(i)))
                .collect(),
        }
    }

    /// What the high digits add to every index in the given repeat of the period.
    fn high_digits(&self, repeat: u64) -> u64 {
        let inverse = if repeat < self.period {
            self.low_digits[repeat as usize]
        } else {
            self.low_digits[(repeat % self.period) as usize]
                + self.high_digits(repeat / self.period)
        };
        ((u128::from(inverse) * u128::from(self.reciprocal)) >> 64) as u64
    }
}

#[inline(always)]
pub(super) fn fill<S: Simd>(simd: S, stream: &Stream, count: u64, first: u64, out: &mut Rows) {
    let start = stream
        .unit
        .wrapping_mul(count)
        .wrapping_add(DROPPED)
        .wrapping_add(first);
    for (row, &shift) in stream.keys.iter().enumerate() {
        let inverse = RadicalInverse::of_dimension(row);
        let (mut repeat, mut position) = (start / inverse.period, start % inverse.period);
        let mut high = Words::splat(simd, inverse.high_digits(repeat));
        for lanes in vectors_mut(&mut out[row]) {
            let low = Words::from_slice(simd, &inverse.low_digits[position as usize..][..LANES]);
            let mut lane_high = high;
            let remaining = inverse.period - position;
            position += LANES as u64;
            if position >= inverse.period {
                position -= inverse.period;
                repeat += 1;
                high = Words::splat(simd, inverse.high_digits(repeat));
                lane_high = grid::lane_numbers(simd)
                    .simd_lt(remaining)
                    .select(lane_high, high);
            }
            grid::from_fraction(low + lane_high + shift).store_array(lanes);
        }
    }
}
