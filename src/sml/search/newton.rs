//! A trust-region Newton solver with bounds, run by argmin.

use argmin::core::{
    Executor, IterState, KV, Problem, Solver, State, TerminationReason, TerminationStatus,
};
use nalgebra::{DMatrix, DVector};

use super::quadratic::{Quadratic, points_outside};
use crate::sml::{Evaluation, ParameterSpec, Stop};
use crate::{Error, Result};

/// The trust radius at the start, and the one at which the search has stalled, in scaled units.
const INITIAL_RADIUS: f64 = 10.0;
const LEAST_RADIUS: f64 = 1e-12;

/// The function to maximise. [`Error::NotFinite`] marks a point outside its domain.
pub(crate) type Objective<'a> = &'a dyn Fn(&[f64]) -> Result<Evaluation>;

/// Hears of each point reached: the steps taken to it, θ, and the value there.
pub(crate) type Listener<'a> = &'a dyn Fn(usize, &[f64], f64) -> Result<()>;

type NewtonState = IterState<DVector<f64>, (), (), (), (), f64>;

/// The settings of one search.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Search<'a> {
    pub specs: &'a [ParameterSpec],
    /// The number of observations behind the objective, which is their mean.
    pub size: f64,
    /// The scaled gradient at which to stop.
    pub tolerance: f64,
    pub max_iterations: usize,
}

/// Where a search ended.
#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    /// After convergence this is one Newton step past the last evaluation, which is free.
    pub theta: DVector<f64>,
    /// The objective there, as the quadratic model predicts it.
    pub value: f64,
    /// The Hessian at the last evaluation.
    pub hessian: DMatrix<f64>,
    pub stop: Stop,
    pub iterations: usize,
}

impl Search<'_> {
    pub fn maximise(
        self,
        objective: Objective,
        start: DVector<f64>,
        listener: Listener,
    ) -> Result<Outcome> {
        let at = objective(start.as_slice())?;
        listener(0, start.as_slice(), at.value)?;
        let quadratic = Quadratic::within_bounds(&at, &start, self.specs, self.size);
        let solver = Newton {
            search: self,
            listener,
            largest_scales: quadratic.scales.clone(),
            theta: start,
            at,
            quadratic,
            radius: INITIAL_RADIUS,
            previous_gradient: f64::INFINITY,
            obstacle: None,
        };
        let result = Executor::new(objective, solver)
            .configure(|state| state.max_iters(self.max_iterations as u64))
            .run()
            .map_err(|error| {
                error
                    .downcast()
                    .unwrap_or_else(|other| Error::invalid("the solver", other.to_string()))
            })?;
        let iterations = result.state.get_iter() as usize;
        let solver = result.solver;
        let stop = solver.conclude(objective);
        let theta = if stop.is_converged() {
            solver.trial_point(solver.radius)
        } else {
            solver.theta.clone()
        };
        let value = solver.at.value + solver.predicted_gain(&theta);
        Ok(Outcome {
            theta,
            value,
            hessian: solver.at.hessian,
            stop,
            iterations,
        })
    }
}

struct Newton<'a> {
    listener: Listener<'a>,
    search: Search<'a>,
    theta: DVector<f64>,
    at: Evaluation,
    quadratic: Quadratic,
    radius: f64,
    previous_gradient: f64,
    largest_scales: DVector<f64>,
    obstacle: Option<String>,
}

impl<'a> Solver<Objective<'a>, NewtonState> for Newton<'_> {
    fn name(&self) -> &str {
        "Trust-region Newton"
    }

    fn next_iter(
        &mut self,
        problem: &mut Problem<Objective<'a>>,
        state: NewtonState,
    ) -> std::result::Result<(NewtonState, Option<KV>), argmin::core::Error> {
        while self.radius > LEAST_RADIUS {
            let trial = self.trial_point(self.radius);
            let at = problem.problem("evaluations", |objective| Ok(objective(trial.as_slice())))?;
            if self.consider(trial, at)? {
                break;
            }
        }
        (self.listener)(
            state.get_iter() as usize + 1,
            self.theta.as_slice(),
            self.at.value,
        )?;
        Ok((state.param(self.theta.clone()).cost(-self.at.value), None))
    }

    fn terminate(&mut self, _: &NewtonState) -> TerminationStatus {
        if self.is_stationary() {
            TerminationStatus::Terminated(TerminationReason::SolverConverged)
        } else if self.radius <= LEAST_RADIUS {
            TerminationStatus::Terminated(TerminationReason::SolverExit("stalled".into()))
        } else {
            TerminationStatus::NotTerminated
        }
    }
}

impl Newton<'_> {
    fn is_stationary(&self) -> bool {
        self.quadratic.scaled_gradient() <= self.search.tolerance && !self.quadratic.is_saddle()
    }

    /// The end of the step within `radius`, cut short at the nearest bound.
    fn trial_point(&self, radius: f64) -> DVector<f64> {
        let (specs, theta) = (self.search.specs, &self.theta);
        let mut free = self.quadratic.free().to_vec();
        let mut step = self.quadratic.step(radius);
        while let Some(blocked) = free
            .iter()
            .position(|&p| points_outside(&specs[p], theta[p], step[p]))
        {
            free.remove(blocked);
            step = Quadratic::new(&self.at, free.clone(), self.search.size).step(radius);
        }
        let room = |p: usize| (specs[p].clamp(theta[p] + step[p]) - theta[p]) / step[p];
        let crosses = |&p: &usize| specs[p].clamp(theta[p] + step[p]) != theta[p] + step[p];
        let nearest = free
            .into_iter()
            .filter(crosses)
            .min_by(|&p, &q| room(p).total_cmp(&room(q)));
        let share = nearest.map_or(1.0, room);
        DVector::from_fn(theta.len(), |p, _| {
            // The whole step puts the nearest parameter exactly on its bound.
            specs[p].clamp(theta[p] + step[p] * if Some(p) == nearest { 1.0 } else { share })
        })
    }

    fn predicted_gain(&self, point: &DVector<f64>) -> f64 {
        let step = point - &self.theta;
        step.dot(&(&self.at.gradient + 0.5 * &self.at.hessian * &step))
    }

    /// Moves to the trial point if it is better, and adjusts the radius either way.
    fn consider(&mut self, trial: DVector<f64>, evaluated: Result<Evaluation>) -> Result<bool> {
        let step = &trial - &self.theta;
        let length = step
            .component_mul(&self.quadratic.scales)
            .norm()
            .min(self.radius);
        let at = match evaluated {
            Ok(at) => at,
            Err(error @ Error::NotFinite { .. }) => {
                self.obstacle = Some(error.to_string());
                self.radius = length / 4.0;
                return Ok(false);
            }
            Err(error) => return Err(error),
        };
        let quadratic = Quadratic::within_bounds(&at, &trial, self.search.specs, self.search.size);
        let predicted = self.predicted_gain(&trial);
        let rounding = 1e-13 * self.at.value.abs().max(1.0);
        let gain = at.value - self.at.value;
        // A gain lost in rounding cannot be checked, but the fall of the gradient can.
        let agreement = if predicted > rounding || gain < -rounding {
            gain / predicted.abs()
        } else {
            f64::from(quadratic.scaled_gradient() < 0.9 * self.quadratic.scaled_gradient())
        };
        if agreement > 0.6 {
            self.radius = self.radius.max(3.0 * length);
        } else if agreement < 0.2 || agreement.is_nan() {
            self.radius = length / 3.0;
        }
        let accepted = agreement > 1e-4;
        if accepted {
            self.previous_gradient = self.quadratic.scaled_gradient();
            self.largest_scales = self.largest_scales.sup(&quadratic.scales);
            (self.theta, self.at, self.quadratic) = (trial, at, quadratic);
        }
        Ok(accepted)
    }

    fn conclude(&self, objective: Objective) -> Stop {
        let gradient = self.quadratic.scaled_gradient();
        let flat = self.quadratic.flat_parameters();
        if !self.is_stationary() && self.radius > LEAST_RADIUS {
            Stop::IterationLimit { gradient }
        } else if let Some(runaways) = self.runaways(objective) {
            Stop::Separation {
                parameters: self.search.names(runaways),
            }
        } else if !self.is_stationary() {
            Stop::Stalled {
                gradient,
                obstacle: self.obstacle.clone(),
            }
        } else if !flat.is_empty() {
            Stop::NotIdentified {
                parameters: self.search.names(flat),
            }
        } else {
            Stop::Converged {
                gradient,
                limit: self.search.tolerance,
            }
        }
    }

    /// The parameters that are on their way to infinity. There the gradient vanishes too, but slowly.
    fn runaways(&self, objective: Objective) -> Option<Vec<usize>> {
        let gradient = self.quadratic.scaled_gradient();
        let fell_fast =
            self.previous_gradient.is_finite() && gradient < 0.1 * self.previous_gradient;
        // A rough search that took no step has seen no slow fall, and a closer look will follow it.
        let is_untried = self.previous_gradient.is_infinite() && self.search.tolerance > 1e-6;
        if fell_fast || is_untried || gradient > 0.01 || gradient == 0.0 {
            return None;
        }
        let step = self.quadratic.step(f64::INFINITY) / gradient;
        if !self
            .search
            .runs_away(objective, &self.theta, self.at.value, &step)
        {
            return None;
        }
        let reach = step.component_mul(&self.largest_scales).abs();
        Some(
            (0..reach.len())
                .filter(|&p| reach[p] > 0.01 * reach.max())
                .collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use nalgebra::{dmatrix, dvector};

    use super::*;

    /// The negated Rosenbrock function, with its second argument in the given unit.
    fn valley(unit: f64) -> impl Fn(&[f64]) -> Result<Evaluation> {
        move |theta| {
            let (x, y) = (theta[0], theta[1] * unit);
            let gap = y - x * x;
            Ok(Evaluation {
                value: -(1.0 - x).powi(2) - 100.0 * gap * gap,
                gradient: dvector![2.0 * (1.0 - x) + 400.0 * x * gap, -200.0 * gap * unit],
                hessian: dmatrix![
                    -2.0 + 400.0 * gap - 800.0 * x * x, 400.0 * x * unit;
                    400.0 * x * unit, -200.0 * unit * unit
                ],
                score_squares: DVector::zeros(2),
            })
        }
    }

    fn maximise(objective: Objective, specs: &[ParameterSpec]) -> Outcome {
        let start = DVector::from_iterator(specs.len(), specs.iter().map(|spec| spec.start));
        let search = Search {
            specs,
            size: 1.0,
            tolerance: 1e-7,
            max_iterations: 100,
        };
        search
            .maximise(objective, start, &|_, _, _| Ok(()))
            .unwrap()
    }

    #[test]
    fn the_path_does_not_depend_on_units() {
        let run = |unit: f64| {
            maximise(
                &valley(unit),
                &[
                    ParameterSpec::new("x", -1.2),
                    ParameterSpec::new("y", 1.0 / unit),
                ],
            )
        };
        let (plain, rescaled) = (run(1.0), run(1e9));
        assert!(plain.stop.is_converged());
        assert_abs_diff_eq!(plain.theta, dvector![1.0, 1.0], epsilon = 1e-9);
        assert_eq!(plain.iterations, rescaled.iterations);
    }

    #[test]
    fn a_bound_is_met_exactly() {
        let specs = [
            ParameterSpec::new("x", -1.2).bounded(-2.0, 0.3),
            ParameterSpec::new("y", 1.0),
        ];
        let outcome = maximise(&valley(1.0), &specs);
        assert!(outcome.stop.is_converged());
        assert_eq!(outcome.theta[0], 0.3);
        assert_abs_diff_eq!(outcome.theta[1], 0.09, epsilon = 1e-9);
    }

    #[test]
    fn a_stationary_minimum_is_left() {
        let two_peaks = |theta: &[f64]| {
            let x = theta[0];
            Ok(Evaluation {
                value: 2.0 * x * x - x.powi(4),
                gradient: dvector![4.0 * x - 4.0 * x.powi(3)],
                hessian: dmatrix![4.0 - 12.0 * x * x],
                score_squares: dvector![0.0],
            })
        };
        let outcome = maximise(&two_peaks, &[ParameterSpec::new("x", 0.0)]);
        assert_abs_diff_eq!(outcome.theta[0].abs(), 1.0, epsilon = 1e-9);
    }
}
