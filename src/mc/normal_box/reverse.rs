//! The derivatives of the recursion's weights, by a reverse sweep at fixed uniforms and tilt.

use nalgebra::DMatrix;

use super::ghk::Ghk;
use crate::simd::{self, Rows, Simd, SimdBase, exp, load, splat, vectorized, vectors, vectors_mut};

/// The weights of some draws, and their derivatives, summed.
pub(super) struct Sweep<'a> {
    ghk: &'a Ghk,
    /// Weights are in units of exp(`log_unit`).
    log_unit: f64,
    pub weight: f64,
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
    /// In the entries of I + L, on and below the diagonal.
    pub factor: DMatrix<f64>,
    weights: Vec<f64>,
    draws: Rows,
    shifts: Rows,
    /// Row i has the derivatives in yᵢ until the sweep passes it, and then those in its shift.
    slopes: Rows,
}

impl<'a> Sweep<'a> {
    pub fn new(ghk: &'a Ghk, log_unit: f64) -> Self {
        let count = ghk.sides.len();
        Self {
            ghk,
            log_unit,
            weight: 0.0,
            lower: vec![0.0; count],
            upper: vec![0.0; count],
            factor: DMatrix::zeros(count, count),
            weights: Vec::new(),
            draws: Rows::default(),
            shifts: Rows::default(),
            slopes: Rows::default(),
        }
    }

    /// Adds the draws that these uniforms make, given one row for every variable.
    ///
    /// If the variables `are_independent`, everything is linear in each y, and its mean is used.
    pub fn add(&mut self, uniforms: &Rows, are_independent: bool) {
        self.draws.reshape(uniforms.count(), uniforms.width());
        self.slopes.reshape(uniforms.count(), uniforms.width());
        self.weights.resize(uniforms.width(), 0.0);
        self.draws.all_mut().copy_from_slice(uniforms.all());
        self.ghk
            .run(&mut self.draws, &mut self.weights, &mut self.shifts);
        vectorized!(simd => self.reverse(simd, uniforms, are_independent));
    }

    #[inline(always)]
    fn reverse<S: Simd>(&mut self, simd: S, uniforms: &Rows, are_independent: bool) {
        let (count, width) = (uniforms.count(), uniforms.width());
        for lanes in vectors_mut(&mut self.weights) {
            *lanes = *exp(load(simd, lanes) - self.log_unit);
        }
        self.weight += simd::sum(simd, &self.weights);
        for (i, tilt) in self.ghk.tilt.iter().enumerate() {
            self.slopes[i].copy_from_slice(&self.weights);
            simd::scale(simd, &mut self.slopes[i], -tilt);
        }
        let mut diagonal = Vec::with_capacity(count);
        for i in (0..count).rev() {
            diagonal.push(self.factor[(i, i)] + self.pass(simd, i, &uniforms[i], are_independent));
            let (above, slopes) = self.slopes.all_mut().split_at_mut(i * width);
            for (row, &entry) in above.chunks_exact_mut(width).zip(&self.ghk.factor[i]) {
                simd::add_scaled(simd, row, entry, slopes);
            }
        }
        let (slopes, draws) = (self.slopes.all(), self.draws.all());
        let count = draws.len() / width;
        for (column, draws) in draws.chunks_exact(width).enumerate() {
            let lower = &mut self.factor.as_mut_slice()[column * count..][column..count];
            simd::add_dots(simd, lower, 1.0, &slopes[column * width..], draws);
        }
        for (i, &entry) in diagonal.iter().rev().enumerate() {
            self.factor[(i, i)] = entry;
        }
    }

    /// Passes back through variable `i`, and returns the derivative in its diagonal entry.
    #[inline(always)]
    fn pass<S: Simd>(&mut self, simd: S, i: usize, uniforms: &[f64], to_mean: bool) -> f64 {
        let (side, tilt) = (self.ghk.sides[i], self.ghk.tilt[i]);
        // The nearer limit anchors the scale, so that neither a remote nor a close pair cancels.
        let is_lower_nearer = side.lower.abs() < side.upper.abs();
        let anchor = if is_lower_nearer {
            side.lower
        } else {
            side.upper
        };
        let anchor = if anchor.is_finite() { anchor } else { 0.0 };
        let [mut lower, mut upper, mut scale] = [splat(simd, 0.0); 3];
        for (column, u) in vectors(uniforms).iter().enumerate() {
            let (u, weight) = (load(simd, u), load(simd, &vectors(&self.weights)[column]));
            let shift = load(simd, &vectors(&self.shifts[i])[column]);
            let interval = side.less(shift + tilt);
            let (mean, (at_lower, at_upper)) = (interval.moments().0, interval.densities());
            let (a, b) = (-(shift + tilt) + side.lower, -(shift + tilt) + side.upper);
            let (draw, slope) = (
                interval.quantile(u),
                &mut vectors_mut(&mut self.slopes[i])[column],
            );
            // Φ(draw) = (1 − u) Φ(a) + u Φ(b) says how the draw follows its limits.
            let via_lower = load(simd, slope) * (-u + 1.0) * exp((draw - a) * (draw + a) * 0.5);
            let via_upper = load(simd, slope) * u * exp((draw - b) * (draw + b) * 0.5);
            let in_shift = weight * mean - via_lower - via_upper;
            lower += via_lower - weight * at_lower;
            upper += via_upper + weight * at_upper;
            scale += (-shift + anchor) * in_shift;
            *slope = *in_shift;
            if to_mean {
                vectors_mut(&mut self.draws[i])[column] = *mean;
            }
        }
        let (lower, upper) = (lower.reduce_sum(), upper.reduce_sum());
        self.lower[i] += lower;
        self.upper[i] += upper;
        let other = if is_lower_nearer { -upper } else { lower };
        scale.reduce_sum()
            + if side.width.is_finite() {
                side.width * other
            } else {
                0.0
            }
    }
}
