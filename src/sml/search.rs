//! The way from a start to the maximum under given draws.

use nalgebra::DVector;

use super::newton::Search;
use super::quadratic::Quadratic;
use super::survey::Survey;
use super::{Criterion, Fit, ParameterSpec, Stop, shared, signs};
use crate::Result;

/// The scaled gradient below which a fit under fixed draws has converged.
const TOLERANCE: f64 = 1e-7;

/// The state that a fit's successive searches share.
#[derive(Clone, Debug)]
pub(super) struct Progress {
    pub specs: Vec<ParameterSpec>,
    pub theta: DVector<f64>,
    pub iterations: usize,
    max_iterations: usize,
}

impl Progress {
    pub fn new(specs: Vec<ParameterSpec>, max_iterations: usize) -> Self {
        let mut theta = DVector::from_iterator(specs.len(), specs.iter().map(|spec| spec.start));
        signs::make_positive(&specs, &mut theta);
        Self {
            specs,
            theta,
            iterations: 0,
            max_iterations,
        }
    }

    /// Maximises exactly this criterion, after cheap steps on an eighth of its draws.
    pub fn fit_fixed(&mut self, criterion: &Criterion) -> Result<Fit> {
        let few = (criterion.draws.count() / 8).next_multiple_of(32);
        if !criterion.is_exact() && 3 * few <= criterion.draws.count() && few > 0 {
            let rough = Criterion::new(
                criterion.model,
                criterion.draws.with_count(few),
                criterion.seed,
            )?;
            let start = self.theta.clone();
            // Whatever goes wrong with few draws, the real criterion has the last word.
            match self.climb(&rough, 0.5, self.max_iterations / 4) {
                Ok(Stop::Converged { .. } | Stop::IterationLimit { .. }) => {
                    drop(signs::make_positive(&self.specs, &mut self.theta))
                }
                _ => self.theta = start,
            }
        }
        let (stop, mut survey) = self.converge(criterion, TOLERANCE)?;
        if stop.is_converged() && criterion.draws.is_shared() && !criterion.is_exact() {
            shared::measure(criterion, self, &mut survey)?;
        }
        Fit::new(criterion, self, stop, survey)
    }

    /// One run of the solver, of at most `most` iterations.
    pub fn climb(&mut self, criterion: &Criterion, tolerance: f64, most: usize) -> Result<Stop> {
        let max_iterations = most.min(self.max_iterations - self.iterations);
        let search = Search {
            specs: &self.specs,
            size: criterion.size,
            tolerance,
            max_iterations,
        };
        let outcome = search.maximise(&|theta| criterion.evaluate(theta), self.theta.clone())?;
        self.theta = outcome.theta;
        self.iterations += outcome.iterations;
        Ok(outcome.stop)
    }

    /// Climbs to a maximum with positive spreads, and surveys it.
    pub fn converge(&mut self, criterion: &Criterion, limit: f64) -> Result<(Stop, Survey)> {
        let mut negated = Vec::new();
        // A Newton step squares the gradient, and the survey checks that the last one did.
        let mut tolerance = limit.sqrt();
        loop {
            let stop = self.climb(criterion, tolerance, usize::MAX)?;
            let columns = signs::make_positive(&self.specs, &mut self.theta);
            if stop.is_converged() && !columns.is_empty() {
                // Finite draws are not symmetric, so the mirror image is not quite a maximum.
                // A column that crosses zero twice has its maximum there, or next to it.
                for column in columns {
                    if negated.contains(&column) {
                        signs::bound_diagonal(&mut self.specs, column);
                    }
                    negated.push(column);
                }
                continue;
            }
            let survey = criterion.survey(self.theta.as_slice())?;
            if !stop.is_converged() {
                return Ok((stop, survey));
            }
            let quadratic = Quadratic::within_bounds(
                &survey.evaluation,
                &self.theta,
                &self.specs,
                criterion.size,
            );
            let gradient = quadratic.scaled_gradient();
            if gradient <= limit && quadratic.flat_parameters().is_empty() {
                return Ok((Stop::Converged { gradient, limit }, survey));
            }
            if tolerance == limit {
                return Ok((
                    Stop::Stalled {
                        gradient,
                        obstacle: None,
                    },
                    survey,
                ));
            }
            tolerance = limit;
        }
    }
}
