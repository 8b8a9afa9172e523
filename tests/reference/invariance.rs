//! What must not change a fit of Electricity: units, threads and the order of rows.

use simlik::data::Table;
use simlik::mc::Draws;
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::{Covariance, Estimator, Fit};

use crate::references::{Case, RANDOM_LOC, RANDOM_LOC_LOG_LIKELIHOOD, random_loc};
use crate::support::{assert_relative, assert_within, long, on_threads, rescaled, shuffled};

fn fit(table: &Table, coefficients: Coefficients, draws: usize) -> Fit {
    let model = MixedLogit::new(&long(table).build().unwrap(), coefficients).unwrap();
    let fit = Estimator::new()
        .draws(Draws::sobol(draws))
        .fit(&model)
        .unwrap();
    fit.with_covariance(Covariance::Hessian).unwrap()
}

#[test]
#[ignore = "needs the reference data"]
fn one_random_coefficient_agrees_with_quadrature() {
    let fit = fit(&Case::named("electricity").table(), random_loc(), 2048);
    let tolerance = 4.0 * fit.log_likelihood_error();
    assert_within(
        "log likelihood",
        fit.log_likelihood(),
        RANDOM_LOC_LOG_LIKELIHOOD,
        tolerance,
    );

    for (found, expected) in fit.parameters().iter().zip(RANDOM_LOC) {
        assert_within(
            &found.name,
            found.estimate,
            expected,
            4.0 * found.simulation_error + 5e-7,
        );
    }
    assert_relative(
        "error",
        fit.parameter("sd.loc").unwrap().std_error,
        0.068556,
        5e-3,
    );
}

#[test]
#[ignore = "needs the reference data"]
fn badly_scaled_columns_keep_the_likelihood_and_z_values() {
    let case = Case::named("electricity_mnl");
    let table = case.table();
    let scaled = rescaled(&rescaled(&table, "pf", 1e6), "cl", 1e-6);
    let plain = fit(&scaled, case.coefficients(), 1);
    assert_within("pf", plain.estimates()[0], -6.25228e-7, 5e-13);
    assert_within("cl", plain.estimates()[1], -1.08299e5, 0.5);
    for coefficients in [
        case.coefficients(),
        random_loc(),
        Case::named("electricity").coefficients(),
    ] {
        let [before, after] = [&table, &scaled].map(|table| fit(table, coefficients.clone(), 128));
        assert_within(
            "log likelihood",
            after.log_likelihood(),
            before.log_likelihood(),
            1e-6,
        );
        for (before, after) in before.parameters().iter().zip(after.parameters()) {
            assert_within(&before.name, after.z().unwrap(), before.z().unwrap(), 1e-5);
        }
    }
}

#[test]
#[ignore = "needs the reference data"]
fn threads_and_row_order_change_no_bit() {
    let case = Case::named("electricity");
    let table = case.table();
    for coefficients in [random_loc(), case.coefficients()] {
        let run = |threads, table| on_threads(threads, || fit(table, coefficients.clone(), 200));
        let (first, shuffled) = (run(1, &table), shuffled(&table, 1));
        assert!(run(2, &table) == first, "2 threads");
        assert!(run(8, &table) == first, "8 threads");
        assert!(run(2, &shuffled) == first, "shuffled rows");
    }
}
