//! Simulated choices from a probit.

use std::f64::consts::FRAC_1_SQRT_2;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::Probit;
use super::covariance::{ErrorCovariance, loading};
use crate::{Error, Result};

impl Probit {
    /// Draws each person's coefficients and then their choices, given every parameter by name.
    ///
    /// Returns a column for the table that the data came from: 1 on the chosen rows, 0 elsewhere.
    ///
    /// # Errors
    ///
    /// When a parameter is unknown, left out or not finite, or a utility overflows.
    pub fn simulate(
        &self,
        parameters: impl IntoIterator<Item = (impl AsRef<str>, f64)>,
        seed: u64,
    ) -> Result<Vec<f64>> {
        let (ghk, choices) = (&self.ghk, &self.ghk.choices);
        let mut column = vec![0.0; choices.people.table().rows()];
        let mut normals = Vec::new();
        self.mixing
            .simulate(choices.people(), parameters, seed, |person, beta, rng| {
                let (beta, elements) = beta.split_at(ghk.regressors);
                for situation in choices.situations_of(person) {
                    let rows = choices.rows_of(situation);
                    normals.clear();
                    normals.resize_with(rows.len().max(ghk.covariance.names().len()), || {
                        rng.sample::<f64, _>(StandardNormal)
                    });
                    let mut best = (f64::NEG_INFINITY, 0);
                    for (offer, values) in ghk.offers(situation) {
                        let error = match ghk.covariance {
                            // By the data's order, since that of the offers depends on the old choices.
                            ErrorCovariance::Independent => {
                                FRAC_1_SQRT_2
                                    * normals
                                        [rows.iter().take_while(|&&row| row != offer.row).count()]
                            }
                            ErrorCovariance::Full(_) => (1..=offer.place)
                                .map(|c| loading(elements, offer.place, c) * normals[c])
                                .sum(),
                        };
                        let utility = error
                            + values
                                .iter()
                                .zip(beta)
                                .map(|(x, beta)| x * beta)
                                .sum::<f64>();
                        if !utility.is_finite() {
                            return Err(Error::not_finite(
                                choices.people.label(person),
                                "a utility is not finite",
                            ));
                        }
                        if utility > best.0 {
                            best = (utility, offer.row);
                        }
                    }
                    column[best.1 as usize] = 1.0;
                }
                Ok(())
            })?;
        Ok(column)
    }
}
