//! The implied moments, correlations and class shares, against quadrature and closed forms.

use std::f64::consts::{SQRT_2, TAU};

use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::Model;

use crate::support::design::{Shape, trait_of};
use crate::support::{assert_within, long};

/// Five people, whose weights are their ids.
fn model(coefficients: Coefficients, classes: usize) -> MixedLogit {
    let table = Shape::balanced(5, 2, 3, 2).design(1).survey();
    let builder = MixedLogit::builder(&long(&table).weight("id").build().unwrap(), coefficients);
    builder
        .classes(classes)
        .membership((classes > 1).then_some("z"))
        .build()
        .unwrap()
}

fn over_people(f: &dyn Fn(f64) -> f64) -> f64 {
    (0..5)
        .map(f64::from)
        .map(|id| id * f(trait_of(id)) / 10.0)
        .sum()
}

/// E f(u) for a standard normal u, by Simpson's rule on each side of a kink.
fn expect(kink: f64, f: &dyn Fn(f64) -> f64) -> f64 {
    let side = |end: f64| {
        let step = (end - kink) / 600.0;
        let term = |i: i32| {
            let (u, weight) = (
                kink + step * f64::from(i),
                if i == 0 { 1 } else { 2 + 2 * (i % 2) },
            );
            f64::from(weight) * f(u) * (-0.5 * u * u).exp()
        };
        (0..600).map(term).sum::<f64>() * step.abs() / (3.0 * TAU.sqrt())
    };
    side(-10.0) + side(10.0)
}

/// Checks a value, and its gradient by differences on the upper side, where σ = 0 has a slope.
fn check(model: &MixedLogit, name: &str, theta: &[f64], exact: &dyn Fn(&[f64]) -> f64) {
    let all = model.derived(theta);
    let found = all.iter().find(|one| one.name == name).expect(name);
    let (what, value) = (format!("{name} at {theta:?}"), exact(theta));
    assert_within(&what, found.value, value, 1e-6);
    for p in 0..theta.len() {
        let [near, far] = [1e-4, 2e-4].map(|step| {
            let mut moved = theta.to_vec();
            moved[p] += step;
            exact(&moved)
        });
        let slope = (4.0 * near - far - 3.0 * value) / 2e-4;
        assert_within(
            &format!("slope {p} of {what}"),
            found.gradient[p],
            slope,
            1e-5,
        );
    }
}

fn tent(u: f64) -> f64 {
    u.signum() * (1.0 - libm::erfc(u.abs() / SQRT_2).sqrt())
}

#[test]
fn moments_are_those_of_a_person_with_the_mean_traits() {
    let (new, x) = (Coefficients::new, ["x0"]);
    type Rule = fn(f64, f64, f64) -> f64;
    let cases: [(Coefficients, Rule); 7] = [
        (new().normal(x), |mu, sigma, u| mu + sigma * u),
        (new().lognormal(x), |mu, sigma, u| (mu + sigma * u).exp()),
        (new().negative_lognormal(x), |mu, sigma, u| {
            -(mu + sigma * u).exp()
        }),
        (new().censored_normal(x), |mu, sigma, u| {
            (mu + sigma * u).max(0.0)
        }),
        (new().uniform(x), |mu, s, u| mu + s * libm::erf(u / SQRT_2)),
        (new().triangular(x), |mu, s, u| mu + s * tent(u)),
        (new().zero_bounded_triangular(x), |mu, _, u| {
            mu * (1.0 + tent(u))
        }),
    ];
    for (case, (coefficients, rule)) in cases.into_iter().enumerate() {
        let model = model(coefficients.shifted_by("x0", ["z"]), 1);
        let mu = |theta: &[f64]| theta[0] + theta[1] * over_people(&|z| z);
        let sigma = |theta: &[f64]| theta[theta.len() - 1];
        let average = |theta: &[f64], f: &dyn Fn(f64) -> f64| {
            let (mu, sigma) = (mu(theta), sigma(theta));
            let kink = if case == 3 && mu.abs() < 5.0 * sigma {
                -mu / sigma
            } else {
                0.0
            };
            expect(kink, &|u| f(rule(mu, sigma, u)))
        };
        for theta in [[0.5, 0.3, 0.8], [-0.6, 0.2, 1.1], [0.5, 0.3, 0.0]] {
            let theta = &theta[..model.parameters().len()];
            check(&model, "mean(x0)", theta, &|theta| {
                average(theta, &|beta| beta)
            });
            check(&model, "median(x0)", theta, &|theta| {
                rule(mu(theta), sigma(theta), 0.0)
            });
            check(&model, "sd(x0)", theta, &|theta| {
                let median = rule(mu(theta), sigma(theta), 0.0);
                let gap = average(theta, &|beta| beta - median);
                (average(theta, &|beta| (beta - median).powi(2)) - gap * gap).sqrt()
            });
        }
    }
}

#[test]
fn correlations_are_those_of_the_coefficients() {
    type Link = fn(f64) -> f64;
    let (new, a, b) = (Coefficients::new, ["x0"], ["x1"]);
    let (censor, negative): (Link, Link) = (|v| v.max(0.0), |v| -v.exp());
    let cases: [(Coefficients, Link, Link); 4] = [
        (new().normal(a).lognormal(b), |v| v, f64::exp),
        (new().lognormal(a).negative_lognormal(b), f64::exp, negative),
        (
            new().negative_lognormal(a).censored_normal(b),
            negative,
            censor,
        ),
        (new().censored_normal(a).censored_normal(b), censor, censor),
    ];
    for (coefficients, first, second) in cases {
        let (model, theta) = (
            model(coefficients.correlated(), 1),
            [0.3, -0.2, 0.8, -0.5, 0.7],
        );
        check(&model, "corr.x1.x0", &theta, &|t| t[3] / t[3].hypot(t[4]));
        check(&model, "corr(x1, x0)", &theta, &|t| {
            let moments = |link: Link, mu: f64, sigma: f64| {
                let raw = |power| expect(-mu / sigma, &|u| link(mu + sigma * u).powi(power));
                (raw(1), (raw(2) - raw(1).powi(2)).sqrt())
            };
            let (a, b) = (
                moments(first, t[0], t[2]),
                moments(second, t[1], t[3].hypot(t[4])),
            );
            let product = expect(-t[0] / t[2], &|u| {
                let centre = t[1] + t[3] * u;
                first(t[0] + t[2] * u) * expect(-centre / t[4], &|w| second(centre + t[4] * w))
            });
            (product - a.0 * b.0) / (a.1 * b.1)
        });
    }
}

#[test]
fn shares_average_the_chances_over_people() {
    let model = model(Coefficients::new().fixed(["x0"]), 3);
    let theta = [1.0, 2.0, 3.0, 0.4, -0.3, 0.9, -1.2];
    for class in 0..3 {
        check(&model, &format!("class{}.share", class + 1), &theta, &|t| {
            over_people(&|z| {
                let odds = [0.0, t[3] + t[5] * z, t[4] + t[6] * z].map(f64::exp);
                odds[class] / odds.iter().sum::<f64>()
            })
        });
    }
}
