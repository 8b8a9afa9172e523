//! What the parameters imply of each coefficient's distribution, with gradients for its errors.

use super::{Coefficient, Mixing};
use crate::models::cholesky::Row;
use crate::models::distribution::Distribution;
use crate::models::kernel::Population;
use crate::sml::Derived;

/// The step of a central difference, relative to its argument's scale.
const STEP: f64 = 1e-5;

impl Mixing {
    /// The μ and σ of coefficient `k`, for a person with the sample's mean traits.
    pub fn index_of(&self, k: usize, theta: &[f64], population: &Population) -> (f64, f64) {
        let Index { of, mu, sigma, .. } =
            Index::new(self, &self.coefficients[k], theta, population);
        (of.known.unwrap_or(0.0) + mu.value, sigma.value)
    }

    /// Those of shifted coefficients are for a person with the sample's mean traits.
    pub fn implied(&self, theta: &[f64], population: &Population) -> Vec<Derived> {
        let random = self.coefficients.iter().filter(|one| one.draw.is_some());
        let indices: Vec<_> = random
            .map(|one| Index::new(self, one, theta, population))
            .collect();
        let correlated = indices.iter().filter(|index| index.of.block.is_some());
        let mut derived: Vec<_> = correlated.map(|index| index.sigma.clone()).collect();
        let mut of_coefficients: Vec<_> = indices.iter().flat_map(Index::moments).collect();
        for (row, a) in indices.iter().enumerate() {
            for b in indices[..row]
                .iter()
                .filter(|b| b.of.block.is_some() && b.of.block == a.of.block)
            {
                let rho = a.correlation(b);
                if !(a.of.distribution.is_linear() && b.of.distribution.is_linear()) {
                    of_coefficients.push(a.correlation_of_coefficients(b, &rho));
                }
                derived.push(rho);
            }
        }
        derived.append(&mut of_coefficients);
        // A coefficient that does not vary has no correlations.
        derived.retain(|one| (one.value + one.gradient.iter().sum::<f64>()).is_finite());
        derived
    }
}

/// The location and scale of a random coefficient's index.
struct Index<'a> {
    of: &'a Coefficient,
    mu: Derived,
    sigma: Derived,
    loadings: Row<'a>,
}

impl<'a> Index<'a> {
    fn new(
        mixing: &Mixing,
        of: &'a Coefficient,
        theta: &'a [f64],
        population: &Population,
    ) -> Self {
        let mut mu = Derived {
            name: of.name.clone(),
            value: 0.0,
            gradient: vec![0.0; theta.len()],
        };
        let weights = || (0..population.count).map(|person| population.sample.weight(person));
        for term in of.location() {
            let traits = weights()
                .enumerate()
                .map(|(person, weight)| weight * mixing.factor(term, person));
            let mean = term
                .shifter
                .map_or(1.0, |_| traits.sum::<f64>() / weights().sum::<f64>());
            mu.value += mean * theta[term.parameter];
            mu.gradient[term.parameter] = mean;
        }
        let elements = of
            .loadings()
            .iter()
            .map(|term| Some(term.parameter))
            .collect();
        let loadings = Row { theta, elements };
        let sigma = loadings.deviation(format!("sd.{}", of.name));
        Self {
            of,
            mu,
            sigma,
            loadings,
        }
    }

    /// μ and σ, each with the scale on which the moments change with it.
    fn arguments(&self) -> [(&Derived, f64); 2] {
        let scale = match self.of.distribution {
            Distribution::Lognormal { .. } => 1.0,
            _ => Some(self.mu.value.hypot(self.sigma.value))
                .filter(|&size| size > 0.0)
                .unwrap_or(1.0),
        };
        [(&self.mu, scale), (&self.sigma, scale)]
    }

    fn moments(&self) -> Vec<Derived> {
        let (distribution, terms) = (self.of.distribution, self.of.location());
        if distribution == Distribution::Normal && terms.iter().all(|term| term.shifter.is_none()) {
            return Vec::new();
        }
        let moment = |(which, label): (usize, &str)| {
            let name = format!("{label}({})", self.of.name);
            compose(name, self.arguments(), |[mu, sigma]| {
                distribution.moments(mu, sigma)[which]
            })
        };
        ["mean", "median", "sd"]
            .into_iter()
            .enumerate()
            .map(moment)
            .collect()
    }

    /// With another index of its block, whose loadings start from the same draw.
    fn correlation(&self, other: &Self) -> Derived {
        let name = format!("corr.{}.{}", self.of.name, other.of.name);
        self.loadings.correlation(&other.loadings, name)
    }

    fn correlation_of_coefficients(&self, other: &Self, rho: &Derived) -> Derived {
        let ([mu_a, sigma_a], [mu_b, sigma_b]) = (self.arguments(), other.arguments());
        let (a, b) = (self.of.distribution, other.of.distribution);
        let name = format!("corr({}, {})", self.of.name, other.of.name);
        compose(
            name,
            [mu_a, sigma_a, mu_b, sigma_b, (rho, 1.0)],
            |[mu_a, sigma_a, mu_b, sigma_b, rho]| {
                let terms = a
                    .hermite_series(mu_a, sigma_a)
                    .into_iter()
                    .zip(b.hermite_series(mu_b, sigma_b));
                let covariance = terms.rev().fold(0.0, |sum, (a, b)| (sum + a * b) * rho);
                covariance / (a.moments(mu_a, sigma_a)[2] * b.moments(mu_b, sigma_b)[2])
            },
        )
    }
}

/// A closed form in a few functions of θ, each given with its scale.
fn compose<const N: usize>(
    name: String,
    arguments: [(&Derived, f64); N],
    formula: impl Fn([f64; N]) -> f64,
) -> Derived {
    let point = arguments.map(|(argument, _)| argument.value);
    let mut gradient = vec![0.0; arguments[0].0.gradient.len()];
    for (position, (argument, scale)) in arguments.into_iter().enumerate() {
        let at = |offset: f64| {
            let mut moved = point;
            moved[position] += offset;
            formula(moved)
        };
        let slope = (at(STEP * scale) - at(-STEP * scale)) / (2.0 * STEP * scale);
        gradient
            .iter_mut()
            .zip(&argument.gradient)
            .for_each(|(total, inner)| *total += slope * inner);
    }
    Derived {
        name,
        value: formula(point),
        gradient,
    }
}
