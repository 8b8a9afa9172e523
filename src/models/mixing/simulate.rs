//! Drawing people's coefficients, to simulate data.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::{Chain, Mixing};
use crate::simd::{LANES, Rows};
use crate::sml;
use crate::{Error, Result};

impl Mixing {
    /// Calls `visit(person, β, generator)` for each person, given every parameter by name.
    pub fn simulate(
        &self,
        people: usize,
        parameters: impl IntoIterator<Item = (impl AsRef<str>, f64)>,
        seed: u64,
        mut visit: impl FnMut(usize, &[f64], &mut ChaCha8Rng) -> Result<()>,
    ) -> Result<()> {
        let theta = self.theta_from(parameters)?;
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        // Not the stream of a design that the user drew from the same seed.
        rng.set_stream(u64::MAX);
        let (mut draws, mut chain) = (Rows::default(), Chain::default());
        draws.reshape(self.dimension, LANES);
        let mut beta = vec![0.0; self.coefficients.len()];
        for person in 0..people {
            let lane = person % LANES;
            if lane == 0 {
                draws.all_mut().fill_with(|| rng.sample(StandardNormal));
            }
            self.set_coefficients(person, &theta, &draws, &mut chain);
            beta.iter_mut()
                .enumerate()
                .for_each(|(k, beta)| *beta = chain.beta[k][lane]);
            visit(person, &beta, &mut rng)?;
        }
        Ok(())
    }

    fn theta_from(
        &self,
        named: impl IntoIterator<Item = (impl AsRef<str>, f64)>,
    ) -> Result<Vec<f64>> {
        let mut theta = vec![f64::NAN; self.parameters.len()];
        for (name, value) in named {
            let names = self.parameters.iter().map(|spec| spec.name.as_str());
            theta[sml::position(names, name.as_ref())?] = value;
        }
        let mut given = self.parameters.iter().zip(&theta);
        match given.find(|(spec, value)| !value.is_finite() || spec.clamp(**value) != **value) {
            Some((spec, _)) => Err(Error::invalid(
                format!("parameter `{}`", spec.name),
                "it needs a finite value, within its range",
            )),
            None => Ok(theta),
        }
    }
}
