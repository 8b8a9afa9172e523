//! Closures' values and derivatives against num-dual's.

use std::f64::consts::{SQRT_2, TAU};

use num_dual::{DualNum, HyperDual64};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use simlik::mc::Draws;
use simlik::models::{Real, Simulator};
use simlik::sml::{Criterion, Evaluation, Latent, ParameterSpec};

use crate::support::{assert_relative, assert_within};

type Dual = HyperDual64;

/// A name, a domain, and the function in both kinds of number.
type Function = (&'static str, [f64; 2], fn(Real) -> Real, fn(Dual) -> Dual);

fn density(x: Dual) -> Dual {
    (-x * x * 0.5).exp() / TAU.sqrt()
}

/// The second-order Taylor polynomial round a dual's real part is exact in its derivatives.
fn lift(x: Dual, [value, slope, curvature]: [f64; 3]) -> Dual {
    let gap = x - x.re;
    gap * slope + gap * gap * (0.5 * curvature) + value
}

fn cdf(x: Dual) -> Dual {
    let slope = density(x.re.into()).re;
    lift(x, [0.5 * libm::erfc(-x.re / SQRT_2), slope, -x.re * slope])
}

fn quantile(p: Dual) -> Dual {
    (0..60).fold(Dual::from(0.0), |x, _| x - (cdf(x) - p) / density(x))
}

/// The recurrence, taken so far up that two terms of Stirling's series are exact.
fn ln_gamma(x: Dual) -> Dual {
    let y = x + 200.0;
    let stirling = (y - 0.5) * y.ln() - y + 0.5 * TAU.ln() + y.recip() / 12.0 - y.powi(-3) / 360.0;
    (0..200).fold(stirling, |total, k| total - (x + f64::from(k)).ln())
}

const FUNCTIONS: [Function; 23] = [
    ("exp", [-30.0, 30.0], Real::exp, |x| x.exp()),
    ("exp_m1", [-3.0, 3.0], Real::exp_m1, |x| x.exp_m1()),
    ("ln", [0.01, 50.0], Real::ln, |x| x.ln()),
    ("ln_1p", [-0.9, 50.0], Real::ln_1p, |x| x.ln_1p()),
    ("recip", [0.1, 9.0], Real::recip, |x| x.recip()),
    ("sqrt", [0.01, 50.0], Real::sqrt, |x| x.sqrt()),
    ("abs", [-2.0, 2.0], Real::abs, |x| x * x.re.signum()),
    ("sin", [-9.0, 9.0], Real::sin, |x| x.sin()),
    ("cos", [-9.0, 9.0], Real::cos, |x| x.cos()),
    ("tanh", [-4.0, 4.0], Real::tanh, |x| x.tanh()),
    ("logistic", [-9.0, 9.0], Real::logistic, |x| {
        ((-x).exp() + 1.0).recip()
    }),
    ("softplus", [-9.0, 9.0], Real::softplus, |x| x.exp().ln_1p()),
    ("normal_density", [-6.0, 6.0], Real::normal_density, density),
    (
        "ln_normal_density",
        [-6.0, 6.0],
        Real::ln_normal_density,
        |x| density(x).ln(),
    ),
    ("normal_cdf", [-6.0, 6.0], Real::normal_cdf, cdf),
    ("ln_normal_cdf", [-20.0, 6.0], Real::ln_normal_cdf, |x| {
        cdf(x).ln()
    }),
    (
        "normal_quantile",
        [0.001, 0.999],
        Real::normal_quantile,
        quantile,
    ),
    ("ln_gamma", [0.01, 40.0], Real::ln_gamma, ln_gamma),
    (
        "powi",
        [-3.0, 3.0],
        |x| x.powi(5) + x.powi(0),
        |x| x.powi(5) + 1.0,
    ),
    (
        "negative powi",
        [-3.0, -0.2],
        |x| x.powf(-2.0),
        |x| x.powi(-2),
    ),
    ("powf", [0.1, 9.0], |x| x.powf(1.7), |x| x.powf(1.7)),
    ("power of itself", [0.1, 4.0], |x| x.powf(x), |x| x.powd(x)),
    (
        "select beside a NaN",
        [-2.0, 2.0],
        |x| x.is_above(0.0).select(x.sqrt(), x * x).exp(),
        |x| if x.re > 0.0 { x.sqrt() } else { x * x }.exp(),
    ),
];

fn evaluate(theta: &[f64], closure: impl Fn(&[Real]) -> Real) -> Evaluation {
    let specs = (0..theta.len()).map(|p| ParameterSpec::new(format!("p{p}"), 0.0));
    let model = Simulator::new(1, specs, Latent::normal(1), |_, theta, _| closure(theta)).unwrap();
    // One vector of draws and a whole tile take different loops.
    let [narrow, wide] = [1, 32].map(|draws| {
        Criterion::new(&model, Draws::sobol(draws), 1)
            .unwrap()
            .evaluate(theta)
            .unwrap()
    });
    assert_eq!(narrow.value, wide.value);
    narrow
}

fn assert_agree(
    what: &str,
    theta: &[f64],
    ours: impl Fn(&[Real]) -> Real,
    theirs: impl Fn(&[Dual]) -> Dual,
) {
    let found = evaluate(theta, ours);
    for (i, j) in (0..theta.len()).flat_map(|i| (0..theta.len()).map(move |j| (i, j))) {
        let seed = |(p, &value): (usize, &f64)| {
            Dual::new(value, f64::from(p == i), f64::from(p == j), 0.0)
        };
        let expected = theirs(&theta.iter().enumerate().map(seed).collect::<Vec<_>>());
        // The engine's Hessian is E[H + gg′] − gg′, which rounds at the size of gg′.
        let rounding = 1e-15 * (expected.eps1 * expected.eps2).abs();
        for (found, expected) in [
            (found.value, expected.re),
            (found.gradient[i], expected.eps1),
            (found.hessian[(i, j)], expected.eps1eps2),
        ] {
            assert_within(
                what,
                found,
                expected,
                1e-10 * (1.0 + expected.abs()) + rounding,
            );
        }
    }
}

/// An operation's kind, three earlier results, and a constant.
type Instruction = (u8, [prop::sample::Index; 3], f64);

/// Runs a random program, whose operations keep their results moderate, in either kind of number.
macro_rules! interpret {
    ($program:expr, $theta:expr, $max:expr, $min:expr, $lse:expr, $softplus:expr) => {{
        let mut results = $theta.to_vec();
        for (kind, picks, c) in $program {
            let ([x, y, z], c) = (picks.map(|pick| *pick.get(&results)), *c);
            results.push(match kind {
                0 => x + y,
                1 => x * c - y * 0.5 + c,
                2 => (x * y).tanh(),
                3 => x / (y * y + 1.0),
                4 => (-x * x).exp(),
                5 => (x * x + 0.5).ln(),
                6 => $max(x, y + c),
                7 => $min(x.sin(), y + c),
                8 => $lse([x, y * c, z]),
                9 => $softplus(x - z),
                _ => x * 0.0 + c,
            });
        }
        results
            .iter()
            .rev()
            .step_by(2)
            .fold($theta[0] * 0.0, |total, &term| total + term)
    }};
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_function_has_its_derivatives(share in 0.0..1.0) {
        for (name, [low, high], ours, theirs) in FUNCTIONS {
            let x = low + share * (high - low);
            assert_agree(name, &[x], |theta| ours(theta[0]), |theta| theirs(theta[0]));
            assert_eq!(evaluate(&[0.0], |_| ours(x.into())).value, evaluate(&[x], |theta| ours(theta[0])).value, "{name} of a constant");
        }
    }

    #[test]
    fn random_expressions_have_their_derivatives(
        theta in prop::collection::vec(-1.5..1.5, 1..5),
        program in prop::collection::vec((0..11u8, any::<[prop::sample::Index; 3]>(), -1.5..1.5), 0..25),
    ) {
        let program: &[Instruction] = &program;
        assert_agree(
            "a program",
            &theta,
            |theta| interpret!(program, theta, Real::max, Real::min, Real::log_sum_exp, Real::softplus),
            |theta| interpret!(
                program,
                theta,
                |a: Dual, b: Dual| if a.re > b.re { a } else { b },
                |a: Dual, b: Dual| if a.re < b.re { a } else { b },
                |terms: [Dual; 3]| terms.iter().map(Dual::exp).sum::<Dual>().ln(),
                |x: Dual| x.exp().ln_1p()
            ),
        );
    }

    #[test]
    fn operators_and_vector_functions_have_their_derivatives(theta in prop::collection::vec(0.2..2.0, 3)) {
        let ours = |t: &[Real]| {
            let mut total = Real::log_softmax([t[0] * t[1], Real::dot(t, &[1.0, -2.0, 0.5]), f64::NEG_INFINITY.into()])[0];
            total *= 2.0 / t[2];
            total /= t[0];
            total -= 3.0 - t.iter().product::<Real>() / 4.0;
            total
        };
        let theirs = |t: &[Dual]| {
            let log_share = -(t[0] - t[1] * 2.0 + t[2] * 0.5 - t[0] * t[1]).exp().ln_1p();
            log_share * 2.0 / t[2] / t[0] - 3.0 + t[0] * t[1] * t[2] / 4.0
        };
        assert_agree("operators", &theta, ours, theirs);
    }
}

#[test]
fn the_tails_are_exact() {
    let at = |x: f64, function: fn(Real) -> Real| {
        let found = evaluate(&[x], |theta| function(theta[0]));
        [found.value, found.gradient[0], found.hessian[0]]
    };
    let tiny = (-700f64).exp();
    at(-700.0, Real::softplus)
        .into_iter()
        .for_each(|found| assert_relative("softplus", found, tiny, 1e-14));
    assert_eq!(at(1e5, Real::softplus), [1e5, 1.0, 0.0]);
    assert_relative("logistic", at(700.0, Real::logistic)[1], tiny, 1e-14);
    assert_relative("tanh", at(350.0, Real::tanh)[1], 4.0 * tiny, 1e-14);
    assert_eq!(
        [at(1e-300, Real::ln_1p)[0], at(1e-300, Real::exp_m1)[0]],
        [1e-300; 2]
    );
    assert_eq!(
        at(2000.0, |x| Real::log_sum_exp([x, x - 3000.0])),
        [2000.0, 1.0, 0.0]
    );
    let [value, slope, curvature] = at(-1000.0, Real::ln_normal_cdf);
    assert_relative(
        "ln Φ",
        value,
        -5e5 - (1000.0 * TAU.sqrt()).ln() - 1e-6,
        1e-15,
    );
    assert_relative("its slope", slope, 1000.001 - 2e-9, 1e-14);
    assert_relative("its curvature", curvature, -1.0 + 1e-6, 1e-9);
}
