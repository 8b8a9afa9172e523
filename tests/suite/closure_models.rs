//! Default fits of closures as they are first written, against closed forms and simulated truths.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, Gamma, Poisson, StandardNormal};
use simlik::mc::Draws;
use simlik::models::{Coefficients, Custom, Real};
use simlik::sml::{Criterion, Estimator, Fit};

use crate::support::{assert_relative, assert_within, refused};

type Panel = Vec<Vec<(f64, f64)>>;

fn normal(rng: &mut ChaCha8Rng) -> f64 {
    StandardNormal.sample(rng)
}

/// Pairs of x and `outcome(rng, u, x)`, where u is the person's effect.
fn panel(
    people: usize,
    periods: usize,
    outcome: impl Fn(&mut ChaCha8Rng, f64, f64) -> f64,
) -> Panel {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    let person = |_| {
        let u = normal(rng);
        (0..periods)
            .map(|_| {
                let x = normal(rng);
                (x, outcome(rng, u, x))
            })
            .collect()
    };
    (0..people).map(person).collect()
}

/// Fits the log of the product of each person's probabilities.
fn fit(
    people: &Panel,
    coefficients: Coefficients,
    probability: impl Fn(&[Real], f64, f64) -> Real,
) -> Fit {
    let model = Custom::new(people.len(), coefficients, |person, beta| {
        people[person]
            .iter()
            .map(|&(x, y)| probability(beta, x, y))
            .product::<Real>()
            .ln()
    });
    Estimator::new().fit(&model.unwrap()).unwrap()
}

fn intercept_and_slope() -> Coefficients {
    Coefficients::new().normal(["a"]).fixed(["b"])
}

fn assert_recovers(fit: &Fit, truth: &[f64]) {
    assert_eq!(fit.parameters().len(), truth.len());
    for (found, &truth) in fit.parameters().iter().zip(truth) {
        assert_within(&found.name, found.estimate, truth, 4.0 * found.std_error);
    }
}

#[test]
fn an_ordered_probit_needs_no_starts_for_its_cut_points() {
    for (sd, unit) in [(1.0, 1.0), (1.0, 1e4), (0.0, 1.0)] {
        let people = panel(200, 5, |rng, u, x| {
            let index = 1.0 + sd * u + 0.8 * x + normal(rng);
            [0.0, 1.2, 2.5].iter().filter(|&&cut| index > cut).count() as f64
        });
        let (coefficients, count) = match sd > 0.0 {
            true => (intercept_and_slope(), 5),
            false => (Coefficients::new().fixed(["a", "b"]), 4),
        };
        let fit = fit(&people, coefficients.fixed(["c1", "c2"]), |beta, x, y| {
            let end = Real::from(f64::INFINITY);
            let cuts = [-end, 0.0.into(), beta[2], beta[3], end];
            let below = |k: usize| (cuts[k] - beta[0] - beta[1] * x * unit).normal_cdf();
            below(y as usize + 1) - below(y as usize)
        });
        assert_recovers(&fit, &[1.0, 0.8 / unit, 1.2, 2.5, sd][..count]);
    }
}

#[test]
fn a_product_of_densities_reaches_the_analysis_of_variance_in_any_units() {
    for unit in [1.0, 1000.0] {
        let people = panel(200, 5, |rng, u, _| unit * (5.0 + 2.0 * u + normal(rng)));
        let mean = |rows: &Vec<(f64, f64)>| rows.iter().map(|row| row.1).sum::<f64>() / 5.0;
        let grand = people.iter().map(mean).sum::<f64>() / 200.0;
        let squares = |rows: &Vec<(f64, f64)>| {
            rows.iter()
                .map(|row| (row.1 - mean(rows)).powi(2))
                .sum::<f64>()
        };
        let within = people.iter().map(squares).sum::<f64>() / 800.0;
        let between = people
            .iter()
            .map(|rows| (mean(rows) - grand).powi(2))
            .sum::<f64>()
            / 200.0;
        let exact = [grand, within.sqrt(), (between - within / 5.0).sqrt()];
        let intercept = Coefficients::new().normal(["a"]);
        for coefficients in [intercept.clone().positive(["s"]), intercept.fixed(["s"])] {
            let fit = fit(&people, coefficients, |beta, _, y| {
                ((y - beta[0]) / beta[1]).normal_density() / beta[1]
            });
            for (found, exact) in fit.parameters().iter().zip(exact) {
                assert_within(&found.name, found.estimate, exact, 0.1 * found.std_error);
            }
        }
    }
}

#[test]
fn a_long_product_of_probabilities_does_not_underflow() {
    let people = panel(30, 1500, |rng, u, x| {
        f64::from(0.3 + u + x + normal(rng) > 0.0)
    });
    let fit = fit(&people, intercept_and_slope(), |beta, x, y| {
        let p = (beta[0] + beta[1] * x).normal_cdf();
        p.powf(y) * (1.0 - p).powf(1.0 - y)
    });
    assert_recovers(&fit, &[0.3, 1.0, 1.0]);
}

#[test]
fn a_negative_binomial_recovers_its_dispersion_from_large_counts() {
    let people = panel(200, 5, |rng, u, x| {
        let rate = (9.2 + 0.5 * u + 0.3 * x).exp() * Gamma::new(2.0, 0.5).unwrap().sample(rng);
        Poisson::new(rate).unwrap().sample(rng)
    });
    let fit = fit(
        &people,
        intercept_and_slope().positive(["alpha"]),
        |beta, x, y| {
            let (mean, r) = ((beta[0] + beta[1] * x).exp(), 1.0 / beta[2]);
            let p = r / (r + mean);
            ((y + r).ln_gamma() - r.ln_gamma()).exp() * p.powf(r) * (1.0 - p).powf(y)
        },
    );
    assert_recovers(&fit, &[9.2, 0.3, 0.5, 0.5]);
}

#[test]
fn the_logarithm_of_a_product_keeps_its_sign_and_its_derivatives() {
    let at = |a: f64, closure: fn(Real) -> Real| {
        let model = Custom::new(1, Coefficients::new().fixed(["a"]), |_, beta| {
            closure(beta[0])
        })?;
        let at = Criterion::new(&model, Draws::sobol(8), 1)?.evaluate(&[a])?;
        Ok([at.value, at.gradient[0], at.hessian[0]])
    };
    let check = |a, closure, exact: [f64; 3]| {
        for (found, exact) in at(a, closure).unwrap().into_iter().zip(exact) {
            assert_relative("a derivative", found, exact, 1e-12);
        }
    };
    check(
        -2.0,
        |a| (a * (a - 1.0)).ln(),
        [6f64.ln(), -5.0 / 6.0, -13.0 / 36.0],
    );
    check(-2.0, |a| (-4.0 / a).ln(), [2f64.ln(), 0.5, 0.25]);
    check(
        -2.0,
        |a| a.powi(1_000_000_000).ln(),
        [1e9 * 2f64.ln(), -5e8, -2.5e8],
    );
    check(800.0, |a| (1.0 - a.logistic()).ln(), [-800.0, -1.0, 0.0]);
    refused(at(-2.0, |a| (a * (a + 3.0)).ln()), &["person 0", "NaN"]);
}
