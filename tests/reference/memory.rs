//! Memory does not grow with the draws.

use std::process::Command;

use simlik::mc::Draws;
use simlik::sml::Estimator;

use crate::references::Case;
use crate::support::assert_within;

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

#[test]
#[ignore = "needs the reference data"]
fn electricity_with_100_000_draws_fits_in_200_megabytes() {
    // The peak belongs to the process, so the test runs again in one of its own.
    if std::env::var_os(ALONE).is_none() {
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
