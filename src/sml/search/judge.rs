//! The verdict on each round of the default fit, with secants where the Hessian has proved spiky.

use super::accuracy::Accuracy;
use super::climber::Climber;
use crate::Result;
use crate::sml::pass::survey::Survey;
use crate::sml::{Criterion, Fit, Stop};

/// The most times that one round takes its secants.
const MOST_SECANTS: usize = 3;

/// What the rounds so far have shown of the Hessian.
#[derive(Debug, Default)]
pub(super) struct Judge {
    /// The parameters whose second derivatives are spiky.
    spiky: Vec<usize>,
    /// The latest fit with secants, whose standard errors are the next one's steps.
    guide: Option<Fit>,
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
            let guide = self
                .guide
                .take()
                .filter(|guide| guide.statuses() == fit.statuses());
            let steps = guide.as_ref().unwrap_or(&fit).errors.bread.clone();
            criterion.smooth_hessian(&fit, &steps, &self.spiky, &mut survey)?;
            // Noisy secants need not be definite, and then more draws are wanted.
            let Ok(smooth) = measure(criterion, &survey) else {
                accuracy.worst = accuracy.worst.max(2.0 * target);
                break;
            };
            let is_alike = smooth.0.statuses() == fit.statuses();
            (fit, accuracy) = smooth;
            self.guide = Some(fit.clone());
            let changes = fit.errors.bread.diagonal().component_div(&steps.diagonal());
            let has_moved = changes.iter().any(|change| change.ln().abs() > 1.0);
            let has_spread = self.note(criterion, &accuracy);
            if !(is_alike && (has_moved || has_spread)) {
                break;
            }
        }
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
