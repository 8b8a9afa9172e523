//! The way to the maximum under draws that the user chose.

use super::climber::Climber;
use crate::sml::{Criterion, Fit, ParameterSpec, Stop};
use crate::{Error, Result};

/// Where the typical observation rests on fewer effective draws than this, the criterion has many
/// local maxima of very different heights.
const ROUGH: f64 = 5.0;

impl Climber<'_> {
    /// Maximises exactly this criterion. A start that the user has placed is not left for the
    /// maximum on fewer draws, which may lie nearer another of this one's.
    pub fn fit_fixed(&mut self, criterion: &mut Criterion, is_placed: bool) -> Result<Fit> {
        let mut second = self.clone();
        if !is_placed {
            self.scout(criterion)?;
        }
        let mut fit = self.finish(criterion)?;
        if is_rough(&fit) && self.specs.iter().any(is_free_covariance) {
            second.iterations = self.iterations;
            match second.fit_through_independence(criterion) {
                Ok(other)
                    if other.stop.is_converged()
                        && other.log_likelihood > fit.log_likelihood + 1e-6 =>
                {
                    (*self, fit) = (second, other);
                }
                Ok(_) | Err(Error::NotFinite { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        if fit.stop.is_converged()
            && let Some(distance) = self.distance_to_exact(criterion)?
        {
            fit.set_distance(&distance);
        }
        Ok(fit)
    }

    /// Takes cheap steps on an eighth of the draws.
    fn scout(&mut self, criterion: &Criterion) -> Result<()> {
        let few = (criterion.draws.count() / 8).next_multiple_of(32);
        if criterion.is_exact() || 3 * few > criterion.draws.count() || few == 0 {
            return Ok(());
        }
        let mut rough = Criterion::new(
            criterion.model,
            criterion.draws.with_count(few),
            criterion.seed,
        )?;
        let start = self.theta.clone();
        match self.climb(&rough, 0.5, self.iterations_left() / 4) {
            Ok(Stop::Converged { .. } | Stop::IterationLimit { .. }) => {
                drop(self.make_positive(&mut rough))
            }
            // Whatever goes wrong with few draws, the real criterion has the last word.
            Ok(_) | Err(Error::NotFinite { .. }) => (self.theta, self.hessian) = (start, None),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// The customary way to a correlated fit: from the one with L's diagonal alone.
    fn fit_through_independence(&mut self, criterion: &mut Criterion) -> Result<Fit> {
        let free = self.specs.clone();
        for spec in self
            .specs
            .iter_mut()
            .filter(|spec| is_free_covariance(spec))
        {
            (spec.lower, spec.upper) = (spec.start, spec.start);
        }
        self.scout(criterion)?;
        self.climb(criterion, 0.5, usize::MAX)?;
        self.make_positive(criterion);
        self.specs = free;
        self.scout(criterion)?;
        self.finish(criterion)
    }
}

fn is_free_covariance(spec: &ParameterSpec) -> bool {
    spec.column().is_some() && !spec.is_spread() && !spec.is_held()
}

fn is_rough(fit: &Fit) -> bool {
    let effective = fit
        .contributions
        .effective_draws
        .iter()
        .filter(|&&count| count > 0.0);
    let few = effective.clone().filter(|&&count| count < ROUGH);
    fit.stop.is_converged() && 2 * few.count() > effective.count()
}
