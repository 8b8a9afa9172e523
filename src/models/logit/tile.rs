//! The logit's inner loops, with draws in the lanes.
//!
//! They take a tile of W vectors of draws and a batch of situations at a time, so that all they
//! touch stays in the first-level cache. Utilities are in base 2, relative to the chosen
//! alternative, whose probability is then 1 / (1 + Σ 2^utility).

use std::array::from_fn;
use std::f64::consts::{LN_2, LOG2_E};

use crate::models::kernel::{Outputs, pair_count};
use crate::simd::{self, LANES, Rows, Simd, SimdBase, SimdFloat, Vector, load, splat, vectorized};
use crate::sml::TILE;

/// The rows, and the situations, that a batch has at most, unless one situation is larger. Each
/// denominator lies between 1/√2 and twice the set's size, so a batch's product cannot overflow.
const BATCH: usize = 40;

/// 2 to this power is nothing beside a denominator, and far from the slow subnormal numbers.
const NEGLIGIBLE: f64 = -900.0;

/// A coefficient so large that multiplying it by this overflows is outside the domain.
const OVERFLOW_GUARD: f64 = 1e150;

type Tile<const W: usize> = [[f64; LANES]; W];

/// Consecutive situations of one person.
#[derive(Clone, Copy, Debug)]
pub(super) struct Situations<'a> {
    /// The row at which each starts and the last ends, counted from the data's first row.
    pub starts: &'a [u32],
    /// Their rivals' attributes, less those of the chosen alternative.
    pub differences: &'a [f64],
}

pub(super) fn evaluate(situations: Situations, beta: &Rows, outputs: Outputs) {
    vectorized!(simd => evaluate_with(simd, situations, beta, outputs));
}

#[inline(always)]
fn evaluate_with<S: Simd>(simd: S, situations: Situations, beta: &Rows, outputs: Outputs) {
    // Lanes never mix, so the tile's width changes no result; it is set to fill the registers.
    if beta.width() == LANES {
        evaluate_tiles::<S, 1>(simd, situations, beta, outputs);
    } else if S::f64s::LEN == LANES {
        evaluate_tiles::<S, { TILE / LANES }>(simd, situations, beta, outputs);
    } else {
        evaluate_tiles::<S, 2>(simd, situations, beta, outputs);
    }
}

#[inline(always)]
fn evaluate_tiles<S: Simd, const W: usize>(
    simd: S,
    situations: Situations,
    beta: &Rows,
    outputs: Outputs,
) {
    let Outputs {
        log_values,
        gradients,
        mut hessians,
        scratch,
    } = outputs;
    let (count, width) = (beta.count(), beta.width());
    let pairs = if hessians.is_some() {
        pair_count(count)
    } else {
        0
    };
    let most_rows = situations.sizes().fold(BATCH, usize::max);
    let scratch: &mut Rows = scratch.get();
    scratch.reshape(2 * count + pairs + 2 * most_rows, W * LANES);
    let tiles = simd::vectors_mut(scratch.all_mut()).as_chunks_mut::<W>().0;
    let (scaled_beta, tiles) = tiles.split_at_mut(count);
    let (derivatives, tiles) = tiles.split_at_mut(count + pairs);
    let (probabilities, slopes) = tiles.split_at_mut(most_rows);
    for first in (0..width).step_by(W * LANES) {
        let columns = first..first + W * LANES;
        let mut log_value = [splat(simd, 0.0); W];
        for (k, scaled) in scaled_beta.iter_mut().enumerate() {
            let lanes = simd::vectors(&beta[k][columns.clone()]);
            for w in 0..W {
                let value = load(simd, &lanes[w]);
                scaled[w] = *(value * LOG2_E);
                log_value[w] = (value * OVERFLOW_GUARD).mul_add(0.0, log_value[w]);
            }
        }
        derivatives.fill([[0.0; LANES]; W]);
        let (gradient, hessian) = derivatives.split_at_mut(count);
        let mut rest = situations;
        while let Some(batch) = rest.take_batch(count) {
            let x = batch.differences;
            let probabilities = &mut probabilities[..batch.rows()];
            multiply::<S, W, false>(simd, probabilities, x, (count, 1), scaled_beta);
            normalise(simd, batch, probabilities, &mut log_value);
            multiply::<S, W, true>(simd, gradient, x, (1, count), probabilities);
            if pairs > 0 && !x.is_empty() {
                add_hessian(
                    simd,
                    batch,
                    count,
                    probabilities,
                    &mut slopes[..batch.rows()],
                    hessian,
                );
            }
        }
        for (out, value) in simd::vectors_mut(&mut log_values[columns.clone()])
            .iter_mut()
            .zip(log_value)
        {
            *out = *value;
        }
        let of_hessians = hessians.as_deref_mut().map_or(&mut [][..], Rows::all_mut);
        let rows = gradients
            .chunks_exact_mut(width)
            .chain(of_hessians.chunks_exact_mut(width));
        for (row, tile) in rows.zip(&*derivatives) {
            row[columns.clone()].copy_from_slice(tile.as_flattened());
        }
    }
}

/// Turns the rivals' utilities into their probabilities, and adds the log probability of each
/// chosen alternative to `log_value`.
#[inline(always)]
fn normalise<S: Simd, const W: usize>(
    simd: S,
    batch: Situations,
    mut rows: &mut [Tile<W>],
    log_value: &mut [Vector<S>; W],
) {
    let (mut product, mut shifts) = ([splat(simd, 1.0); W], [splat(simd, 0.0); W]);
    for size in batch.sizes() {
        let rivals;
        (rivals, rows) = rows.split_at_mut(size);
        let mut shift = [splat(simd, 0.0); W];
        for utility in &*rivals {
            for w in 0..W {
                shift[w] = shift[w].max(load(simd, &utility[w]));
            }
        }
        // A whole shift costs the chosen alternative no exponential of its own.
        let mut total = shift;
        for w in 0..W {
            shift[w] = shift[w].round_ties_even();
            shifts[w] += shift[w];
            total[w] = simd::power_of_two((-shift[w]).max(NEGLIGIBLE));
        }
        for row in &mut *rivals {
            for w in 0..W {
                let odds = simd::exp2_bounded((load(simd, &row[w]) - shift[w]).max(NEGLIGIBLE));
                total[w] += odds;
                row[w] = *odds;
            }
        }
        for w in 0..W {
            product[w] *= total[w];
            total[w] = splat(simd, 1.0) / total[w];
        }
        for row in rivals {
            for w in 0..W {
                row[w] = *(load(simd, &row[w]) * total[w]);
            }
        }
    }
    for w in 0..W {
        log_value[w] -= shifts[w].mul_add(LN_2, simd::ln_normal(product[w]));
    }
}

/// Column l of the Hessian is −X′ ∂p/∂βₗ, and ∂pⱼ/∂βₗ = pⱼ(xⱼₗ − Σ pᵢxᵢₗ).
#[inline(always)]
fn add_hessian<S: Simd, const W: usize>(
    simd: S,
    batch: Situations,
    count: usize,
    probabilities: &[Tile<W>],
    slopes: &mut [Tile<W>],
    mut hessian: &mut [Tile<W>],
) {
    for l in 0..count {
        let x = &batch.differences[l..];
        let mut end = 0;
        for size in batch.sizes() {
            let rows = end..end + size;
            end += size;
            let mut mean = [splat(simd, 0.0); W];
            for row in rows.clone() {
                for w in 0..W {
                    mean[w] = load(simd, &probabilities[row][w]).mul_add(x[row * count], mean[w]);
                }
            }
            for row in rows {
                let x = splat(simd, x[row * count]);
                for w in 0..W {
                    slopes[row][w] = *(load(simd, &probabilities[row][w]) * (x - mean[w]));
                }
            }
        }
        let column;
        (column, hessian) = hessian.split_at_mut(count - l);
        multiply::<S, W, true>(simd, column, x, (1, count), slopes);
    }
}

/// Sets outᵢ to Σⱼ aᵢⱼ inputⱼ, or subtracts that from it, where aᵢⱼ = `a[i * strides.0 + j * strides.1]`.
#[inline(always)]
fn multiply<S: Simd, const W: usize, const SUBTRACT: bool>(
    simd: S,
    out: &mut [Tile<W>],
    a: &[f64],
    strides: (usize, usize),
    input: &[Tile<W>],
) {
    if input.is_empty() {
        return;
    }
    // Two outputs at once share each load of the input.
    let (twos, single) = out.as_chunks_mut::<2>();
    for (i, out) in twos.iter_mut().enumerate() {
        multiply_rows::<S, W, 2, SUBTRACT>(simd, out, &a[2 * i * strides.0..], strides, input);
    }
    if let Some(out) = single.first_chunk_mut() {
        multiply_rows::<S, W, 1, SUBTRACT>(
            simd,
            out,
            &a[2 * twos.len() * strides.0..],
            strides,
            input,
        );
    }
}

#[inline(always)]
fn multiply_rows<S: Simd, const W: usize, const N: usize, const SUBTRACT: bool>(
    simd: S,
    out: &mut [Tile<W>; N],
    a: &[f64],
    strides: (usize, usize),
    input: &[Tile<W>],
) {
    let mut sums = [[splat(simd, 0.0); W]; N];
    for (j, input) in input.iter().enumerate() {
        let factors: [f64; N] = from_fn(|i| a[i * strides.0 + j * strides.1]);
        for w in 0..W {
            let input = load(simd, &input[w]);
            for i in 0..N {
                sums[i][w] = input.mul_add(factors[i], sums[i][w]);
            }
        }
    }
    for i in 0..N {
        for w in 0..W {
            out[i][w] = if SUBTRACT {
                *(load(simd, &out[i][w]) - sums[i][w])
            } else {
                *sums[i][w]
            };
        }
    }
}

impl Situations<'_> {
    /// Each situation's number of rivals.
    #[inline(always)]
    fn sizes(self) -> impl Iterator<Item = usize> {
        self.starts
            .array_windows()
            .map(|[start, end]| (end - start) as usize)
    }

    #[inline(always)]
    fn rows(self) -> usize {
        (self.starts[self.starts.len() - 1] - self.starts[0]) as usize
    }

    /// Removes and returns the leading situations that fit in a batch, and at least one.
    #[inline(always)]
    fn take_batch(&mut self, attributes: usize) -> Option<Self> {
        let ends = self.starts.get(1..).filter(|ends| !ends.is_empty())?;
        let fits = |end: &&u32| (**end - self.starts[0]) as usize <= BATCH;
        let taken = ends.iter().take(BATCH).take_while(fits).count().max(1);
        let mut batch = Self {
            starts: &self.starts[..=taken],
            ..*self
        };
        (batch.differences, self.differences) =
            self.differences.split_at(batch.rows() * attributes);
        self.starts = &self.starts[taken..];
        Some(batch)
    }
}
