//! Whole fits of simulated surveys of many shapes, beside xlogit.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::ControlFlow;
use std::time::Instant;

use serde::Deserialize;
use simlik::mc::Draws;
use simlik::sml::{Estimator, Fit, Stop};

use crate::cases::{Result, folder, run_script, scratch, write_csv};
use crate::simulated::{Shape, Survey};
use crate::timing::{duration, once, settled};

const DRAWS: usize = 500;
/// The seconds after which the default fit is cancelled.
const DEADLINE: u64 = 20;
/// And xlogit's.
const PEER_DEADLINE: u64 = 75;

const SHAPES: [Shape; 9] = [
    Shape::new(250, 12, 2, 3, 2),
    Shape::new(60, 4, 200, 3, 2),
    Shape::new(2500, 1, 3, 2, 2),
    Shape::new(20, 500, 3, 3, 1),
    Shape::new(400, 8, 3, 1, 0),
    Shape::new(120, 15, 4, 30, 0),
    Shape::new(150, 10, 4, 3, 100),
    Shape::new(20, 10, 3, 2, 1),
    Shape::new(250, 10, 4, 3, 15),
];
/// The person of rank r makes 400/r choices, rounded up: about 3,000 in all.
const UNEQUAL: Shape = Shape::new(400, 400, 3, 3, 2);

/// What xlogit's script prints, whether or not the fit succeeds.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Attempt {
    seconds: f64,
    log_likelihood: Option<f64>,
    converged: bool,
    timed_out: bool,
}

pub fn shapes() -> Result<String> {
    folder("SIMLIK_PEERS_DIR")?;
    let mut out = String::from(
        "| people | choices | alternatives | random | fixed | xlogit | simlik | ratio | xlogit's ln L | simlik's ln L | simlik's default |\n|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n",
    );
    for shape in SHAPES {
        row(
            &mut out,
            shape,
            &shape.choices.to_string(),
            &shape.survey()?,
        )?;
    }
    let survey = UNEQUAL.survey_with(|person| UNEQUAL.choices.div_ceil(person + 1))?;
    row(
        &mut out,
        UNEQUAL,
        &format!("1 to {}", UNEQUAL.choices),
        &survey,
    )?;
    Ok(out)
}

fn row(out: &mut String, shape: Shape, choices: &str, survey: &Survey) -> Result<()> {
    eprintln!("{shape:?}");
    let job = || {
        Estimator::new()
            .draws(Draws::halton(DRAWS))
            .fit(&survey.model()?)
    };
    let (first, fit) = once(job)?;
    let before = settled(first, job)?;
    let attempt = xlogit(shape, survey).inspect_err(|error| eprintln!("{error}"));
    // The machine's speed drifts, so ours is timed on both sides of theirs.
    let ours = (before * settled(once(job)?.0, job)?).sqrt();
    let (theirs, ratio) = match &attempt {
        Ok(peer) if peer.timed_out => (
            format!("stopped at {PEER_DEADLINE} s"),
            format!("over {:.0}×", PEER_DEADLINE as f64 / ours),
        ),
        Ok(peer) if peer.converged => (
            duration(peer.seconds),
            format!("{:.0}×", peer.seconds / ours),
        ),
        Ok(peer) => (
            format!("{}, not converged", duration(peer.seconds)),
            "–".into(),
        ),
        Err(_) => ("fails".into(), "–".into()),
    };
    let their_value = attempt.ok().and_then(|peer| peer.log_likelihood);
    Ok(writeln!(
        out,
        "| {} | {choices} | {} | {} | {} | {theirs} | {} | {ratio} | {} | {:.2} | {} |",
        shape.people,
        shape.alternatives,
        shape.random,
        shape.fixed,
        cell(ours, &fit),
        their_value.map_or("–".into(), |value| format!("{value:.2}")),
        fit.log_likelihood(),
        default_fit(survey)?,
    )?)
}

fn cell(seconds: f64, fit: &Fit) -> String {
    duration(seconds)
        + match fit.stop() {
            Stop::Converged { .. } => "",
            Stop::DrawLimit { .. } => ", at the limit of draws",
            _ => ", not converged",
        }
}

fn default_fit(survey: &Survey) -> Result<String> {
    let job = || {
        let start = Instant::now();
        Estimator::new()
            .on_progress(move |_| match start.elapsed().as_secs() < DEADLINE {
                true => ControlFlow::Continue(()),
                false => ControlFlow::Break(()),
            })
            .fit(&survey.model()?)
    };
    match once(job) {
        Ok((first, fit)) => Ok(cell(settled(first, job)?, &fit)),
        Err(simlik::Error::Cancelled { .. }) => Ok(format!("stopped at {DEADLINE} s")),
        Err(error) => Err(error.into()),
    }
}

fn xlogit(shape: Shape, survey: &Survey) -> Result<Attempt> {
    let data = write_csv(&survey.table, "shape.csv")?;
    let random: BTreeMap<_, _> = survey.variables[..shape.random]
        .iter()
        .map(|name| (name, "normal"))
        .collect();
    let mut spec =
        serde_json::json!({"data": data, "variables": survey.variables, "random": random});
    if shape.choices > 1 {
        spec["panel"] = true.into();
    }
    let path = scratch("shape.json");
    std::fs::write(&path, spec.to_string())?;
    let arguments = [
        &*path.to_string_lossy(),
        &DRAWS.to_string(),
        "--deadline",
        &PEER_DEADLINE.to_string(),
    ];
    let output = run_script("python/bin/python", "fit_xlogit.py", &arguments, &[]);
    std::fs::remove_file(data)?;
    std::fs::remove_file(path)?;
    Ok(serde_json::from_slice(&output?)?)
}
