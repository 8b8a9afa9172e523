//! How each public job's time and memory grow with its size, at fixed draws.

use std::fmt::Write;

use simlik::data::Table;
use simlik::mc::{Draws, Integrator, NormalBox};
use simlik::models::{Coefficients, Family, Fitted, LogitBuilder, MixedLogit, Probit};
use simlik::nalgebra::DMatrix;
use simlik::sml::Estimator;

use crate::cases::{Result, write_csv};
use crate::child::{Usage, measure};
use crate::own::logit_closure;
use crate::panels;
use crate::simulated::{Shape, Survey, choices, panel_design};
use crate::timing::duration;

const DRAWS: usize = 256;

type Job = fn(usize) -> Result<Usage>;

/// Each job's name, smallest size and unit.
const JOBS: [(&str, usize, &str, Job); 12] = [
    ("logit", 100, "people", |n| {
        logit(n, survey(1)?.coefficients, |model| model)
    }),
    ("willingness to pay", 50, "people", |n| {
        let coefficients = Coefficients::new().normal(["x0", "x1", "x2"]).fixed(["x4"]);
        logit(n, coefficients, |model| model.willingness_to_pay("x3"))
    }),
    ("nested logit", 30, "people", |n| {
        logit(n, survey(1)?.coefficients, |model| {
            model.nest("pair", ["0", "1"])
        })
    }),
    ("latent classes", 100, "people", |n| {
        logit(
            n,
            Coefficients::new().fixed(survey(1)?.variables),
            |model| model.classes(2),
        )
    }),
    ("probit", 100, "people", probit),
    ("panel logit", 200, "people", panel),
    ("closure", 50, "people", closure),
    ("reading", 300, "people", reading),
    ("prediction", 400, "people", |n| {
        after_fit(n, Fitted::predict)
    }),
    ("posterior means", 400, "people", |n| {
        after_fit(n, Fitted::posterior)
    }),
    ("integral", 51_200, "points", integral),
    ("normal box", 5120, "points", normal_box),
];

pub fn growth() -> Result<String> {
    let mut out = String::from(
        "| job | smallest size | times | their growth | peak memory, MB | its growth |\n|---|--:|--:|--:|--:|--:|\n",
    );
    for (name, size, unit, _) in JOBS {
        let cells = cells(name, size).unwrap_or_else(|error| {
            eprintln!("{name}: {error}");
            "fails | | |".into()
        });
        writeln!(out, "| {name} | {size} {unit} | {cells} |")?;
    }
    Ok(out)
}

fn cells(name: &str, size: usize) -> Result<String> {
    let (mut times, mut peaks) = ([f64::INFINITY; 3], [0.0; 3]);
    // The sizes take turns, so that each meets the machine at its best.
    for step in (0..3).cycle().take(9) {
        let usage = measure(name, size * 10usize.pow(step as u32))?;
        (times[step], peaks[step]) = (times[step].min(usage.seconds), usage.bytes / 1e6);
    }
    let steps = |[a, b, c]: [f64; 3]| format!("{:.1}×, {:.1}×", b / a, c / b);
    Ok(format!(
        "{} | {} | {} | {}",
        times.map(duration).join(", "),
        steps(times),
        peaks.map(|peak| format!("{peak:.0}")).join(", "),
        steps(peaks)
    ))
}

/// Runs one job at one size in this process.
pub fn run(name: &str, size: usize) -> Result<Usage> {
    let (.., job) = JOBS
        .iter()
        .find(|job| job.0 == name)
        .ok_or("there is no such job")?;
    job(size)
}

fn survey(people: usize) -> simlik::Result<Survey> {
    Shape::new(people, 10, 4, 3, 2).survey()
}

fn estimator() -> Estimator {
    Estimator::new().draws(Draws::sobol(DRAWS))
}

fn logit(
    people: usize,
    coefficients: Coefficients,
    variant: fn(LogitBuilder) -> LogitBuilder,
) -> Result<Usage> {
    let table = survey(people)?.table;
    Usage::of(|| {
        let builder = MixedLogit::builder(&choices(&table)?, coefficients.clone());
        estimator().fit(&variant(builder).build()?)
    })
}

fn probit(people: usize) -> Result<Usage> {
    let survey = Shape::new(people, 1, 4, 0, 3).survey()?;
    Usage::of(|| {
        estimator().fit(&Probit::new(
            &choices(&survey.table)?,
            survey.coefficients.clone(),
        )?)
    })
}

fn panel(people: usize) -> Result<Usage> {
    let coefficients = Coefficients::new()
        .normal(["intercept"])
        .fixed(["x0", "x1"]);
    let model = |table: &Table| panels::model(table, Family::Logit, &coefficients);
    let design = panel_design(people, 10, 2)?;
    let truth = [
        ("intercept", -0.5),
        ("x0", 1.0),
        ("x1", -0.7),
        ("sd.intercept", 1.5),
    ];
    let outcomes = model(&design)?.simulate(truth, 1)?;
    let table = design.with_numbers("y", outcomes)?;
    Usage::of(|| estimator().fit(&model(&table)?))
}

fn closure(people: usize) -> Result<Usage> {
    let Survey {
        table,
        variables,
        coefficients,
    } = survey(people)?;
    Usage::of(|| estimator().fit(&logit_closure(&table, &variables, coefficients.clone())?))
}

fn reading(people: usize) -> Result<Usage> {
    let path = write_csv(&survey(people)?.table, "growth.csv")?;
    let usage = Usage::of(|| choices(&Table::read_csv(&path)?));
    std::fs::remove_file(path)?;
    usage
}

/// The estimates are those of a small survey, so that the fit does not set the peak.
fn after_fit<T>(people: usize, job: fn(&Fitted) -> simlik::Result<T>) -> Result<Usage> {
    let fit = estimator().fit(&survey(100)?.model()?)?;
    let model = survey(people)?.model()?;
    Usage::of(|| job(&model.fitted(&fit)?.draws(DRAWS)))
}

fn integral(points: usize) -> Result<Usage> {
    Usage::of(|| {
        Integrator::normal(5)
            .draws(Draws::sobol(points))
            .integrate(|z| z.iter().sum::<f64>().cos())
    })
}

fn normal_box(points: usize) -> Result<Usage> {
    let covariance = DMatrix::from_fn(10, 10, |i, j| if i == j { 1.0 } else { 0.5 });
    Usage::of(|| {
        NormalBox::new(&covariance, &[-1.0; 10], &[2.0; 10])?
            .draws(Draws::sobol(points))
            .probability()
    })
}
