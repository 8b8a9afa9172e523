//! Averaging in an observation's own few parameters, where the model has many.
//!
//! A choice among four alternatives depends on a hundred fixed coefficients through three numbers.
//! So draws are averaged in φ = Aθ, and A is applied once to the result, not once for each draw.

use nalgebra::DVector;

use super::average::{Average, make_square};
use crate::simd::{self, LANES, Rows, vectorized};
use crate::sml::Model;

/// A model in φ: some of θ as it is, and then an observation's own linear functions of the rest.
///
/// Its [`parameters`](Model::parameters) are those leading ones, which include all that have a role.
pub trait Reduced: Model {
    /// Their positions in θ.
    fn direct(&self) -> &[usize];

    /// How many functions an observation has.
    fn functions(&self, observation: usize) -> usize;

    /// Writes their coefficients in θ into rows of this width, which are zero.
    fn write_functions(&self, observation: usize, rows: &mut [f64], width: usize);
}

/// One observation's A and φ.
#[derive(Debug, Default)]
pub(crate) struct Projection {
    pub point: Vec<f64>,
    matrix: Rows,
    product: Rows,
    row: Rows,
    factors: Vec<f64>,
}

impl Projection {
    /// With no reduction, φ is θ.
    pub fn aim(&mut self, reduced: Option<&dyn Reduced>, observation: usize, theta: &[f64]) {
        let Some(reduced) = reduced else {
            return theta.clone_into(&mut self.point);
        };
        let (direct, width) = (reduced.direct(), theta.len().next_multiple_of(LANES));
        self.matrix
            .reshape(direct.len() + reduced.functions(observation), width);
        self.matrix.all_mut().fill(0.0);
        direct
            .iter()
            .enumerate()
            .for_each(|(row, &p)| self.matrix[row][p] = 1.0);
        reduced.write_functions(
            observation,
            &mut self.matrix.all_mut()[direct.len() * width..],
            width,
        );
        self.row.reshape(1, width);
        self.row[0].fill(0.0);
        self.row[0][..theta.len()].copy_from_slice(theta);
        self.point.clear();
        vectorized!(simd => for row in 0..self.matrix.count() {
            self.point.push(simd::dot(simd, &self.matrix[row], &self.row[0]));
        });
    }

    /// The parameter that weighs most in an element of φ.
    pub fn main_parameter(&self, element: usize) -> usize {
        let sizes = self.matrix[element].iter().map(|x| x.abs()).enumerate();
        sizes
            .rev()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map_or(0, |(p, _)| p)
    }

    /// Turns an average in φ into the one in θ, which has this many parameters.
    pub fn pull_back(
        &mut self,
        local: &mut Average,
        with_hessian: bool,
        parameters: usize,
        out: &mut Average,
    ) {
        let (count, width) = (self.matrix.count(), self.matrix.width());
        (out.log_likelihood, out.effective_draws) = (local.log_likelihood, local.effective_draws);
        if out.score.len() != parameters {
            out.score = DVector::zeros(parameters);
        }
        self.row[0].fill(0.0);
        vectorized!(simd => simd::add_combination(simd, &mut self.row[0], 1.0, local.score.as_slice(), self.matrix.all(), width));
        out.score.copy_from_slice(&self.row[0][..parameters]);
        if !with_hessian {
            return;
        }
        make_square(&mut out.hessian, parameters);
        local.hessian.fill_upper_triangle_with_lower_triangle();
        self.product.reshape(count, width);
        self.product.all_mut().fill(0.0);
        vectorized!(simd => {
            for row in 0..count {
                let factors = &local.hessian.as_slice()[row * count..][..count];
                simd::add_combination(simd, &mut self.product[row], 1.0, factors, self.matrix.all(), width);
            }
            for (p, column) in out.hessian.as_mut_slice().chunks_exact_mut(parameters).enumerate() {
                self.factors.clear();
                self.factors.extend((0..count).map(|row| self.matrix[row][p]));
                // The lower triangle alone, from the start of a vector.
                let first = p - p % LANES;
                let sums = &mut self.row[0][first..];
                sums.fill(0.0);
                simd::add_combination(simd, sums, 1.0, &self.factors, self.product.all().get(first..).unwrap_or(&[]), width);
                column[p..].copy_from_slice(&self.row[0][p..parameters]);
            }
        });
    }
}
