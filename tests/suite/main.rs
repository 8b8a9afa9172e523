//! The tests that need nothing outside the repository.

#[path = "../support/mod.rs"]
mod support;

mod adapted;
mod bad_input;
mod choices;
mod closure_models;
mod closures;
mod data;
mod default_fit;
mod derivatives;
mod endings;
mod error_report;
mod expressions;
mod filters;
mod implied;
mod inference;
mod integrator;
mod limits;
mod logit_fits;
mod mc;
mod measurements;
mod normal_box;
mod panel;
mod panel_derivatives;
mod plan;
mod prediction;
mod probit;
mod recovery;
mod report;
mod saving;
mod search_control;
mod settings;
mod specification;
mod user_models;
mod variant_derivatives;
mod weights;
mod wide;
mod wide_models;
