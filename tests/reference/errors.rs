//! The errors reported for fits of Electricity.

use simlik::mc::{Draws, Estimate};
use simlik::models::MixedLogit;
use simlik::sml::{Covariance, Criterion, Estimator};

use crate::references::{Case, RANDOM_LOC, RANDOM_LOC_LOG_LIKELIHOOD, random_loc};
use crate::support::{assert_relative, assert_within, cross_section, rescaled};

fn model() -> MixedLogit {
    let case = Case::named("electricity");
    MixedLogit::new(&case.choices(&case.table()), random_loc()).unwrap()
}

#[test]
#[ignore = "needs the reference data"]
fn clustered_errors_hold_in_any_units() {
    let case = Case::named("electricity_mnl");
    for unit in [1.0, 1e6] {
        let table = rescaled(&rescaled(&case.table(), "pf", unit), "cl", 1.0 / unit);
        let choices = cross_section(&table).cluster("id").build().unwrap();
        let model = MixedLogit::new(&choices, case.coefficients()).unwrap();
        let fit = Estimator::new()
            .fit(&model)
            .and_then(|fit| fit.with_covariance(Covariance::Sandwich))
            .unwrap();
        let units = [unit, 1.0 / unit, 1.0, 1.0, 1.0, 1.0];
        for ((found, expected), unit) in fit.parameters().iter().zip(&case.parameters).zip(units) {
            assert_relative(
                &found.name,
                found.std_error * unit,
                expected.robust_std_error,
                1e-5,
            );
        }
    }
}

#[test]
#[ignore = "needs the reference data"]
fn a_negative_start_gives_a_positive_spread_and_its_own_likelihood() {
    let (model, draws) = (model(), Draws::pseudo_random(500));
    for start in [1.0, -1.0, 0.0] {
        let fit = Estimator::new()
            .draws(draws)
            .start("sd.loc", start)
            .fit(&model)
            .unwrap();
        let spread = fit.parameter("sd.loc").unwrap();
        assert_within(
            "sd",
            spread.estimate,
            RANDOM_LOC[6],
            4.0 * spread.simulation_error,
        );
        let there = Criterion::new(&model, draws, fit.seed())
            .unwrap()
            .evaluate(&fit.estimates())
            .unwrap();
        assert_relative(
            "log likelihood",
            fit.log_likelihood(),
            361.0 * there.value,
            1e-13,
        );
        approx::assert_relative_eq!(
            fit.error_report().curvature,
            -there.hessian,
            max_relative = 1e-12
        );
    }
}

#[test]
#[ignore = "needs the reference data"]
fn errors_match_the_spread_over_seeds_and_shrink_with_the_draws() {
    let (model, mut previous) = (model(), [f64::INFINITY; 7]);
    for (draws, seeds) in [(32, 200), (256, 100), (2048, 30)] {
        let estimator = Estimator::new().draws(Draws::pseudo_random(draws));
        let fits: Vec<_> = (0..seeds)
            .map(|seed| estimator.clone().seed(seed).fit(&model).unwrap())
            .collect();
        let over = |of: &dyn Fn(&simlik::sml::Fit) -> f64| {
            Estimate::from_values(&fits.iter().map(of).collect::<Vec<_>>()).unwrap()
        };
        for (p, exact) in RANDOM_LOC.into_iter().enumerate() {
            let spread = over(&|fit| fit.parameters()[p].estimate)
                .sample_variance()
                .sqrt();
            let reported = over(&|fit| fit.parameters()[p].simulation_error.powi(2))
                .value()
                .sqrt();
            assert_relative(
                "error",
                reported,
                spread,
                0.15 + 2.0 / (seeds as f64).sqrt(),
            );
            let distance = over(&|fit| (fit.parameters()[p].estimate - exact).powi(2))
                .value()
                .sqrt();
            assert!(distance < 0.6 * previous[p]);
            previous[p] = distance;
        }
        let corrected = over(&|fit| fit.bias_corrected().log_likelihood());
        assert_within(
            "log likelihood",
            corrected.value(),
            RANDOM_LOC_LOG_LIKELIHOOD,
            1.0 + 4.0 * corrected.std_error(),
        );
        let too_few = over(&|fit| f64::from(fit.to_string().contains("too few"))).value();
        assert!(if draws == 32 {
            too_few == 1.0
        } else {
            draws == 256 || too_few == 0.0
        });
    }
}
