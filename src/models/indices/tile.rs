//! The inner loops, with draws in the lanes.
//!
//! They take a tile of W vectors of draws and a batch of terms at a time, so that all they touch
//! stays in the first-level cache.

use std::array::from_fn;
use std::f64::consts::LOG2_E;
use std::ops::Range;

use super::{Curve, Link, Slots, softmax};
use crate::models::kernel::{Outputs, pair_count};
use crate::simd::{self, LANES, Rows, Simd, SimdBase, SimdFloat, Vector, load, splat, vectorized};
use crate::sml::TILE;

/// The indices, and the terms, that a batch has at most, unless one term is larger. A logit's
/// denominator lies between 1/√2 and twice the set's size, so a batch's product cannot overflow.
const BATCH: usize = 40;

/// A coefficient so large that multiplying it by this overflows is outside the domain.
const OVERFLOW_GUARD: f64 = 1e150;

pub(super) type Tile<const W: usize> = [[f64; LANES]; W];

/// Consecutive terms of one person.
#[derive(Clone, Copy, Debug)]
pub(super) struct Terms<'a> {
    /// The position of the earliest among all the terms.
    pub first: usize,
    /// The index at which each starts and the last ends, counted from the data's first.
    pub starts: &'a [u32],
    /// The x of their indices.
    pub values: &'a [f64],
}

/// One person's log likelihood.
pub(super) struct Job<'a, 'b> {
    pub terms: Terms<'a>,
    pub link: Link<'a>,
    pub constant: f64,
    pub slots: Option<Slots<'b>>,
}

pub(super) fn evaluate(job: Job, beta: &Rows, outputs: Outputs) {
    vectorized!(simd => evaluate_with(simd, job, beta, outputs));
}

#[inline(always)]
fn evaluate_with<S: Simd>(simd: S, job: Job, beta: &Rows, outputs: Outputs) {
    // Lanes never mix, so the tile's width changes no result; it is set to fill the registers.
    if beta.width() == LANES {
        evaluate_tiles::<S, 1>(simd, job, beta, outputs);
    } else if const { S::f64s::LEN == LANES } {
        evaluate_tiles::<S, { TILE / LANES }>(simd, job, beta, outputs);
    } else {
        evaluate_tiles::<S, 2>(simd, job, beta, outputs);
    }
}

#[inline(always)]
fn evaluate_tiles<S: Simd, const W: usize>(simd: S, job: Job, beta: &Rows, outputs: Outputs) {
    let Outputs {
        log_values,
        gradients,
        mut hessians,
        scratch,
    } = outputs;
    let Job {
        terms,
        link,
        constant,
        mut slots,
    } = job;
    let (count, width) = (beta.count(), beta.width());
    let with_hessian = hessians.is_some();
    let pairs = if with_hessian { pair_count(count) } else { 0 };
    let most_rows = terms.sizes().fold(BATCH, usize::max);
    let scratch: &mut Rows = scratch.get();
    scratch.reshape(2 * count + pairs + 4 * most_rows, W * LANES);
    let tiles = simd::vectors_mut(scratch.all_mut()).as_chunks_mut::<W>().0;
    let (scaled_beta, tiles) = tiles.split_at_mut(count);
    let (derivatives, tiles) = tiles.split_at_mut(count + pairs);
    let (indices, tiles) = tiles.split_at_mut(most_rows);
    let (slopes, bends) = tiles.split_at_mut(most_rows);
    let unit = if matches!(link, Link::Softmax) {
        LOG2_E
    } else {
        1.0
    };
    for first in (0..width).step_by(W * LANES) {
        let columns = first..first + W * LANES;
        let mut log_value = [splat(simd, constant); W];
        for (k, scaled) in scaled_beta.iter_mut().enumerate() {
            let lanes = simd::vectors(&beta[k][columns.clone()]);
            for w in 0..W {
                let value = load(simd, &lanes[w]);
                scaled[w] = *(value * unit);
                log_value[w] = (value * OVERFLOW_GUARD).mul_add(0.0, log_value[w]);
            }
        }
        derivatives.fill([[0.0; LANES]; W]);
        let (gradient, hessian) = derivatives.split_at_mut(count);
        let mut rest = terms;
        while let Some(batch) = rest.take_batch(count) {
            let x = batch.values;
            let (indices, slopes) = (&mut indices[..batch.rows()], &mut slopes[..batch.rows()]);
            multiply::<S, W, false>(simd, indices, x, (count, 1), scaled_beta);
            let slot = (batch.starts[0] - terms.starts[0]) as usize;
            if let Some(slots) = &slots {
                for (index, offset) in indices.iter_mut().zip(&slots.offsets[slot..]) {
                    simd::set_affine(simd, index.as_flattened_mut(), 1.0, unit * offset);
                }
            }
            match link {
                Link::Softmax => softmax::normalise(simd, batch, indices, &mut log_value),
                Link::Curve(curve) => {
                    apply_curve(simd, curve, batch, (indices, bends), &mut log_value)
                }
            }
            multiply::<S, W, true>(simd, gradient, x, (1, count), indices);
            if let Some(Slots {
                offsets,
                gradients,
                crosses,
                ..
            }) = &mut slots
            {
                store(
                    simd,
                    indices,
                    -1.0,
                    &mut gradients[slot * width..],
                    first,
                    width,
                );
                if with_hessian && matches!(link, Link::Curve(_)) {
                    let rows = &mut crosses.all_mut()[(count * offsets.len() + 2 * slot) * width..];
                    store(simd, &bends[..2 * indices.len()], 1.0, rows, first, width);
                }
            }
            // Column l of the Hessian is −X′ times the slopes in βₗ of what `indices` now holds.
            let mut rest = &mut *hessian;
            for l in (0..count).filter(|_| pairs > 0 && !x.is_empty()) {
                match link {
                    Link::Softmax => {
                        softmax::set_slopes(simd, batch, (&x[l..], count), indices, slopes)
                    }
                    Link::Curve(_) => {
                        set_curve_slopes(simd, batch, (&x[l..], count), bends, slopes)
                    }
                }
                if let Some(Slots {
                    offsets, crosses, ..
                }) = &mut slots
                {
                    store(
                        simd,
                        slopes,
                        1.0,
                        &mut crosses.all_mut()[(l * offsets.len() + slot) * width..],
                        first,
                        width,
                    );
                }
                let column;
                (column, rest) = rest.split_at_mut(count - l);
                multiply::<S, W, true>(simd, column, &x[l..], (1, count), slopes);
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

/// Writes tiles, times a sign, to rows of this width from their column `first`.
#[inline(always)]
fn store<S: Simd, const W: usize>(
    simd: S,
    tiles: &[Tile<W>],
    sign: f64,
    rows: &mut [f64],
    first: usize,
    width: usize,
) {
    for (row, tile) in tiles.iter().enumerate() {
        let out = simd::vectors_mut(&mut rows[row * width + first..][..W * LANES]);
        for w in 0..W {
            out[w] = *(load(simd, &tile[w]) * sign);
        }
    }
}

/// Lets a curve do to a batch what [`softmax::normalise`] does.
#[inline(always)]
fn apply_curve<S: Simd, const W: usize>(
    simd: S,
    curve: &dyn Curve,
    batch: Terms,
    (indices, bends): (&mut [Tile<W>], &mut [Tile<W>]),
    log_value: &mut [Vector<S>; W],
) {
    let mut sums = log_value.map(|value| *value);
    let terms = batch.first..batch.first + batch.starts.len() - 1;
    let [indices, bends] = [indices, bends].map(|rows| rows.as_flattened_mut().as_flattened_mut());
    curve.apply(terms, indices, bends, sums.as_flattened_mut());
    for w in 0..W {
        log_value[w] = load(simd, &sums[w]);
    }
}

/// And what [`softmax::set_slopes`] does.
#[inline(always)]
fn set_curve_slopes<S: Simd, const W: usize>(
    simd: S,
    batch: Terms,
    (x, stride): (&[f64], usize),
    bends: &[Tile<W>],
    slopes: &mut [Tile<W>],
) {
    for rows in batch.ranges() {
        for row in rows.clone() {
            let partner = rows.start + rows.end - 1 - row;
            for w in 0..W {
                let mut slope = load(simd, &bends[2 * row][w]) * x[row * stride];
                if partner != row {
                    slope = load(simd, &bends[2 * row + 1][w]).mul_add(x[partner * stride], slope);
                }
                slopes[row][w] = *slope;
            }
        }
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
        if !SUBTRACT {
            out.fill([[0.0; LANES]; W]);
        }
        return;
    }
    // Several outputs at once share each load of the input: four where the registers allow.
    let has_room = S::f64s::LEN == LANES;
    let (fours, rest) = out.split_at_mut(if has_room {
        out.len() - out.len() % 4
    } else {
        0
    });
    for (i, out) in fours.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        multiply_rows::<S, W, 4, SUBTRACT>(simd, out, &a[4 * i * strides.0..], strides, input);
    }
    let (twos, single) = rest.as_chunks_mut::<2>();
    for (i, out) in twos.iter_mut().enumerate() {
        multiply_rows::<S, W, 2, SUBTRACT>(
            simd,
            out,
            &a[(fours.len() + 2 * i) * strides.0..],
            strides,
            input,
        );
    }
    if let Some(out) = single.first_chunk_mut() {
        multiply_rows::<S, W, 1, SUBTRACT>(
            simd,
            out,
            &a[(fours.len() + 2 * twos.len()) * strides.0..],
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

impl Terms<'_> {
    /// Each term's indices, counted from the earliest term's.
    #[inline(always)]
    pub fn ranges(self) -> impl Iterator<Item = Range<usize>> {
        let origin = self.starts[0];
        self.starts
            .array_windows()
            .map(move |[start, end]| (start - origin) as usize..(end - origin) as usize)
    }

    /// Each term's number of indices.
    #[inline(always)]
    pub fn sizes(self) -> impl Iterator<Item = usize> {
        self.starts
            .array_windows()
            .map(|[start, end]| (end - start) as usize)
    }

    #[inline(always)]
    fn rows(self) -> usize {
        (self.starts[self.starts.len() - 1] - self.starts[0]) as usize
    }

    /// Removes and returns the leading terms that fit in a batch, and at least one.
    #[inline(always)]
    fn take_batch(&mut self, attributes: usize) -> Option<Self> {
        let ends = self.starts.get(1..).filter(|ends| !ends.is_empty())?;
        let fits = |end: &&u32| (**end - self.starts[0]) as usize <= BATCH;
        let taken = ends.iter().take(BATCH).take_while(fits).count().max(1);
        let mut batch = Self {
            starts: &self.starts[..=taken],
            ..*self
        };
        (batch.values, self.values) = self.values.split_at(batch.rows() * attributes);
        (self.first, self.starts) = (self.first + taken, &self.starts[taken..]);
        Some(batch)
    }
}
