//! The logit's link, on a tile of draws.
//!
//! Utilities are in base 2, relative to the chosen alternative, whose probability is then
//! 1 / (1 + Σ 2^utility).

use std::f64::consts::LN_2;

use super::tile::{Terms, Tile};
use crate::simd::{self, Simd, SimdBase, SimdFloat, Vector, load, splat};

/// 2 to this power is nothing beside a denominator, and far from the slow subnormal numbers.
const NEGLIGIBLE: f64 = -900.0;

/// Turns the rivals' utilities into their probabilities, and adds the log probability of each
/// chosen alternative to `log_value`.
#[inline(always)]
pub(super) fn normalise<S: Simd, const W: usize>(
    simd: S,
    batch: Terms,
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

/// Sets each ∂pⱼ/∂β = pⱼ(xⱼ − Σ pᵢxᵢ), for the coefficient whose xⱼ is `x[j * stride]`.
#[inline(always)]
pub(super) fn set_slopes<S: Simd, const W: usize>(
    simd: S,
    batch: Terms,
    (x, stride): (&[f64], usize),
    probabilities: &[Tile<W>],
    slopes: &mut [Tile<W>],
) {
    for rows in batch.ranges() {
        let mut mean = [splat(simd, 0.0); W];
        for row in rows.clone() {
            for w in 0..W {
                mean[w] = load(simd, &probabilities[row][w]).mul_add(x[row * stride], mean[w]);
            }
        }
        for row in rows {
            let x = splat(simd, x[row * stride]);
            for w in 0..W {
                slopes[row][w] = *(load(simd, &probabilities[row][w]) * (x - mean[w]));
            }
        }
    }
}
