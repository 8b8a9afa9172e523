//! One pass over the observations: their averages over draws, and the sums of those.

pub(super) mod average;
pub(super) mod block;
pub(super) mod criterion;
pub(super) mod differences;
pub(super) mod evaluation;
pub(super) mod expectation;
pub(super) mod noise;
pub(super) mod reduction;
mod secant;
mod stencil;
pub(super) mod survey;
