//! Telling a maximum from a ridge, or from a slope that never ends.

use nalgebra::{Cholesky, DVector};

use super::climber::Climber;
use super::newton::{Objective, Search};
use super::quadratic::Quadratic;
use crate::mc::{Draws, eigen};
use crate::sml::result::free::Free;
use crate::sml::{Criterion, Fit, Status, Stop};

/// At a true maximum the scores vary about as much as the curvature says. Along a runaway they
/// vanish twice as fast, so a ratio below this is worth a look.
const SUSPECT: f64 = 1e-3;

/// A fall in the log likelihood that no true maximum shows within a standard error.
const FAR: f64 = 2.0;

impl Search<'_> {
    /// Whether the likelihood rises without limit along a step of one standard error from θ,
    /// where the objective has this value.
    ///
    /// By then a true maximum has fallen by a half. An asymptote falls on the other side alone. So
    /// may the top of a spike, but not far, and then it falls further on.
    pub fn runs_away(
        &self,
        objective: Objective,
        theta: &DVector<f64>,
        value: f64,
        step: &DVector<f64>,
    ) -> bool {
        let fall = |point: DVector<f64>| {
            let inside = point
                .iter()
                .zip(self.specs)
                .all(|(&value, spec)| spec.clamp(value) == value);
            let at = inside.then(|| objective(point.as_slice()).ok()).flatten();
            at.map_or(f64::INFINITY, |at| self.size * (value - at.value))
        };

        fall(theta + step) <= 0.01
            && match fall(theta - step) {
                FAR.. => true,
                0.01.. => fall(theta + 10.0 * step) <= 0.01,
                _ => false,
            }
    }

    pub fn names(&self, positions: impl IntoIterator<Item = usize>) -> Vec<String> {
        positions
            .into_iter()
            .map(|p| self.specs[p].name.clone())
            .collect()
    }
}

impl Climber<'_> {
    /// Finds a spread that seems to be zero because the likelihood is flat all the way to infinity.
    pub fn endless_spread(&self, criterion: &Criterion, fit: &Fit) -> Option<Stop> {
        // Adapted draws follow a spread, and say nothing of a zero far from it.
        let seems_zero = |&p: &usize| {
            criterion.adaptation.is_none()
                && fit.parameters[p].status == Status::AtZero
                && self.theta[p] != 0.0
        };
        let suspects: Vec<usize> = (0..self.theta.len()).filter(seems_zero).collect();
        suspects.first()?;
        let mut zeroed = self.theta.clone();
        suspects.iter().for_each(|&p| zeroed[p] = 0.0);
        let value = criterion
            .value_and_gradient(zeroed.as_slice())
            .map_or(f64::NEG_INFINITY, |at| at.0);
        let fall = criterion.size * (fit.log_likelihood / criterion.total_weight - value);
        (fall > FAR * suspects.len() as f64).then(|| Stop::Separation {
            parameters: self.search(criterion, 0.0, 0).names(suspects),
        })
    }

    /// Finds a runaway that the other parameters' noise hid from the solver.
    pub fn separation(&self, criterion: &Criterion, fit: &Fit) -> Option<Stop> {
        let free = Free::among(fit.statuses().into_iter());
        let [information, outer] =
            [&fit.moments.information, &fit.moments.outer[0]].map(|matrix| free.block(matrix));
        let free = free.positions;
        let root = Cholesky::new(information.clone())?.unpack();
        let half = root.solve_lower_triangular(&outer)?;
        let (ratios, directions) = eigen(root.solve_lower_triangular(&half.transpose())?);
        let slopes =
            directions.tr_mul(&root.solve_lower_triangular(&fit.moments.score.select_rows(&free))?);
        let suspect = slopes
            .zip_map(
                &ratios,
                |slope, ratio| if ratio < SUSPECT { slope } else { 0.0 },
            )
            .try_normalize(0.0)?;
        let moves = root.tr_solve_lower_triangular(&(directions * suspect))?
            * (criterion.total_weight / criterion.size).sqrt();
        let mut step = DVector::zeros(self.theta.len());
        free.iter()
            .zip(&moves)
            .for_each(|(&p, &change)| step[p] = change);

        let (search, value) = (
            self.search(criterion, 0.0, 0),
            fit.log_likelihood / criterion.total_weight,
        );
        if !search.runs_away(
            &|theta| criterion.evaluate(theta),
            &self.theta,
            value,
            &step,
        ) {
            return None;
        }
        let reach = moves
            .abs()
            .component_mul(&information.diagonal().map(f64::sqrt));
        let runaways = free
            .iter()
            .zip(&reach)
            .filter(|(_, own)| **own > 0.1 * reach.max());
        Some(Stop::Separation {
            parameters: search.names(runaways.map(|(&p, _)| p)),
        })
    }

    /// Finds collinear parameters. Adapted draws bend a ridge by their noise; plain ones do not.
    pub fn collinearity(&self, criterion: &Criterion) -> Option<Stop> {
        let plain = Criterion::new(criterion.model, Draws::sobol(32), criterion.seed).ok()?;
        let at = plain.evaluate(self.theta.as_slice()).ok()?;
        // Too few draws can leave loadings flat that more would not.
        let free = (0..self.theta.len())
            .filter(|&p| !self.specs[p].is_held() && self.specs[p].column().is_none());
        let flat = Quadratic::new(&at, free.collect(), criterion.size).flat_parameters();
        (flat.len() > 1).then(|| Stop::NotIdentified {
            parameters: self.search(criterion, 0.0, 0).names(flat),
        })
    }
}
