//! The tests that need nothing outside the repository.

#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod choices;
mod data;
mod derivatives;
mod error_report;
mod logit_fits;
mod mc;
mod plan;
mod settings;
mod user_models;
mod weights;
