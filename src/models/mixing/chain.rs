//! The mixing over a block of draws: coefficients forward, and the chain rule back.

use nalgebra::DMatrix;

use super::{Coefficient, Mixing, Term};
use crate::models::distribution::{CORNER, Distribution};
use crate::models::kernel::pairs;
use crate::simd::{self, Rows, Simd, load, vectorized, vectors, vectors_mut};
use crate::sml::clear_weightless;

/// One person's coefficients at a block of draws, with what their derivatives need.
#[derive(Debug, Default)]
pub(in crate::models) struct Chain {
    pub beta: Rows,
    person: usize,
    /// By coefficient, where it is not the draw itself: the index's derivative in its own σ.
    levers: Rows,
    /// By coefficient, where its link is not linear: g′, and g″ times the gradient in β.
    slopes: Rows,
    bends: Rows,
    /// By coefficient, the sign of its own σ.
    signs: Vec<f64>,
    weighted: Rows,
}

/// The rows that a coefficient's terms multiply.
#[derive(Clone, Copy)]
struct Levers<'a> {
    terms: &'a [Term],
    draws: &'a Rows,
    /// A draw, and the row that stands for it.
    own: Option<(usize, &'a [f64])>,
}

impl<'a> Levers<'a> {
    #[inline(always)]
    fn new(coefficient: &'a Coefficient, draws: &'a Rows, lever: &'a [f64]) -> Self {
        let is_plain = matches!(
            coefficient.distribution,
            Distribution::Normal | Distribution::Lognormal { .. }
        );
        let own = coefficient
            .draw
            .filter(|_| !is_plain)
            .map(|draw| (draw, lever));
        Self {
            terms: &coefficient.terms,
            draws,
            own,
        }
    }

    #[inline(always)]
    fn of(&self, term: &Term) -> Option<&'a [f64]> {
        match (term.draw?, self.own) {
            (draw, Some((own, lever))) if draw == own => Some(lever),
            (draw, _) => Some(&self.draws[draw]),
        }
    }
}

impl Mixing {
    /// Sets β for every column of draws.
    pub fn set_coefficients(&self, person: usize, theta: &[f64], draws: &Rows, chain: &mut Chain) {
        for rows in [
            &mut chain.beta,
            &mut chain.levers,
            &mut chain.slopes,
            &mut chain.bends,
        ] {
            rows.reshape(self.coefficients.len(), draws.width());
        }
        chain.signs.resize(self.coefficients.len(), 1.0);
        chain.person = person;
        vectorized!(simd => {
            for k in 0..self.coefficients.len() {
                self.set_coefficient(simd, k, theta, draws, chain);
            }
        });
    }

    #[inline(always)]
    fn set_coefficient<S: Simd>(
        &self,
        simd: S,
        k: usize,
        theta: &[f64],
        draws: &Rows,
        chain: &mut Chain,
    ) {
        let coefficient = &self.coefficients[k];
        let (distribution, beta, lever) = (
            coefficient.distribution,
            &mut chain.beta[k],
            &mut chain.levers[k],
        );
        match coefficient.draw {
            Some(draw) if distribution == Distribution::CensoredNormal => {
                lever.copy_from_slice(&draws[draw])
            }
            Some(draw) if !distribution.has_normal_index() => {
                for (out, u) in vectors_mut(lever).iter_mut().zip(vectors(&draws[draw])) {
                    *out = *distribution.shape(load(simd, u));
                }
            }
            _ => {}
        }
        let size = |term: &Term| theta[term.parameter] * self.factor(term, chain.person);
        let steady = coefficient.terms.iter().filter(|term| term.draw.is_none());
        beta.fill(coefficient.known.unwrap_or(0.0) + steady.map(size).sum::<f64>());
        let levers = Levers::new(coefficient, draws, lever);
        for term in levers.terms {
            if let Some(lever) = levers.of(term) {
                simd::add_scaled(simd, beta, size(term), lever);
            }
        }
        if distribution.is_linear() {
            return;
        }
        let sigma = coefficient.spread().map_or(0.0, |p| theta[p]);
        let derivatives = vectors_mut(&mut chain.slopes[k])
            .iter_mut()
            .zip(vectors_mut(&mut chain.bends[k]));
        for (beta, (slope, bend)) in vectors_mut(beta).iter_mut().zip(derivatives) {
            let link = distribution.link(load(simd, beta), sigma);
            (*beta, *slope, *bend) = (*link[0], *link[1], *link[2]);
        }
        if distribution == Distribution::CensoredNormal {
            // The corner widens with σ, so ∂β/∂σ = g′ (u ± CORNER (1 − g′)).
            chain.signs[k] = sigma.signum();
            simd::set_affine(simd, lever, 1.0, CORNER * chain.signs[k]);
            simd::add_scaled(simd, lever, -CORNER * chain.signs[k], &chain.slopes[k]);
        }
    }

    /// Turns a kernel's gradient in β, which it uses up, into the gradient in θ.
    pub fn set_gradients(
        &self,
        chain: &mut Chain,
        draws: &Rows,
        in_beta: &mut Rows,
        in_theta: &mut Rows,
    ) {
        vectorized!(simd => {
            for (k, coefficient) in self.coefficients.iter().enumerate() {
                let gradient = &mut in_beta[k];
                if !coefficient.distribution.is_linear() {
                    simd::multiply(simd, &mut chain.bends[k], gradient);
                    simd::multiply(simd, gradient, &chain.slopes[k]);
                }
                let levers = Levers::new(coefficient, draws, &chain.levers[k]);
                for term in levers.terms {
                    let out = &mut in_theta[term.parameter];
                    match levers.of(term) {
                        Some(lever) => simd::set_product(simd, out, gradient, lever),
                        None => out.copy_from_slice(gradient),
                    }
                    if term.shifter.is_some() {
                        simd::scale(simd, out, self.factor(term, chain.person));
                    }
                }
            }
        });
    }

    /// Adds the weighted sum of the draws' Hessians in β to the lower triangle of the one in θ.
    pub fn add_hessian(
        &self,
        chain: &mut Chain,
        draws: &Rows,
        weights: &[f64],
        hessians: &mut Rows,
        out: &mut DMatrix<f64>,
    ) {
        chain.weighted.reshape(1, draws.width());
        let mut sums = Sums {
            mixing: self,
            person: chain.person,
            loaded: &mut chain.weighted[0],
            out,
        };
        vectorized!(simd => {
            for (pair, (k, l)) in pairs(self.coefficients.len()).enumerate() {
                let row = &mut hessians[pair];
                for side in [k, l] {
                    if !self.coefficients[side].distribution.is_linear() {
                        simd::multiply(simd, row, &chain.slopes[side]);
                    }
                }
                let [one, other] = [k, l].map(|k| Levers::new(&self.coefficients[k], draws, &chain.levers[k]));
                sums.add(simd, row, weights, one, (k != l).then_some(other));
            }
            for (k, coefficient) in self.coefficients.iter().enumerate() {
                if coefficient.distribution == Distribution::CensoredNormal {
                    // In the corner, g″ goes with u ± CORNER (1 − 2g′).
                    simd::add_scaled(simd, &mut chain.levers[k], -CORNER * chain.signs[k], &chain.slopes[k]);
                }
                if !coefficient.distribution.is_linear() {
                    let levers = Levers::new(coefficient, draws, &chain.levers[k]);
                    sums.add(simd, &mut chain.bends[k], weights, levers, None);
                }
            }
        });
    }
}

/// Where second derivatives in the indices are summed into those in θ.
struct Sums<'a> {
    mixing: &'a Mixing,
    person: usize,
    loaded: &'a mut [f64],
    out: &'a mut DMatrix<f64>,
}

impl Sums<'_> {
    /// Adds a row of derivatives in two indices, or twice in one. The row is used up.
    #[inline(always)]
    fn add<S: Simd>(
        &mut self,
        simd: S,
        row: &mut [f64],
        weights: &[f64],
        one: Levers,
        other: Option<Levers>,
    ) {
        simd::multiply(simd, row, weights);
        clear_weightless(simd, row, weights);
        for (position, term) in one.terms.iter().enumerate() {
            let loaded = match one.of(term) {
                Some(lever) => {
                    simd::set_product(simd, self.loaded, row, lever);
                    &*self.loaded
                }
                None => &*row,
            };
            let factor = self.mixing.factor(term, self.person);
            let other = other.unwrap_or(Levers {
                terms: &one.terms[..=position],
                ..one
            });
            for second in other.terms {
                let sum = match other.of(second) {
                    Some(lever) => simd::dot(simd, loaded, lever),
                    None => simd::sum(simd, loaded),
                };
                let (p, q) = (term.parameter, second.parameter);
                self.out[(p.max(q), p.min(q))] +=
                    sum * factor * self.mixing.factor(second, self.person);
            }
        }
    }
}
