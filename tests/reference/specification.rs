//! Coefficients that Electricity cannot support, or that are easily misread.

use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::{Estimator, Fit};
use simlik::{Error, Result};

use crate::references::Case;
use crate::support::{assert_within, refused};

const OTHERS: [&str; 5] = ["cl", "loc", "wk", "tod", "seas"];

fn fit(estimator: Estimator, price: Coefficients) -> Result<Fit> {
    let case = Case::named("electricity");
    estimator.fit(&MixedLogit::new(
        &case.choices(&case.table()),
        price.fixed(OTHERS),
    )?)
}

/// The exact fit is by quadrature.
fn assert_is_the_lognormal_fit(fit: &Fit) {
    let exact = [
        -0.314378, -0.128402, 1.637451, 1.108260, -6.635127, -7.047422, 0.269835,
    ];
    for (found, expected) in fit.parameters().iter().zip(exact) {
        assert_within(
            &found.name,
            found.estimate,
            expected,
            0.15 * found.std_error,
        );
    }
    let tolerance = 4.0 * fit.log_likelihood_error() + 1e-6;
    assert_within(
        "log likelihood",
        fit.log_likelihood(),
        -4563.618363,
        tolerance,
    );
}

#[test]
#[ignore = "needs the reference data"]
fn a_lognormal_price_agrees_with_quadrature_and_says_that_it_is_on_the_log_scale() {
    let fit = fit(
        Estimator::new(),
        Coefficients::new().negative_lognormal(["pf"]),
    )
    .unwrap();
    assert_is_the_lognormal_fit(&fit);
    assert!(fit.to_string().contains("log scale"), "{fit}");
}

#[test]
#[ignore = "needs the reference data"]
fn a_lognormal_of_the_wrong_sign_is_warned_of() {
    let text = match fit(Estimator::new(), Coefficients::new().lognormal(["pf"])) {
        Ok(fit) => fit.to_string(),
        Err(error) => error.to_string(),
    };
    assert!(
        text.contains("other sign") && text.contains("`pf`"),
        "{text}"
    );
}

#[test]
#[ignore = "needs the reference data"]
fn a_lognormal_start_that_overflows_recovers_or_is_refused() {
    let estimator = Estimator::new().start("sd.pf", 300.0);
    match fit(estimator, Coefficients::new().negative_lognormal(["pf"])) {
        Ok(fit) => assert_is_the_lognormal_fit(&fit),
        Err(error) => assert!(
            matches!(error, Error::NotFinite { .. } | Error::NotConverged { .. }),
            "{error}"
        ),
    }
}

#[test]
#[ignore = "needs the reference data"]
fn a_variable_constant_within_situations_is_refused_before_any_step() {
    let case = Case::named("electricity_mnl");
    let table = case.table();
    let odd = table.numbers("id").unwrap().iter().map(|id| id % 2.0);
    let choices = case.choices(&table.clone().with_numbers("odd", odd).unwrap());
    let estimator = Estimator::new().on_progress(|_| panic!("the search began"));
    for coefficients in [
        case.coefficients().fixed(["odd"]),
        case.coefficients().normal(["odd"]),
    ] {
        let result =
            MixedLogit::new(&choices, coefficients).and_then(|model| estimator.fit(&model));
        refused(result, &["odd", "does not vary across alternatives"]);
    }
}
