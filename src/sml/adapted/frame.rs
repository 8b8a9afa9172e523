//! How one observation's draws move as θ leaves the anchor at which they were adapted.
//!
//! When the data pin an index v = μ + Lu down, holding u fixed drags v off its posterior, and the
//! derivatives become very noisy. So row i of v resists a share λᵢ of its change δᵢ. That is the
//! model at the draws u₀, with row i's parameters moved only 1 − λᵢ of the way. It is exact for any
//! λ once ln m gains the log density ratio and Jacobian of the implied u = u₀ + e:
//!
//! ```text
//! e = −L⁻¹Λδ,    ρ = (|u₀|² − |u|²)/2 + Σ ln |1 − λᵢ + λᵢ L₀ᵢᵢ/Lᵢᵢ|
//! ```
//!
//! For the parameter p that multiplies draw a in row i, let hₚ = λᵢu₀ₐ + eₐ (for a mean λᵢ, and for
//! a shift of it, λᵢ times its factor), and
//! let q = L′⁻¹u. Then, Jacobian aside, ∂ρ/∂p = qᵢhₚ, and with r in row k and on draw b,
//! ∂²ρ/∂p∂r = −(LL′)⁻¹ᵢₖ hₚhᵣ − L⁻¹ₐₖ qᵢhᵣ − L⁻¹ᵦᵢ qₖhₚ.

use nalgebra::DMatrix;

use super::indices::{Factor, Group, Indices, Term};
use crate::mc::Proposal;
use crate::simd::{self, Rows, Simd, vectorized};
use crate::sml::Block;

/// What every observation's frame shares at one θ.
#[derive(Clone, Copy, Debug)]
pub(super) struct Motion<'a> {
    pub indices: &'a Indices,
    pub anchor: &'a [f64],
    pub theta: &'a [f64],
    pub factor: &'a Factor,
}

impl Motion<'_> {
    /// How far a parameter is from the anchor.
    fn offset(&self, parameter: usize) -> f64 {
        self.theta[parameter] - self.anchor[parameter]
    }
}

/// One observation's proposal and λ, with the working rows of its latest block.
#[derive(Debug, Default)]
pub(in crate::sml) struct Frame {
    pub(super) proposal: Proposal,
    pub(super) resistances: Vec<f64>,
    /// The point at which the model is evaluated, and its derivative in θ.
    pub(super) theta: Vec<f64>,
    pub(super) shares: Vec<f64>,
    /// By parameter, what multiplies one that has no draw: 1, or the factor of a shift.
    pub(super) factors: Vec<f64>,
    pub(super) log_weights: Rows,
    changes: Rows,
    /// e, u, q and h of the formulas above.
    shifts: Rows,
    points: Rows,
    slopes: Rows,
    levers: Rows,
    weighted: Rows,
    crossed: Vec<f64>,
}

impl Frame {
    pub(super) fn aim(&mut self, motion: Motion) {
        motion.theta.clone_into(&mut self.theta);
        self.shares.clear();
        self.shares.resize(motion.theta.len(), 1.0);
        for &Term {
            parameter: p, row, ..
        } in motion.indices.terms()
        {
            self.shares[p] = 1.0 - self.resistances[row];
            self.theta[p] -= self.resistances[row] * motion.offset(p);
        }
    }

    fn resists(&self, group: &Group) -> bool {
        group.rows.iter().any(|&row| self.resistances[row] > 0.0)
    }

    /// Replaces the proposal with that of the implied u, so that θ can be the next anchor.
    pub(super) fn carry(&mut self, motion: Motion) {
        for group in motion.indices.groups.iter() {
            if !self.resists(group) {
                continue;
            }
            let Proposal { mean, factor, .. } = &mut self.proposal;
            let (old_mean, old_factor) = (mean.clone(), factor.clone());
            for &Term {
                parameter: p,
                row,
                column,
                ..
            } in &group.terms
            {
                let change = self.resistances[row] * motion.offset(p);
                for &moved in group.rows.iter().filter(|&&moved| moved >= row) {
                    let shift = -motion.factor.inverse[(moved, row)] * change;
                    mean[moved] +=
                        shift * column.map_or(self.factors[p], |column| old_mean[column]);
                    if let Some(column) = column {
                        (0..=column)
                            .for_each(|z| factor[(moved, z)] += shift * old_factor[(column, z)]);
                    }
                }
            }
        }
    }

    /// Turns the model's results for a block into those of the weighted, moving draws.
    pub(super) fn correct(&mut self, motion: Motion, block: &mut Block) {
        for rows in [
            &mut self.changes,
            &mut self.shifts,
            &mut self.points,
            &mut self.slopes,
        ] {
            rows.reshape(motion.indices.dimension, block.width());
        }
        self.levers.reshape(motion.theta.len(), block.width());
        vectorized!(simd => {
            simd::add_scaled(simd, &mut block.log_values[0], 1.0, &self.log_weights[0]);
            for group in &motion.indices.groups {
                if self.resists(group) {
                    self.move_draws(simd, motion, group, block);
                    self.correct_gradients(simd, motion, group, block);
                }
            }
        });
    }

    #[inline(always)]
    fn move_draws<S: Simd>(&mut self, simd: S, motion: Motion, group: &Group, block: &mut Block) {
        for &row in &group.rows {
            self.changes[row].fill(0.0);
        }
        for &Term {
            parameter: p,
            row,
            column,
            ..
        } in &group.terms
        {
            let change = self.resistances[row] * motion.offset(p);
            match column {
                None => {
                    simd::set_affine(simd, &mut self.changes[row], 1.0, change * self.factors[p])
                }
                Some(column) => {
                    simd::add_scaled(simd, &mut self.changes[row], change, &block.draws[column])
                }
            }
        }
        for (position, &row) in group.rows.iter().enumerate() {
            let (shift, point) = (&mut self.shifts[row], &mut self.points[row]);
            shift.fill(0.0);
            for &above in &group.rows[..=position] {
                simd::add_scaled(
                    simd,
                    shift,
                    -motion.factor.inverse[(row, above)],
                    &self.changes[above],
                );
            }
            // (u₀² − u²)/2 = −e (u₀ + e/2), which does not cancel.
            point.copy_from_slice(&block.draws[row]);
            simd::add_scaled(simd, point, 0.5, shift);
            simd::scale(simd, point, -1.0);
            simd::add_product(simd, &mut block.log_values[0], shift, point);
            point.copy_from_slice(&block.draws[row]);
            simd::add_scaled(simd, point, 1.0, shift);
        }
        motion
            .factor
            .set_prior_slopes(simd, group, &self.points, &mut self.slopes);
    }

    #[inline(always)]
    fn correct_gradients<S: Simd>(
        &mut self,
        simd: S,
        motion: Motion,
        group: &Group,
        block: &mut Block,
    ) {
        for &Term {
            parameter: p,
            row,
            column,
            ..
        } in &group.terms
        {
            let mut jacobian_slope = 0.0;
            if column == Some(row) {
                let (moved, own) = (self.theta[p], motion.theta[p]);
                simd::set_affine(
                    simd,
                    &mut block.log_values[0],
                    1.0,
                    libm::log((moved / own).abs()),
                );
                jacobian_slope = self.shares[p] / moved - own.recip();
            }
            let lever = &mut self.levers[p];
            match column {
                None => lever.fill(self.resistances[row] * self.factors[p]),
                Some(column) => {
                    lever.copy_from_slice(&self.shifts[column]);
                    simd::add_scaled(simd, lever, self.resistances[row], &block.draws[column]);
                }
            }
            simd::set_affine(
                simd,
                &mut block.gradients[p],
                self.shares[p],
                jacobian_slope,
            );
            simd::add_product(simd, &mut block.gradients[p], &self.slopes[row], lever);
        }
    }

    /// Adds Σ weight · ∇²ρ over the latest block to the lower triangle.
    pub(super) fn add_hessian(
        &mut self,
        motion: Motion,
        weights: &[f64],
        hessian: &mut DMatrix<f64>,
    ) {
        let (
            dimension,
            Factor {
                inverse, precision, ..
            },
        ) = (motion.indices.dimension, motion.factor);
        self.weighted.reshape(1, weights.len());
        // Σ weight · qᵢhₚ, by parameter and then by row.
        self.crossed.resize(motion.theta.len() * dimension, 0.0);
        vectorized!(simd => {
            let total = simd::sum(simd, weights);
            for group in &motion.indices.groups {
                if !self.resists(group) {
                    continue;
                }
                for (position, term) in group.terms.iter().enumerate() {
                    let (p, weighted) = (term.parameter, &mut self.weighted[0]);
                    simd::set_product(simd, weighted, weights, &self.levers[p]);
                    for &row in &group.rows {
                        self.crossed[p * dimension + row] = simd::dot(simd, weighted, &self.slopes[row]);
                    }
                    for other in &group.terms[..=position] {
                        let levers = simd::dot(simd, weighted, &self.levers[other.parameter]);
                        let mut sum = precision[(term.row, other.row)] * levers;
                        for (one, two) in [(term, other), (other, term)] {
                            if let Some(column) = one.column {
                                sum += inverse[(column, two.row)] * self.crossed[two.parameter * dimension + one.row];
                            }
                        }
                        hessian[(p, other.parameter)] -= sum;
                    }
                    if term.column == Some(term.row) {
                        hessian[(p, p)] += total * (motion.theta[p].powi(-2) - (self.shares[p] / self.theta[p]).powi(2));
                    }
                }
            }
        });
    }
}
