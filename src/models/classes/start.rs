//! The search for the classes from many starts, since their likelihood has many maxima.

use nalgebra::DVector;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Classes;
use crate::models::kernel::Population;
use crate::models::start::{fit_fixed, pilot};
use crate::sml::{Fit, ParameterSpec};
use crate::{Error, Result};

/// A class starts this share of the way from the pooled fit to one person's own.
const BOLDNESS: f64 = 0.5;

impl Classes {
    /// Sets the starts to the highest maximum found with fixed coefficients.
    pub(super) fn seek(
        &self,
        population: &Population,
        coefficients: &mut [ParameterSpec],
    ) -> Result<()> {
        // One class, under the bounds that all have in common.
        let mut pooled = coefficients[..self.each].to_vec();
        for (k, spec) in coefficients[..self.logit(1)].iter().enumerate() {
            let common = &mut pooled[k % self.each];
            (common.lower, common.upper) =
                (common.lower.min(spec.lower), common.upper.max(spec.upper));
        }
        self.inner.start(population, &mut pooled)?;
        let Some(pooled) =
            pilot(&*self.inner, population, &pooled)?.filter(|fit| fit.stop.is_converged())
        else {
            return Ok(());
        };
        let mut rng = ChaCha8Rng::seed_from_u64(self.membership.seed);
        let (mut best, mut failure): (Option<Fit>, _) = (None, None);
        for _ in 0..self.membership.starts {
            let mut specs = coefficients.to_vec();
            for class in specs[..self.logit(1)].chunks_mut(self.each) {
                let step = self.own_step(&pooled, population, &mut rng);
                for ((spec, centre), step) in class.iter_mut().zip(pooled.estimates()).zip(&step) {
                    // A bound may be outside the domain, so stop short of it.
                    spec.start =
                        spec.clamp(centre + (spec.clamp(centre + step) - centre) * BOLDNESS);
                }
            }
            match fit_fixed(self, population, &specs) {
                Ok(fit)
                    if best
                        .as_ref()
                        .is_some_and(|best| best.log_likelihood >= fit.log_likelihood - 1e-6) => {}
                Ok(fit) => best = Some(fit),
                Err(Error::NotConverged { .. } | Error::NotFinite { .. }) => {
                    failure = failure.or(Some(specs));
                }
                Err(error) => return Err(error),
            }
        }
        // With no maximum found, the fit itself will say why from one of the starts.
        let fallback = || {
            failure
                .into_iter()
                .flatten()
                .map(|spec| spec.start)
                .collect()
        };
        for (spec, start) in coefficients
            .iter_mut()
            .zip(best.map_or_else(fallback, |fit| fit.estimates()))
        {
            spec.start = start;
        }
        Ok(())
    }

    /// The Newton step from the pooled fit towards that of one person, taken at random.
    fn own_step(
        &self,
        pooled: &Fit,
        population: &Population,
        rng: &mut ChaCha8Rng,
    ) -> DVector<f64> {
        let person = loop {
            let person = rng.random_range(0..population.count);
            if population.sample.weight(person) > 0.0 {
                break person;
            }
        };
        let score = DVector::from_column_slice(
            &pooled.contributions.scores[person * self.each..][..self.each],
        );
        &pooled.errors.bread * score * pooled.total_weight
    }
}
