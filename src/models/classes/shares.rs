//! The classes' shares of the sample, and their order by share.

use nalgebra::DVector;

use super::Classes;
use crate::models::mixed::Mixed;
use crate::sml::Derived;

impl Classes {
    /// Each class's prior chance, averaged over the sample; nothing if there is one class.
    pub fn shares(&self, model: Mixed, theta: &[f64]) -> Vec<Derived> {
        if self.count() == 1 {
            return Vec::new();
        }
        let Mixed {
            mixing, population, ..
        } = model;
        let terms = |class: usize| &mixing.coefficients[self.logit(class)].terms;
        let share = |class: usize| Derived {
            name: format!("class{}.share", class + 1),
            value: 0.0,
            gradient: vec![0.0; theta.len()],
        };
        let mut shares: Vec<_> = (0..self.count()).map(share).collect();
        let total: f64 = (0..population.count)
            .map(|person| population.sample.weight(person))
            .sum();
        for person in 0..population.count {
            let logits = DVector::from_fn(self.count(), |class, _| match class {
                0 => 0.0,
                _ => terms(class)
                    .iter()
                    .map(|term| theta[term.parameter] * mixing.factor(term, person))
                    .sum(),
            });
            let odds = logits.add_scalar(-logits.max()).map(f64::exp);
            let (chances, weight) = (&odds / odds.sum(), population.sample.weight(person) / total);
            for (class, share) in shares.iter_mut().enumerate() {
                share.value += weight * chances[class];
                for other in 1..self.count() {
                    let slope =
                        weight * chances[class] * (f64::from(class == other) - chances[other]);
                    for term in terms(other) {
                        share.gradient[term.parameter] += slope * mixing.factor(term, person);
                    }
                }
            }
        }
        shares
    }

    /// θ with the classes from the largest to the smallest, if they are not so already.
    pub fn in_order(&self, model: Mixed, theta: &[f64]) -> Option<Vec<f64>> {
        let shares = self.shares(model, theta);
        let mut order: Vec<usize> = (0..shares.len()).collect();
        order.sort_by(|&a, &b| shares[b].value.total_cmp(&shares[a].value));
        if order.is_sorted() {
            return None;
        }
        let positions = |k: usize| {
            model.mixing.coefficients[k]
                .terms
                .iter()
                .map(|term| term.parameter)
        };
        let mut ordered = theta.to_vec();
        for (new, &old) in order.iter().enumerate() {
            for k in 0..self.each {
                positions(new * self.each + k)
                    .zip(positions(old * self.each + k))
                    .for_each(|(p, q)| ordered[p] = theta[q]);
            }
        }
        let gamma = |class: usize, term: usize| match class {
            0 => 0.0,
            _ => theta[model.mixing.coefficients[self.logit(class)].terms[term].parameter],
        };
        for (new, &old) in order.iter().enumerate().skip(1) {
            for (term, p) in positions(self.logit(new)).enumerate() {
                ordered[p] = gamma(old, term) - gamma(order[0], term);
            }
        }
        Some(ordered)
    }
}
