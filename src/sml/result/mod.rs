//! A finished fit: its covariances, its error report and its table.

pub(super) mod boundary;
pub(super) mod covariance;
mod delta;
pub(super) mod fit;
pub(super) mod free;
pub(super) mod function;
pub(super) mod held_out;
pub(super) mod integrated;
pub(super) mod krinsky_robb;
pub(super) mod likelihood_ratio;
pub(super) mod parameter;
pub(super) mod report;
mod same_model;
mod saved;
pub(super) mod summary;
pub(super) mod wald;
