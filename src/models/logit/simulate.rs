//! Simulated answers from a logit.

use rand::RngExt;
use rand_distr::Exp1;

use super::MixedLogit;
use super::probabilities::Situation;
use crate::simd::LANES;
use crate::{Error, Result};

impl MixedLogit {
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
        let stages = self.simulate_picks(parameters, seed, |stage| (stage == 1).then_some(1.0))?;
        Ok(marks(&stages, 1.0))
    }

    /// The same for rankings: a column of ranks from 1, with NaN on unavailable rows.
    ///
    /// # Errors
    ///
    /// As for [`simulate`](Self::simulate), or when the model has nests.
    pub fn simulate_ranks(
        &self,
        parameters: impl IntoIterator<Item = (impl AsRef<str>, f64)>,
        seed: u64,
    ) -> Result<Vec<f64>> {
        self.simulate_picks(parameters, seed, |_| Some(1.0))
    }

    /// The same for best-worst answers: a column that marks the best, and one that marks the worst.
    ///
    /// # Errors
    ///
    /// As for [`simulate_ranks`](Self::simulate_ranks).
    pub fn simulate_best_worst(
        &self,
        parameters: impl IntoIterator<Item = (impl AsRef<str>, f64)>,
        seed: u64,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let stages = self.simulate_picks(parameters, seed, |stage| {
            [1.0, -1.0].get(stage - 1).copied()
        })?;
        Ok((marks(&stages, 1.0), marks(&stages, 2.0)))
    }

    /// The stage, from 1, at which each row is picked. `sign` says if a stage picks the best, the
    /// worst or nothing.
    fn simulate_picks(
        &self,
        parameters: impl IntoIterator<Item = (impl AsRef<str>, f64)>,
        seed: u64,
        sign: impl Fn(usize) -> Option<f64>,
    ) -> Result<Vec<f64>> {
        if self.utility.nests.is_some() && sign(2).is_some() {
            return Err(Error::invalid(
                "the nests",
                "they describe choices, not rankings",
            ));
        }
        let (choices, values) = (&self.options.choices, self.utility.design.values());
        let mut work = Situation::default();
        let mut stages = vec![f64::NAN; choices.people.table().rows()];
        self.mixing
            .simulate(choices.people(), parameters, seed, |person, beta, rng| {
                let class = if self.classes.count() > 1 {
                    draw(&self.classes.log_odds(beta), rng)
                } else {
                    0
                };
                let own = &beta[class * self.classes.each()..][..self.classes.each()];
                let beta: Vec<f64> = own.iter().flat_map(|&beta| [beta; LANES]).collect();
                for situation in choices.situations_of(person) {
                    let mut rows = choices.rows_of(situation).to_vec();
                    for (stage, sign) in
                        (1..=rows.len()).map_while(|stage| Some((stage, sign(stage)?)))
                    {
                        self.utility
                            .set_utilities(&values, (&beta, LANES), &rows, &mut work);
                        work.probabilities
                            .all_mut()
                            .iter_mut()
                            .for_each(|utility| *utility *= sign);
                        self.utility.normalise(&beta, &rows, &mut work);
                        let logs: Vec<f64> = (0..rows.len())
                            .map(|j| libm::log(work.probabilities[j][0]))
                            .collect();
                        if !work.log_sum[0][0].is_finite() {
                            return Err(Error::not_finite(
                                choices.people.label(person),
                                "a utility is not finite",
                            ));
                        }
                        stages[rows.remove(draw(&logs, rng)) as usize] = stage as f64;
                    }
                }
                Ok(())
            })?;
        Ok(stages)
    }
}

/// A position, with probabilities in proportion to the exponentials of these.
fn draw(logs: &[f64], rng: &mut impl RngExt) -> usize {
    let perceived = logs.iter().map(|log| log - libm::log(rng.sample(Exp1)));
    perceived
        .enumerate()
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map_or(0, |(position, _)| position)
}

fn marks(stages: &[f64], stage: f64) -> Vec<f64> {
    stages
        .iter()
        .map(|&other| f64::from(other == stage))
        .collect()
}
