//! Random-effects panels beside lme4's `glmer`.

use std::fmt::Write;
use std::path::Path;

use simlik::data::{Panel, Table};
use simlik::models::{Coefficients, Family, RandomEffects};
use simlik::sml::{Estimator, Fit};

use crate::cases::{PeerFit, Result, folder, run_script, write_csv};
use crate::simulated::panel_design;
use crate::timing::seconds;

pub fn model(
    table: &Table,
    family: Family,
    coefficients: &Coefficients,
) -> simlik::Result<RandomEffects> {
    let panel = Panel::new(table).person("id").outcome("y").build()?;
    RandomEffects::new(&panel, family, coefficients.clone())
}

/// Adds a row of times, and returns both fits.
fn compare(
    out: &mut String,
    name: &str,
    file: &Path,
    (family, coefficients): (Family, Coefficients),
    glmer: [&str; 3],
) -> Result<(PeerFit, Fit)> {
    let path = file.to_string_lossy();
    let theirs = PeerFit::parse(&run_script(
        "lme4/Rscript",
        "fit_glmer.R",
        &[&[&*path], &glmer[..]].concat(),
        &[],
    )?)?;
    let table = Table::read_csv(file)?;
    let fit = |seed| {
        Estimator::new()
            .seed(seed)
            .fit(&model(&table, family, &coefficients)?)
    };
    let ours = seconds(21, fit)?;
    writeln!(
        out,
        "| {name} | {} | {:.2} s | {:.1} ms | {:.0}× |",
        glmer[2],
        theirs.seconds,
        1e3 * ours,
        theirs.seconds / ours
    )?;
    Ok((theirs, fit(1)?))
}

pub fn panels() -> Result<String> {
    let mut out = String::new();
    writeln!(
        out,
        "| data | quadrature points | glmer | simlik's default | ratio |\n|---|--:|--:|--:|--:|"
    )?;
    let data = folder("SIMLIK_REFERENCE_DIR")?.join("data");
    for (name, family, theirs, variables) in [
        (
            "toenail",
            Family::Logit,
            "binomial",
            &["trt", "time", "trt_time"][..],
        ),
        (
            "epil",
            Family::Poisson,
            "poisson",
            &["lbase", "trt", "lbase_trt", "lage", "v4"],
        ),
    ] {
        let formula = format!("y ~ {} + (1 | id)", variables.join(" + "));
        let coefficients = Coefficients::new().normal(["intercept"]).fixed(variables);
        compare(
            &mut out,
            name,
            &data.join(format!("{name}.csv")),
            (family, coefficients),
            [&formula, theirs, "25"],
        )?;
    }

    let truth = [
        ("intercept", -0.5),
        ("x0", 1.0),
        ("x1", -0.7),
        ("sd.intercept", 1.5),
        ("sd.x0", 1.0),
        ("sd.x1", 1.0),
        ("corr.x0.intercept", 0.6),
        ("corr.x1.intercept", 0.0),
        ("corr.x1.x0", 0.48),
    ];
    let factor = [
        ("chol.intercept.intercept", 1.5),
        ("chol.x0.intercept", 0.6),
        ("chol.x0.x0", 0.8),
        ("chol.x1.intercept", 0.0),
        ("chol.x1.x0", 0.6),
        ("chol.x1.x1", 0.8),
    ];
    let coefficients = Coefficients::new()
        .normal(["intercept", "x0", "x1"])
        .correlated();
    let design = panel_design(2000, 6, 2)?;
    let outcomes = model(&design, Family::Logit, &coefficients)?
        .simulate(truth[..3].iter().copied().chain(factor), 1)?;
    let file = write_csv(&design.with_numbers("y", outcomes)?, "panel.csv")?;
    let glmer = ["y ~ x0 + x1 + (x0 + x1 | id)", "binomial", "1"];
    let (theirs, ours) = compare(
        &mut out,
        "2,000 people, three correlated effects",
        &file,
        (Family::Logit, coefficients),
        glmer,
    )?;
    writeln!(
        out,
        "\n| parameter | truth | glmer, Laplace | simlik | its standard error |\n|---|--:|--:|--:|--:|"
    )?;
    for (name, truth) in truth {
        let found = ours.parameter(name)?;
        writeln!(
            out,
            "| `{name}` | {truth} | {:.3} | {:.3} | {:.3} |",
            theirs.estimates[name], found.estimate, found.std_error
        )?;
    }
    Ok(out)
}
