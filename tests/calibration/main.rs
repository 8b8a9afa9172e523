//! Experiments that compare the reported errors with the real ones.
//!
//! They run reduced by default, with their bounds widened by their own sampling error. For the
//! full tables, held to the bounds as they stand:
//!
//! ```text
//! SIMLIK_FULL_STUDY=1 cargo test --release --test calibration -- --nocapture --test-threads 1
//! ```

#[path = "../support/mod.rs"]
mod support;

mod coverage;
mod default_fit;
mod panel;
mod simulation_error;
mod willingness_to_pay;

use rayon::prelude::*;

fn is_full() -> bool {
    std::env::var_os("SIMLIK_FULL_STUDY").is_some()
}

/// The results for seeds 0, 1, 2 and so on.
fn replicate<T: Send>(reduced: u64, full: u64, run: impl Fn(u64) -> T + Sync + Send) -> Vec<T> {
    (0..if is_full() { full } else { reduced })
        .into_par_iter()
        .map(run)
        .collect()
}

/// What a reduced study adds to a bound on a figure with this standard error.
fn allowance(std_error: f64) -> f64 {
    if is_full() { 0.0 } else { 2.5 * std_error }
}

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (count, sum) = values
        .into_iter()
        .fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}
