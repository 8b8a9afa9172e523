//! Helpers that the test binaries share.

#![allow(dead_code, reason = "each binary uses its own part")]

pub mod design;
pub mod user_model;

use std::fmt::Debug;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use simlik::Result;
use simlik::data::{Choices, LongFormat, Table};
use simlik::sml::Fit;

/// Runs `job` on a pool of its own.
pub fn on_threads<T: Send>(threads: usize, job: impl FnOnce() -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
    pool.build().unwrap().install(job)
}

pub fn fixture(name: &str) -> Table {
    Table::read_csv(format!(
        "{}/tests/fixtures/{name}.csv",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

/// A panel under the usual column names.
pub fn long(table: &Table) -> LongFormat {
    cross_section(table).person("id")
}

/// The same, with each situation its own person.
pub fn cross_section(table: &Table) -> LongFormat {
    Choices::long(table)
        .situation("situation")
        .alternative("alt")
        .choice("choice")
}

/// A table of numbers with its rows in random order.
pub fn shuffled(table: &Table, seed: u64) -> Table {
    let mut order: Vec<_> = (0..table.rows()).collect();
    order.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    table.names().fold(Table::new(), |shuffled, name| {
        let column = table.numbers(name).unwrap();
        shuffled
            .with_numbers(name, order.iter().map(|&row| column[row]))
            .unwrap()
    })
}

/// A table with one column multiplied by `factor`.
pub fn rescaled(table: &Table, name: &str, factor: f64) -> Table {
    let column = table.numbers(name).unwrap().iter().map(|x| x * factor);
    table.clone().with_numbers(name, column).unwrap()
}

/// Asserts an error whose message has all these parts.
#[track_caller]
pub fn refused(result: Result<impl Debug>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(
        parts.iter().all(|part| message.contains(part)),
        "{parts:?} not in: {message}"
    );
}

#[track_caller]
pub fn assert_within(what: &str, value: f64, expected: f64, tolerance: f64) {
    assert!(
        tolerance.is_finite() && (value - expected).abs() <= tolerance,
        "{what}: {value} is not within {tolerance:e} of {expected}"
    );
}

#[track_caller]
pub fn assert_relative(what: &str, value: f64, expected: f64, tolerance: f64) {
    assert_within(what, value, expected, tolerance * expected.abs());
}

/// Asserts the same log likelihood, estimates and standard errors.
#[track_caller]
pub fn assert_same_fit(ours: &Fit, theirs: &Fit) {
    assert_within(
        "log likelihood",
        ours.log_likelihood(),
        theirs.log_likelihood(),
        1e-8,
    );
    for (ours, theirs) in ours.parameters().iter().zip(theirs.parameters()) {
        assert_within(&ours.name, ours.estimate, theirs.estimate, 1e-8);
        assert_within(&ours.name, ours.std_error, theirs.std_error, 1e-8);
    }
}

/// Asserts that each estimate is within four standard errors of the truth, and each error below `vague`.
#[track_caller]
pub fn assert_recovers(fit: &Fit, truth: &[(&str, f64)], vague: f64) {
    for &(name, value) in truth {
        let found = fit.parameter(name).unwrap();
        assert!(
            found.std_error < vague,
            "{name} is too vague to test: {fit}"
        );
        assert_within(
            &format!("{fit}\n{name}"),
            found.estimate,
            value,
            4.0 * found.std_error,
        );
    }
}

/// The root mean square.
pub fn rms(values: impl IntoIterator<Item = f64>) -> f64 {
    let squares: Vec<f64> = values.into_iter().map(|value| value * value).collect();
    (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
}

/// The largest value, or NaN if any is.
pub fn worst(values: impl IntoIterator<Item = f64>) -> f64 {
    values
        .into_iter()
        .map(f64::abs)
        .max_by(f64::total_cmp)
        .unwrap()
}
