//! Sums and products of rows. Every row is a whole number of vectors.

use super::{LANES, Rows, Simd, SimdBase, SimdFloat, exp, ln, load, splat, vectors, vectors_mut};

/// Σ aᵢ.
#[inline(always)]
pub(crate) fn sum<S: Simd>(simd: S, a: &[f64]) -> f64 {
    let mut total = splat(simd, 0.0);
    for a in vectors(a) {
        total += load(simd, a);
    }
    total.reduce_sum()
}

/// Σ aᵢbᵢ.
#[inline(always)]
pub(crate) fn dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let mut total = splat(simd, 0.0);
    for (a, b) in vectors(a).iter().zip(vectors(b)) {
        total = load(simd, a).mul_add(load(simd, b), total);
    }
    total.reduce_sum()
}

/// outᵢ += factor · aᵢ.
#[inline(always)]
pub(crate) fn add_scaled<S: Simd>(simd: S, out: &mut [f64], factor: f64, a: &[f64]) {
    for (out, a) in vectors_mut(out).iter_mut().zip(vectors(a)) {
        *out = *load(simd, a).mul_add(factor, load(simd, out));
    }
}

/// out += scale · Σ factorₖ · rowₖ, over the leading rows. Dummies make many factors zero.
#[inline(always)]
pub(crate) fn add_combination<S: Simd>(
    simd: S,
    out: &mut [f64],
    scale: f64,
    factors: &[f64],
    rows: &[f64],
) {
    // Four sums at once stay in registers, and hide each other's latency.
    let (width, (tiles, rest)) = (out.len(), out.as_chunks_mut::<{ 4 * LANES }>());
    let terms = || {
        factors
            .iter()
            .enumerate()
            .filter(|(_, factor)| **factor != 0.0)
    };
    for (position, tile) in tiles.iter_mut().enumerate() {
        let mut sums = [splat(simd, 0.0); 4];
        for (k, &factor) in terms() {
            let row = vectors(&rows[k * width + position * 4 * LANES..][..4 * LANES]);
            for w in 0..4 {
                sums[w] = load(simd, &row[w]).mul_add(factor, sums[w]);
            }
        }
        for (out, sum) in vectors_mut(tile).iter_mut().zip(sums) {
            *out = *sum.mul_add(scale, load(simd, out));
        }
    }
    let first = width - rest.len();
    for (k, factor) in terms().filter(|_| first < width) {
        add_scaled(simd, rest, scale * factor, &rows[k * width + first..]);
    }
}

/// outᵢ += aᵢbᵢ.
#[inline(always)]
pub(crate) fn add_product<S: Simd>(simd: S, out: &mut [f64], a: &[f64], b: &[f64]) {
    for ((out, a), b) in vectors_mut(out).iter_mut().zip(vectors(a)).zip(vectors(b)) {
        *out = *load(simd, a).mul_add(load(simd, b), load(simd, out));
    }
}

/// outᵢ = aᵢbᵢ.
#[inline(always)]
pub(crate) fn set_product<S: Simd>(simd: S, out: &mut [f64], a: &[f64], b: &[f64]) {
    for ((out, a), b) in vectors_mut(out).iter_mut().zip(vectors(a)).zip(vectors(b)) {
        *out = *(load(simd, a) * load(simd, b));
    }
}

/// outᵢ *= aᵢ.
#[inline(always)]
pub(crate) fn multiply<S: Simd>(simd: S, out: &mut [f64], a: &[f64]) {
    for (out, a) in vectors_mut(out).iter_mut().zip(vectors(a)) {
        *out = *(load(simd, out) * load(simd, a));
    }
}

/// outᵢ *= factor.
#[inline(always)]
pub(crate) fn scale<S: Simd>(simd: S, out: &mut [f64], factor: f64) {
    for out in vectors_mut(out) {
        *out = *(load(simd, out) * factor);
    }
}

/// outᵢ = factor · outᵢ + offset.
#[inline(always)]
pub(crate) fn set_affine<S: Simd>(simd: S, out: &mut [f64], factor: f64, offset: f64) {
    for out in vectors_mut(out) {
        *out = *load(simd, out).mul_add(factor, offset);
    }
}

/// Replaces each column of the rows by its shares eˣ / Σ eˣ, and sets `totals` to ln Σ eˣ.
#[inline(always)]
pub(crate) fn softmax<S: Simd>(simd: S, rows: &mut [f64], totals: &mut [f64]) {
    let (rows, stride) = (vectors_mut(rows), totals.len() / LANES);
    for (column, out) in vectors_mut(totals).iter_mut().enumerate() {
        let (mut largest, mut total) = (splat(simd, f64::MIN), splat(simd, 0.0));
        for x in rows[column..].iter().step_by(stride) {
            largest = largest.max(load(simd, x));
        }
        for x in rows[column..].iter_mut().step_by(stride) {
            *x = *exp(load(simd, x) - largest);
            total += load(simd, x);
        }
        let inverse = splat(simd, 1.0) / total;
        for x in rows[column..].iter_mut().step_by(stride) {
            *x = *(load(simd, x) * inverse);
        }
        *out = *(largest + ln(total));
    }
}

/// Replaces each column z of the leading rows by mean + Lz, for a column-major lower triangle L.
#[inline(always)]
pub(crate) fn transform_lower<S: Simd>(simd: S, rows: &mut Rows, mean: &[f64], factor: &[f64]) {
    let (size, width) = (mean.len(), rows.width());
    // From the last row up, so that each finds those above it still in place.
    for i in (0..size).rev() {
        let (above, row) = rows.split_at_row(i);
        set_affine(simd, row, factor[i * size + i], mean[i]);
        for (j, z) in above.chunks_exact(width).enumerate() {
            add_scaled(simd, row, factor[j * size + i], z);
        }
    }
}

/// Lays out the columns of `rows` one after another.
#[inline(always)]
pub(crate) fn transpose<S: Simd>(simd: S, rows: &Rows, columns: &mut [f64]) {
    let count = rows.count();
    // Two rows at a time halve the stores.
    for row in (1..count).step_by(2) {
        let sources = vectors(&rows[row - 1]).iter().zip(vectors(&rows[row]));
        for ((upper, lower), columns) in sources.zip(columns.chunks_exact_mut(LANES * count)) {
            let (early, late) = simd.interleave_f64x8(load(simd, upper), load(simd, lower));
            for (lane, pair) in [*early, *late]
                .as_flattened()
                .as_chunks::<2>()
                .0
                .iter()
                .enumerate()
            {
                columns[lane * count..][..count][row - 1..=row].copy_from_slice(pair);
            }
        }
    }
    if count % 2 == 1 {
        for (column, &value) in columns.chunks_exact_mut(count).zip(&rows[count - 1]) {
            column[count - 1] = value;
        }
    }
}

/// Adds the lower triangle of A B′ to the column-major square matrix `out`.
///
/// `a` and `b` hold equally many rows of the given width.
#[inline(always)]
pub(crate) fn add_lower_products<S: Simd>(
    simd: S,
    out: &mut [f64],
    a: &[f64],
    b: &[f64],
    width: usize,
) {
    // Four sums at once share a load and hide each other's latency.
    const GROUP: usize = 4;
    let count = b.len() / width;
    for (column, b) in b.chunks_exact(width).enumerate() {
        let b = vectors(b);
        let out = &mut out[column * count..][column..count];
        let (groups, rest) = out.as_chunks_mut::<GROUP>();
        let (grouped, single) = a[column * width..].split_at(groups.len() * GROUP * width);
        for (out, a) in groups.iter_mut().zip(grouped.chunks_exact(GROUP * width)) {
            let a = vectors(a);
            let (upper, lower) = a.split_at(2 * b.len());
            let rows = [
                &upper[..b.len()],
                &upper[b.len()..],
                &lower[..b.len()],
                &lower[b.len()..][..b.len()],
            ];
            let mut totals = [splat(simd, 0.0); GROUP];
            for (position, b) in b.iter().enumerate() {
                for (total, row) in totals.iter_mut().zip(rows) {
                    *total = load(simd, &row[position]).mul_add(load(simd, b), *total);
                }
            }
            for (out, total) in out.iter_mut().zip(totals) {
                *out += total.reduce_sum();
            }
        }
        for (out, a) in rest.iter_mut().zip(single.chunks_exact(width)) {
            *out += dot(simd, a, b.as_flattened());
        }
    }
}
