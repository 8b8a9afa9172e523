//! The integrator's domains, forms, variance reduction and doubts, against closed forms.

use std::f64::consts::{E, PI};

use nalgebra::dmatrix;
use rand::RngExt;
use simlik::mc::{Doubt, Draws, Estimate, Integrator};
use simlik::{Error, Result};

use crate::support::{assert_relative, assert_within, on_threads, refused};

const INF: f64 = f64::INFINITY;

#[track_caller]
fn assert_estimates(result: Result<Estimate>, exact: f64, tolerance: f64) {
    let estimate = result.unwrap();
    assert_within(
        "value",
        estimate.value(),
        exact,
        5.0 * estimate.std_error() + 1e-14 * exact.abs(),
    );
    assert!(estimate.std_error() <= tolerance * estimate.value().abs());
}

fn doubt(result: Result<Estimate>) -> Option<Doubt> {
    match result {
        Ok(_) => None,
        Err(Error::Inexact { doubt, .. }) => Some(doubt),
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn boxes_may_be_finite_or_not() {
    let over = |lower: &[f64], upper: &[f64]| {
        Integrator::over_box(lower, upper)
            .unwrap()
            .relative_tolerance(1e-5)
    };
    assert_estimates(
        over(&[1.0, -2.0], &[3.0, 5.0]).integrate(|x| x[0] * x[1]),
        42.0,
        1e-5,
    );
    assert_estimates(
        over(&[-INF], &[INF]).integrate(|x| 1.0 / (1.0 + x[0] * x[0])),
        PI,
        1e-5,
    );
    let mixed = over(&[2.0, -INF, -INF], &[INF, 1.0, INF])
        .integrate(|x| -(x[1] - x[0] - x[2] * x[2]).exp());
    assert_estimates(mixed, -PI.sqrt() / E, 1e-5);
    let vast = Integrator::over_box(&[0.0; 400], &[1e3; 400])
        .unwrap()
        .integrate(|_| 1.0);
    assert_relative(
        "volume",
        vast.unwrap().log().unwrap().value(),
        400.0 * 1e3f64.ln(),
        1e-14,
    );
}

#[test]
fn distributions_give_their_moments() {
    let normal =
        Integrator::correlated_normal(&[1.0, -2.0], &dmatrix![4.0, 1.5; 1.5, 1.0]).unwrap();
    assert_estimates(normal.integrate(|x| x[0] * x[1]), -0.5, 1e-3);
    let gamma = Integrator::distribution(2, rand_distr::Gamma::new(3.0, 2.0).unwrap());
    assert_estimates(gamma.integrate(|x| x[0] * x[1]), 36.0, 1e-3);
    let ordered = Integrator::sampler(2, |rng, x| {
        x[0] = rng.random();
        x[1] = x[0] * rng.random::<f64>();
    });
    let [one, many] =
        [1, 5].map(|threads| on_threads(threads, || ordered.integrate(|x| x[1]).unwrap()));
    assert_eq!(one, many);
    assert_estimates(Ok(one), 0.25, 1e-3);
}

#[test]
fn every_design_reaches_a_tolerance_with_the_same_bits_on_any_threads() {
    for design in [
        Draws::pseudo_random,
        Draws::antithetic,
        Draws::latin_hypercube,
        Draws::halton,
        Draws::sobol,
    ] {
        let integrator = Integrator::uniform(3)
            .draws(design(50))
            .absolute_tolerance(2e-3);
        let [one, many] = [1, 3].map(|threads| {
            on_threads(threads, || {
                integrator
                    .integrate(|x| x.iter().sum::<f64>().exp())
                    .unwrap()
            })
        });
        assert!(one == many && one.std_error() <= 2e-3);
        assert_estimates(Ok(one), (E - 1.0).powi(3), 1.0);
    }
}

#[test]
fn a_log_integrand_gives_the_log_of_the_mean() {
    let exact = -2000.0 + 3.0 * (E - 1.0).ln();
    let log = |integrator: Integrator| {
        integrator
            .integrate_log(|x| x.iter().sum::<f64>() - 2000.0)
            .unwrap()
            .log()
            .unwrap()
    };
    let precise = log(Integrator::uniform(3).relative_tolerance(1e-6));
    assert_within("log", precise.value(), exact, 5e-6);
    // With one point a set, the mean of the logs would be 0.124 too low.
    let errors: Vec<_> = (0..500)
        .map(|seed| {
            log(Integrator::uniform(3).draws(Draws::sobol(1)).seed(seed)).corrected() - exact
        })
        .collect();
    assert_within(
        "few points",
        Estimate::from_values(&errors).unwrap().value(),
        0.0,
        0.025,
    );
}

#[test]
fn every_form_of_an_integrand_gives_one_answer() {
    for dimension in [1, 5, 8, 19] {
        let integrator = Integrator::normal(dimension).draws(Draws::sobol(300));
        let f = |x: &[f64]| x.iter().fold(0.0, |total, x| 2.0 * total + x * x);
        let plain = integrator.integrate(f).unwrap();
        assert_eq!(
            integrator.try_integrate(|x| Ok::<_, String>(f(x))).unwrap(),
            plain
        );
        assert_eq!(
            integrator
                .integrate_vector(2, |x, out| out.fill(f(x)))
                .unwrap()
                .each(),
            [plain; 2]
        );
        let blocks = integrator.integrate_blocks(|points, totals| {
            for x in points.coordinates() {
                totals
                    .iter_mut()
                    .zip(x)
                    .for_each(|(total, x)| *total = 2.0 * *total + x * x);
            }
        });
        assert_eq!(blocks.unwrap(), plain);
        assert_relative(
            "log",
            integrator.integrate_log(|x| f(x).ln()).unwrap().value(),
            plain.value(),
            1e-14,
        );
    }
    let failed = Integrator::uniform(1)
        .try_integrate(|x| if x[0] > 0.9 { Err("too far") } else { Ok(1.0) })
        .unwrap_err();
    assert!(
        failed.to_string().contains("[0.9")
            && std::error::Error::source(&failed).unwrap().to_string() == "too far"
    );
}

#[test]
fn a_vector_has_its_covariance_its_ratio_and_its_controls() {
    let n = 200_000.0;
    let integrator = Integrator::uniform(1).draws(Draws::pseudo_random(n as usize));
    let both = integrator
        .integrate_vector(2, |x, out| {
            out.copy_from_slice(&[1e-100 * x[0] * x[0], 1e100 * x[0]])
        })
        .unwrap();
    let covariance = both.covariance() * n;
    for (found, exact) in
        covariance
            .iter()
            .zip([1e-200 * 4.0 / 45.0, 1.0 / 12.0, 1.0 / 12.0, 1e200 / 12.0])
    {
        assert_relative("covariance", *found, exact, 0.01);
    }
    let ratio = both.map(|means| 1e200 * means[0] / means[1]).unwrap();
    assert_within("ratio", ratio.value(), 2.0 / 3.0, 4.0 * ratio.std_error());
    assert_relative("its variance", n * ratio.variance(), 8.0 / 135.0, 0.02);
    assert_relative("its bias", n * ratio.bias(), -1.0 / 9.0, 0.02);
    let (mapped, log) = (
        both.map(|means| means[1].ln()).unwrap(),
        both.each()[1].log().unwrap(),
    );
    assert_relative("log's bias", mapped.bias(), log.bias(), 1e-4);
    let controlled = both.controlled(&[0.5e100]).unwrap();
    assert_relative(
        "controlled variance",
        1e200 * n * controlled.mean_squared_error(),
        1.0 / 180.0,
        0.01,
    );
    assert_estimates(Ok(controlled), 1e-100 / 3.0, 1.0);
    refused(both.controlled(&[]), &["1 finite"]);
    refused(both.map(|_| f64::NAN), &["NaN"]);
}

#[test]
fn intervals_cover_after_a_regression_on_sixteen_sets() {
    let covers = |&seed: &u64| {
        let all = Integrator::uniform(2)
            .draws(Draws::sobol(32))
            .seed(seed)
            .integrate_vector(4, |x, out| {
                out.copy_from_slice(&[(x[0] + x[1]).exp(), x[0], x[1], x[0] * x[1]]);
            });
        let (low, high) = all
            .unwrap()
            .controlled(&[0.5, 0.5, 0.25])
            .unwrap()
            .interval(0.95)
            .unwrap();
        (low..high).contains(&(E - 1.0).powi(2))
    };
    assert_within(
        "coverage",
        (0..2000).filter(covers).count() as f64 / 2000.0,
        0.95,
        0.02,
    );
}

#[test]
fn adapted_draws_find_a_narrow_peak() {
    let draws = Draws::sobol(256).adapted();
    let peak =
        |centre: f64, x: &[f64]| -5000.0 * x.iter().map(|x| (x - centre).powi(2)).sum::<f64>();
    let normal = (-0.5 * 9.0 / 1.0001f64).exp() / 10_001f64.sqrt();
    assert_estimates(
        Integrator::normal(4)
            .draws(draws)
            .integrate_log(|x| peak(3.0, x)),
        normal.powi(4),
        3e-3,
    );
    assert_estimates(
        Integrator::uniform(4)
            .draws(draws)
            .integrate_log(|x| peak(0.3, x)),
        (PI / 5000.0).powi(2),
        3e-3,
    );
}

#[test]
fn a_missed_tolerance_is_an_error_that_carries_an_honest_estimate() {
    let result = Integrator::normal(3)
        .relative_tolerance(1e-9)
        .max_evaluations(10_000)
        .integrate(|x| x[0].abs());
    let Err(Error::Inexact {
        estimate,
        doubt: Doubt::ToleranceMissed,
        evaluations: 8192,
    }) = result
    else {
        panic!("{result:?}")
    };
    assert_estimates(Ok(estimate), (2.0 / PI).sqrt(), 1e-2);
}

#[test]
fn heavy_tails_are_doubted_and_light_ones_are_not() {
    for design in [Draws::sobol(1024), Draws::pseudo_random(16_384)] {
        let doubted = |f: fn(&[f64]) -> f64| {
            let runs =
                (0..100).map(|seed| Integrator::uniform(2).draws(design).seed(seed).integrate(f));
            runs.filter_map(doubt)
                .filter(|&doubt| doubt == Doubt::HeavyTail)
                .count()
        };
        let heavy = [
            doubted(|x| 1.0 / x[0]),
            doubted(|x| 1e4 - x[1].powf(-0.8)),
            doubted(|x| (PI * (x[0] - 0.5)).tan()),
        ];
        let light = [
            doubted(|x| x[0].ln()),
            doubted(|x| x[0].powf(-0.25)),
            doubted(|x| f64::from(x[0] * x[1] < 1e-3)),
        ];
        assert!(
            heavy.iter().all(|&count| count >= 95) && light.iter().all(|&count| count <= 1),
            "{heavy:?}, {light:?}"
        );
    }
    let lenient = Integrator::uniform(1)
        .relative_tolerance(0.5)
        .max_evaluations(1 << 18);
    assert_eq!(
        doubt(lenient.integrate(|x| 1.0 / x[0])),
        Some(Doubt::HeavyTail)
    );
}

#[test]
fn sets_that_agree_by_chance_claim_no_exactness() {
    for seed in 0..200 {
        let estimate = Integrator::uniform(1)
            .draws(Draws::sobol(1024))
            .seed(seed)
            .integrate(|x| f64::from(x[0] < 0.3));
        assert!(estimate.unwrap().std_error() > 0.0);
    }
    let rare = Integrator::uniform(1)
        .draws(Draws::sobol(4096))
        .integrate(|x| f64::from(x[0] < 1e-9));
    assert_eq!(doubt(rare), Some(Doubt::AllZero));
}

#[test]
fn impossible_integrals_are_named() {
    refused(
        Integrator::uniform(1).integrate(|x| (x[0] - 0.5).ln()),
        &["point [0.", "NaN"],
    );
    refused(
        Integrator::uniform(1).integrate_log(|_| INF),
        &["log is inf"],
    );
    refused(
        Integrator::uniform(1)
            .importance(|_| f64::NAN)
            .integrate(|_| 1.0),
        &["importance weight is NaN"],
    );
    refused(
        Integrator::over_box(&[0.0, 2.0], &[1.0, 1.0]),
        &["coordinate 1", "reversed"],
    );
    refused(
        Integrator::over_box(&[f64::NAN], &[1.0]),
        &["coordinate 0", "NaN"],
    );
    refused(Integrator::over_box(&[0.0], &[]), &["1 lower and 0 upper"]);
    refused(
        Integrator::correlated_normal(&[0.0; 2], &dmatrix![1.0, 0.5; 0.4, 1.0]),
        &["not symmetric", "(1, 0)"],
    );
    refused(
        Integrator::correlated_normal(&[0.0; 2], &dmatrix![1.0, 2.0; 2.0, 1.0]),
        &["positive definite"],
    );
    refused(
        Integrator::correlated_normal(&[0.0], &dmatrix![1.0, 0.0; 0.0, 1.0]),
        &["mean", "2"],
    );
    refused(
        Integrator::uniform(1)
            .relative_tolerance(f64::NAN)
            .integrate(|x| x[0]),
        &["tolerance"],
    );
    refused(
        Integrator::uniform(1)
            .max_evaluations(5)
            .integrate(|x| x[0]),
        &["at least 128"],
    );
    refused(
        Integrator::uniform(1).integrate_vector(0, |_, _| ()),
        &["outputs"],
    );
    refused(
        Integrator::sampler(1, |_, _| ())
            .draws(Draws::sobol(8))
            .integrate(|x| x[0]),
        &["pseudo-random"],
    );
}

#[test]
fn intervals_cover_lognormal_moments() {
    // The longer the tail, the more skewed the error; the manual states these shares.
    for (power, least) in [(0.5, 0.92), (1.0, 0.92), (1.5, 0.87)] {
        for integrator in [
            Integrator::normal(1),
            Integrator::normal(1).draws(Draws::sobol(512)),
        ] {
            let covers = |&seed: &u64| {
                let estimate = integrator
                    .clone()
                    .seed(seed)
                    .integrate(|z| (power * z[0]).exp());
                let (low, high) = estimate.unwrap().interval(0.95).unwrap();
                (low..high).contains(&(0.5 * power * power).exp())
            };
            assert!(
                (0..300).filter(covers).count() as f64 / 300.0 >= least,
                "{power}"
            );
        }
    }
}

#[test]
fn a_tolerance_holds_beside_a_hidden_jump() {
    for seed in 0..40 {
        let tight = |integrator: Integrator| integrator.relative_tolerance(1e-5).seed(seed);
        let nearly_sure = tight(Integrator::uniform(1)).integrate(|x| f64::from(x[0] < 0.9999));
        assert_within("a sure event", nearly_sure.unwrap().value(), 0.9999, 4e-5);
        let stepped = tight(Integrator::uniform(1)).integrate(|x| x[0] + f64::from(x[0] < 0.5003));
        assert_within("a step", stepped.unwrap().value(), 1.0003, 4e-5);
    }
}

#[test]
fn edge_values_are_taken_as_they_are() {
    assert_eq!(
        doubt(
            Integrator::uniform(1)
                .draws(Draws::sobol(8))
                .integrate_log(|_| f64::MIN)
        ),
        Some(Doubt::AllZero)
    );
    let one_zero = Integrator::uniform(1)
        .integrate_vector(2, |x, out| out[0] = x[0])
        .unwrap()
        .each();
    assert!(one_zero[1].value() == 0.0 && one_zero[1].nothing_varied());
    let pole = Integrator::over_box(&[1.0], &[2.0])
        .unwrap()
        .draws(Draws::sobol(1024).adapted());
    assert_estimates(pole.integrate(|x| (x[0] - 1.0).powf(-0.5)), 2.0, 1e-3);
    for seed in 0..20 {
        let step = Integrator::uniform(1)
            .draws(Draws::sobol(2))
            .seed(seed)
            .integrate(|x| f64::from(x[0] < 0.51));
        assert!(step.unwrap().std_error() > 0.0);
    }
}
