//! Fits of real data against published and near-exact results.
//!
//! The data are not distributed with the crate. Point `SIMLIK_REFERENCE_DIR` at the folder that
//! holds `data/` and `references/`, and run `cargo test --test reference -- --ignored`.

#[path = "../support/integrals.rs"]
mod genz;
#[path = "../support/boxes.rs"]
mod reference_boxes;
#[allow(dead_code, reason = "it mirrors the file")]
#[path = "../support/references.rs"]
mod references;
#[path = "../support/mod.rs"]
mod support;

mod boxes;
mod closures;
mod default_fit;
mod errors;
mod inference;
mod integrals;
mod invariance;
mod logits;
#[cfg(target_os = "linux")]
mod memory;
mod panel;
mod prediction;
mod probit;
mod specification;
mod variants;
mod wide;
