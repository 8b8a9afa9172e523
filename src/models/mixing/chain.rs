//! The mixing over a block of draws: coefficients forward, and the chain rule back.

use std::ops::Range;

use nalgebra::DMatrix;

use super::{Coefficient, Mixing, Term};
use crate::models::distribution::{CORNER, Distribution};
use crate::models::kernel::pair_at;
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
    sums: Sums,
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

    /// Calls `visit(k, p, row)` with the row of weight · ∂βₖ/∂θₚ, for each term. It must come before
    /// [`add_hessian`](Self::add_hessian).
    pub fn for_each_slope(
        &self,
        chain: &Chain,
        draws: &Rows,
        weights: &[f64],
        row: &mut [f64],
        mut visit: impl FnMut(usize, usize, &[f64]),
    ) {
        for (k, coefficient) in self.coefficients.iter().enumerate() {
            let levers = Levers::new(coefficient, draws, &chain.levers[k]);
            for term in levers.terms {
                row.copy_from_slice(weights);
                vectorized!(simd => {
                    simd::scale(simd, row, self.factor(term, chain.person));
                    simd::multiply(simd, row, levers.of(term).unwrap_or(&[]));
                    if !coefficient.distribution.is_linear() {
                        simd::multiply(simd, row, &chain.slopes[k]);
                        clear_weightless(simd, row, weights);
                    }
                });
                visit(k, term.parameter, row);
            }
        }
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
        let count = self.coefficients.len();
        vectorized!(simd => {
            if weights.contains(&0.0) {
                for rows in [&mut *hessians, &mut chain.slopes, &mut chain.bends] {
                    clear_weightless(simd, rows.all_mut(), weights);
                }
            }
            for (k, coefficient) in self.coefficients.iter().enumerate() {
                for l in (0..count).chain([k]).filter(|_| !coefficient.distribution.is_linear()) {
                    simd::multiply(simd, &mut hessians[pair_at(count, k, l)], &chain.slopes[k]);
                }
            }
            let Chain { person, levers, slopes, bends, signs, sums, .. } = chain;
            let mut add = Adder { mixing: self, person: *person, draws, weights, sums, out };
            for l in 0..count {
                add.column(simd, l..count, &hessians.all()[pair_at(count, l, l) * weights.len()..], levers);
            }
            for (k, coefficient) in self.coefficients.iter().enumerate() {
                if coefficient.distribution == Distribution::CensoredNormal {
                    // In the corner, g″ goes with u ± CORNER (1 − 2g′).
                    simd::add_scaled(simd, &mut levers[k], -CORNER * signs[k], &slopes[k]);
                }
                if !coefficient.distribution.is_linear() {
                    add.column(simd, k..k + 1, &bends[k], levers);
                }
            }
        });
    }
}

/// The working memory of an [`Adder`].
#[derive(Debug, Default)]
struct Sums {
    /// For each term: its second derivatives times its lever, its parameter and its trait.
    loaded: Rows,
    terms: Vec<(usize, f64)>,
    weighted: Rows,
    totals: Vec<f64>,
}

/// Sums second derivatives in the indices into those in θ.
struct Adder<'a> {
    mixing: &'a Mixing,
    person: usize,
    draws: &'a Rows,
    weights: &'a [f64],
    sums: &'a mut Sums,
    out: &'a mut DMatrix<f64>,
}

impl Adder<'_> {
    /// Adds the rows of derivatives in each of these coefficients' indices and in the earliest one's.
    #[inline(always)]
    fn column<S: Simd>(
        &mut self,
        simd: S,
        coefficients: Range<usize>,
        rows: &[f64],
        own_levers: &Rows,
    ) {
        let (
            Sums {
                loaded,
                terms,
                weighted,
                totals,
            },
            width,
        ) = (&mut *self.sums, self.weights.len());
        let levers =
            |k: usize| Levers::new(&self.mixing.coefficients[k], self.draws, &own_levers[k]);
        loaded.reshape(self.mixing.parameters.len(), width);
        weighted.reshape(1, width);
        terms.clear();
        for (k, row) in coefficients.clone().zip(rows.chunks_exact(width)) {
            for term in levers(k).terms {
                match levers(k).of(term) {
                    Some(lever) => simd::set_product(simd, &mut loaded[terms.len()], row, lever),
                    None => loaded[terms.len()].copy_from_slice(row),
                }
                terms.push((term.parameter, self.mixing.factor(term, self.person)));
            }
        }
        let (earliest, size) = (levers(coefficients.start), self.out.nrows());
        for (position, term) in earliest.terms.iter().enumerate() {
            let weights = match earliest.of(term) {
                Some(lever) => {
                    simd::set_product(simd, &mut weighted[0], self.weights, lever);
                    &weighted[0]
                }
                None => self.weights,
            };
            let (q, factor) = terms[position];
            totals.clear();
            totals.resize(terms.len() - position, 0.0);
            simd::add_dots(
                simd,
                totals,
                factor,
                &loaded.all()[position * width..],
                weights,
            );
            let out = self.out.as_mut_slice();
            for (&(p, factor), total) in terms[position..].iter().zip(&*totals) {
                out[p.min(q) * size + p.max(q)] += factor * total;
            }
        }
    }
}
