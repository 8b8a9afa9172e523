//! Draws adapted to each observation's posterior.

mod frame;
mod indices;
mod learn;

use nalgebra::DMatrix;

pub(super) use self::frame::Frame;
use self::frame::Motion;
pub(super) use self::indices::Factor;
use self::indices::Indices;
use crate::mc::{Draws, MAX_ADAPTED_DIMENSION, Proposal, Sampler};
use crate::sml::{Block, Model, ParameterSpec};
use crate::{Error, Result};

/// Every observation's proposal, λ and number of draws, frozen at an anchor θ.
#[derive(Clone, Debug)]
pub(super) struct Adaptation {
    indices: Indices,
    anchor: Vec<f64>,
    /// For each observation, its λ and then its packed proposal.
    states: Vec<f64>,
    pub counts: Vec<usize>,
    /// By index, whether the fit has shown that some posteriors have sharp edges in it.
    has_edges: Vec<bool>,
    /// The points from which proposals learn, and how many times they have.
    sampler: Sampler,
    lessons: u64,
}

impl Adaptation {
    /// Every proposal starts as the prior.
    pub fn new(
        specs: &[ParameterSpec],
        latent: crate::sml::Latent,
        counts: Vec<usize>,
        seed: u64,
    ) -> Result<Self> {
        let dimension = latent.normal;
        if dimension > MAX_ADAPTED_DIMENSION {
            let cause = format!(
                "the model has {dimension} normal variables, and at most {MAX_ADAPTED_DIMENSION} can be adapted; give it fixed draws"
            );
            return Err(Error::invalid("adapted draws", cause));
        }
        let mut state = vec![0.0; dimension];
        Proposal::standard(dimension).pack(&mut state);
        Ok(Self {
            indices: Indices::new(specs, dimension),
            anchor: vec![0.0; specs.len()],
            states: state.repeat(counts.len()),
            counts,
            has_edges: vec![false; dimension],
            sampler: Sampler::new(
                Draws::sobol(Proposal::points_to_learn(dimension)),
                seed,
                latent.dimension(),
            )?,
            lessons: 0,
        })
    }

    pub fn factor(&self, theta: &[f64]) -> Factor {
        self.indices.factor(theta)
    }

    fn stride(&self) -> usize {
        self.indices.dimension + Proposal::packed_length(self.indices.dimension)
    }

    /// Sets a frame up for one observation at θ, whose L is `factor`.
    pub fn open<'a>(
        &'a self,
        frame: &'a mut Frame,
        model: &dyn Model,
        observation: usize,
        theta: &'a [f64],
        factor: &'a Factor,
    ) -> Adapter<'a> {
        self.load(frame, observation);
        let motion = Motion {
            indices: &self.indices,
            anchor: &self.anchor,
            theta,
            factor,
        };
        frame.factors.resize(self.anchor.len(), 1.0);
        for term in self.indices.terms().filter(|term| term.is_shift) {
            frame.factors[term.parameter] = model.shift_factor(observation, term.parameter);
        }
        frame.aim(motion);
        Adapter { frame, motion }
    }

    fn load(&self, frame: &mut Frame, observation: usize) {
        let state = &self.states[observation * self.stride()..][..self.stride()];
        let (resistances, proposal) = state.split_at(self.indices.dimension);
        resistances.clone_into(&mut frame.resistances);
        frame.proposal.unpack(self.indices.dimension, proposal);
    }

    /// Negates these normal variables, as the matching columns of L have been.
    pub fn mirror(&mut self, columns: &[usize]) {
        for term in self
            .indices
            .terms()
            .filter(|term| term.column.is_some_and(|column| columns.contains(&column)))
        {
            self.anchor[term.parameter] *= -1.0;
        }
        let (mut frame, mut states) = (Frame::default(), Vec::with_capacity(self.states.len()));
        for observation in 0..self.counts.len() {
            self.load(&mut frame, observation);
            for &column in columns {
                frame.proposal.mean[column] *= -1.0;
                frame.proposal.factor.row_mut(column).neg_mut();
            }
            frame.pack(&mut states);
        }
        self.states = states;
    }
}

impl Frame {
    /// Turns the model's own second derivatives into those in θ.
    pub fn rescale(&self, hessian: &mut DMatrix<f64>) {
        let shares = &self.shares;
        for (column, outer) in hessian
            .as_mut_slice()
            .chunks_exact_mut(shares.len().max(1))
            .zip(shares)
        {
            column
                .iter_mut()
                .zip(shares)
                .for_each(|(entry, inner)| *entry *= outer * inner);
        }
    }

    fn pack(&self, states: &mut Vec<f64>) {
        states.extend(&self.resistances);
        self.proposal.pack(states);
    }

    fn place(&mut self, block: &mut Block) {
        self.log_weights.reshape(1, block.width());
        self.proposal
            .place(&mut block.draws, &mut self.log_weights[0]);
    }
}

/// The steps that adaptation adds to one observation's average.
#[derive(Debug)]
pub(super) struct Adapter<'a> {
    frame: &'a mut Frame,
    motion: Motion<'a>,
}

impl Adapter<'_> {
    /// Where to evaluate the model.
    pub fn theta(&self) -> &[f64] {
        &self.frame.theta
    }

    /// Turns a block's uniforms into draws from the proposal.
    pub fn place(&mut self, block: &mut Block) {
        self.frame.place(block);
    }

    /// Weights the model's results for the block.
    pub fn correct(&mut self, block: &mut Block) {
        self.frame.correct(self.motion, block);
    }

    /// Adds the second derivatives of those weights.
    pub fn add_hessian(&mut self, weights: &[f64], hessian: &mut DMatrix<f64>) {
        self.frame.add_hessian(self.motion, weights, hessian);
    }
}
