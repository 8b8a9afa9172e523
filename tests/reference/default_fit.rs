//! The default fit of each mixed logit, over 20 seeds, against the exact one.
//!
//! With `--nocapture` each prints a row of this table. Distances are in standard errors, and each
//! figure is that of the worst parameter.
//!
//! | case | draws | rms distance | largest | Hessian errors | sandwich errors | ln L error, reported | real |

use simlik::sml::{Covariance, Estimator, Fit, Model};

use crate::references::{Case, Reference};
use crate::support::{rms, worst};

fn check(name: &str) {
    let case = Case::named(name);
    check_model(&case, &case.mixed_logit());
}

pub fn check_model(case: &Case, model: &dyn Model) {
    let name = &case.name;
    let fit = |seed| {
        let result = Estimator::new().seed(seed).fit(model);
        result.unwrap_or_else(|error| panic!("seed {seed}: {error}"))
    };
    let fits: Vec<Fit> = (0..20).map(fit).collect();

    let distances = |p: &Reference| -> Vec<f64> {
        let estimates = fits
            .iter()
            .map(|fit| fit.parameter(&p.name).unwrap().estimate);
        estimates
            .map(|estimate| (estimate - p.estimate) / p.std_error)
            .collect()
    };
    let distance = worst(case.parameters.iter().map(distances).map(rms));
    let largest = worst(case.parameters.iter().flat_map(distances));
    let error_of_errors = |kind, expected: fn(&Reference) -> f64| {
        let fits: Vec<_> = fits
            .iter()
            .map(|fit| fit.with_covariance(kind).unwrap())
            .collect();
        worst(case.parameters.iter().map(|p| {
            rms(fits
                .iter()
                .map(|fit| fit.parameter(&p.name).unwrap().std_error / expected(p) - 1.0))
        }))
    };
    let classical = error_of_errors(Covariance::Hessian, |p| p.std_error);
    let robust = error_of_errors(Covariance::Sandwich, |p| p.robust_std_error);
    let reported = rms(fits.iter().map(Fit::log_likelihood_error));
    let real = rms(fits
        .iter()
        .map(|fit| fit.log_likelihood() - case.log_likelihood));
    let draws = fits
        .iter()
        .map(|fit| fit.draws().map_or(0, |draws| draws.count()))
        .sum::<usize>()
        / fits.len();
    println!(
        "| {name} | {draws} | {distance:.3} | {largest:.3} | {:.1}% | {:.1}% | {reported:.3} | {real:.3} |",
        100.0 * classical,
        100.0 * robust
    );

    assert!(distance <= 0.075 && largest <= 0.25);
    assert!(classical <= 0.075 && robust <= 0.075);
    assert!(worst(fits.iter().map(Fit::log_likelihood_error)) <= 0.25);
    // The root mean square of 20 standard normals is outside 0.54 to 1.51 twice in a thousand.
    let slack = case.log_likelihood_error + 1e-6;
    assert!(0.54 * reported - slack <= real && real <= 1.51 * reported + slack);
}

#[test]
#[ignore = "needs the reference data"]
fn electricity_reaches_the_exact_fit_on_every_seed() {
    check("electricity");
}

#[test]
#[ignore = "needs the reference data"]
fn correlated_electricity_reaches_the_exact_fit_on_every_seed() {
    check("electricity_correlated");
}

#[test]
#[ignore = "needs the reference data"]
fn swissmetro_reaches_the_exact_fit_on_every_seed() {
    check("swissmetro");
}

#[test]
#[ignore = "needs the reference data"]
fn swissmetro_as_a_cross_section_reaches_the_exact_fit_on_every_seed() {
    check("swissmetro_cross_section");
}

#[test]
#[ignore = "needs the reference data"]
fn lognormal_swissmetro_reaches_the_exact_fit_on_every_seed() {
    check("swissmetro_lognormal");
}
