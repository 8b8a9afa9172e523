//! Every distribution and variant of the logit, in random combinations, against a scalar likelihood
//! written from the manual. It finds its parameters by name, so it checks the names too.

use std::collections::HashMap;
use std::f64::consts::SQRT_2;

use num_dual::{DualNum, HyperDual64 as Dual};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use simlik::mc::Draws;
use simlik::models::{Coefficients, MixedLogit};
use simlik::nalgebra::DVector;
use simlik::sml::{Criterion, Model};

use crate::derivatives::log_sum_exp;
use crate::support::design::{Design, Shape, Situation, trait_of, unanswered};
use crate::support::user_model::draws_of;
use crate::support::{assert_within, long};
use Kind::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Fixed,
    Positive,
    Uniform,
    Triangular,
    ZeroBounded,
    Normal,
    Lognormal,
    NegativeLognormal,
    Censored,
    /// On alternatives 1 and 2.
    Component,
}

const KINDS: [Kind; 9] = [
    Fixed,
    Positive,
    Uniform,
    Triangular,
    ZeroBounded,
    Normal,
    Lognormal,
    NegativeLognormal,
    Censored,
];
const NESTS: [(&str, [usize; 2]); 2] = [("a", [0, 2]), ("b", [1, 3])];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Answer {
    Choice,
    /// Of at most so many alternatives.
    Ranking(usize),
    BestWorst,
}

#[derive(Debug)]
struct Coefficient {
    name: &'static str,
    kind: Kind,
    /// Block 0 is named, and block 1 is what `correlated` makes of the rest.
    block: Option<usize>,
    is_shifted: bool,
}

/// `x0` to `x2` have coefficients, `x3` may be the price, and `x4` an offset.
#[derive(Debug)]
struct Variant {
    coefficients: Vec<Coefficient>,
    has_offset: bool,
    has_sources: bool,
    has_nests: bool,
    answer: Answer,
    classes: usize,
    has_membership: bool,
}

type Theta = HashMap<String, Dual>;

impl Variant {
    fn random(rng: &mut ChaCha8Rng) -> Self {
        let mut kinds = ["x0", "x1", "x2"]
            .map(|name| (name, KINDS[rng.random_range(0..9)]))
            .to_vec();
        let scale = [Positive, Lognormal][rng.random_range(0..2)];
        kinds.extend(rng.random_bool(0.5).then_some(("scale", scale)));
        kinds.extend(rng.random_bool(0.4).then_some(("shared", Component)));
        let is_correlated = rng.random_bool(0.5);
        let coefficient = |(name, kind)| Coefficient {
            name,
            kind,
            block: match kind {
                Fixed | Positive | Uniform | Triangular | ZeroBounded => None,
                _ if rng.random_bool(0.5) => Some(0),
                _ => (is_correlated && kind != Component).then_some(1),
            },
            is_shifted: rng.random_bool(0.3),
        };
        let coefficients = kinds.into_iter().map(coefficient).collect();
        let answers = [Answer::Ranking(5), Answer::Ranking(2), Answer::BestWorst];
        let answer = *answers
            .get(rng.random_range(0..6))
            .unwrap_or(&Answer::Choice);
        let classes = [1, 1, 2, 3][rng.random_range(0..4)];
        Self {
            coefficients,
            has_offset: rng.random_bool(0.4),
            has_sources: rng.random_bool(0.3),
            has_nests: answer == Answer::Choice && rng.random_bool(0.5),
            answer,
            classes,
            has_membership: classes > 1 && rng.random_bool(0.5),
        }
    }

    fn declared(&self) -> Coefficients {
        let mut all = Coefficients::new();
        for one in &self.coefficients {
            let name = [one.name];
            all = match one.kind {
                Fixed => all.fixed(name),
                Positive => all.positive(name),
                Uniform => all.uniform(name),
                Triangular => all.triangular(name),
                ZeroBounded => all.zero_bounded_triangular(name),
                Normal => all.normal(name),
                Lognormal => all.lognormal(name),
                NegativeLognormal => all.negative_lognormal(name),
                Censored => all.censored_normal(name),
                Component => all.error_component(one.name, ["1", "2"]),
            };
            all = all.shifted_by(one.name, one.is_shifted.then_some("z"));
            if one.block == Some(1) {
                all = all.correlated();
            }
        }
        let named = self.coefficients.iter().filter(|one| one.block == Some(0));
        all = all.correlated_among(named.map(|one| one.name));
        if self.has_offset {
            all.offset("x4")
        } else {
            all
        }
    }

    /// The order of preference runs round from the chosen alternative, and the next is the worst.
    fn model(&self, design: &Design) -> MixedLogit {
        let places = design.people.iter().flatten().flat_map(|one| {
            let size = one.rows.len();
            (0..size).map(move |j| (j + size - one.chosen) % size)
        });
        let marks: Vec<f64> = places
            .map(|place| match self.answer {
                Answer::Ranking(depth) if place < depth => place as f64 + 1.0,
                Answer::Ranking(_) => f64::NAN,
                _ => f64::from(place == 1),
            })
            .collect();
        let table = design.survey().with_numbers("mark", marks).unwrap();
        let format = match self.answer {
            Answer::Choice => long(&table),
            Answer::Ranking(_) => unanswered(&table).rank("mark"),
            Answer::BestWorst => long(&table).worst("mark"),
        };
        let mut builder = MixedLogit::builder(&format.build().unwrap(), self.declared())
            .classes(self.classes)
            .membership(self.has_membership.then_some("z"));
        if self.coefficients.iter().any(|one| one.name == "scale") {
            builder = builder.willingness_to_pay("x3");
        }
        if self.has_sources {
            builder = builder.source_scales("source", "0");
        }
        for (name, members) in NESTS.iter().filter(|_| self.has_nests) {
            builder = builder.nest(*name, members.map(|j| j.to_string()));
        }
        builder.build().unwrap()
    }

    /// One class's coefficients, which take their draws from `u` in turn.
    fn beta(
        &self,
        theta: &Theta,
        class: &str,
        z: f64,
        u: &mut dyn Iterator<Item = f64>,
    ) -> Vec<Dual> {
        let (mut beta, mut draws) = (Vec::new(), Vec::new());
        for one in &self.coefficients {
            let name = format!("{class}{}", one.name);
            let mut v = if one.kind == Component {
                Dual::from(0.0)
            } else {
                theta[&name]
            };
            if one.is_shifted {
                v += theta[&format!("{name}:z")] * z;
            }
            let own = if matches!(one.kind, Fixed | Positive) {
                0.0
            } else {
                u.next().unwrap()
            };
            draws.push(own);
            let p = 0.5 * libm::erfc(-own / SQRT_2);
            let tent = if p < 0.5 {
                (2.0 * p).sqrt() - 1.0
            } else {
                1.0 - (2.0 - 2.0 * p).sqrt()
            };
            let mut sigma = Dual::from(0.0);
            match (one.kind, one.block) {
                (Fixed | Positive, _) => {}
                (Uniform, _) => v += theta[&format!("spread.{name}")] * (2.0 * p - 1.0),
                (Triangular, _) => v += theta[&format!("spread.{name}")] * tent,
                (ZeroBounded, _) => v *= 1.0 + tent,
                (_, None) => {
                    sigma = theta[&format!("sd.{name}")];
                    v += sigma * own;
                }
                (_, block) => {
                    for (other, &u) in self.coefficients.iter().zip(&draws) {
                        if other.block == block {
                            sigma = theta[&format!("chol.{name}.{class}{}", other.name)];
                            v += sigma * u;
                        }
                    }
                }
            }
            let reach = sigma * sigma.re.signum() / 50.0;
            beta.push(match one.kind {
                Lognormal => v.exp(),
                NegativeLognormal => -v.exp(),
                Censored if v.re.abs() < reach.re => (v + reach).powi(2) / (reach * 4.0),
                Censored if v.re < 0.0 => Dual::from(0.0),
                _ => v,
            });
        }
        beta
    }

    fn log_probability(
        &self,
        theta: &Theta,
        class: &str,
        beta: &[Dual],
        t: usize,
        situation: &Situation,
    ) -> Dual {
        let utility = |(j, x): (usize, &Vec<f64>)| {
            let (mut index, mut scale) = (Dual::from(0.0), Dual::from(1.0));
            for (k, one) in self.coefficients.iter().enumerate() {
                match one.name {
                    "scale" => (index, scale) = (index - x[3], beta[k]),
                    "shared" => index += beta[k] * f64::from(j == 1 || j == 2),
                    _ => index += beta[k] * x[k],
                }
            }
            if self.has_sources && t % 2 == 1 {
                scale *= theta[&format!("{class}scale.1")];
            }
            index * scale + f64::from(self.has_offset) * x[4]
        };
        let mut v: Vec<Dual> = situation.rows.iter().enumerate().map(utility).collect();
        // A nested logit is a plain one in v/λ + (λ − 1) ln Σ exp(v/λ).
        for (name, members) in NESTS.iter().filter(|_| self.has_nests) {
            let lambda = theta[&format!("{class}nest.{name}")];
            let inside: Vec<Dual> = members
                .iter()
                .filter_map(|&j| Some(*v.get(j)? / lambda))
                .collect();
            for (&j, &scaled) in members.iter().zip(&inside) {
                v[j] = scaled + (lambda - 1.0) * log_sum_exp(&inside);
            }
        }
        v.rotate_left(situation.chosen);
        let first = |v: &[Dual]| v[0] - log_sum_exp(v);
        match self.answer {
            Answer::Ranking(depth) => (0..depth.min(v.len()))
                .map(|place| first(&v[place..]))
                .sum(),
            Answer::BestWorst if v.len() > 1 => {
                first(&v) + first(&v[1..].iter().map(|&v| -v).collect::<Vec<_>>())
            }
            _ => first(&v),
        }
    }

    fn log_likelihood(
        &self,
        theta: &Theta,
        z: f64,
        person: &[Situation],
        points: &[Vec<f64>],
    ) -> Dual {
        let mut logits = vec![Dual::from(0.0)];
        for c in 2..=self.classes {
            logits.push(theta[&format!("class{c}.share_logit")]);
            if self.has_membership {
                logits[c - 1] += theta[&format!("class{c}.share_logit:z")] * z;
            }
        }
        let mut terms = Vec::new();
        for point in points {
            let mut u = point.iter().copied();
            for (mut term, c) in logits.iter().copied().zip(1..) {
                let class = if self.classes > 1 {
                    format!("class{c}.")
                } else {
                    String::new()
                };
                let beta = self.beta(theta, &class, z, &mut u);
                for (t, situation) in person.iter().enumerate() {
                    term += self.log_probability(theta, &class, &beta, t, situation);
                }
                terms.push(term);
            }
        }
        log_sum_exp(&terms) - log_sum_exp(&logits) - (points.len() as f64).ln()
    }
}

struct Case {
    variant: Variant,
    design: Design,
    model: MixedLogit,
    theta: DVector<f64>,
    /// A wrong element of a gradient or a Hessian shows along almost any directions.
    directions: [DVector<f64>; 2],
}

fn case(seed: u64) -> Case {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let variant = Variant::random(&mut rng);
    let shape = Shape {
        people: 3,
        situations: 2..=4,
        alternatives: 1..=5,
        attributes: 5,
    };
    let mut design = shape.design(seed);
    design
        .people
        .extend(Shape::balanced(1, 2, 5, 5).design(!seed).people);
    let model = variant.model(&design);
    let specs = model.parameters();
    let mut vector = |is_bounded: bool| {
        let least = |p: usize| {
            if is_bounded && specs[p].lower == 0.0 {
                0.3
            } else {
                -1.0
            }
        };
        DVector::from_fn(specs.len(), |p, _| rng.random_range(least(p)..1.0))
    };
    Case {
        theta: vector(true),
        directions: [vector(false), vector(false)],
        variant,
        design,
        model,
    }
}

#[test]
fn agree_with_automatic_differentiation() {
    for seed in 0..300 {
        let Case {
            variant,
            design,
            model,
            theta,
            directions: [a, b],
        } = case(seed);
        let specs = model.parameters().into_iter().enumerate();
        let duals: Theta = specs
            .map(|(p, spec)| (spec.name, Dual::new(theta[p], a[p], b[p], 0.0)))
            .collect();
        let random = variant
            .coefficients
            .iter()
            .filter(|one| !matches!(one.kind, Fixed | Positive));
        let dimension = random.count() * variant.classes;
        let draws = Draws::sobol([1, 9, 33][seed as usize % 3]);
        let mut exact = Dual::from(0.0);
        for (i, person) in design.people.iter().enumerate() {
            let points = draws_of(i, dimension, draws, seed);
            exact += variant.log_likelihood(&duals, trait_of(i as f64), person, &points) / 4.0;
        }
        let found = Criterion::new(&model, draws, seed)
            .unwrap()
            .evaluate(theta.as_slice())
            .unwrap();
        for (what, found, exact) in [
            ("value", found.value, exact.re),
            ("slope", found.gradient.dot(&a), exact.eps1),
            ("other slope", found.gradient.dot(&b), exact.eps2),
            ("curvature", a.dot(&(&found.hessian * &b)), exact.eps1eps2),
        ] {
            let what = format!("the {what} of case {seed}, {variant:?}");
            assert_within(&what, found, exact, 1e-9 * (1.0 + exact.abs()));
        }
    }
}

#[test]
fn agree_with_finite_differences_on_adapted_draws() {
    for seed in 0..100 {
        let Case {
            variant,
            model,
            theta,
            directions: [a, b],
            ..
        } = case(seed);
        let mut criterion = Criterion::new(&model, Draws::sobol(64).adapted(), seed).unwrap();
        criterion.adapt(theta.as_slice()).unwrap();
        // The step is too short for a draw to cross the edge of a censored normal's corner.
        let (theta, step) = (theta + b * 0.1, 1e-7);
        let at = criterion.evaluate(theta.as_slice()).unwrap();
        let [up, down] = [step, -step].map(|step| {
            criterion
                .value_and_gradient((&theta + &a * step).as_slice())
                .unwrap()
        });
        let (slope, column) = (
            (up.0 - down.0) / (2.0 * step),
            (up.1 - down.1) / (2.0 * step),
        );
        let what = format!("case {seed}, {variant:?}");
        assert_within(&what, at.gradient.dot(&a), slope, 1e-6 * at.gradient.norm());
        assert_within(
            &what,
            (column - &at.hessian * a).norm(),
            0.0,
            1e-6 * at.hessian.norm(),
        );
    }
}
