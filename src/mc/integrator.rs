//! The expectation of a function of uniform or normal variables.

use std::ops::Range;

use super::moments::Moments;
use super::{DEFAULT_SEED, Draws, Estimate, Sampler, Stream, to_normal};
use crate::simd::{LANES, Rows};
use crate::{Error, Result};

/// Independent randomisations of a design whose points depend on each other.
const SETS: usize = 16;

/// Points in one task. It fixes the order of sums, so it must not depend on the threads.
const CHUNK: usize = 2048;

/// Points made at once.
const BLOCK: usize = 64;

/// With fewer coordinates than this in all, waking other threads costs more than it saves.
const PARALLEL_FROM: usize = 1 << 15;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Measure {
    Uniform,
    Normal,
}

/// Averages a function over draws, and measures the error of the average.
///
/// The error always comes from independent replicates: single pseudo-random points, antithetic
/// pairs, or 16 randomisations of a whole Sobol, Halton or Latin hypercube set. For those three
/// the count of the [`Draws`] is the size of one set, so the function is called 16 times as often.
///
/// The work runs on rayon's current pool, and gives the same bits on any number of threads.
///
/// # Examples
///
/// ```
/// use simlik::mc::{Draws, Integrator};
///
/// let estimate = Integrator::uniform(3)
///     .draws(Draws::sobol(4096))
///     .seed(7)
///     .integrate(|x: &[f64]| x.iter().sum::<f64>().exp())?;
/// assert!((estimate.value() - (1f64.exp() - 1.0).powi(3)).abs() < 1e-4);
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Integrator {
    measure: Measure,
    dimension: usize,
    draws: Draws,
    seed: u64,
}

impl Integrator {
    fn new(measure: Measure, dimension: usize) -> Self {
        Self {
            measure,
            dimension,
            draws: Draws::sobol(1024),
            seed: DEFAULT_SEED,
        }
    }

    /// Integrates over the unit cube. No coordinate is ever exactly 0 or 1.
    pub fn uniform(dimension: usize) -> Self {
        Self::new(Measure::Uniform, dimension)
    }

    /// Takes the expectation over independent standard normal variables.
    pub fn normal(dimension: usize) -> Self {
        Self::new(Measure::Normal, dimension)
    }

    /// Sets the design and the count. The default is `Draws::sobol(1024)`.
    pub fn draws(self, draws: Draws) -> Self {
        Self { draws, ..self }
    }

    /// Sets the seed. The default is [`DEFAULT_SEED`].
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Estimates the integral of `integrand`, which is given one point at a time.
    ///
    /// # Errors
    ///
    /// If the dimension is zero, the draws are outside their limits or make fewer than two
    /// replicates, or the integrand is NaN or infinite. That error gives the first such point.
    pub fn integrate(&self, integrand: impl Fn(&[f64]) -> f64 + Sync) -> Result<Estimate> {
        if self.dimension == 0 {
            return Err(Error::invalid(
                "dimension",
                "an integral needs at least one variable",
            ));
        }
        let sampler = Sampler::new(self.draws, self.seed, self.dimension)?;
        let count = self.draws.count();
        let sets = if self.draws.replicate_size().is_some() {
            1
        } else {
            SETS
        };
        let in_parallel = count.saturating_mul(sets * self.dimension) >= PARALLEL_FROM;

        let whole_set = |set: usize| {
            merge_in_order(0..count.div_ceil(CHUNK), in_parallel, &|chunk| {
                // Replicate 0 of a Halton design is not random, so it has no place in an error.
                self.evaluate_chunk(&sampler, set as u64 + 1, chunk * CHUNK, &integrand)
            })
        };
        Estimate::new(match sets {
            1 => whole_set(0)?,
            _ => merge_in_order(0..sets, in_parallel, &|set| {
                whole_set(set).map(Moments::averaged)
            })?,
        })
    }

    fn evaluate_chunk(
        &self,
        sampler: &Sampler,
        replicate: u64,
        first: usize,
        integrand: &impl Fn(&[f64]) -> f64,
    ) -> Result<Moments> {
        let (mut stream, mut rows) = (Stream::default(), Rows::default());
        sampler.open(&mut stream, 0, replicate);
        let mut values = vec![0.0; CHUNK.min(self.draws.count() - first)];
        let mut points = vec![0.0; BLOCK.min(values.len()) * self.dimension];

        for (block, values) in values.chunks_mut(BLOCK).enumerate() {
            rows.reshape(self.dimension, values.len().next_multiple_of(LANES));
            sampler.fill(&mut stream, first + block * BLOCK, &mut rows);
            if self.measure == Measure::Normal {
                to_normal(rows.all_mut());
            }
            transpose(&rows, &mut points);
            for (value, point) in values.iter_mut().zip(points.chunks_exact(self.dimension)) {
                *value = integrand(point);
                if !value.is_finite() {
                    return Err(not_finite_at(point, *value));
                }
            }
        }
        if self.draws.replicate_size() == Some(2) {
            values = values
                .as_chunks()
                .0
                .iter()
                .map(|&[a, b]| f64::midpoint(a, b))
                .collect();
        }
        Ok(Moments::of(&values))
    }
}

/// Lays out the columns of `rows` one after another.
fn transpose(rows: &Rows, points: &mut [f64]) {
    for row in 0..rows.count() {
        for (point, &coordinate) in points.chunks_exact_mut(rows.count()).zip(&rows[row]) {
            point[row] = coordinate;
        }
    }
}

#[cold]
fn not_finite_at(point: &[f64], value: f64) -> Error {
    Error::not_finite(
        format!("at the point {point:?}"),
        format!("the integrand is {value}"),
    )
}

/// Merges one or more tasks by halving, so that the order of sums depends on their number alone.
fn merge_in_order(
    tasks: Range<usize>,
    in_parallel: bool,
    run: &(dyn Fn(usize) -> Result<Moments> + Sync),
) -> Result<Moments> {
    if tasks.len() == 1 {
        return run(tasks.start);
    }
    let middle = tasks.start.midpoint(tasks.end);
    let early = || merge_in_order(tasks.start..middle, in_parallel, run);
    let late = || merge_in_order(middle..tasks.end, in_parallel, run);
    if in_parallel {
        let (early, late) = rayon::join(early, late);
        Ok(early?.merged(late?))
    } else {
        Ok(early()?.merged(late()?))
    }
}
