//! The way from a start to the maximum under given draws.

use nalgebra::{DMatrix, DVector};

use super::newton::{Objective, Search};
use super::observer::Observer;
use super::quadratic::Quadratic;
use super::quasi_newton::Updated;
use super::shared;
use super::signs;
use crate::Result;
use crate::sml::pass::survey::Survey;
use crate::sml::{Criterion, Fit, ParameterSpec, Progress, Stage, Stop};

/// The scaled gradient below which a fit under fixed draws has converged.
const TOLERANCE: f64 = 1e-7;

/// The scaled gradient within which the Hessian hardly changes on the way to the maximum.
const NEAR: f64 = 0.3;

/// A step on a borrowed Hessian should divide the gradient by at least this.
const CONTRACTION: f64 = 3.0;

/// A search that needs more steps than this has left its proposals behind, and would go on to
/// climb the spikes of their weights.
const FRESH_STEPS: usize = 3;

/// The state that a fit's successive searches share.
#[derive(Clone, Debug)]
pub(crate) struct Climber<'a> {
    pub specs: Vec<ParameterSpec>,
    pub theta: DVector<f64>,
    pub iterations: usize,
    pub stage: Stage,
    /// The latest Hessian, of whatever criterion.
    pub hessian: Option<DMatrix<f64>>,
    max_iterations: usize,
    observer: Option<&'a Observer>,
}

impl<'a> Climber<'a> {
    pub fn new(
        specs: Vec<ParameterSpec>,
        max_iterations: usize,
        observer: Option<&'a Observer>,
    ) -> Self {
        let mut theta = DVector::from_iterator(specs.len(), specs.iter().map(|spec| spec.start));
        signs::make_positive(&specs, &mut theta);
        Self {
            specs,
            theta,
            iterations: 0,
            stage: Stage::Approaching,
            hessian: None,
            max_iterations,
            observer,
        }
    }

    /// A search from here with iterations of its own.
    pub fn restarted(&self, stage: Stage) -> Self {
        Self {
            stage,
            max_iterations: self.iterations.saturating_add(self.max_iterations),
            ..self.clone()
        }
    }

    pub fn iterations_left(&self) -> usize {
        self.max_iterations - self.iterations
    }

    pub fn is_spent(&self) -> bool {
        self.iterations_left() == 0
    }

    /// Converges on this criterion, and reports.
    pub fn finish(&mut self, criterion: &mut Criterion) -> Result<Fit> {
        self.stage = Stage::Refining;
        let (stop, mut survey) = self.settle(criterion, TOLERANCE, false)?;
        if stop.is_converged() && criterion.draws.is_shared() && !criterion.is_exact() {
            self.stage = Stage::Checking;
            shared::measure(criterion, self, &mut survey)?;
        }
        self.conclude(criterion, stop, &survey)
    }

    /// The fit at the present point, unless a look around shows that it is no maximum.
    pub fn conclude(&self, criterion: &Criterion, stop: Stop, survey: &Survey) -> Result<Fit> {
        let mut fit = Fit::new(
            criterion,
            &self.specs,
            &self.theta,
            self.iterations,
            stop,
            survey,
        )?;
        if fit.stop.is_converged()
            && let Some(stop) = self
                .separation(criterion, &fit)
                .or_else(|| self.endless_spread(criterion, &fit))
        {
            fit.stop = stop;
        }
        if !fit.stop.is_hopeless() {
            let set = fit.set_covariance(fit.kind);
            if fit.stop.is_converged() {
                set?;
            }
        }
        Ok(fit)
    }

    pub fn search(
        &self,
        criterion: &Criterion,
        tolerance: f64,
        max_iterations: usize,
    ) -> Search<'_> {
        Search {
            specs: &self.specs,
            size: criterion.size,
            tolerance,
            max_iterations,
        }
    }

    /// One run of the solver, of at most `most` iterations.
    pub fn climb(&mut self, criterion: &Criterion, tolerance: f64, most: usize) -> Result<Stop> {
        self.climb_on(
            criterion,
            &|theta| criterion.evaluate(theta),
            tolerance,
            most,
        )
    }

    /// Climbs by gradients alone, if the latest Hessian can stand in for this criterion's. Gives the
    /// stop if it met the tolerance.
    fn coast(
        &mut self,
        criterion: &Criterion,
        tolerance: f64,
        most: usize,
    ) -> Result<Option<Stop>> {
        let hessian = self.hessian.take().filter(|_| !criterion.has_edges());
        let Some(updated) =
            hessian.and_then(|hessian| Updated::new(criterion, hessian, &self.specs))
        else {
            return Ok(None);
        };
        let objective = |theta: &[f64]| updated.evaluate(theta);
        let stop = self.climb_on(
            criterion,
            &objective,
            tolerance,
            most.min(self.iterations_left() / 4),
        )?;
        Ok(Some(stop).filter(Stop::is_converged))
    }

    fn climb_on(
        &mut self,
        criterion: &Criterion,
        objective: Objective,
        tolerance: f64,
        most: usize,
    ) -> Result<Stop> {
        let search = self.search(criterion, tolerance, most.min(self.iterations_left()));
        let observe =
            |steps: usize, theta: &[f64], value: f64| self.observe(criterion, steps, theta, value);
        let outcome = search.maximise(objective, self.theta.clone(), &observe)?;
        (self.theta, self.hessian) = (outcome.theta, Some(outcome.hessian));
        self.iterations += outcome.iterations;
        Ok(outcome.stop)
    }

    /// Tells the observer of a point `steps` further on, where Q has this value.
    pub fn observe(
        &self,
        criterion: &Criterion,
        steps: usize,
        theta: &[f64],
        value: f64,
    ) -> Result<()> {
        let Some(observer) = self.observer else {
            return Ok(());
        };
        let progress = Progress {
            stage: self.stage,
            iteration: self.iterations + steps,
            log_likelihood: value * criterion.total_weight,
            draws: criterion.mean_draws(),
            estimates: theta,
        };
        observer.tell(&progress, &self.specs)
    }

    /// Turns L's diagonal positive, and returns the columns that it negated.
    pub fn make_positive(&mut self, criterion: &mut Criterion) -> Vec<usize> {
        let columns = signs::make_positive(&self.specs, &mut self.theta);
        if let Some(hessian) = &mut self.hessian {
            signs::mirror(&self.specs, &columns, hessian);
        }
        if let Some(adaptation) = criterion
            .adaptation
            .as_mut()
            .filter(|_| !columns.is_empty())
        {
            adaptation.mirror(&columns);
        }
        columns
    }

    /// Climbs to a maximum with positive spreads, and surveys it.
    pub fn settle(
        &mut self,
        criterion: &mut Criterion,
        limit: f64,
        with_scatter: bool,
    ) -> Result<(Stop, Survey)> {
        criterion.adapt(self.theta.as_slice())?;
        // A Newton step squares the gradient, and the survey checks that the last one did. Among
        // spikes, even a short step can leave the concave part.
        let tolerances = [
            limit.sqrt().max(limit),
            0.5 * limit,
            0.05 * limit,
            0.005 * limit,
        ];
        let mut tolerances = &tolerances[..if criterion.has_edges() { 4 } else { 2 }];
        // For a rough limit gradients suffice. A second try borrows the survey's own Hessian.
        let mut coasts = 0..if limit > TOLERANCE { 2 } else { 0 };
        if coasts.is_empty() {
            self.coast(criterion, NEAR, self.theta.len())?;
        }
        loop {
            let coast = |_| self.coast(criterion, CONTRACTION * limit, 2 * FRESH_STEPS);
            let stop = if let Some(stop) = coasts.next().map(coast).transpose()?.flatten() {
                self.make_positive(criterion);
                stop
            } else {
                let tolerance = tolerances[0];
                (coasts, tolerances) = (0..0, &tolerances[1..]);
                match criterion.adaptation {
                    Some(_) => self.climb_adapting(criterion, tolerance)?,
                    None => self.climb_to_positive(criterion, tolerance)?,
                }
            };
            let survey = criterion.survey(self.theta.as_slice(), with_scatter)?;
            self.hessian = Some(survey.evaluation.hessian.clone());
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
            if gradient <= limit && !quadratic.is_saddle() && quadratic.flat_parameters().is_empty()
            {
                return Ok((Stop::Converged { gradient, limit }, survey));
            }
            if tolerances.is_empty() {
                return Ok((
                    Stop::Stalled {
                        gradient,
                        obstacle: None,
                    },
                    survey,
                ));
            }
        }
    }

    /// Climbs on adapted draws, and fits them anew whenever the search has left them behind.
    fn climb_adapting(&mut self, criterion: &mut Criterion, tolerance: f64) -> Result<Stop> {
        let mut most = FRESH_STEPS;
        loop {
            let stop = self.climb(criterion, tolerance, most)?;
            self.make_positive(criterion);
            if !matches!(stop, Stop::IterationLimit { .. }) || self.is_spent() {
                return Ok(stop);
            }
            criterion.adapt(self.theta.as_slice())?;
            most += 1;
        }
    }

    /// Climbs on plain draws. They are not mirrored with L, so a maximum's image is not quite one.
    fn climb_to_positive(&mut self, criterion: &mut Criterion, tolerance: f64) -> Result<Stop> {
        let mut negated = Vec::new();
        // Most signs show a standard error away, where turning them wastes few steps.
        if !criterion.is_exact()
            && let stop @ Stop::Converged { gradient, .. } =
                self.climb(criterion, 1.0, usize::MAX)?
        {
            negated = self.make_positive(criterion);
            if !negated.is_empty() {
                (0..criterion.latent.normal)
                    .for_each(|column| signs::bound_lone_spread(&mut self.specs, column));
            } else if gradient <= tolerance {
                return Ok(stop);
            } else if gradient <= NEAR && tolerance > TOLERANCE {
                // A Hessian from this far off errs by about a tenth of that share, as does its step.
                let stop = self.coast(criterion, TOLERANCE / (0.2 * gradient), FRESH_STEPS)?;
                negated = self.make_positive(criterion);
                if let Some(stop) = stop.filter(|_| negated.is_empty()) {
                    return Ok(stop);
                }
            }
        }
        loop {
            let stop = self.climb(criterion, tolerance, usize::MAX)?;
            let columns = self.make_positive(criterion);
            if !stop.is_converged() || columns.is_empty() {
                return Ok(stop);
            }
            // A column that crosses zero twice has its maximum there, or next to it.
            for column in columns {
                if negated.contains(&column) {
                    signs::bound_diagonal(&mut self.specs, column);
                }
                negated.push(column);
            }
        }
    }
}
