//! A random-intercept logit: its data, made without the library, and its exact likelihood.

use gauss_quad::GaussHermite;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use simlik::data::{LongFormat, Table};
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::{Estimator, Fit, ParameterSpec};

use crate::support::long;
use crate::support::user_model::UserModel;

/// Alternative 0 has utility zero, so the column `alt` serves as the intercept.
pub const TRUTH: [(&str, f64); 3] = [("x", 1.0), ("alt", 0.5), ("sd.alt", 1.5)];

pub struct Person {
    /// Each situation's x, and whether alternative 1 was chosen.
    choices: Vec<(f64, bool)>,
    weight: f64,
    cluster: usize,
}

pub struct Panel(Vec<Person>);

fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

impl Person {
    fn draw(rng: &mut ChaCha8Rng, u: f64, situations: usize) -> Self {
        let [slope, intercept, spread] = TRUTH.map(|(_, value)| value);
        let choose = |_| {
            let x: f64 = rng.sample(StandardNormal);
            (
                x,
                rng.random_bool(logistic(intercept + spread * u + slope * x)),
            )
        };
        Self {
            choices: (0..situations).map(choose).collect(),
            weight: 1.0,
            cluster: 0,
        }
    }
}

impl Panel {
    pub fn independent(people: usize, situations: usize, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(!seed);
        let person = |_| {
            let u = rng.sample(StandardNormal);
            Person::draw(&mut rng, u, situations)
        };
        Self((0..people).map(person).collect())
    }

    /// Clusters of four share half the intercept's variance, and those who mostly choose
    /// alternative 1 are sampled a third as often, so neither clusters nor weights can be ignored.
    pub fn survey(clusters: usize, situations: usize, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(!seed);
        let mut people = Vec::new();
        for cluster in 0..clusters {
            let common: f64 = rng.sample(StandardNormal);
            for _ in 0..4 {
                let u = (common + rng.sample::<f64, _>(StandardNormal)) / 2f64.sqrt();
                let person = Person::draw(&mut rng, u, situations);
                let ones = person.choices.iter().filter(|(_, y)| *y).count();
                let weight = if 2 * ones > situations { 3.0 } else { 1.0 };
                if rng.random_bool(1.0 / weight) {
                    people.push(Person {
                        weight,
                        cluster,
                        ..person
                    });
                }
            }
        }
        Self(people)
    }

    pub fn model(&self) -> MixedLogit {
        self.model_with(|layout| layout)
    }

    pub fn model_with(&self, adjust: fn(LongFormat) -> LongFormat) -> MixedLogit {
        let mut rows = Vec::new();
        for (id, person) in self.0.iter().enumerate() {
            for (t, &(x, y)) in person.choices.iter().enumerate() {
                for alt in [0.0, 1.0] {
                    let chosen = f64::from(y == (alt == 1.0));
                    rows.push([
                        id as f64,
                        t as f64,
                        alt,
                        chosen,
                        alt * x,
                        person.weight,
                        person.cluster as f64,
                    ]);
                }
            }
        }
        let names = ["id", "situation", "alt", "choice", "x", "weight", "cluster"];
        let table = names
            .iter()
            .enumerate()
            .fold(Table::new(), |table, (k, name)| {
                table
                    .with_numbers(name, rows.iter().map(|row| row[k]))
                    .unwrap()
            });
        let coefficients = Coefficients::new().fixed(["x"]).normal(["alt"]);
        MixedLogit::new(&adjust(long(&table)).build().unwrap(), coefficients).unwrap()
    }

    /// The fit with the integral done by Gauss-Hermite quadrature, and no draws.
    pub fn exact_fit(&self) -> Fit {
        let rule = GaussHermite::new(100.try_into().unwrap());
        let specs = TRUTH
            .map(|(name, value)| ParameterSpec::new(name, value))
            .to_vec();
        let model = UserModel::new(self.0.len(), 0, specs, |person, theta, _, gradient| {
            let mut total = 0.0;
            for &(node, weight) in rule.as_node_weight_pairs() {
                let u = node * 2f64.sqrt();
                let (mut term, mut score) = (weight / std::f64::consts::PI.sqrt(), [0.0; 3]);
                for &(x, y) in &self.0[person].choices {
                    let p = logistic(theta[0] * x + theta[1] + theta[2] * u);
                    term *= if y { p } else { 1.0 - p };
                    score
                        .iter_mut()
                        .zip([x, 1.0, u])
                        .for_each(|(score, slope)| *score += (f64::from(y) - p) * slope);
                }
                total += term;
                gradient
                    .iter_mut()
                    .zip(score)
                    .for_each(|(sum, score)| *sum += term * score);
            }
            gradient.iter_mut().for_each(|sum| *sum /= total);
            total.ln()
        });
        Estimator::new().fit(&model).unwrap()
    }
}
