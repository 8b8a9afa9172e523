//! Rounds of points, until the tolerance is met.

use std::f64::consts::LN_2;
use std::fmt;

use super::Integrator;
use super::batch::Integrand;
use super::domain::Domain;
use super::job::{Job, Tally};
use super::tails::DECISIVE;
use crate::mc::draws::Design;
use crate::mc::moments::Moments;
use crate::mc::{Draws, Estimate, Estimates, Sampler};
use crate::simd::LANES;
use crate::{Error, Result};

/// Independent randomisations of a design whose points depend on each other.
const SETS: usize = 16;

const DEFAULT_TOLERANCE: f64 = 1e-3;
const MOST_IN_A_SET: usize = u32::MAX as usize;

/// Why an estimate is not to be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Doubt {
    /// The evaluations reached their cap before the tolerance was met. Its error is honest.
    ToleranceMissed,
    /// The integrand was zero at every point, so the draws may have missed all that matters.
    AllZero,
    /// A handful of points carry the variance, which looks infinite.
    HeavyTail,
}

impl Integrator {
    pub(super) fn run(&self, integrand: Integrand) -> Result<Estimates> {
        let draws = self.checked_draws()?;
        let is_open_ended = self.draws.is_none()
            || self
                .absolute_tolerance
                .or(self.relative_tolerance)
                .is_some();
        let sets = if draws.replicate_size().is_some() {
            1
        } else {
            SETS
        };
        // Whole blocks, so that a later round can go on from this one's end.
        let mut count = match is_open_ended {
            true => draws
                .count()
                .checked_next_multiple_of(LANES)
                .unwrap_or(usize::MAX)
                .min(self.max_evaluations / sets / LANES * LANES),
            false => draws.count(),
        };
        if count == 0 && draws.count() > 0 {
            return Err(Error::invalid(
                "the cap on evaluations",
                format!("it must be at least {}", sets * LANES),
            ));
        }
        Sampler::new(draws.with_count(count), self.seed, self.dimension)?;
        let job = Job::new(self, integrand, draws)?;
        let (mut tallies, mut done, mut evaluations) = (Vec::<Tally>::new(), 0, 0);
        let mut log_spreads = Vec::<f64>::new();
        loop {
            let fresh = job.round(0..sets, done..count)?;
            tallies = if done == 0 {
                fresh
            } else {
                tallies
                    .into_iter()
                    .zip(fresh)
                    .map(|(old, new)| old.merged(new))
                    .collect()
            };
            evaluations += sets * (count - done);
            let (mut total, mut points) = (job.total(&tallies, sets * count), sets * count);
            if !is_open_ended
                && total
                    .extremes
                    .iter()
                    .any(|extremes| extremes.are_too_heavy(points, points >= DECISIVE))
            {
                points = job.look_again(&mut total, sets, count)?;
                evaluations = points;
            }
            // Stopping favours a round whose spread is small by luck, so the error is not taken to
            // fall faster than a doubling can make it.
            let spreads = total.moments.each.iter().map(Moments::log_error).collect();
            let earlier = std::mem::replace(&mut log_spreads, spreads);
            for (output, log_spread) in earlier.into_iter().enumerate().filter(|_| sets > 1) {
                total.moments.raise_error(
                    output,
                    log_spread - LN_2 * (1.0 + 1.0 / self.dimension as f64),
                );
            }
            let (estimates, doubt) = self.judge(total, points, is_open_ended)?;
            let Some((estimate, doubt)) = doubt else {
                return Ok(estimates);
            };
            // A Latin hypercube cannot be extended.
            done = if draws.design == Design::LatinHypercube {
                0
            } else {
                count
            };
            count = count.saturating_mul(2);
            if !is_open_ended
                || count > MOST_IN_A_SET
                || sets * (count - done) > self.max_evaluations - evaluations
            {
                return Err(Error::Inexact {
                    estimate,
                    doubt,
                    evaluations,
                });
            }
        }
    }

    fn checked_draws(&self) -> Result<Draws> {
        if self.dimension == 0 {
            return Err(Error::invalid(
                "dimension",
                "an integral needs at least one variable",
            ));
        }
        if let Some(bad) = [self.absolute_tolerance, self.relative_tolerance]
            .into_iter()
            .flatten()
            .find(|t| t.is_nan() || *t < 0.0)
        {
            return Err(Error::invalid(
                "the tolerance",
                format!("{bad} is not zero or more"),
            ));
        }
        match (&self.domain, self.draws) {
            (Domain::Sampled(_), None) => Ok(Draws::pseudo_random(SETS * self.first_count)),
            (Domain::Sampled(_), Some(draws))
                if draws.design != Design::PseudoRandom || draws.is_adapted() =>
            {
                Err(Error::invalid(
                    draws.to_string(),
                    "a sampler makes its own points, so it takes plain pseudo-random draws",
                ))
            }
            (_, draws) => Ok(draws.unwrap_or(Draws::sobol(self.first_count))),
        }
    }

    /// The estimates so far, and the first of them that is in doubt.
    fn judge(
        &self,
        Tally { moments, extremes }: Tally,
        points: usize,
        has_tolerance: bool,
    ) -> Result<(Estimates, Option<(Estimate, Doubt)>)> {
        let estimates = Estimates::new(moments)?;
        let relative = self
            .relative_tolerance
            .unwrap_or(if self.absolute_tolerance.is_some() {
                0.0
            } else {
                DEFAULT_TOLERANCE
            });
        let each = estimates.each();
        if each.iter().all(Estimate::is_all_zero) {
            return Ok((estimates, Some((each[0], Doubt::AllZero))));
        }
        let doubt = each
            .into_iter()
            .zip(&extremes)
            .find_map(|(estimate, extremes)| {
                // A jump or a rare event can hide between the points of every set. Until the points
                // are many, the tolerance must leave room for three points' worth of one.
                let log_size = estimate.moments.log_size();
                let log_jump = match estimate.nothing_varied() {
                    _ if self.is_smooth || points >= DECISIVE.min(self.max_evaluations / 2) => {
                        f64::NEG_INFINITY
                    }
                    true => log_size,
                    false if self.dimension <= 2 => extremes.largest(),
                    false => f64::NEG_INFINITY,
                };
                let log_error = estimate
                    .moments
                    .log_error()
                    .max(log_jump + libm::log(3.0 / points as f64));
                let is_precise = log_error <= libm::log(relative) + log_size
                    || self
                        .absolute_tolerance
                        .is_some_and(|limit| log_error <= libm::log(limit));
                if extremes.are_too_heavy(points, !has_tolerance || points >= DECISIVE) {
                    Some((estimate, Doubt::HeavyTail))
                } else {
                    (has_tolerance && !is_precise).then_some((estimate, Doubt::ToleranceMissed))
                }
            });
        Ok((estimates, doubt))
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ToleranceMissed => "the tolerance was not met; raise `max_evaluations`, or give an absolute tolerance if the integral may be zero",
            Self::AllZero => "the integrand was zero at every point, so nothing varied; if the integral is not zero, sample by importance",
            Self::HeavyTail => "the integrand's tail is too heavy for a standard error, since a few points carry its variance; change variables, or sample by importance",
        })
    }
}
