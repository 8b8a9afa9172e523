//! Turns a design and a seed into blocks of points, in any order and on any thread.

mod antithetic;
mod grid;
mod halton;
mod latin_hypercube;
mod pseudo_random;
mod sobol;
#[cfg(test)]
mod tests;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::draws::{Design, Draws};
use crate::simd::{LANES, Rows, Simd, SimdBase, load, normal_quantile, vectorized, vectors_mut};
use crate::{Error, Result};

const MAX_COUNT: u64 = 1 << 32;

/// The limit for designs that have none of their own. It keeps a block of points within memory.
const MAX_DIMENSION: usize = 100_000;

/// A checked design with its seed and dimension.
#[derive(Clone, Debug)]
pub(crate) struct Sampler {
    draws: Draws,
    seed: u64,
    dimension: usize,
}

/// One thread's cursor into the points of one unit and replicate.
#[derive(Debug)]
pub(crate) struct Stream {
    generator: ChaCha8Rng,
    /// The generator's first words, which randomise a whole set: a few for each dimension.
    keys: Vec<u64>,
    unit: u64,
}

impl Default for Stream {
    fn default() -> Self {
        Self {
            generator: ChaCha8Rng::from_seed([0; 32]),
            keys: Vec::new(),
            unit: 0,
        }
    }
}

impl Stream {
    /// The generator at a place of its own for the block that starts at this point, for a sampler
    /// that uses any number of words.
    pub(crate) fn generator_for_block(&mut self, first: usize) -> &mut ChaCha8Rng {
        self.generator.set_stream(first as u64);
        self.generator_at(0)
    }

    /// The generator, `offset` 64-bit words past the keys.
    #[inline]
    fn generator_at(&mut self, offset: u64) -> &mut ChaCha8Rng {
        let position = 2 * (self.keys.len() as u128 + u128::from(offset));
        // A seek discards buffered output, and consecutive blocks need none.
        if self.generator.get_word_pos() != position {
            self.generator.set_word_pos(position);
        }
        &mut self.generator
    }
}

impl Sampler {
    pub(crate) fn new(draws: Draws, seed: u64, dimension: usize) -> Result<Self> {
        let max_dimension = match draws.design {
            Design::Halton => halton::MAX_DIMENSION,
            Design::Sobol => sobol::MAX_DIMENSION,
            _ => MAX_DIMENSION,
        };
        let cause = if !(1..=MAX_COUNT).contains(&(draws.count() as u64)) {
            format!("the count must be from 1 to {MAX_COUNT}")
        } else if draws.design == Design::Antithetic && !draws.count().is_multiple_of(2) {
            "the points come in pairs, so the count must be even".to_owned()
        } else if dimension > max_dimension {
            format!("this design has at most {max_dimension} dimensions, not {dimension}")
        } else {
            return Ok(Self {
                draws,
                seed,
                dimension,
            });
        };
        Err(Error::invalid(draws.to_string(), cause))
    }

    /// Points `stream` at one of a unit's independent randomisations of the design.
    pub(crate) fn open(&self, stream: &mut Stream, unit: u64, replicate: u64) {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&self.seed.to_le_bytes());
        key[8..16].copy_from_slice(&replicate.to_le_bytes());
        stream.unit = if self.draws.is_shared() { 0 } else { unit };
        stream.generator = ChaCha8Rng::from_seed(key);
        stream.generator.set_stream(stream.unit);

        let key_count = self.dimension
            * match self.draws.design {
                Design::PseudoRandom | Design::Antithetic => 0,
                Design::LatinHypercube => latin_hypercube::KEYS,
                Design::Halton => 1,
                Design::Sobol => sobol::KEYS,
            };
        stream.keys.clear();
        if replicate == 0 && !self.draws.is_randomised() {
            stream.keys.resize(key_count, 0);
        } else {
            stream
                .keys
                .resize_with(key_count, || stream.generator.next_u64());
        }
    }

    /// Writes coordinate j of the points from `first` on into row j, strictly inside (0, 1).
    ///
    /// `stream` was opened by this sampler, `first` is a multiple of [`LANES`], and `out` has one
    /// row for each dimension. Columns past the count are valid, but part of the design only for
    /// Sobol points, which go on to 2³².
    pub(crate) fn fill(&self, stream: &mut Stream, first: usize, out: &mut Rows) {
        vectorized!(simd => self.fill_with(simd, stream, first, out));
    }

    #[inline(always)]
    fn fill_with<S: Simd>(&self, simd: S, stream: &mut Stream, first: usize, out: &mut Rows) {
        debug_assert!(first.is_multiple_of(LANES) && out.count() == self.dimension);
        let (first, count) = (first as u64, self.draws.count() as u64);
        match self.draws.design {
            Design::PseudoRandom => pseudo_random::fill(simd, stream, first, out),
            Design::Antithetic => antithetic::fill(simd, stream, first, out),
            Design::LatinHypercube => latin_hypercube::fill(simd, stream, count, first, out),
            Design::Halton => halton::fill(simd, stream, count, first, out),
            Design::Sobol => sobol::fill(simd, stream, first, out),
        }
    }
}

/// Replaces a whole number of vectors of uniform values by their standard normal quantiles.
pub(crate) fn to_normal(values: &mut [f64]) {
    debug_assert!(values.len().is_multiple_of(LANES));
    vectorized!(simd => {
        for lanes in vectors_mut(values) {
            normal_quantile(load(simd, lanes)).store_array(lanes);
        }
    });
}
