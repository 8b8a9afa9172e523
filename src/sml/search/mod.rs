//! The search for the maximum, and for the draws that it needs.

mod accuracy;
pub(super) mod climber;
mod diagnosis;
pub(super) mod exact;
mod fixed;
mod judge;
pub(super) mod multistart;
mod newton;
pub(super) mod observer;
mod quadratic;
mod quasi_newton;
mod shared;
pub(super) mod signs;
pub(super) mod stop;
