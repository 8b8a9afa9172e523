//! The way to the maximum of the exact likelihood, on adapted draws.

use nalgebra::DVector;

use super::climber::Climber;
use super::judge::Judge;
use super::signs;
use crate::Result;
use crate::mc::{Draws, Proposal};

use crate::sml::{Criterion, Fit, Latent, Stage, Stop};

/// Newton steps between adaptations while the maximum is far: proposals soon go stale.
const STEPS_PER_LESSON: usize = 2;
const MOST_LESSONS: usize = 40;

/// Each round's draws are copies that no earlier round has seen.
const COPIES_PER_ROUND: u64 = 1 << 16;

/// The most draws that measure a fixed-draw fit's distance from the exact one.
const MOST_FOR_DISTANCE: usize = 8192;

/// What the default fit must reach, and what it may spend.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Goal {
    pub target: f64,
    pub max_draws: usize,
}

/// The draws that suffice to find the maximum's neighbourhood.
pub(crate) fn scouting_draws(latent: Latent) -> usize {
    // No proposal smooths the integrand in uniform variables. On a few dozen draws a probit's
    // criterion has spikes beside a singular covariance, and a search that reaches one stays there.
    let fewest = if latent.uniform > 0 { 256 } else { 32 };
    (Proposal::points_to_learn(latent.normal) / 2).clamp(fewest, 512)
}

impl Climber<'_> {
    /// Raises the draws until the goal is met on a scramble that played no part in choosing them.
    pub fn fit_exact(&mut self, criterion: &mut Criterion, goal: Goal) -> Result<Fit> {
        let stop = self.approach(criterion, self.near(criterion))?;
        if let Some(fit) = self.unidentified(criterion)? {
            return Ok(fit);
        }
        criterion.adapt(self.theta.as_slice())?;
        let survey = criterion.survey(self.theta.as_slice(), true)?;
        // The approach stops short of the tolerance, so its end is no maximum yet.
        let mut ending = match stop {
            Stop::Converged { gradient, .. } => (Stop::IterationLimit { gradient }, survey),
            other => (other, survey),
        };
        let (mut judge, mut failures) = (Judge::default(), 0);
        for round in 0.. {
            let (fit, accuracy) = judge.assess(self, criterion, ending, goal.target)?;
            let mut fit = Fit {
                target: Some(goal.target),
                ..fit
            };
            let is_met = accuracy.worst <= goal.target;
            // Noise can stall a search or bend its Hessian, so one failure earns more draws.
            failures += usize::from(round > 0 && !fit.stop.is_converged());
            let has_failed = !fit.stop.is_converged()
                && (failures > 1 || self.is_spent() || matches!(fit.stop, Stop::Separation { .. }));
            if has_failed || (is_met && fit.stop.is_converged()) {
                return Ok(fit);
            }
            let dimension = criterion.latent.dimension();
            // Beside edges, noise alone can make a maximum next to zero.
            let may_pin = round > 0 && (!criterion.has_edges() || accuracy.of_means <= goal.target);
            let has_changed = (may_pin
                && signs::pin_empty_columns(&mut self.specs, &mut self.theta, &accuracy.variances))
                || accuracy.raise(
                    criterion.counts_mut(),
                    goal.target,
                    goal.max_draws,
                    dimension,
                );
            if !has_changed && fit.stop.is_converged() {
                fit.stop = Stop::DrawLimit {
                    error: accuracy.worst,
                    target: goal.target,
                };
                return Ok(fit);
            }

            criterion.first_copy += COPIES_PER_ROUND;
            self.stage = Stage::Refining;
            // Newton's steps close in slowly on a maximum among spikes.
            let share = if criterion.has_edges() { 0.4 } else { 0.1 };
            ending = self.settle(criterion, share * goal.target, true)?;
        }
        unreachable!("each round raises the draws towards their cap, pins a column or ends the fit")
    }

    /// Fits on adapted draws of a fixed count.
    pub fn fit_adapted(&mut self, criterion: &mut Criterion) -> Result<Fit> {
        let count = criterion.draws.count();
        let few = count.min(scouting_draws(criterion.latent));
        criterion.counts_mut().fill(few);
        self.approach(criterion, self.near(criterion))?;
        if let Some(fit) = self.unidentified(criterion)? {
            return Ok(fit);
        }
        criterion.counts_mut().fill(count);
        self.finish(criterion)
    }

    /// The failed fit, if parameters are collinear.
    fn unidentified(&self, criterion: &Criterion) -> Result<Option<Fit>> {
        let fit = |stop| {
            self.conclude(
                criterion,
                stop,
                &criterion.survey(self.theta.as_slice(), false)?,
            )
        };
        self.collinearity(criterion).map(fit).transpose()
    }

    /// θ minus the maximiser of the exact likelihood, if that can be found from here.
    pub fn distance_to_exact(&self, plain: &Criterion) -> Result<Option<DVector<f64>>> {
        if plain.latent.normal == 0 {
            return Ok(None);
        }
        let count = (plain.draws.count() / 4).next_power_of_two().clamp(
            (4 * scouting_draws(plain.latent)).min(512),
            MOST_FOR_DISTANCE,
        );
        let Ok(mut criterion) =
            Criterion::new(plain.model, Draws::sobol(count).adapted(), plain.seed)
        else {
            return Ok(None);
        };
        criterion.first_copy = COPIES_PER_ROUND;
        let mut climber = self.restarted(Stage::Checking);
        match climber.approach(&mut criterion, 1.5 * self.near(plain)) {
            Ok(stop) => Ok(stop.is_converged().then(|| &self.theta - climber.theta)),
            Err(crate::Error::NotFinite { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The scaled gradient at which every parameter may be half a standard error off.
    fn near(&self, criterion: &Criterion) -> f64 {
        0.5 * (criterion.parameters.len() as f64).sqrt()
    }

    /// Adapts and climbs by turns, until a single step from fresh proposals is enough.
    fn approach(&mut self, criterion: &mut Criterion, tolerance: f64) -> Result<Stop> {
        let mut lessons = 0;
        loop {
            criterion.adapt(self.theta.as_slice())?;
            let before = self.iterations;
            let stop = self.climb(criterion, tolerance, STEPS_PER_LESSON)?;
            self.make_positive(criterion);
            lessons += 1;
            let is_under_way = match stop {
                Stop::Converged { .. } => self.iterations - before > 1,
                Stop::IterationLimit { .. } => !self.is_spent(),
                _ => false,
            };
            if !is_under_way || lessons == MOST_LESSONS {
                return Ok(stop);
            }
        }
    }
}
