//! The integrator and normal boxes beside SciPy, QMCPy and vegas, on one core each.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::Value;
use simlik::mc::{Draws, Integrator};

use crate::boxes::ReferenceBox;
use crate::cases::{Result, folder, run_script};
use crate::genz::Integral;
use crate::timing::{on_threads, seconds};

/// The lines that the peers' script prints.
fn peers(arguments: &[&str]) -> Result<Vec<Value>> {
    let references = folder("SIMLIK_REFERENCE_DIR")?
        .join("references")
        .display()
        .to_string();
    let arguments = [&arguments[..1], &[references.as_str()], &arguments[1..]].concat();
    let output = run_script(
        "python/bin/python",
        "integrate_peers.py",
        &arguments,
        &[("OMP_NUM_THREADS", "1")],
    )?;
    Ok(serde_json::Deserializer::from_slice(&output)
        .into_iter()
        .collect::<std::result::Result<_, _>>()?)
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn least(ratios: &[f64]) -> f64 {
    ratios.iter().copied().fold(f64::INFINITY, f64::min)
}

/// Nanoseconds for each evaluation or normal variable, with the integrand called point by point.
pub fn cost() -> Result<String> {
    const POINTS: usize = 1 << 18;
    let mut out = String::new();
    let (theirs, cases) = (peers(&["cost"])?, Integral::all());
    let fixed = |integrator: Integrator| integrator.draws(Draws::sobol(POINTS));
    writeln!(
        out,
        "| job | d | SciPy | simlik | ratio | two cores against one |\n|---|--:|--:|--:|--:|--:|"
    )?;
    for d in [5, 20] {
        let gaussian = cases
            .iter()
            .find(|case| case.name == format!("gaussian_d{d}_1"))
            .ok_or("a case is missing")?;
        for (job, what) in [
            ("Genz's Gaussian", "qmc_quad_gaussian"),
            ("x₁", "qmc_quad_first_coordinate"),
            ("Sobol normals", "normal_sobol_ndtri"),
        ] {
            let run = |_| match job {
                "Genz's Gaussian" => gaussian.integrate(fixed),
                "x₁" => fixed(Integrator::uniform(d)).integrate(|x| x[0]),
                _ => fixed(Integrator::normal(d)).integrate(|z| z[0]),
            };
            let (one, two) = (
                on_threads(1, || seconds(11, run))?,
                on_threads(2, || seconds(11, run))?,
            );
            let ours =
                1e9 * one / (16 * POINTS * if job == "Sobol normals" { d } else { 1 }) as f64;
            let line = theirs
                .iter()
                .find(|line| line["what"] == what && line["dimension"] == d);
            let peer = line
                .and_then(|line| line["ns"].as_f64())
                .ok_or("a timing is missing")?;
            writeln!(
                out,
                "| {job} | {d} | {peer:.1} ns | {ours:.1} ns | {:.1}× | {:.2}× |",
                peer / ours,
                one / two
            )?;
        }
    }
    for draws in [Draws::pseudo_random(64), Draws::sobol(4), Draws::sobol(64)] {
        let time = seconds(1001, |_| {
            Integrator::uniform(3).draws(draws).integrate(|x| x[0])
        })?;
        writeln!(out, "\nA whole integral on {draws}: {:.1} µs", 1e6 * time)?;
    }
    Ok(out)
}

/// The time to a relative standard error of 1e-4 in ten dimensions, against each case's best peer.
pub fn genz() -> Result<String> {
    let mut out = String::new();
    let theirs = peers(&["genz"])?;
    let mut families = BTreeMap::<String, Vec<f64>>::new();
    for case in Integral::all()
        .iter()
        .filter(|case| case.dimension == 10 && case.family != "keister")
    {
        // A peer that gave up is credited with the time that the square-root law predicts.
        let time = |line: &Value| {
            Some(
                line["ms"].as_f64()?
                    * (line["reported_relative_se"].as_f64()? / 1e-4)
                        .max(1.0)
                        .powi(2),
            )
        };
        let best = least(
            &theirs
                .iter()
                .filter(|line| line["name"] == case.name)
                .filter_map(time)
                .collect::<Vec<_>>(),
        );
        let ours = on_threads(1, || {
            seconds(5, |seed| {
                case.integrate(|integrator| integrator.relative_tolerance(1e-4).seed(seed))
            })
        })?;
        families
            .entry(case.family.clone())
            .or_default()
            .push(best / (1e3 * ours));
    }
    writeln!(
        out,
        "| family | the best peer's time over simlik's |\n|---|--:|"
    )?;
    for (family, ratios) in &families {
        writeln!(out, "| {family} | {:.1}× |", geometric_mean(ratios))?;
    }
    writeln!(
        out,
        "| geometric mean | {:.1}× |",
        geometric_mean(&families.into_values().flatten().collect::<Vec<_>>())
    )?;
    Ok(out)
}

/// Both aim at a relative standard error of 1e-3; SciPy's tolerance is three of those.
pub fn boxes() -> Result<String> {
    let mut out = String::new();
    let theirs = peers(&["boxes", "--relative", "3e-3"])?;
    let mut sizes = BTreeMap::<usize, Vec<f64>>::new();
    for case in ReferenceBox::all() {
        let is_done = |line: &&Value| {
            line["name"] == case.name
                && line["error_in_log"]
                    .as_f64()
                    .is_some_and(|error| error.abs() < 0.01)
        };
        if let Some(ms) = theirs
            .iter()
            .find(is_done)
            .and_then(|line| line["ms"].as_f64())
        {
            let inputs = case.inputs();
            let run = |seed| {
                simlik::mc::NormalBox::new(&inputs.0, &inputs.1, &inputs.2)?
                    .seed(seed)
                    .probability()
            };
            sizes
                .entry(case.dimension)
                .or_default()
                .push(ms / (1e3 * on_threads(1, || seconds(5, run))?));
        }
    }
    writeln!(
        out,
        "| d | boxes that SciPy can do, of 18 | its time over simlik's | least |\n|--:|--:|--:|--:|"
    )?;
    let all: Vec<_> = sizes.values().flatten().copied().collect();
    for (d, ratios) in sizes
        .iter()
        .map(|(d, ratios)| (d.to_string(), ratios))
        .chain([("all".into(), &all)])
    {
        writeln!(
            out,
            "| {d} | {} | {:.0}× | {:.1}× |",
            ratios.len(),
            geometric_mean(ratios),
            least(ratios)
        )?;
    }
    Ok(out)
}
