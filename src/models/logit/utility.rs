//! The logit in its general form, with scales and nests.

use std::sync::Arc;

use crate::data::{Categories, Pick};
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

impl Utility {
    pub fn is_linear(&self) -> bool {
        self.scale.is_none() && self.sources.is_none() && self.nests.is_none()
    }

    /// The coefficients that multiply a table row's utility, but for its offsets.
    #[inline]
    pub fn scales(&self, row: u32) -> impl Iterator<Item = usize> {
        self.scale
            .into_iter()
            .chain(self.sources.as_ref().and_then(|sources| sources.of(row)))
    }

    /// The positions of these rows by nest, each with its λ. An alternative in none stands alone.
    pub fn branches(&self, rows: &[u32]) -> Vec<(Option<usize>, Vec<usize>)> {
        let mut branches: Vec<(Option<usize>, Vec<usize>)> = Vec::new();
        for (j, &row) in rows.iter().enumerate() {
            let nest = self.nests.as_ref().and_then(|nests| nests.of(row));
            match nest.and_then(|_| branches.iter_mut().find(|branch| branch.0 == nest)) {
                Some((_, positions)) => positions.push(j),
                None => branches.push((nest, vec![j])),
            }
        }
        branches
    }

    /// The log probability of a pick, traced for its derivatives.
    pub fn log_probability(
        &self,
        values: &[Values],
        beta: &[Real],
        Pick { rows, sign }: Pick,
    ) -> Real {
        let utility = |j: usize| {
            let term = |k: usize| {
                if Some(k) == self.scale {
                    values[k].at(rows[j]).into()
                } else {
                    beta[k] * values[k].at(rows[j])
                }
            };
            let used = (0..self.design.estimated()).filter(|&k| values[k].at(rows[j]) != 0.0);
            let scaled = self
                .scales(rows[j])
                .fold(used.map(term).sum::<Real>(), |index, k| index * beta[k]);
            (scaled
                + values[self.design.estimated()..]
                    .iter()
                    .map(|x| x.at(rows[j]))
                    .sum::<f64>())
                * sign
        };
        // The picked row leads, and so leads its branch, which is the earliest.
        let mut within = None;
        let branch = |(nest, positions): (Option<usize>, Vec<usize>)| {
            let Some(k) = nest else {
                within.get_or_insert(Real::from(0.0));
                return utility(positions[0]);
            };
            let scaled: Vec<_> = positions
                .into_iter()
                .map(|j| utility(j) / beta[k])
                .collect();
            let inclusive = Real::log_sum_exp(&scaled);
            within.get_or_insert_with(|| scaled[0] - inclusive);
            inclusive * beta[k]
        };
        let branches: Vec<_> = self.branches(rows).into_iter().map(branch).collect();
        within.into_iter().sum::<Real>() + branches[0] - Real::log_sum_exp(&branches)
    }
}
