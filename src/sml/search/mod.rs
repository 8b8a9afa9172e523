//! The search for the maximum, and for the draws that it needs.

pub(super) mod accuracy;
pub(super) mod climber;
pub(super) mod diagnosis;
pub(super) mod exact;
mod fixed;
mod judge;
pub(super) mod multistart;
pub(super) mod newton;
pub(super) mod observer;
pub(super) mod quadratic;
pub(super) mod quasi_newton;
mod shared;
pub(super) mod signs;
pub(super) mod stop;
