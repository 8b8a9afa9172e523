//! Memory does not grow with the draws, nor faster than the rows.

use std::process::Command;

use simlik::data::Table;
use simlik::mc::Draws;
use simlik::models::MixedLogit;
use simlik::sml::{Covariance, Estimator};

use crate::references::Case;
use crate::support::{assert_relative, assert_within, long};

const ALONE: &str = "SIMLIK_TEST_ALONE";

fn peak_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status
        .lines()
        .find(|line| line.starts_with("VmHWM:"))
        .unwrap();
    1024 * line
        .split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<u64>()
        .unwrap()
}

/// The peak belongs to the process, so a test runs again in one of its own. This is true there.
fn is_alone() -> bool {
    if std::env::var_os(ALONE).is_some() {
        return true;
    }
    let thread = std::thread::current();
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", thread.name().unwrap()])
        .env(ALONE, "1")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && report.contains(" 1 passed"),
        "{report}"
    );
    false
}

#[test]
#[ignore = "needs the reference data"]
fn a_million_rows_fit_in_300_megabytes() {
    if !is_alone() {
        return;
    }
    let case = Case::named("electricity_mnl");
    let once = case.table();
    let table = once.names().fold(Table::new(), |table, name| {
        let (column, step) = (
            once.numbers(name).unwrap(),
            if name == "id" { 1e6 } else { 0.0 },
        );
        let copy = |copy: i32| column.iter().map(move |x| x + step * f64::from(copy));
        table.with_numbers(name, (0..60).flat_map(copy)).unwrap()
    });
    assert_eq!(table.rows(), 1_033_920);
    let model = MixedLogit::new(&long(&table).build().unwrap(), case.coefficients()).unwrap();
    let fit = Estimator::new()
        .fit(&model)
        .and_then(|fit| fit.with_covariance(Covariance::Hessian))
        .unwrap();
    // The table alone fills 83 MB.
    let peak = peak_bytes();
    assert!(peak < 300_000_000, "the peak was {peak} bytes");
    assert_within("log likelihood", fit.log_likelihood(), -297_518.947, 1e-3);
    for (found, expected) in fit.parameters().iter().zip(&case.parameters) {
        assert_relative(&found.name, found.estimate, expected.estimate, 1e-5);
        assert_relative(
            &found.name,
            found.std_error * 60f64.sqrt(),
            expected.std_error,
            1e-4,
        );
    }
}

#[test]
#[ignore = "needs the reference data"]
fn electricity_with_100_000_draws_fits_in_200_megabytes() {
    if !is_alone() {
        return;
    }
    let case = Case::named("electricity");
    let fit = Estimator::new()
        .draws(Draws::sobol(100_000))
        .fit(&case.mixed_logit())
        .unwrap();
    let peak = peak_bytes();
    assert!(peak < 200_000_000, "the peak was {peak} bytes");
    let tolerance = 4.0 * fit.log_likelihood_error();
    assert_within(
        "log likelihood",
        fit.log_likelihood(),
        case.log_likelihood,
        tolerance,
    );
}
