//! Sums and products of rows. Every row is a whole number of vectors.

use super::{
    LANES, Rows, Select, Simd, SimdBase, SimdFloat, Vector, exp, ln_normal, load, splat, vectors,
    vectors_mut,
};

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

/// out += scale · Σ factorₖ · rowₖ, over rows that start `stride` apart. Dummies make many factors zero.
#[inline(always)]
pub(crate) fn add_combination<S: Simd>(
    simd: S,
    out: &mut [f64],
    scale: f64,
    factors: &[f64],
    rows: &[f64],
    stride: usize,
) {
    #[inline(always)]
    fn add<S: Simd, const W: usize>(
        simd: S,
        out: &mut [[f64; LANES]],
        scale: f64,
        factors: &[f64],
        (rows, first, stride): (&[f64], usize, usize),
    ) {
        let mut sums = [splat(simd, 0.0); W];
        for (k, &factor) in factors.iter().enumerate() {
            if factor != 0.0 {
                let row = vectors(&rows[k * stride + first..][..W * LANES]);
                for w in 0..W {
                    sums[w] = load(simd, &row[w]).mul_add(factor, sums[w]);
                }
            }
        }
        for w in 0..W {
            out[w] = *sums[w].mul_add(scale, load(simd, &out[w]));
        }
    }
    // Four sums at once stay in registers, and hide each other's latency.
    let (tiles, rest) = vectors_mut(out).as_chunks_mut::<4>();
    let mut first = 0;
    for tile in tiles {
        add::<S, 4>(simd, tile, scale, factors, (rows, first, stride));
        first += 4 * LANES;
    }
    let place = (rows, first, stride);
    match rest.len() {
        1 => add::<S, 1>(simd, rest, scale, factors, place),
        2 => add::<S, 2>(simd, rest, scale, factors, place),
        3 => add::<S, 3>(simd, rest, scale, factors, place),
        _ => {}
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
    // Each step runs along a whole row, so that no vector waits for the one before it.
    const RUN: usize = 16;
    let (rows, stride) = (vectors_mut(rows), totals.len() / LANES);
    for (run, largest) in vectors_mut(totals).chunks_mut(RUN).enumerate() {
        let columns = run * RUN..run * RUN + largest.len();
        largest.fill([f64::MIN; LANES]);
        for row in rows.chunks_exact(stride) {
            for (largest, x) in largest.iter_mut().zip(&row[columns.clone()]) {
                *largest = *load(simd, largest).max(load(simd, x));
            }
        }
        let mut sums = [splat(simd, 0.0); RUN];
        for row in rows.chunks_exact_mut(stride) {
            for ((x, largest), sum) in row[columns.clone()]
                .iter_mut()
                .zip(&*largest)
                .zip(&mut sums)
            {
                *x = *exp(load(simd, x) - load(simd, largest));
                *sum += load(simd, x);
            }
        }
        for (largest, sum) in largest.iter_mut().zip(&mut sums) {
            // The sum is at least 1, unless it is NaN or every x is −∞.
            let log = sum
                .simd_ge(1.0)
                .select(ln_normal(*sum), *sum - f64::INFINITY);
            (*largest, *sum) = (*(load(simd, largest) + log), splat(simd, 1.0) / *sum);
        }
        for row in rows.chunks_exact_mut(stride) {
            for (x, inverse) in row[columns.clone()].iter_mut().zip(&sums) {
                *x = *(load(simd, x) * *inverse);
            }
        }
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

/// Adds scale · Σ aᵢbᵢ to each element of `out`, for as many leading rows of `a`, each as wide as `b`.
#[inline(always)]
pub(crate) fn add_dots<S: Simd>(simd: S, out: &mut [f64], scale: f64, a: &[f64], b: &[f64]) {
    let (groups, rest) = out.as_chunks_mut::<LANES>();
    let mut a = vectors(a);
    for out in groups {
        let sums = products::<S, LANES>(simd, &mut a, vectors(b));
        *out = *sum_each(simd, sums).mul_add(scale, load(simd, out));
    }
    // A few rows take as long as four, since each sum waits for its own last step.
    let sums = match rest.len() {
        0 => return,
        1..=4 => {
            let [p, q, r, s] =
                products::<S, 4>(simd, &mut &a[..rest.len() * b.len() / LANES], vectors(b));
            [p, q, r, s, p, q, r, s]
        }
        _ => products(simd, &mut &a[..rest.len() * b.len() / LANES], vectors(b)),
    };
    for (out, sum) in rest.iter_mut().zip(*sum_each(simd, sums)) {
        *out += scale * sum;
    }
}

/// The lanes of the next N rows' products with `b`. They share its loads, and hide each other's latency.
/// Past the last row they are arbitrary.
#[inline(always)]
fn products<S: Simd, const N: usize>(
    simd: S,
    a: &mut &[[f64; LANES]],
    b: &[[f64; LANES]],
) -> [Vector<S>; N] {
    let mut rows = [b; N];
    for row in &mut rows {
        (*row, *a) = a.split_at_checked(b.len()).unwrap_or((b, &[]));
    }
    let mut sums = [splat(simd, 0.0); N];
    for (position, b) in b.iter().enumerate() {
        for row in 0..N {
            sums[row] = load(simd, &rows[row][position]).mul_add(load(simd, b), sums[row]);
        }
    }
    sums
}

/// The sum of each vector's lanes, at a third of the cost of taking them one by one.
#[inline(always)]
fn sum_each<S: Simd>(simd: S, mut sums: [Vector<S>; LANES]) -> Vector<S> {
    for count in [4, 2, 1] {
        for k in 0..count {
            let (even, odd) = simd.deinterleave_f64x8(sums[2 * k], sums[2 * k + 1]);
            sums[k] = even + odd;
        }
    }
    sums[0]
}

/// Adds the lower triangle of A diag(weights) A′ to the column-major square matrix `out`.
///
/// `weighted` is room for one row, so that the cache holds little besides A.
#[inline(always)]
pub(crate) fn add_weighted_products<S: Simd>(
    simd: S,
    out: &mut [f64],
    a: &Rows,
    weights: &[f64],
    weighted: &mut Rows,
) {
    let count = a.count();
    weighted.reshape(1, a.width());
    for column in 0..count {
        set_product(simd, &mut weighted[0], weights, &a[column]);
        add_dots(
            simd,
            &mut out[column * count..][column..count],
            1.0,
            &a.all()[column * a.width()..],
            &weighted[0],
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::vectorized;

    #[test]
    fn dots_are_right_for_any_number_of_rows() {
        let b: Vec<f64> = (0..24).map(f64::from).collect();
        for count in 0..=17 {
            let a: Vec<f64> = (0..24 * count).map(|at| (at / 24) as f64).collect();
            let mut out = vec![1.0; count];
            vectorized!(simd => add_dots(simd, &mut out, 2.0, &a, &b));
            // The sum of 0 to 23 is 276.
            let expected: Vec<_> = (0..count).map(|row| 1.0 + 552.0 * row as f64).collect();
            assert_eq!(out, expected);
        }
    }
}
