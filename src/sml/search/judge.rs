//! The verdict on each round of the default fit, with secants where the Hessian has proved spiky.

use nalgebra::DMatrix;

use super::accuracy::Accuracy;
use super::climber::Climber;
use crate::Result;
use crate::sml::pass::survey::Survey;
use crate::sml::{Criterion, Fit, Status, Stop};

/// The most times that one round takes its secants.
const MOST_SECANTS: usize = 3;

/// What the rounds so far have shown of the Hessian.
#[derive(Debug, Default)]
pub(super) struct Judge {
    /// The parameters whose second derivatives are spiky.
    spiky: Vec<usize>,
    /// The inverse Hessian that gives the next secants their steps, and the statuses that it is for.
    guide: Option<(Vec<Status>, DMatrix<f64>)>,
    rounds: usize,
}

impl Judge {
    /// The fit at the climber's point, and its accuracy.
    pub fn assess(
        &mut self,
        climber: &Climber,
        criterion: &mut Criterion,
        (stop, mut survey): (Stop, Survey),
        target: f64,
    ) -> Result<(Fit, Accuracy)> {
        let measure = |criterion: &Criterion, survey: &Survey| -> Result<_> {
            let fit = climber.conclude(criterion, stop.clone(), survey)?;
            let accuracy = Accuracy::of(&fit, criterion, &survey.scatter, target);
            Ok((fit, accuracy))
        };
        let (mut fit, mut accuracy) = measure(criterion, &survey)?;
        // On the pilot's few draws everything is noisy.
        self.rounds += 1;
        if self.rounds > 1 {
            self.note(criterion, &accuracy);
        }
        if self.spiky.is_empty() || !fit.stop.is_converged() {
            return Ok((fit, accuracy));
        }
        for _ in 0..MOST_SECANTS {
            let statuses = fit.statuses();
            let guide = self.guide.take().filter(|guide| guide.0 == statuses);
            let steps = guide.map_or_else(|| fit.errors.bread.clone(), |guide| guide.1);
            if !criterion.smooth_hessian(&fit, &steps, &self.spiky, &mut survey)? {
                // The steps may have left the model's domain.
                self.guide = Some((statuses, steps / 16.0));
                continue;
            }
            // Noisy secants need not be definite.
            let Ok(smooth) = measure(criterion, &survey) else {
                break;
            };
            (fit, accuracy) = smooth;
            let has_spread = self.note(criterion, &accuracy);
            if fit.statuses() != statuses {
                return Ok((fit, accuracy));
            }
            let mut next = fit.errors.bread.clone();
            let changes = next.diagonal().component_div(&steps.diagonal());
            let mut is_rising = false;
            for p in (0..statuses.len()).filter(|&p| statuses[p] == Status::AtZero) {
                // There the secant grows with its step, so whole corrections would swing.
                next[(p, p)] /= changes[p].sqrt();
                is_rising |= fit.moments.information[(p, p)] < 0.0;
            }
            self.guide = Some((statuses, next));
            if !(has_spread || is_rising || changes.iter().any(|change| change.ln().abs() > 1.0)) {
                return Ok((fit, accuracy));
            }
        }
        // Secants that do not settle confirm nothing.
        accuracy.worst = accuracy.worst.max(2.0 * target);
        Ok((fit, accuracy))
    }

    /// Returns whether any parameter is newly found spiky.
    fn note(&mut self, criterion: &mut Criterion, accuracy: &Accuracy) -> bool {
        let known = self.spiky.len();
        for &p in &accuracy.spiky {
            if !self.spiky.contains(&p) {
                self.spiky.push(p);
                criterion.note_edges(p);
            }
        }
        self.spiky.len() > known
    }
}
