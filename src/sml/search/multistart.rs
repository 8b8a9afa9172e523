//! Fits from many starts.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::mc::Draws;
use crate::sml::{Criterion, Estimator, Fit, Model};
use crate::{Error, Result};

/// The distinct maxima that [`Estimator::multistart`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Optima {
    /// Highest likelihood first; never empty.
    pub found: Vec<Optimum>,
    /// Why the other starts led nowhere.
    pub failures: Vec<Error>,
}

/// One local maximum.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimum {
    /// The fit from the earliest start that reached it.
    pub fit: Fit,
    /// How many starts did.
    pub starts: usize,
}

impl Optima {
    /// The fit with the highest likelihood.
    pub fn best(&self) -> &Fit {
        &self.found[0].fit
    }
}

impl Estimator {
    /// Fits from the usual start and from `starts − 1` random ones around it, drawn from the seed.
    ///
    /// Each parameter is scattered by its own size or, if that is more, by twice the change that
    /// one observation can just detect. Two fits are one maximum if no estimate differs by more
    /// than a tenth of a standard error plus four simulation errors.
    ///
    /// # Errors
    ///
    /// The usual start's error, if no start converges; or a cancellation.
    pub fn multistart(&self, model: &dyn Model, starts: usize) -> Result<Optima> {
        let mut criterion = Criterion::new(model, Draws::sobol(64).adapted(), self.seed)?;
        let specs = self.specs(&criterion)?;
        let centre: Vec<f64> = specs.iter().map(|spec| spec.start).collect();
        criterion.adapt(&centre)?;
        let at = criterion.evaluate(&centre)?;
        let units = at
            .hessian
            .diagonal()
            .abs()
            .sup(&at.score_squares)
            .map(|square| {
                if square > 0.0 {
                    square.sqrt().recip()
                } else {
                    1.0
                }
            });
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        rng.set_stream(u64::MAX - 1);
        let mut optima = Optima {
            found: Vec::new(),
            failures: Vec::new(),
        };
        for start in 0..starts {
            let mut specs = specs.clone();
            for (spec, unit) in specs.iter_mut().zip(&units).filter(|_| start > 0) {
                let value = spec.start
                    + spec.start.abs().max(2.0 * unit) * rng.sample::<f64, _>(StandardNormal);
                // A bound may be outside the domain, so stop short of it.
                spec.start = if spec.clamp(value) == value {
                    value
                } else {
                    spec.start.midpoint(spec.clamp(value))
                };
            }
            match self.fit_from(model, Some(specs)) {
                Ok(fit) => match optima
                    .found
                    .iter_mut()
                    .find(|optimum| is_same(&optimum.fit, &fit))
                {
                    Some(optimum) => optimum.starts += 1,
                    None => optima.found.push(Optimum { fit, starts: 1 }),
                },
                Err(error @ Error::Cancelled { .. }) => return Err(error),
                Err(error) => optima.failures.push(error),
            }
        }
        if optima.found.is_empty() {
            return Err(optima
                .failures
                .into_iter()
                .next()
                .unwrap_or(Error::invalid("the number of starts", "it is zero")));
        }
        optima
            .found
            .sort_by(|a, b| b.fit.log_likelihood.total_cmp(&a.fit.log_likelihood));
        Ok(optima)
    }
}

fn is_same(one: &Fit, other: &Fit) -> bool {
    // Fixed draws are the same for both, so their noise is no reason to differ.
    let is_redrawn = one.draws.is_some_and(|draws| draws.is_adapted());
    one.parameters.iter().zip(&other.parameters).all(|(a, b)| {
        let noise = if is_redrawn {
            a.simulation_error.hypot(b.simulation_error)
        } else {
            0.0
        };
        (a.estimate - b.estimate).abs() <= 0.1 * a.std_error.max(b.std_error) + 4.0 * noise
    })
}
