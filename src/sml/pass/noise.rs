//! One observation's simulation error, from independent copies of its draws.

use nalgebra::{DMatrix, DVector};

use super::average::Average;

/// The noise of one copy's log likelihood (row 0) and score (the other rows).
#[derive(Debug)]
pub(crate) struct Noise {
    /// One column per copy, scaled so that their outer products add up to the covariance.
    pub deviations: DMatrix<f64>,
    pub bias: DVector<f64>,
    weights: Vec<f64>,
}

impl Noise {
    pub fn new(parameters: usize, copies: usize) -> Self {
        Self {
            deviations: DMatrix::zeros(1 + parameters, copies),
            bias: DVector::zeros(1 + parameters),
            weights: vec![0.0; copies],
        }
    }

    pub fn record(&mut self, copy: usize, average: &Average) {
        let mut column = self.deviations.column_mut(copy);
        column[0] = average.log_likelihood;
        column.as_mut_slice()[1..].copy_from_slice(average.score.as_slice());
    }

    /// Turns the recorded copies into deviations and biases.
    ///
    /// The variance is the copies' own, with no expansion. Pooling K copies divides the bias by
    /// K, so the gap between their mean and their pool measures it.
    pub fn measure(&mut self) {
        let copies = self.weights.len() as f64;
        let largest = self.deviations.row(0).max();
        for (weight, log_value) in self.weights.iter_mut().zip(&self.deviations.row(0)) {
            *weight = libm::exp(log_value - largest);
        }
        let total: f64 = self.weights.iter().sum();
        let scale = (copies - 1.0).sqrt().recip();
        for (row, mut values) in self.deviations.row_iter_mut().enumerate() {
            let mean = values.sum() / copies;
            let pooled = match row {
                0 => largest + libm::log(total / copies),
                _ => {
                    values
                        .iter()
                        .zip(&self.weights)
                        .map(|(value, weight)| value * weight)
                        .sum::<f64>()
                        / total
                }
            };
            self.bias[row] = (mean - pooled) * copies / (copies - 1.0);
            values.apply(|value| *value = (*value - mean) * scale);
        }
    }

    /// Adds `factor` times the covariance to the lower triangle of `total`.
    pub fn add_covariance(&self, factor: f64, total: &mut DMatrix<f64>) {
        let size = self.deviations.nrows();
        for deviation in self.deviations.as_slice().chunks_exact(size) {
            for (column, total) in total.as_mut_slice().chunks_exact_mut(size).enumerate() {
                let scaled = factor * deviation[column];
                total[column..]
                    .iter_mut()
                    .zip(&deviation[column..])
                    .for_each(|(total, term)| *total += scaled * term);
            }
        }
    }
}
