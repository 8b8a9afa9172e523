//! Learning a proposal from the integrand, before any point is counted.

use super::Integrator;
use super::batch::{BLOCK, Batch, Integrand};
use crate::mc::proposal::MAX_ADAPTED_DIMENSION;
use crate::mc::{Draws, Proposal, Sampler, WeightedPoints};
use crate::{Error, Result};

const MOST_ROUNDS: u64 = 40;

/// Replicates that no estimate uses.
const FIRST_REPLICATE: u64 = 1 << 48;

impl Integrator {
    /// The proposal that matches the size of the integrand's first output.
    pub(super) fn learn(&self, integrand: Integrand) -> Result<Proposal> {
        if self.dimension > MAX_ADAPTED_DIMENSION {
            return Err(Error::invalid(
                "adapted draws",
                format!("they have at most {MAX_ADAPTED_DIMENSION} dimensions"),
            ));
        }
        let count = Proposal::points_to_learn(self.dimension).max(4 * BLOCK);
        let sampler = Sampler::new(Draws::sobol(count), self.seed, self.dimension)?;
        let (mut proposal, mut sample, mut batch) = (
            Proposal::standard(self.dimension),
            WeightedPoints::default(),
            Batch::default(),
        );
        sample.points.reshape(self.dimension, count);
        sample.log_weights.reshape(1, count);
        for round in 0..MOST_ROUNDS {
            sampler.open(&mut batch.stream, 0, FIRST_REPLICATE + round);
            for first in (0..count).step_by(BLOCK) {
                self.draw(&mut batch, &sampler, Some(&mut proposal), first, BLOCK);
                (0..self.dimension).for_each(|row| {
                    sample.points[row][first..][..BLOCK].copy_from_slice(&batch.points[row])
                });
                self.evaluate(&mut batch, true, integrand)?;
                let terms = batch.logs.iter().zip(&batch.values[0]);
                sample.log_weights[0][first..]
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(out, (log, value))| *out = log + libm::log(value.abs()));
            }
            let largest = sample.log_weights[0]
                .iter()
                .copied()
                .fold(f64::NEG_INFINITY, f64::max);
            if proposal.learn(&mut sample, largest, round) {
                break;
            }
        }
        Ok(proposal)
    }
}
