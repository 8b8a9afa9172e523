//! The mixed logit's derivatives against automatic differentiation of a plain scalar one.

use num_dual::{DualNum, HyperDual64 as Dual};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use simlik::mc::Draws;
use simlik::models::{Coefficients, MixedLogit};
use simlik::nalgebra::{DMatrix, DVector};
use simlik::sml::{Covariance, Criterion, Estimator, Model};

use crate::support::design::{Design, Shape, Situation};
use crate::support::user_model::draws_of;
use crate::support::{assert_relative, assert_within, long};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Fixed,
    Normal,
    Lognormal,
    NegativeLognormal,
}

#[derive(Clone, Debug)]
struct Mixing {
    kinds: Vec<Kind>,
    is_correlated: bool,
}

impl Mixing {
    fn coefficients(&self) -> Coefficients {
        let declare = |declared: Coefficients, (k, kind): (usize, &Kind)| {
            let name = [format!("x{k}")];
            match kind {
                Kind::Fixed => declared.fixed(name),
                Kind::Normal => declared.normal(name),
                Kind::Lognormal => declared.lognormal(name),
                Kind::NegativeLognormal => declared.negative_lognormal(name),
            }
        };
        let declared = self
            .kinds
            .iter()
            .enumerate()
            .fold(Coefficients::new(), declare);
        if self.is_correlated {
            declared.correlated()
        } else {
            declared
        }
    }

    fn dimension(&self) -> usize {
        self.kinds
            .iter()
            .filter(|&&kind| kind != Kind::Fixed)
            .count()
    }

    fn beta(&self, theta: &[Dual], u: &[f64]) -> Vec<Dual> {
        let (means, loadings) = theta.split_at(self.kinds.len());
        let (mut loadings, mut row) = (loadings.iter(), 0);
        let coefficient = |(&kind, &mean): (&Kind, &Dual)| {
            if kind == Kind::Fixed {
                return mean;
            }
            let first = if self.is_correlated { 0 } else { row };
            row += 1;
            let index = u[first..row]
                .iter()
                .fold(mean, |sum, &u| sum + *loadings.next().unwrap() * u);
            match kind {
                Kind::Lognormal => index.exp(),
                Kind::NegativeLognormal => -index.exp(),
                _ => index,
            }
        };
        self.kinds.iter().zip(means).map(coefficient).collect()
    }

    fn log_likelihood(&self, person: &[Situation], points: &[Vec<f64>], theta: &[Dual]) -> Dual {
        let given = |u: &Vec<f64>| {
            let beta = self.beta(theta, u);
            let log_probability = |situation: &Situation| {
                let utility = |x: &Vec<f64>| beta.iter().zip(x).map(|(&b, &x)| b * x).sum();
                let utilities: Vec<Dual> = situation.rows.iter().map(utility).collect();
                utilities[situation.chosen] - log_sum_exp(&utilities)
            };
            person.iter().map(log_probability).sum()
        };
        log_sum_exp(&points.iter().map(given).collect::<Vec<_>>()) - (points.len() as f64).ln()
    }
}

pub fn log_sum_exp(terms: &[Dual]) -> Dual {
    let largest = *terms.iter().max_by(|a, b| a.re.total_cmp(&b.re)).unwrap();
    terms
        .iter()
        .map(|&term| (term - largest).exp())
        .sum::<Dual>()
        .ln()
        + largest
}

fn differentiate(theta: &[f64], f: impl Fn(&[Dual]) -> Dual) -> (f64, DVector<f64>, DMatrix<f64>) {
    let size = theta.len();
    let (mut value, mut gradient, mut hessian) =
        (0.0, DVector::zeros(size), DMatrix::zeros(size, size));
    for p in 0..size {
        for q in 0..=p {
            let seed = |k| Dual::new(theta[k], f64::from(k == p), f64::from(k == q), 0.0);
            let result = f(&(0..size).map(seed).collect::<Vec<_>>());
            (value, gradient[p]) = (result.re, result.eps1);
            (hessian[(p, q)], hessian[(q, p)]) = (result.eps1eps2, result.eps1eps2);
        }
    }
    (value, gradient, hessian)
}

fn check(design: &Design, mixing: &Mixing, theta: &[f64], draws: Draws, seed: u64) {
    let choices = long(&design.table()).build().unwrap();
    let model = MixedLogit::new(&choices, mixing.coefficients()).unwrap();
    let theta = &theta[..model.parameters().len()];
    let criterion = Criterion::new(&model, draws, seed).unwrap();
    let found = criterion.evaluate(theta).unwrap();
    let (quick_value, quick_gradient) = criterion.value_and_gradient(theta).unwrap();
    assert_relative("Q alone", quick_value, found.value, 1e-14);
    assert!((quick_gradient - &found.gradient).norm() <= 1e-14 * found.gradient.norm());

    let (mut value, mut gradient, mut hessian) = (found.value, found.gradient, found.hessian);
    let (people, mut scales) = (design.people.len() as f64, [1.0; 3]);
    for (i, person) in design.people.iter().enumerate() {
        let points = draws_of(i, mixing.dimension(), draws, seed);
        let (v, g, h) = differentiate(theta, |theta| mixing.log_likelihood(person, &points, theta));
        let (own_value, score) = criterion.observation(i, theta).unwrap();
        assert_within("a person's value", own_value, v, 1e-12 * (1.0 + v.abs()));
        assert_within(
            "a score",
            (score - &g).norm(),
            0.0,
            1e-10 * (1.0 + g.norm()),
        );
        // A person's Hessian is a difference of terms as large as the squared score.
        scales = [
            scales[0] + v.abs(),
            scales[1] + g.norm(),
            scales[2] + h.norm() + g.norm_squared(),
        ];
        value -= v / people;
        gradient -= g / people;
        hessian -= h / people;
    }
    assert_within("Q", value, 0.0, 1e-12 * scales[0]);
    assert_within("the gradient", gradient.norm(), 0.0, 1e-10 * scales[1]);
    assert_within("the Hessian", hessian.norm(), 0.0, 1e-10 * scales[2]);
}

fn mixings(most: usize) -> impl Strategy<Value = Mixing> {
    let kind = select(vec![
        Kind::Fixed,
        Kind::Normal,
        Kind::Lognormal,
        Kind::NegativeLognormal,
    ]);
    (prop::collection::vec(kind, 1..=most), any::<bool>()).prop_map(|(kinds, is_correlated)| {
        Mixing {
            kinds,
            is_correlated,
        }
    })
}

fn draws(counts: &'static [usize]) -> impl Strategy<Value = Draws> {
    (select(counts), 0..5usize).prop_map(|(count, design)| {
        [
            Draws::pseudo_random(count),
            Draws::latin_hypercube(count),
            Draws::halton(count),
            Draws::sobol(count),
            Draws::sobol(count).shared(),
        ][design]
    })
}

fn thetas() -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec(-1.0..1.0, 20)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        max_shrink_iters: 50,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn agree_for_every_mixing(
        mixing in mixings(5), theta in thetas(), draws in draws(&[1, 7, 8, 9, 33, 129, 200]), seed: u64,
    ) {
        let attributes = mixing.kinds.len();
        let shape = Shape { people: 3, situations: 1..=3, alternatives: 2..=4, attributes };
        check(&shape.design(seed), &mixing, &theta, draws, seed);
    }

    #[test]
    fn agree_on_ragged_sets_of_1_to_50(
        mixing in mixings(3), theta in thetas(), draws in draws(&[1, 7, 33]), seed: u64,
    ) {
        let attributes = mixing.kinds.len();
        let shape = Shape { people: 3, situations: 2..=6, alternatives: 1..=50, attributes };
        let mut design = shape.design(seed);
        let no_choice = Situation { rows: vec![vec![1.0; attributes]], chosen: 0 };
        design.people[0].insert(1, no_choice.clone());
        design.people.insert(1, vec![no_choice]);
        check(&design, &mixing, &theta, draws, seed);
    }

    #[test]
    fn agree_on_long_panels(
        mixing in mixings(2), theta in thetas(), draws in draws(&[1, 7, 33]), seed: u64,
    ) {
        let attributes = mixing.kinds.len();
        let shape = Shape { people: 1, situations: 1000..=2000, alternatives: 1..=3, attributes };
        check(&shape.design(seed), &mixing, &theta, draws, seed);
    }

    #[test]
    fn agree_when_utilities_overflow_the_exponential(
        mixing in mixings(3), theta in thetas(), draws in draws(&[1, 7, 33, 200]), seed: u64,
    ) {
        let mut design = Shape::balanced(2, 6, 3, mixing.kinds.len()).design(seed);
        let rows = design.people.iter_mut().flatten().flat_map(|situation| &mut situation.rows);
        rows.flatten().for_each(|x| *x *= 2000.0);
        check(&design, &mixing, &theta, draws, seed);
    }
}

#[test]
fn implied_spreads_and_correlations_have_delta_method_errors() {
    let coefficients = Coefficients::new()
        .normal(["x0"])
        .fixed(["x1"])
        .normal(["x2", "x3"])
        .correlated();
    let truth = [
        ("x0", 0.5),
        ("x1", -1.0),
        ("x2", 1.0),
        ("x3", 0.0),
        ("chol.x0.x0", 1.0),
        ("chol.x2.x0", 0.6),
        ("chol.x2.x2", 0.8),
        ("chol.x3.x0", -0.5),
        ("chol.x3.x2", 0.4),
        ("chol.x3.x3", 0.9),
    ];
    let table = Shape::balanced(200, 8, 3, 4)
        .design(1)
        .simulated(&coefficients, &truth, 1);
    let model = MixedLogit::new(&long(&table).build().unwrap(), coefficients).unwrap();
    let fit = Estimator::new()
        .draws(Draws::sobol(128))
        .fit(&model)
        .unwrap();
    let covariance = |theta: &[Dual], a: usize, b: usize| -> Dual {
        let rows = [&theta[4..5], &theta[5..7], &theta[7..10]];
        rows[a].iter().zip(rows[b]).map(|(&a, &b)| a * b).sum()
    };
    let names = ["x0", "x2", "x3"];
    for kind in [Covariance::Hessian, Covariance::Sandwich] {
        let fit = fit.with_covariance(kind).unwrap();
        for (a, b) in [(0, 0), (1, 0), (1, 1), (2, 0), (2, 1), (2, 2)] {
            let (value, gradient, _) = differentiate(&fit.estimates(), |theta| {
                let sd = |k| covariance(theta, k, k).sqrt();
                if a == b {
                    sd(a)
                } else {
                    covariance(theta, a, b) / (sd(a) * sd(b))
                }
            });
            let name = if a == b {
                format!("sd.{}", names[a])
            } else {
                format!("corr.{}.{}", names[a], names[b])
            };
            let found = fit.parameter(&name).unwrap();
            let error = gradient.dot(&(fit.covariance() * &gradient)).sqrt();
            assert_relative(&name, found.estimate, value, 1e-12);
            assert_relative(&name, found.std_error, error, 1e-10);
        }
    }
}
