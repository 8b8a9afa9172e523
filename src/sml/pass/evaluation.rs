//! The sums that one pass over the observations makes.

use nalgebra::{DMatrix, DVector};

use super::average::Average;

/// The criterion and its derivatives at one θ.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// Q.
    pub value: f64,
    /// ∇Q.
    pub gradient: DVector<f64>,
    /// ∇²Q.
    pub hessian: DMatrix<f64>,
    /// The mean square of each parameter's score.
    pub(crate) score_squares: DVector<f64>,
}

impl Evaluation {
    pub(crate) fn zero(parameters: usize, with_hessian: bool) -> Self {
        let side = if with_hessian { parameters } else { 0 };
        Self {
            value: 0.0,
            gradient: DVector::zeros(parameters),
            hessian: DMatrix::zeros(side, side),
            score_squares: DVector::zeros(parameters),
        }
    }

    /// The size of each parameter's derivatives, by which comparisons are freed of its units.
    pub(crate) fn scales(&self) -> DVector<f64> {
        (self.hessian.diagonal().abs() + &self.score_squares)
            .map(|square| if square > 0.0 { square.sqrt() } else { 1.0 })
    }

    pub(crate) fn add_observation(&mut self, weight: f64, average: &Average) {
        self.value += weight * average.log_likelihood;
        let totals = self.gradient.iter_mut().zip(&mut self.score_squares);
        for ((gradient, squares), score) in totals.zip(average.score.as_slice()) {
            *gradient += weight * score;
            *squares += weight * score * score;
        }
        for (total, term) in self
            .hessian
            .as_mut_slice()
            .iter_mut()
            .zip(average.hessian.as_slice())
        {
            *total += weight * term;
        }
    }

    /// Turns at least one chunk's weighted sums into the mean over all of them.
    pub(crate) fn mean_of<'a>(
        parts: impl IntoIterator<Item = &'a Self>,
        total_weight: f64,
    ) -> Self {
        let mut parts = parts.into_iter();
        let mut mean = parts.next().expect("a criterion has observations").clone();
        for part in parts {
            mean.value += part.value;
            mean.gradient += &part.gradient;
            mean.hessian += &part.hessian;
            mean.score_squares += &part.score_squares;
        }
        mean.value /= total_weight;
        mean.gradient /= total_weight;
        mean.hessian /= total_weight;
        mean.score_squares /= total_weight;
        mean.hessian.fill_upper_triangle_with_lower_triangle();
        mean
    }
}
