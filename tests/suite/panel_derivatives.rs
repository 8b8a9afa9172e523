//! Every panel family against a scalar likelihood written from the manual, differentiated
//! automatically. It finds its parameters by name, so it checks the names too.

use std::f64::consts::{SQRT_2, TAU};

use num_dual::{DualNum, HyperDual64 as Dual};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use simlik::mc::Draws;
use simlik::models::Family::{self, *};
use simlik::models::{Coefficients, RandomEffects};
use simlik::sml::{Criterion, Model};
use statrs::distribution::{ContinuousCDF, Normal};

use crate::derivatives::log_sum_exp;
use crate::panel::{FAMILIES, TOBIT, format, own, table};
use crate::support::assert_within;
use crate::support::user_model::draws_of;

/// `x`, `y`, and the trials or exposure `n`.
type Row = [f64; 3];

fn ln_phi(x: Dual) -> Dual {
    x * x * -0.5 - 0.5 * TAU.ln()
}

fn ln_cdf(is_normal: bool, x: Dual) -> Dual {
    if x.re > 0.0 {
        (-ln_cdf(is_normal, -x).exp()).ln_1p()
    } else if !is_normal {
        x - x.exp().ln_1p()
    } else if x.re < -4.0 {
        // Laplace's continued fraction.
        let tail = (1..60).rev().fold(-x, |t, k| t.recip() * f64::from(k) - x);
        ln_phi(x) - tail.ln()
    } else {
        let (p, f) = (0.5 * libm::erfc(-x.re / SQRT_2), ln_phi(x).re.exp());
        let bend = f * (x.eps1eps2 - x.re * x.eps1 * x.eps2);
        Dual::new(p, f * x.eps1, f * x.eps2, bend).ln()
    }
}

/// Simpson's rule on (0, 1).
fn average(f: &dyn Fn(f64) -> Dual) -> Dual {
    let panel = |t: f64| (f(t / 8.0) + f((t + 0.5) / 8.0) * 4.0 + f((t + 1.0) / 8.0)) / 48.0;
    (0..8).map(f64::from).map(panel).sum()
}

fn ln_between(is_normal: bool, a: Dual, width: Dual) -> Dual {
    let ln_density = |x| match is_normal {
        true => ln_phi(x),
        false => ln_cdf(false, x) + ln_cdf(false, -x),
    };
    if width.re * (1.0 + a.re.abs()) < 0.01 {
        let ratio = average(&|t| (ln_density(a + width * t) - ln_density(a)).exp());
        return width.ln() + ln_density(a) + ratio.ln();
    }
    let a = if a.re > 0.0 { -a - width } else { a };
    let (low, high) = (ln_cdf(is_normal, a), ln_cdf(is_normal, a + width));
    high + (-(low - high).exp()).ln_1p()
}

fn ln_density(family: Family, [_, y, n]: Row, eta: Dual, of: &dyn Fn(&str) -> Dual) -> Dual {
    let is_normal = matches!(family, Probit | OrderedProbit);
    let ln_factorial = |k: f64| libm::lgamma(k + 1.0);
    let cut = |k: f64| of(&format!("cut.{k}"));
    match family {
        Logit | Probit => {
            let ways = ln_factorial(n) - ln_factorial(y) - ln_factorial(n - y);
            ln_cdf(is_normal, eta) * y + ln_cdf(is_normal, -eta) * (n - y) + ways
        }
        Poisson => (eta + n.ln()) * y - eta.exp() * n - ln_factorial(y),
        NegativeBinomial => {
            let (alpha, mu) = (of("alpha"), eta.exp() * n);
            let rising: Dual = (0..y as u32).map(|j| (alpha * f64::from(j)).ln_1p()).sum();
            let z = alpha * mu;
            let zero = match z.re < 0.003 {
                true => mu * average(&|t| (z * t + 1.0).recip()),
                false => z.ln_1p() / alpha,
            };
            rising + (eta + n.ln() - z.ln_1p()) * y - zero - ln_factorial(y)
        }
        OrderedLogit | OrderedProbit => match y {
            1.0 => ln_cdf(is_normal, cut(1.0) - eta),
            4.0 => ln_cdf(is_normal, eta - cut(3.0)),
            _ => ln_between(is_normal, cut(y - 1.0) - eta, cut(y) - cut(y - 1.0)),
        },
        Tobit { lower, .. } if y == lower => ln_cdf(true, (-eta + y) / of("sigma")),
        Tobit { upper, .. } if y == upper => ln_cdf(true, (eta - y) / of("sigma")),
        _ => ln_phi((eta - y) / of("sigma")) - of("sigma").ln(),
    }
}

/// Of one person.
fn model(family: Family, rows: &[Row], coefficients: Coefficients) -> RandomEffects {
    let rows: Vec<_> = rows.iter().map(|&[x, y, n]| vec![1.0, x, y, n]).collect();
    let panel = format(&table(&["id", "x", "y", "n"], &rows), family).outcome("y");
    RandomEffects::new(&panel.build().unwrap(), family, coefficients).unwrap()
}

fn value_of(theta: &[(&str, f64)], name: &str) -> f64 {
    theta.iter().find(|one| one.0 == name).unwrap().1
}

/// Compares every element. With draws the slope is normal, and a frontier has its inefficiency.
fn check(family: Family, rows: &[Row], theta: &[(&str, f64)], draws: usize, tolerance: f64) {
    let coefficients = match draws {
        0 => Coefficients::new().fixed(["x"]),
        _ => Coefficients::new()
            .fixed(["intercept"].iter().filter(|_| own(family).len() < 3))
            .normal(["x"]),
    };
    let model = model(family, rows, coefficients);
    let names: Vec<_> = model.parameters().into_iter().map(|p| p.name).collect();
    let at: Vec<_> = names.iter().map(|name| value_of(theta, name)).collect();
    let sign = f64::from(family == CostFrontier) - f64::from(family == ProductionFrontier);
    let design = Draws::sobol(draws.max(1));
    let points = draws_of(0, 1 + usize::from(sign != 0.0 && draws > 0), design, 1);
    let found = Criterion::new(&model, design, 1).unwrap().evaluate(&at);
    let what = format!("{family:?} at {theta:?} on {:?}", rows[0]);
    let found = found.unwrap_or_else(|error| panic!("{what}: {error}"));
    for (i, j) in (0..at.len()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let of = |name: &str| match names.iter().position(|other| other == name) {
            Some(p) => Dual::new(at[p], f64::from(p == i), f64::from(p == j), 0.0),
            None => Dual::from(0.0),
        };
        let given = |u: &Vec<f64>| {
            let z = Normal::standard();
            let half = z.inverse_cdf(0.75 + 0.25 * libm::erf(u[u.len() - 1] / SQRT_2));
            let level = of("intercept") + of("sigma_u") * sign * half;
            let slope = of("x") + of("sd.x") * u[0];
            let terms = rows
                .iter()
                .map(|&row| ln_density(family, row, level + slope * row[0], &of));
            terms.sum()
        };
        let exact = match &points.iter().map(given).collect::<Vec<Dual>>()[..] {
            &[only] => only,
            terms => log_sum_exp(terms) - (terms.len() as f64).ln(),
        };
        // A narrow probit category's curvature divides the rounding of its mean by its width.
        let rounding = match family {
            OrderedProbit => 4.0 * f64::EPSILON * (exact.eps1 * exact.eps2).abs(),
            _ => 0.0,
        };
        for (part, found, exact, rounding) in [
            ("value", found.value, exact.re, 0.0),
            ("slope", found.gradient[i], exact.eps1, 0.0),
            ("curvature", found.hessian[(i, j)], exact.eps1eps2, rounding),
        ] {
            let what = format!("the {part} in {}, {} of {what}", names[i], names[j]);
            assert_within(
                &what,
                found,
                exact,
                tolerance * (1.0 + exact.abs()) + rounding,
            );
        }
    }
}

/// Outcomes of every kind that the family has.
fn outcomes(family: Family) -> [f64; 4] {
    match family {
        Logit | Probit | Poisson | NegativeBinomial => [0.0, 1.0, 2.0, 5.0],
        OrderedLogit | OrderedProbit => [1.0, 2.0, 3.0, 4.0],
        _ => [-0.5, 0.0, 0.7, 1.5],
    }
}

/// Row k has the index `x`, and the others have zero.
fn probe(family: Family, k: usize) -> Vec<Row> {
    let row = |j: usize| [f64::from(j == 0), outcomes(family)[(k + j) % 4], 5.0];
    (0..4).map(row).collect()
}

#[test]
fn random_cases_agree() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for family in FAMILIES {
        // The longest takes more than one batch of rows.
        for (length, draws) in [(4, 33), (5, 1), (9, 8), (45, 9)] {
            let row = |t: usize| {
                [
                    rng.random_range(-2.0..2.0),
                    outcomes(family)[t % 4],
                    rng.random_range(5..9).into(),
                ]
            };
            let rows: Vec<Row> = (0..length).map(row).collect();
            let mut theta = own(family);
            theta.extend([("intercept", -0.5), ("x", 0.4), ("sd.x", 0.7)]);
            theta
                .iter_mut()
                .for_each(|one| one.1 *= rng.random_range(0.5..1.5));
            check(family, &rows, &theta, draws, 1e-8);
        }
    }
}

const INDICES: [f64; 9] = [-300.0, -40.0, -8.0, -1.0, 0.0, 2.0, 8.0, 40.0, 300.0];

#[test]
fn far_tails_agree() {
    for family in FAMILIES {
        for (x, k) in INDICES
            .into_iter()
            .flat_map(|x| (0..4).map(move |k| (x, k)))
        {
            let theta = [own(family), vec![("x", x)]].concat();
            check(family, &probe(family, k), &theta, 0, 1e-8);
        }
    }
    for k in 0..4 {
        check(
            TOBIT,
            &probe(TOBIT, k),
            &[("x", 1.0), ("sigma", 0.01)],
            0,
            1e-8,
        );
    }
}

#[test]
fn narrow_categories_agree_and_crossed_ones_are_outside_the_domain() {
    for family in [OrderedLogit, OrderedProbit] {
        let rows = probe(family, 1);
        for (x, width) in INDICES
            .into_iter()
            .flat_map(|x| [1e-9, 1e-5, 0.02, 60.0].map(|w| (x, w)))
        {
            let theta = [
                ("x", x),
                ("cut.1", 0.5),
                ("cut.2", 0.5 + width),
                ("cut.3", 2.0 + width),
            ];
            check(family, &rows, &theta, 0, 1e-7);
        }
        let model = model(family, &rows, Coefficients::new().fixed(["x"]));
        let criterion = Criterion::new(&model, Draws::sobol(1), 1).unwrap();
        for second in [0.5, 0.5 - 1e-12, -50.0] {
            let found = criterion.evaluate(&[0.3, 0.5, second, 2.0]);
            assert!(
                !found.is_ok_and(|found| found.value.is_finite()),
                "{family:?} {second}"
            );
        }
    }
}

#[test]
fn the_negative_binomial_agrees_on_both_sides_of_its_series() {
    let check = |y: f64, x: f64, alpha: f64| {
        let rows = [[1.0, y, 1.0], [0.0, f64::from(y == 0.0), 1.0]];
        check(
            NegativeBinomial,
            &rows,
            &[("x", x), ("alpha", alpha)],
            0,
            1e-6,
        );
    };
    for y in [0.0, 1.0, 2.0, 7.0, 300.0] {
        for x in [-300.0, -40.0, -1.0, 2.0, 5.7, 40.0] {
            // The series end where α, αy or z/(1 + z) is 0.01.
            let ends = [0.01 / f64::max(y, 1.0), f64::exp(-x).min(1e3) / 99.0];
            let near = ends.into_iter().flat_map(|end| [0.999 * end, 1.001 * end]);
            near.chain([0.0, 1e-9, 1e-4, 0.00999, 0.01, 1.0, 1e4])
                .for_each(|alpha| check(y, x, alpha));
        }
    }
    for alpha in [0.0, 0.999e-8, 1.001e-8, 50.0] {
        check(1e6, 13.0, alpha);
    }
}
