//! One observation's simulation error, from independent replicates of its integral.

use nalgebra::DMatrix;

use super::average::Average;
use crate::simd::{self, LANES, Rows, vectorized};

/// The simulation noise of an observation's log likelihood (row 0) and score (the other rows).
#[derive(Debug, Default)]
pub(super) struct Noise {
    /// One column per replicate, scaled so that their outer products add up to the covariance.
    pub deviations: Rows,
    pub bias: Vec<f64>,
    /// The lower triangle of that covariance.
    pub covariance: DMatrix<f64>,
    /// Working rows: the replicates' sizes, and their weights.
    work: Rows,
}

impl Noise {
    /// From the draws that made the average, which fall into independent groups.
    ///
    /// `lanes` holds Σ m and Σ m ∇ ln m by position in the block, and `group` neighbouring
    /// positions depend on each other. With wₖ and ψₖ as in the manual, replicate k deviates by
    /// (wₖ − 1, ψₖ) / √(K(K − 1)).
    pub fn measure_draws(&mut self, lanes: &Rows, group: usize, draws: usize, average: &Average) {
        let width = lanes.width();
        let replicates = draws.min(width) / group;
        self.deviations.reshape(lanes.count(), width);
        self.work.reshape(2, width);
        let (shares, weights) = self.work.all_mut().split_at_mut(width);
        for (lane, share) in shares.iter_mut().enumerate() {
            *share = (draws / width + usize::from(lane < draws % width)) as f64 / draws as f64;
        }
        self.deviations.all_mut().copy_from_slice(lanes.all());
        if group > 1 {
            for row in self
                .deviations
                .all_mut()
                .chunks_exact_mut(width)
                .chain([&mut *shares])
            {
                for members in row.chunks_exact_mut(group) {
                    members[0] = members.iter().sum();
                    members[1..].fill(0.0);
                }
            }
        }
        self.bias.resize(lanes.count(), 0.0);
        let correction = replicates as f64 / (replicates - 1) as f64;
        vectorized!(simd => {
            let total = simd::sum(simd, &self.deviations[0]);
            simd::scale(simd, self.deviations.all_mut(), total.recip());
            weights.copy_from_slice(&self.deviations[0]);
            simd::add_scaled(simd, &mut self.deviations[0], -1.0, shares);
            self.bias[0] = -0.5 * correction * simd::dot(simd, &self.deviations[0], &self.deviations[0]);
            for (p, &score) in average.score.iter().enumerate() {
                simd::add_scaled(simd, &mut self.deviations[1 + p], -score, weights);
                self.bias[1 + p] = -correction * simd::dot(simd, &self.deviations[1 + p], &self.deviations[0]);
            }
            simd::scale(simd, self.deviations.all_mut(), correction.sqrt());
        });
        self.set_covariance();
    }

    /// Makes room for this many whole copies of the draws.
    pub fn begin_copies(&mut self, parameters: usize, copies: usize) {
        self.deviations
            .reshape(1 + parameters, copies.next_multiple_of(LANES));
        self.deviations.all_mut().fill(0.0);
    }

    pub fn record_copy(&mut self, copy: usize, average: &Average) {
        self.deviations[0][copy] = average.log_likelihood;
        for (p, &score) in average.score.iter().enumerate() {
            self.deviations[1 + p][copy] = score;
        }
    }

    /// The noise of one copy, from the spread of those recorded.
    ///
    /// The variance is the copies' own, with no expansion. Pooling K copies divides the bias by
    /// K, so the gap between their mean and their pool measures it.
    pub fn measure_copies(&mut self, copies: usize) {
        let count = copies as f64;
        self.work.reshape(1, self.deviations.width());
        let (log_values, weights) = (&self.deviations[0][..copies], &mut self.work[0][..copies]);
        let largest = log_values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        for (weight, log_value) in weights.iter_mut().zip(log_values) {
            *weight = libm::exp(log_value - largest);
        }
        let total: f64 = weights.iter().sum();
        self.bias.resize(self.deviations.count(), 0.0);
        for (row, bias) in self.bias.iter_mut().enumerate() {
            let values = &mut self.deviations[row][..copies];
            let mean = values.iter().sum::<f64>() / count;
            let pooled = match row {
                0 => largest + libm::log(total / count),
                _ => {
                    values
                        .iter()
                        .zip(&*weights)
                        .map(|(value, weight)| value * weight)
                        .sum::<f64>()
                        / total
                }
            };
            *bias = (mean - pooled) * count / (count - 1.0);
            values
                .iter_mut()
                .for_each(|value| *value = (*value - mean) / (count - 1.0).sqrt());
        }
        self.set_covariance();
    }

    fn set_covariance(&mut self) {
        let size = self.deviations.count();
        if self.covariance.nrows() != size {
            self.covariance = DMatrix::zeros(size, size);
        }
        set_outer_product(&mut self.covariance, &self.deviations);
    }
}

/// Writes the lower triangle of `rows` times its transpose.
pub(super) fn set_outer_product(product: &mut DMatrix<f64>, rows: &Rows) {
    let product = product.as_mut_slice();
    product.fill(0.0);
    vectorized!(simd => simd::add_lower_products(simd, product, rows.all(), rows.all(), rows.width()));
}
