//! What each person's own data say of their coefficients and their class.

use nalgebra::DMatrix;

use super::average::Pooled;
use super::{Fitted, Quantity};
use crate::models::classes::Classes;
use crate::models::kernel::{Inputs, pair_at, pair_count, pairs};
use crate::simd::{self, Rows, vectorized};
use crate::sml::Scratch;
use crate::{Error, Result};

/// Each person's coefficients, given their data and taking the estimates as known.
///
/// People are in the order of their ids. A method that is asked for one past the last gives `None`.
#[derive(Clone, Debug, PartialEq)]
pub struct Posterior {
    names: Vec<String>,
    people: Vec<String>,
    /// For each person: the means, the mean products in pairs, and the classes' chances.
    values: Vec<f64>,
    errors: Vec<f64>,
}

impl Posterior {
    /// The coefficients that differ between people: the random, the shifted, or with latent classes all.
    pub fn coefficients(&self) -> &[String] {
        &self.names
    }

    /// Each person's id.
    pub fn people(&self) -> &[String] {
        &self.people
    }

    /// A person's mean of each coefficient, on its own scale and not that of a logarithm.
    pub fn mean(&self, person: usize) -> Option<&[f64]> {
        Some(&self.of(&self.values, person)?[..self.names.len()])
    }

    /// The standard deviations of those means over fresh draws, each from four copies and so rough.
    pub fn simulation_errors(&self, person: usize) -> Option<&[f64]> {
        Some(&self.of(&self.errors, person)?[..self.names.len()])
    }

    /// The covariance of a person's coefficients.
    pub fn covariance(&self, person: usize) -> Option<DMatrix<f64>> {
        let count = self.names.len();
        let (means, products) = self.of(&self.values, person)?.split_at(count);
        Some(DMatrix::from_fn(count, count, |k, l| {
            let covariance = products[pair_at(count, k, l)] - means[k] * means[l];
            if k == l {
                covariance.max(0.0)
            } else {
                covariance
            }
        }))
    }

    /// The chance that a person is in each latent class; a single 1 if the model has none.
    pub fn class_probabilities(&self, person: usize) -> Option<&[f64]> {
        Some(&self.of(&self.values, person)?[self.names.len() + pair_count(self.names.len())..])
    }

    fn of<'a>(&self, numbers: &'a [f64], person: usize) -> Option<&'a [f64]> {
        numbers
            .chunks_exact(numbers.len() / self.people.len())
            .nth(person)
    }
}

impl Fitted {
    /// Each person's posterior, given these data, or the [past](Self::given) if there is one.
    ///
    /// # Errors
    ///
    /// When the data have no outcomes, or no coefficient differs between people.
    pub fn posterior(&self) -> Result<Posterior> {
        if self.past.is_none() {
            if let Err(error @ Error::Invalid { .. }) = self.kernel.check() {
                return Err(error);
            }
            return self
                .with_past(self, (0..self.population.count).map(Some).collect())
                .posterior();
        }
        let (all, classes) = (&self.mixing.coefficients, self.classes.as_ref());
        let differs = |&k: &usize| {
            all[k].draw.is_some() || all[k].terms.len() > usize::from(classes.is_none())
        };
        let rows: Vec<usize> = (0..classes.map_or(all.len(), Classes::each))
            .filter(differs)
            .collect();
        if rows.is_empty() {
            return Err(Error::invalid(
                "the posterior",
                "no coefficient differs between people",
            ));
        }
        let prefix = classes.map_or(0, |_| "class1.".len());
        let names = rows
            .iter()
            .map(|&k| all[k].name[prefix..].to_owned())
            .collect();
        let moments = Moments { rows, classes };
        let Pooled { values, errors } = self.averaging(0, |averager| {
            averager.pool(&|at| averager.means(at, &self.mixing, &moments))
        })?;
        let people = (0..self.population.count).map(|person| self.population.id(person));
        Ok(Posterior {
            names,
            people: people.collect(),
            values,
            errors,
        })
    }
}

/// Some coefficients, their products, and the classes.
struct Moments<'a> {
    rows: Vec<usize>,
    classes: Option<&'a Classes>,
}

#[derive(Default)]
struct Workspace {
    of_classes: Rows,
    weighted: Rows,
}

impl Quantity for Moments<'_> {
    fn size(&self, _: usize) -> usize {
        self.rows.len() + pair_count(self.rows.len()) + self.classes.map_or(1, Classes::count)
    }

    fn add(
        &self,
        _: usize,
        Inputs { beta, .. }: Inputs,
        weights: &[f64],
        sums: &mut [f64],
        scratch: &mut Scratch,
    ) {
        let Workspace {
            of_classes,
            weighted,
        } = scratch.get();
        let count = self.rows.len();
        weighted.reshape(count, beta.width());
        let (means, rest) = sums.split_at_mut(count);
        let (products, chances) = rest.split_at_mut(pair_count(count));
        Classes::for_each(
            self.classes,
            beta,
            weights,
            of_classes,
            |class, first, weights| {
                vectorized!(simd => {
                    chances[class] += simd::sum(simd, weights);
                    for (k, &row) in self.rows.iter().enumerate() {
                        simd::set_product(simd, &mut weighted[k], weights, &beta[first + row]);
                        means[k] += simd::sum(simd, &weighted[k]);
                    }
                    for (product, (k, l)) in products.iter_mut().zip(pairs(count)) {
                        *product += simd::dot(simd, &weighted[k], &beta[first + self.rows[l]]);
                    }
                });
            },
        );
    }
}
