//! The Genz and Keister integrals of `references/integrals.json`.

use std::f64::consts::{PI, TAU};

use serde::Deserialize;
use simlik::mc::{Estimate, Integrator};

#[derive(Clone, Debug, Deserialize)]
pub struct Integral {
    pub name: String,
    pub family: String,
    pub dimension: usize,
    a: Vec<f64>,
    u: Vec<f64>,
    pub exact: f64,
}

impl Integral {
    pub fn all() -> Vec<Self> {
        let folder =
            std::env::var("SIMLIK_REFERENCE_DIR").expect("SIMLIK_REFERENCE_DIR must be set");
        serde_json::from_str(
            &std::fs::read_to_string(format!("{folder}/references/integrals.json")).unwrap(),
        )
        .unwrap()
    }

    /// Integrates it one point at a time, under these settings.
    pub fn integrate(
        &self,
        settings: impl Fn(Integrator) -> Integrator,
    ) -> simlik::Result<Estimate> {
        let (a, u, d) = (&self.a[..], &self.u[..], self.dimension);
        let integrator = settings(if self.family == "keister" {
            Integrator::normal(d)
        } else {
            Integrator::uniform(d)
        });
        let dot = |x: &[f64]| x.iter().zip(a).map(|(x, a)| a * x).sum::<f64>();
        let (peak, volume) = (
            a.iter().map(|a| a * a).product::<f64>(),
            PI.powf(d as f64 / 2.0),
        );
        match self.family.as_str() {
            "oscillatory" => integrator.integrate(|x| (TAU * u[0] + dot(x)).cos()),
            "product_peak" => integrator
                .integrate(|x| peak / gaps(x, a, u).map(|gap| 1.0 + gap * gap).product::<f64>()),
            "corner_peak" => integrator.integrate(|x| (1.0 + dot(x)).powi(-(d as i32) - 1)),
            "gaussian" => {
                integrator.integrate(|x| (-gaps(x, a, u).map(|gap| gap * gap).sum::<f64>()).exp())
            }
            "continuous" => {
                integrator.integrate(|x| (-gaps(x, a, u).map(f64::abs).sum::<f64>()).exp())
            }
            "discontinuous" => integrator.integrate(|x| {
                if x[0] > u[0] || x[1] > u[1] {
                    0.0
                } else {
                    dot(x).exp()
                }
            }),
            "keister" => integrator
                .integrate(|z| volume * (z.iter().map(|z| z * z).sum::<f64>() / 2.0).sqrt().cos()),
            other => panic!("no family is named {other}"),
        }
    }
}

fn gaps<'a>(x: &'a [f64], a: &'a [f64], u: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
    x.iter().zip(a).zip(u).map(|((x, a), u)| a * (x - u))
}
