//! Watching a fit, and stopping it.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::sml::ParameterSpec;
use crate::{Error, Result};

/// Where a fit has got to; see [`Estimator::on_progress`](crate::sml::Estimator::on_progress).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What it is doing.
    pub stage: Stage,
    /// The Newton steps so far.
    pub iteration: usize,
    /// Under the present draws, so it may fall when they change.
    pub log_likelihood: f64,
    /// The mean number of draws for an observation.
    pub draws: f64,
    /// θ.
    pub estimates: &'a [f64],
}

/// The parts of a fit, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Cheap steps on few draws.
    Approaching,
    /// Steps on the draws that give the result.
    Refining,
    /// Further searches that measure the result's simulation error.
    Checking,
}

type Callback = dyn Fn(&Progress) -> ControlFlow<()> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Observer(pub Arc<Callback>);

impl Observer {
    pub fn tell(&self, progress: &Progress, specs: &[ParameterSpec]) -> Result<()> {
        if (self.0)(progress).is_continue() {
            return Ok(());
        }
        let estimates = specs
            .iter()
            .zip(progress.estimates)
            .map(|(spec, &value)| (spec.name.clone(), value));
        Err(Error::Cancelled {
            estimates: estimates.collect(),
        })
    }
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Observer")
    }
}

impl fmt::Display for Progress<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            stage,
            iteration,
            log_likelihood,
            draws,
            ..
        } = self;
        write!(
            f,
            "{stage:?}: iteration {iteration}, log likelihood {log_likelihood:.3}, {draws:.0} draws"
        )
    }
}

/// A spinner on standard error, which goes away with the last copy of its estimator.
#[cfg(feature = "progress")]
pub(crate) fn progress_bar() -> impl Fn(&Progress) -> ControlFlow<()> + Send + Sync {
    let bar =
        indicatif::ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
    move |progress| {
        bar.set_message(format!("{progress} ({:.1?})", bar.elapsed()));
        bar.tick();
        ControlFlow::Continue(())
    }
}
