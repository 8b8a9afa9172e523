//! The default fit of a million people.

use simlik::sml::{Estimator, Stop};

use crate::cases::Result;
use crate::child::{Usage, measure};
use crate::simulated::Shape;
use crate::timing::duration;

pub const JOB: &str = "million";
const SHAPE: Shape = Shape::new(1_000_000, 10, 4, 3, 3);

pub fn million() -> Result<String> {
    let usage = measure(JOB, SHAPE.people)?;
    // `id`, `situation`, `alt` and `choice` count as numbers.
    let columns = 4 + SHAPE.random + SHAPE.fixed;
    let numbers = (8 * SHAPE.people * SHAPE.choices * SHAPE.alternatives * columns) as f64;
    Ok(format!(
        "| time | peak memory | memory of the numbers | ratio |\n|--:|--:|--:|--:|\n| {} | {:.2} GB | {:.2} GB | {:.2}× |",
        duration(usage.seconds),
        usage.bytes / 1e9,
        numbers / 1e9,
        usage.bytes / numbers
    ))
}

pub fn fit(people: usize) -> Result<Usage> {
    let survey = Shape { people, ..SHAPE }.survey()?;
    Usage::of(|| {
        let fit = Estimator::new().fit(&survey.model()?)?;
        assert!(matches!(fit.stop(), Stop::Converged { .. }), "{fit}");
        Ok(fit)
    })
}
