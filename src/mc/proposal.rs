//! An importance sampler for standard normal variables that learns from its own weights.
//!
//! Points are u = m + Cz. The coordinates of z have logistic tails, which outlast those of any
//! normal density times a bounded integrand, so that no weight can be huge.

use std::f64::consts::TAU;

use nalgebra::{Cholesky, DMatrix, DVector};

use crate::simd::{self, Rows, Simd, SimdFloat, load, vectorized, vectors, vectors_mut};

/// The most variables that draws can be adapted in.
pub const MAX_ADAPTED_DIMENSION: usize = 100;

/// Each coordinate's density is at least 2⁻⁵³, so this many multiply without underflow.
const FACTORS: usize = 16;

/// Weights are tempered until this share of the points is effective.
const LEAST_EFFECTIVE: f64 = 0.3;

/// The rounds of learning before tempered weights may end it.
const PATIENCE: u64 = 4;

/// Where tails are drawn in, their scale far out as a share of that at the centre.
const FAR_SLOPE: f64 = 0.55;

/// The mean m and the lower-triangular factor C.
#[derive(Clone, Debug, Default)]
pub(crate) struct Proposal {
    pub mean: DVector<f64>,
    pub factor: DMatrix<f64>,
    densities: Vec<f64>,
}

/// Points from a proposal, with the log of the integrand times their importance weight.
#[derive(Debug, Default)]
pub(crate) struct WeightedPoints {
    pub points: Rows,
    pub log_weights: Rows,
    /// After learning: the weights, tempered if need be, and summing to one.
    pub weights: Rows,
    whitened: Rows,
    weighted: Rows,
}

impl Proposal {
    /// The one for an integrand that is flat.
    pub fn standard(dimension: usize) -> Self {
        Self {
            mean: DVector::zeros(dimension),
            factor: DMatrix::identity(dimension, dimension),
            densities: Vec::new(),
        }
    }

    pub fn packed_length(dimension: usize) -> usize {
        dimension * (dimension + 3) / 2
    }

    pub fn pack(&self, packed: &mut Vec<f64>) {
        packed.extend(self.mean.as_slice());
        let dimension = self.mean.len();
        (0..dimension)
            .for_each(|j| packed.extend(&self.factor.as_slice()[j * dimension..][j..dimension]));
    }

    pub fn unpack(&mut self, dimension: usize, packed: &[f64]) {
        if self.mean.len() != dimension {
            *self = Self::standard(dimension);
        }
        let (mean, mut rest) = packed.split_at(dimension);
        self.mean.as_mut_slice().copy_from_slice(mean);
        for j in 0..dimension {
            let column;
            (column, rest) = rest.split_at(dimension - j);
            self.factor.as_mut_slice()[j * dimension..][j..dimension].copy_from_slice(column);
        }
    }

    /// How many points estimate the mean and the factor well enough.
    pub fn points_to_learn(dimension: usize) -> usize {
        (4 * Self::packed_length(dimension.min(64)))
            .next_power_of_two()
            .clamp(32, 8192)
    }

    /// Turns the leading rows from uniforms into points, and sets the logs of their weights: the
    /// standard normal density over the proposal's.
    pub fn place(&mut self, rows: &mut Rows, log_weights: &mut [f64]) {
        let (dimension, width) = (self.mean.len(), rows.width());
        // At 0.55 the logistic has unit variance. Wider forgives skewness, at a cost per dimension.
        // So does a heavy tail, which beyond a few dimensions is drawn in.
        let pull = 0.033 * (1.0 - 4.0 / dimension as f64).max(0.0);
        let scale = (0.6 + 0.17 / dimension as f64) * (1.0 + 1.7 * pull);
        let log_determinant: f64 = (0..dimension)
            .map(|i| libm::log(self.factor[(i, i)].abs() * scale / TAU.sqrt()))
            .sum();
        log_weights.fill(log_determinant);
        self.densities.resize(width, 0.0);

        vectorized!(simd => {
            for group in rows.all_mut()[..dimension * width].chunks_mut(FACTORS * width) {
                self.densities.fill(1.0);
                for row in group.chunks_exact_mut(width) {
                    for (lanes, density) in vectors_mut(row).iter_mut().zip(vectors_mut(&mut self.densities)) {
                        let (below, above) = (load(simd, lanes), -load(simd, lanes) + 1.0);
                        let (mut point, mut slope) = (simd::ln_normal(below / above) * scale, below * above);
                        if pull > 0.0 {
                            let near = simd::splat(simd, 1.0) / (point * point).mul_add(pull / (scale * scale), 1.0);
                            point *= near.mul_add(1.0 - FAR_SLOPE, FAR_SLOPE);
                            slope /= (near * near.mul_add(2.0, -1.0)).mul_add(1.0 - FAR_SLOPE, FAR_SLOPE);
                        }
                        (*lanes, *density) = (*point, *(load(simd, density) * slope));
                    }
                }
                for (log_weight, density) in vectors_mut(log_weights).iter_mut().zip(vectors(&self.densities)) {
                    *log_weight = *(load(simd, log_weight) - simd::ln_normal(load(simd, density)));
                }
            }
            simd::transform_lower(simd, rows, self.mean.as_slice(), self.factor.as_slice());
            for row in 0..dimension {
                for (log_weight, u) in vectors_mut(log_weights).iter_mut().zip(vectors(&rows[row])) {
                    *log_weight = *(load(simd, u) * -0.5).mul_add(load(simd, u), load(simd, log_weight));
                }
            }
        });
    }

    /// Moves towards the sample's weighted mean and covariance, and returns whether it was near
    /// them already. `largest` is the largest log weight; if none is finite, it widens its search.
    /// `round` counts the samples that it has just learnt from.
    pub fn learn(&mut self, sample: &mut WeightedPoints, largest: f64, round: u64) -> bool {
        if largest == f64::NEG_INFINITY {
            self.factor *= 1.05;
            return false;
        }
        let dimension = self.mean.len();
        let mut mean = DVector::zeros(dimension);
        let mut covariance = DMatrix::zeros(dimension, dimension);
        let (effective, power) = vectorized!(simd => {
            let tempered = sample.temper(simd, largest);
            self.whitened_moments(simd, sample, &mut mean, &mut covariance);
            tempered
        });
        covariance.fill_upper_triangle_with_lower_triangle();
        let identity = DMatrix::<f64>::identity(dimension, dimension);
        // Twice the Kullback-Leibler divergence, roughly, and what chance alone would make of it.
        let misfit = mean.norm_squared() + 0.5 * (&covariance - &identity).norm_squared();
        let chance = Self::packed_length(dimension) as f64 / effective;
        let share = (1.0 - 0.5 * chance / misfit)
            .max(0.3)
            .min(effective / (effective + 1.0));
        if let Some(root) = Cholesky::new(covariance * share + identity * (1.0 - share)) {
            self.mean += &self.factor * mean * share;
            self.factor *= root.unpack();
        }
        // Where the shape is far from normal, no proposal makes tempering needless.
        let is_settled = round >= PATIENCE && power > 0.3 && misfit < 0.1 + 1.2 * chance;
        is_settled || (power == 1.0 && misfit < 0.5 + chance)
    }

    #[inline(always)]
    fn whitened_moments<S: Simd>(
        &self,
        simd: S,
        sample: &mut WeightedPoints,
        mean: &mut DVector<f64>,
        covariance: &mut DMatrix<f64>,
    ) {
        let WeightedPoints {
            points,
            weights,
            whitened,
            weighted,
            ..
        } = sample;
        let (dimension, width) = (mean.len(), points.width());
        whitened.reshape(dimension, width);

        for i in 0..dimension {
            let (above, row) = whitened.split_at_row(i);
            row.copy_from_slice(&points[i]);
            for (j, z) in above.chunks_exact(width).enumerate() {
                simd::add_scaled(simd, row, -self.factor[(i, j)], z);
            }
            simd::set_affine(
                simd,
                row,
                self.factor[(i, i)].recip(),
                -self.mean[i] / self.factor[(i, i)],
            );
        }
        for i in 0..dimension {
            mean[i] = simd::dot(simd, &weights[0], &whitened[i]);
            simd::set_affine(simd, &mut whitened[i], 1.0, -mean[i]);
        }
        simd::add_weighted_products(
            simd,
            covariance.as_mut_slice(),
            whitened,
            &weights[0],
            weighted,
        );
    }
}

impl WeightedPoints {
    /// Raises the weights to a power small enough for many to count, which aims part of the way
    /// from the proposal to the integrand. Returns the effective number of points, and the power.
    #[inline(always)]
    fn temper<S: Simd>(&mut self, simd: S, largest: f64) -> (f64, f64) {
        let width = self.log_weights.width();
        self.weights.reshape(1, width);
        let (weights, mut power) = (&mut self.weights[0], 1.0);
        loop {
            for (weight, log_weight) in vectors_mut(weights)
                .iter_mut()
                .zip(vectors(&self.log_weights[0]))
            {
                *weight = *simd::exp((load(simd, log_weight) - largest) * power);
            }
            let total = simd::sum(simd, weights);
            simd::scale(simd, weights, total.recip());
            let effective = simd::dot(simd, weights, weights).recip();
            // No power revives a point where the integrand is zero.
            if effective >= LEAST_EFFECTIVE * width as f64 || power < 1e-9 {
                return (effective, power);
            }
            power *= 0.6;
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use nalgebra::{dmatrix, dvector};

    use super::*;
    use crate::mc::{Draws, Sampler, Stream};

    #[test]
    fn weights_give_normal_moments_where_the_tails_are_drawn_in() {
        let (dimension, count) = (12, 1 << 14);
        let (sampler, mut stream) = (
            Sampler::new(Draws::sobol(count), 1, dimension).unwrap(),
            Stream::default(),
        );
        let (mut points, mut log_weights) = (Rows::default(), vec![0.0; count]);
        points.reshape(dimension, count);
        sampler.open(&mut stream, 0, 0);
        sampler.fill(&mut stream, 0, &mut points);
        Proposal::standard(dimension).place(&mut points, &mut log_weights);
        for (power, moment) in [(0, 1.0), (2, 1.0), (4, 3.0)] {
            let terms = points[3]
                .iter()
                .zip(&log_weights)
                .map(|(u, log)| u.powi(power) * log.exp());
            assert_abs_diff_eq!(
                terms.sum::<f64>() / count as f64,
                moment,
                epsilon = 0.01 * moment
            );
        }
    }

    /// A narrow likelihood, far from the prior's centre, whose posterior is normal.
    #[test]
    fn it_finds_a_narrow_posterior_and_integrates_it() {
        let (peak, precision) = (dvector![2.5, -1.0], dmatrix![900.0, 500.0; 500.0, 400.0]);
        let posterior = (&precision + DMatrix::identity(2, 2))
            .try_inverse()
            .unwrap();
        let mean = &posterior * &precision * &peak;
        let log_integral = 0.5 * (f64::ln(posterior.determinant()) - peak.dot(&mean));

        let (sampler, mut stream) = (
            Sampler::new(Draws::sobol(1024), 1, 2).unwrap(),
            Stream::default(),
        );
        let (mut proposal, mut sample) = (Proposal::standard(2), WeightedPoints::default());
        sample.points.reshape(2, 1024);
        sample.log_weights.reshape(1, 1024);
        for round in 0..10 {
            sampler.open(&mut stream, 0, round);
            sampler.fill(&mut stream, 0, &mut sample.points);
            proposal.place(&mut sample.points, &mut sample.log_weights[0]);
            for (r, log_weight) in sample.log_weights[0].iter_mut().enumerate() {
                let gap = dvector![sample.points[0][r], sample.points[1][r]] - &peak;
                *log_weight -= 0.5 * gap.dot(&(&precision * &gap));
            }
            let largest = sample.log_weights[0]
                .iter()
                .copied()
                .fold(f64::MIN, f64::max);
            proposal.learn(&mut sample, largest, round);
        }
        let integral = sample.log_weights[0]
            .iter()
            .map(|log_weight| log_weight.exp())
            .sum::<f64>()
            / 1024.0;
        assert_abs_diff_eq!(integral.ln(), log_integral, epsilon = 2e-3);
        assert_abs_diff_eq!(proposal.mean, mean, epsilon = 2e-3);
        assert_abs_diff_eq!(
            &proposal.factor * proposal.factor.transpose(),
            posterior,
            epsilon = 3e-4
        );
    }
}
