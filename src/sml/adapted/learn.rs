//! Fitting each observation's proposal and λ to its posterior at one θ.

use super::frame::Frame;
use super::indices::{Factor, Group};
use super::{Adaptation, Adapter};
use crate::Result;
use crate::mc::{Proposal, WeightedPoints};
use crate::simd::{self, Rows, Simd, vectorized};
use crate::sml::pass::average::{Fault, largest};
use crate::sml::pass::block;
use crate::sml::pass::criterion::Cursor;
use crate::sml::spec::Role;
use crate::sml::{Criterion, clear_weightless};

/// The most samples that one observation learns from at one θ. Each narrows the proposal by about
/// half, and the usual number is one.
const MOST_ROUNDS: u64 = 40;

/// Learning draws are copies that no estimate uses.
const FIRST_COPY: u64 = 1 << 48;

/// A smaller λ gains little, and would put a pole at σ = 0 in the search's way.
const LEAST_RESISTANCE: f64 = 0.15;

/// For a normal posterior 1 − λ is the same by both rules. Below this ratio, it has sharp edges.
const SHARP: f64 = 0.3;

/// In an index known to have edges, a regression above this is taken for the trace of one.
const NEAR_AN_EDGE: f64 = 0.03;

/// One observation's learning sample.
#[derive(Debug, Default)]
struct Lesson {
    sample: WeightedPoints,
    /// The slopes in each row's mean: of ln m, and of the prior's log density.
    own_slopes: Rows,
    prior_slopes: Rows,
    weighted: Rows,
}

impl Criterion<'_> {
    /// Adapts each observation's draws to its posterior at θ, if they are
    /// [adapted](crate::mc::Draws::adapted) draws. They then stay as they are until the next call.
    ///
    /// Q is unbiased in each likelihood at any θ, but most precise near this one.
    ///
    /// # Errors
    ///
    /// As for [`evaluate`](Self::evaluate).
    pub fn adapt(&mut self, theta: &[f64]) -> Result<()> {
        self.check_point(theta)?;
        let Some(adaptation) = &self.adaptation else {
            return Ok(());
        };
        let direct = &self.direct(theta)[..];
        let factor = adaptation.factor(direct);
        let states = self.map_chunks(|worker, chunk| {
            let (mut lesson, mut frame) = (Lesson::default(), Frame::default());
            let mut states = Vec::with_capacity(chunk.len() * adaptation.stride());
            for observation in chunk {
                let Adapter { frame, motion } =
                    adaptation.open(&mut frame, self.inner(), observation, direct, &factor);
                if self.sample.weight(observation) > 0.0 && adaptation.indices.dimension > 0 {
                    frame.carry(motion);
                    self.aim(&mut worker.cursor, observation, theta);
                    let learnt = self.learn(
                        adaptation,
                        &mut worker.cursor,
                        observation,
                        frame,
                        &mut lesson,
                    );
                    learnt.map_err(|fault| self.explain(observation, fault))?;
                    for group in &adaptation.indices.groups {
                        vectorized!(simd => lesson.set_resistances(simd, group, &factor, &adaptation.has_edges, frame));
                    }
                }
                frame.pack(&mut states);
            }
            Ok(states)
        })?;
        if let Some(adaptation) = &mut self.adaptation {
            adaptation.states.clear();
            states
                .into_iter()
                .for_each(|chunk| adaptation.states.extend(chunk));
            direct.clone_into(&mut adaptation.anchor);
            adaptation.lessons += 1;
        }
        Ok(())
    }

    /// If this spiky parameter is an index's mean, notes that posteriors have sharp edges in it.
    pub(crate) fn note_edges(&mut self, parameter: usize) {
        if let (Role::Mean(row), Some(adaptation)) =
            (self.parameters[parameter].role, &mut self.adaptation)
        {
            adaptation.has_edges[row] = true;
        }
    }

    pub(crate) fn has_edges(&self) -> bool {
        (0..self.latent.normal).any(|row| self.has_edges_in(row))
    }

    pub(crate) fn has_edges_in(&self, row: usize) -> bool {
        self.adaptation
            .as_ref()
            .is_some_and(|adaptation| adaptation.has_edges[row])
    }

    fn learn(
        &self,
        adaptation: &Adaptation,
        Cursor {
            block,
            stream,
            projection,
            ..
        }: &mut Cursor,
        observation: usize,
        frame: &mut Frame,
        lesson: &mut Lesson,
    ) -> std::result::Result<(), Fault> {
        let (theta, dimension) = (&projection.point[..], adaptation.indices.dimension);
        if !(frame.proposal.mean.sum() + frame.proposal.factor.sum()).is_finite() {
            frame.proposal = Proposal::standard(dimension);
        }
        // Those who need many draws repay a better proposal.
        let count = Proposal::points_to_learn(dimension).max(
            (adaptation.counts[observation] / 4)
                .next_power_of_two()
                .min(8192),
        );
        lesson.sample.points.reshape(dimension, count);
        lesson.sample.log_weights.reshape(1, count);
        lesson.own_slopes.reshape(dimension, count);
        block.wants_hessian = false;
        let mut outcome = Err(Fault::AlwaysZero);
        for round in 0..MOST_ROUNDS {
            adaptation.sampler.open(
                stream,
                observation as u64,
                FIRST_COPY + adaptation.lessons * MOST_ROUNDS + round,
            );
            for first in (0..count).step_by(block::CAPACITY) {
                block.reshape(
                    self.latent.dimension(),
                    theta.len(),
                    block::CAPACITY.min(count),
                );
                adaptation.sampler.fill(stream, first, &mut block.draws);
                frame.place(block);
                self.inner().evaluate(observation, theta, block);
                let columns = first..first + block.width();
                let sums = block.log_values[0].iter().zip(&frame.log_weights[0]);
                for (out, (value, weight)) in lesson.sample.log_weights[0][columns.clone()]
                    .iter_mut()
                    .zip(sums)
                {
                    *out = value + weight;
                }
                for row in 0..dimension {
                    lesson.sample.points[row][columns.clone()].copy_from_slice(&block.draws[row]);
                }
                for term in adaptation.indices.terms().filter(|term| term.is_mean()) {
                    lesson.own_slopes[term.row][columns.clone()]
                        .copy_from_slice(&block.gradients[term.parameter]);
                }
            }
            let largest = vectorized!(simd => largest(simd, &lesson.sample.log_weights[0]))?;
            if largest > f64::NEG_INFINITY {
                outcome = Ok(());
            }
            if frame.proposal.learn(&mut lesson.sample, largest, round) {
                break;
            }
        }
        outcome
    }
}

impl Lesson {
    /// λ is the share of the index's variance that the data remove, which is ideal for a normal
    /// posterior. It is capped by the λ that gives the mean's score, (1 − λ) g + λ q, the least
    /// variance: the regression of g on g − q. That cap goes to zero as L turns singular.
    ///
    /// A regression far above that share shows a posterior with sharp edges. The sample misses the
    /// largest g there, so λ goes further still. In a correlated group that did harm.
    #[inline(always)]
    fn set_resistances<S: Simd>(
        &mut self,
        simd: S,
        group: &Group,
        factor: &Factor,
        has_edges: &[bool],
        frame: &mut Frame,
    ) {
        let (points, weights) = (&self.sample.points, &self.sample.weights[0]);
        self.prior_slopes.reshape(points.count(), points.width());
        self.weighted.reshape(1, points.width());
        factor.set_prior_slopes(simd, group, points, &mut self.prior_slopes);
        for term in group.terms.iter().filter(|term| term.is_mean()) {
            let (own, gap) = (
                &mut self.own_slopes[term.row],
                &mut self.prior_slopes[term.row],
            );
            clear_weightless(simd, own, weights);
            simd::add_scaled(simd, gap, -1.0, own);
            let mean = simd::dot(simd, weights, gap);
            simd::set_affine(simd, gap, 1.0, -mean);
            simd::set_product(simd, &mut self.weighted[0], weights, gap);
            let slope =
                -simd::dot(simd, &self.weighted[0], own) / simd::dot(simd, &self.weighted[0], gap);
            let loadings = |z: usize| {
                group
                    .rows
                    .iter()
                    .map(|&u| factor.matrix[(term.row, u)] * frame.proposal.factor[(u, z)])
                    .sum::<f64>()
            };
            let posterior: f64 = (0..=term.row).map(|z| loadings(z).powi(2)).sum();
            let removed = 1.0 - posterior / factor.matrix.row(term.row).norm_squared();
            let is_sharp = group.rows.len() == 1 && 1.0 - slope < SHARP * (1.0 - removed).min(1.0);
            let share = match is_sharp {
                _ if has_edges[term.row] && group.rows.len() == 1 && slope > NEAR_AN_EDGE => 1.0,
                true => 1.0 - (1.0 - slope.min(1.0)).powi(2),
                false => slope.min(removed),
            };
            // Both are NaN where L is singular.
            let is_worthwhile = share >= LEAST_RESISTANCE && (slope + removed).is_finite();
            frame.resistances[term.row] = if is_worthwhile { share } else { 0.0 };
        }
    }
}
