//! A finished fit: its covariances, its error report and its table.

pub(super) mod covariance;
pub(super) mod delta;
pub(super) mod fit;
pub(super) mod held_out;
pub(super) mod integrated;
pub(super) mod parameter;
pub(super) mod report;
pub(super) mod summary;
