//! The logit's probabilities in their general form, with scales and nests.

use std::ops::{Add, Div, Mul, Sub};
use std::sync::Arc;

use crate::data::Categories;
use crate::models::Real;
use crate::models::design::{Design, Values};

/// How a class's coefficients make probabilities. They are those of the design, then a scale for
/// each source but the base, then each nest's λ.
#[derive(Clone, Debug)]
pub(super) struct Utility {
    pub design: Design,
    /// In willingness-to-pay space, the coefficient that multiplies all the others.
    pub scale: Option<usize>,
    pub sources: Option<Assignment>,
    pub nests: Option<Assignment>,
}

/// The coefficient, if any, that belongs to each level of a category.
#[derive(Clone, Debug)]
pub(super) struct Assignment {
    pub categories: Arc<Categories>,
    pub coefficients: Vec<Option<usize>>,
}

impl Assignment {
    #[inline]
    fn of(&self, row: u32) -> Option<usize> {
        self.coefficients[self.categories.codes[row as usize] as usize]
    }
}

/// What the formulas compute with: a traced number for derivatives, or a plain one.
pub(super) trait Number:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Mul<f64, Output = Self>
    + From<f64>
{
    fn log_sum_exp(terms: &[Self]) -> Self;
}

impl Number for Real {
    fn log_sum_exp(terms: &[Self]) -> Self {
        Real::log_sum_exp(terms.iter().copied())
    }
}

impl Number for f64 {
    fn log_sum_exp(terms: &[Self]) -> Self {
        let largest = terms.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        largest + libm::log(terms.iter().map(|term| libm::exp(term - largest)).sum())
    }
}

impl Utility {
    pub fn is_linear(&self) -> bool {
        self.scale.is_none() && self.sources.is_none() && self.nests.is_none()
    }

    /// The utility of a table row. Offsets stand outside every scale.
    pub fn at<N: Number>(&self, values: &[Values], beta: &[N], row: u32) -> N {
        let sum = |start: N, coefficients: &mut dyn Iterator<Item = usize>| {
            let terms = coefficients
                .map(|k| (k, values[k].at(row)))
                .filter(|(_, x)| *x != 0.0);
            terms.fold(start, |sum, (k, x)| sum + beta[k] * x)
        };
        let estimated = self.design.estimated();
        let price = self.scale.map_or(0.0, |k| values[k].at(row));
        let index = sum(
            price.into(),
            &mut (0..estimated).filter(|&k| Some(k) != self.scale),
        );
        let source = self.sources.as_ref().and_then(|sources| sources.of(row));
        let scaled = self
            .scale
            .into_iter()
            .chain(source)
            .fold(index, |index, k| index * beta[k]);
        sum(scaled, &mut (estimated..values.len()))
    }

    /// The log probability that each of these rows is picked: as the best, or with a `sign` of −1
    /// as the worst.
    pub fn log_probabilities<N: Number>(
        &self,
        values: &[Values],
        beta: &[N],
        rows: &[u32],
        sign: f64,
    ) -> Vec<N> {
        let mut terms: Vec<N> = rows
            .iter()
            .map(|&row| self.at(values, beta, row) * sign)
            .collect();
        let nest_of = |j: usize| self.nests.as_ref().and_then(|nests| nests.of(rows[j]));
        // Each nest's λ times its inclusive value, and the utility of each alternative in none.
        let mut branches = Vec::new();
        for j in 0..rows.len() {
            match nest_of(j) {
                None => branches.push(terms[j]),
                Some(k) if (0..j).all(|earlier| nest_of(earlier) != Some(k)) => {
                    let members: Vec<_> =
                        (j..rows.len()).filter(|&m| nest_of(m) == Some(k)).collect();
                    let scaled: Vec<_> = members.iter().map(|&m| terms[m] / beta[k]).collect();
                    let inclusive = N::log_sum_exp(&scaled);
                    let branch = inclusive * beta[k];
                    for (m, scaled) in members.into_iter().zip(scaled) {
                        terms[m] = scaled - inclusive + branch;
                    }
                    branches.push(branch);
                }
                Some(_) => {}
            }
        }
        let total = N::log_sum_exp(&branches);
        terms.into_iter().map(|term| term - total).collect()
    }
}
