//! One observation's average over draws: its log likelihood, score and Hessian.

use nalgebra::{DMatrix, DVector};

use crate::simd::{
    self, Rows, Select, Simd, SimdBase, SimdFloat, load, splat, vectorized, vectors, vectors_mut,
};
use crate::sml::Block;

/// Why an observation has no finite average.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    LogValue(f64),
    AlwaysZero,
    Score(usize),
    Hessian(usize),
    Expectation,
}

/// Running sums over an observation's draws, each weighted by m relative to the largest m so far.
#[derive(Debug, Default)]
pub(crate) struct Sums {
    /// The largest ln m so far.
    shift: f64,
    /// The weights of the latest block.
    pub weights: Rows,
    /// Σ m, and Σ m ∇ ln m.
    total: f64,
    score: Vec<f64>,
    draws: usize,
    squares: f64,
    weighted: Rows,
    /// Σ m ∇ ln m ∇ ln m′, lower triangle; and any second derivatives that are not the model's.
    pub outer: DMatrix<f64>,
    /// Σ m ∇² ln m, lower triangle.
    pub second: DMatrix<f64>,
    with_hessian: bool,
    is_single: bool,
}

/// An observation's simulated log likelihood and its derivatives.
#[derive(Debug, Default)]
pub(crate) struct Average {
    pub log_likelihood: f64,
    pub score: DVector<f64>,
    /// Lower triangle; valid when it was asked for.
    pub hessian: DMatrix<f64>,
    /// (Σ m)² / Σ m².
    pub effective_draws: f64,
}

impl Sums {
    pub fn reset(&mut self, parameters: usize, draws: usize, with_hessian: bool) {
        (self.shift, self.squares, self.with_hessian) = (f64::NEG_INFINITY, 0.0, with_hessian);
        (self.draws, self.is_single) = (0, draws == 1);
        self.total = 0.0;
        self.score.clear();
        self.score.resize(parameters, 0.0);
        if with_hessian {
            for matrix in [&mut self.outer, &mut self.second] {
                make_square(matrix, parameters);
                matrix.as_mut_slice().fill(0.0);
            }
        }
    }

    /// Adds an evaluated block, and returns whether any of its draws has weight.
    pub fn add(&mut self, block: &mut Block) -> Result<bool, Fault> {
        vectorized!(simd => self.add_with(simd, block))
    }

    #[inline(always)]
    fn add_with<S: Simd>(&mut self, simd: S, block: &mut Block) -> Result<bool, Fault> {
        self.draws += block.used;
        let width = block.width();
        let log_values = &mut block.log_values[0];
        log_values[block.used..].fill(f64::NEG_INFINITY);
        let largest = largest(simd, log_values)?;
        if largest == f64::NEG_INFINITY {
            return Ok(false);
        }
        if largest > self.shift {
            self.raise_shift(largest);
        }
        self.weights.reshape(1, width);
        let weights = &mut self.weights[0];
        let (mut lightest, mut total, mut squares) =
            (splat(simd, 1.0), splat(simd, 0.0), splat(simd, 0.0));
        for (weight, log_value) in vectors_mut(weights).iter_mut().zip(vectors(log_values)) {
            let value = simd::exp(load(simd, log_value) - self.shift);
            (lightest, total, squares) = (
                lightest.min(value),
                total + value,
                value.mul_add(value, squares),
            );
            *weight = *value;
        }
        if lightest.reduce_min() == 0.0 {
            clear_weightless(simd, block.gradients.all_mut(), weights);
        }
        self.total += total.reduce_sum();
        self.squares += squares.reduce_sum();
        simd::add_dots(simd, &mut self.score, 1.0, block.gradients.all(), weights);
        // With one draw, the outer product would be added here and taken off again at the end.
        if self.with_hessian && !self.is_single {
            simd::add_weighted_products(
                simd,
                self.outer.as_mut_slice(),
                &block.gradients,
                weights,
                &mut self.weighted,
            );
        }
        Ok(true)
    }

    fn raise_shift(&mut self, shift: f64) {
        if self.shift > f64::NEG_INFINITY {
            let factor = libm::exp(self.shift - shift);
            self.score.iter_mut().for_each(|score| *score *= factor);
            self.total *= factor;
            self.squares *= factor * factor;
            if self.with_hessian {
                self.outer *= factor;
                self.second *= factor;
            }
        }
        self.shift = shift;
    }

    pub fn finish(&self, average: &mut Average) -> Result<(), Fault> {
        if self.shift == f64::NEG_INFINITY {
            return Err(Fault::AlwaysZero);
        }
        let (parameters, total) = (self.score.len(), self.total);
        if average.score.len() != parameters {
            average.score = DVector::zeros(parameters);
        }
        let score = average.score.as_mut_slice();
        let inverse = total.recip();
        for (score, sum) in score.iter_mut().zip(&self.score) {
            *score = sum * inverse;
        }

        average.log_likelihood = self.shift + libm::log(total / self.draws as f64);
        average.effective_draws = total * total / self.squares;
        if self.with_hessian {
            make_square(&mut average.hessian, parameters);
            let columns = average
                .hessian
                .as_mut_slice()
                .chunks_exact_mut(parameters.max(1));
            for (column, hessian) in columns.enumerate() {
                let start = column * parameters;
                let outer = &self.outer.as_slice()[start..][..parameters];
                let second = &self.second.as_slice()[start..][..parameters];
                let own = if self.is_single { 0.0 } else { score[column] };
                for row in column..parameters {
                    hessian[row] = (outer[row] + second[row]) * inverse - score[row] * own;
                }
            }
        }
        average.check(self.with_hessian)
    }
}

impl Average {
    pub fn check(&self, with_hessian: bool) -> Result<(), Fault> {
        if let Some(parameter) = self.score.iter().position(|score| !score.is_finite()) {
            return Err(Fault::Score(parameter));
        }
        // With no early exit, the compiler makes vector code of this.
        let is_finite = |values: &[f64]| {
            values
                .iter()
                .fold(true, |all, value| all & value.is_finite())
        };
        let size = self.score.len();
        let is_faulty =
            |&column: &usize| !is_finite(&self.hessian.as_slice()[column * size..][column..size]);
        (0..if with_hessian { size } else { 0 })
            .find(is_faulty)
            .map_or(Ok(()), |column| Err(Fault::Hessian(column)))
    }
}

pub(super) fn make_square(matrix: &mut DMatrix<f64>, size: usize) {
    if matrix.nrows() != size {
        *matrix = DMatrix::zeros(size, size);
    }
}

#[inline(always)]
pub(crate) fn largest<S: Simd>(simd: S, log_values: &[f64]) -> Result<f64, Fault> {
    let mut largest = splat(simd, f64::NEG_INFINITY);
    for lanes in vectors(log_values) {
        // NaN counts as +∞ here, since CPUs disagree on the maximum of a NaN.
        let value = load(simd, lanes);
        largest = largest.max(
            value
                .simd_eq(value)
                .select(value, splat(simd, f64::INFINITY)),
        );
    }
    match largest.reduce_max() {
        f64::INFINITY if log_values.contains(&f64::INFINITY) => Err(Fault::LogValue(f64::INFINITY)),
        f64::INFINITY => Err(Fault::LogValue(f64::NAN)),
        largest => Ok(largest),
    }
}

/// Zeroes the columns that have no weight, since a derivative there may be infinite or NaN.
#[inline(always)]
pub(crate) fn clear_weightless<S: Simd>(simd: S, rows: &mut [f64], weights: &[f64]) {
    for row in rows.chunks_exact_mut(weights.len()) {
        for (value, weight) in vectors_mut(row).iter_mut().zip(vectors(weights)) {
            let has_weight = load(simd, weight).simd_gt(0.0);
            *value = *has_weight.select(load(simd, value), splat(simd, 0.0));
        }
    }
}
