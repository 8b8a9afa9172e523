//! Expectations over an observation's latent variables, given its data.

use super::average::{Fault, largest};
use crate::Result;
use crate::simd::{self, Rows, load, vectorized, vectors, vectors_mut};
use crate::sml::{Criterion, Scratch};

/// Some functions of an observation's latent variables.
pub(crate) trait Integrand: Sync {
    /// How many there are for this observation.
    fn size(&self, observation: usize) -> usize;

    /// Adds Σ weight · value over a block of draws to each one's sum.
    fn add(
        &self,
        observation: usize,
        theta: &[f64],
        draws: &Rows,
        weights: &[f64],
        sums: &mut [f64],
        scratch: &mut Scratch,
    );
}

impl Criterion<'_> {
    /// The posterior means on one copy of the draws, observation after observation.
    pub(crate) fn expectations(
        &self,
        theta: &[f64],
        copy: u64,
        integrand: &dyn Integrand,
    ) -> Result<Vec<f64>> {
        self.check_point(theta)?;
        let request = self.request(theta, false, copy..copy + 1);
        let parts = self.map_chunks(|worker, chunk| {
            let (mut means, mut weights, mut scratch) = (Vec::new(), Rows::default(), Scratch::default());
            for observation in chunk {
                let first = means.len();
                means.resize(first + integrand.size(observation), 0.0);
                let (sums, mut shift, mut total) = (&mut means[first..], f64::NEG_INFINITY, 0.0);
                self.aim(&mut worker.cursor, observation, theta);
let outcome = self.for_each_block(&mut worker.cursor, observation, &request, |theta, block, adapter| {
                    weights.reshape(1, block.width());
                    let log_values = &mut block.log_values[0];
                    log_values[block.used..].fill(f64::NEG_INFINITY);
                    let highest = vectorized!(simd => largest(simd, log_values))?;
                    if highest == f64::NEG_INFINITY {
                        return Ok(());
                    }
                    if highest > shift {
                        let factor = libm::exp(shift - highest);
                        sums.iter_mut().chain([&mut total]).for_each(|sum| *sum *= factor);
                        shift = highest;
                    }
                    total += vectorized!(simd => {
                        for (weight, log_value) in vectors_mut(&mut weights[0]).iter_mut().zip(vectors(log_values)) {
                            *weight = *simd::exp(load(simd, log_value) - shift);
                        }
                        simd::sum(simd, &weights[0])
                    });
                    let at = adapter.map_or(theta, |adapter| adapter.theta());
                    integrand.add(observation, at, &block.draws, &weights[0], sums, &mut scratch);
                    Ok(())
                });
                sums.iter_mut().for_each(|sum| *sum /= total);
                let fault = match outcome {
                    Err(fault) => fault,
                    Ok(()) if total == 0.0 => Fault::AlwaysZero,
                    Ok(()) if !sums.iter().sum::<f64>().is_finite() => Fault::Expectation,
                    Ok(()) => continue,
                };
                return Err(self.explain(observation, fault));
            }
            Ok(means)
        })?;
        Ok(parts.concat())
    }
}
