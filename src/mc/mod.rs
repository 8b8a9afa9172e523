//! Monte Carlo integration.
