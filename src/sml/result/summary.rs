//! A fit as text.

use std::fmt::{self, Formatter};

use crate::data::Weighting;
use crate::error::quoted;
use crate::sml::{Covariance, Fit, Parameter, Status, Stop, Verdict};

/// No column is padded beyond this: `format!` panics on a very large width.
const WIDEST: usize = 200;

impl fmt::Display for Fit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", printable(&self.description.title))?;
        for (label, text) in self.facts() {
            writeln!(f, "  {label:<16}{}", printable(&text))?;
        }
        writeln!(f)?;
        self.write_table(f)?;
        let notes = self.notes();
        if !notes.is_empty() {
            writeln!(f)?;
        }
        notes
            .iter()
            .try_for_each(|note| writeln!(f, "{}", printable(note)))
    }
}

impl Fit {
    /// Why the fit is an error, with the model's notes on the parameters to blame.
    pub(crate) fn failure(&self) -> String {
        let mut text = self.stop.to_string();
        if let Stop::NotIdentified { parameters } | Stop::Separation { parameters } = &self.stop {
            for parameter in self
                .parameters
                .iter()
                .filter(|p| parameters.contains(&p.name))
            {
                text.extend(
                    parameter
                        .note
                        .iter()
                        .map(|note| format!(". `{}`: {note}", parameter.name)),
                );
            }
        }
        text
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let mut sizes: Vec<_> = self
            .description
            .sizes
            .iter()
            .map(|(count, of)| format!("{count} {of}"))
            .collect();
        match self.moments.weighting {
            Weighting::None => {}
            Weighting::Sampling => sizes.push(format!(
                "sampling weights that sum to {}",
                number(self.total_weight, 6)
            )),
            Weighting::Frequency => sizes.push(format!(
                "frequency weights that sum to {}",
                number(self.total_weight, 6)
            )),
        }
        let mut likelihood = format!("{:.3}", self.log_likelihood);
        if self.draws.is_some() {
            let (error, bias) = (
                number(self.log_likelihood_error, 2),
                number(self.log_likelihood_bias, 2),
            );
            likelihood += &format!(" (simulation error {error}, bias {bias})");
        }
        let mut facts = vec![("Sample", sizes.join(", ")), ("Log likelihood", likelihood)];
        if let (Some(null), Some(rho_squared)) =
            (self.description.null_log_likelihood, self.rho_squared())
        {
            facts.push(("Null", format!("{null:.3}, ρ² {rho_squared:.4}")));
        }
        let counts = || self.contributions.draws.iter().filter(|&&count| count > 0);
        let range = match (counts().min(), counts().max()) {
            (Some(least), Some(most)) if least < most => format!(" (the mean; {least} to {most})"),
            _ => String::new(),
        };
        let draws = self
            .draws
            .map(|draws| format!("{draws}{range}, seed {}", self.seed));
        facts.extend([
            ("AIC, BIC", format!("{:.2}, {:.2}", self.aic(), self.bic())),
            (
                "Draws",
                draws.unwrap_or_else(|| "none: the likelihood is exact".into()),
            ),
            ("Covariance", self.covariance_text()),
            (
                "Search",
                format!("{} iterations; {}", self.iterations, self.stop),
            ),
        ]);
        facts
    }

    fn covariance_text(&self) -> String {
        let mut text = self.kind.to_string();
        if self.moments.is_clustered && self.kind != Covariance::Hessian {
            text += &format!(", {} clusters", self.moments.units);
        }
        let is_classical = matches!(self.kind, Covariance::Hessian | Covariance::OuterProduct);
        if is_classical && self.moments.weighting == Weighting::Sampling {
            text += ", which takes the weights for frequencies";
        }
        if self.kind == Covariance::Hessian && self.moments.is_clustered {
            text += ", blind to the clusters";
        }
        text
    }

    fn write_table(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut header = vec!["", "estimate", "std. error", "z", "p", "2.5%", "97.5%"];
        if self.draws.is_some() {
            header.extend(["sim. error", "sim. bias"]);
        }
        if self.parameters[0].distance_to_exact.is_some() {
            header.push("to exact");
        }
        let columns = header.len();
        let mut rows = vec![header.into_iter().map(String::from).collect()];
        rows.extend(self.parameters.iter().map(cells));
        if !self.derived.is_empty() {
            rows.push(vec!["Implied:".into()]);
            rows.extend(self.derived.iter().map(cells));
        }
        let width = |column: usize| {
            rows.iter()
                .filter_map(|row| row.get(column))
                .map(|cell| cell.chars().count())
                .max()
        };
        let widths: Vec<usize> = (0..columns)
            .filter_map(width)
            .map(|width| width.min(WIDEST))
            .collect();
        for row in &rows {
            let mut line = format!("{:<1$}", row[0], widths[0]);
            for (cell, width) in row.iter().zip(&widths).skip(1) {
                line += &format!("  {cell:>width$}");
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }

    fn notes(&self) -> Vec<String> {
        let named = |status: Status| {
            let names: Vec<_> = self
                .parameters
                .iter()
                .filter(|p| p.status == status)
                .map(|p| p.name.clone())
                .collect();
            (!names.is_empty()).then(|| quoted(&names))
        };
        let own = self
            .parameters
            .iter()
            .filter_map(|p| Some(format!("`{}`: {}.", p.name, p.note.as_ref()?)));
        let at_bound = named(Status::AtBound)
            .map(|names| format!("On a bound, and taken as held there: {names}."));
        let at_zero = named(Status::AtZero).map(|names| {
            format!(
                "At or near the boundary of zero: {names}. The data show no variation there, so \
                 the coefficients' covariance is singular and z tests do not apply."
            )
        });
        let corrected = self.is_corrected.then(|| {
            "The estimates and the log likelihood are corrected for simulation bias.".into()
        });
        own.chain(at_bound)
            .chain(at_zero)
            .chain(corrected)
            .chain(self.verdict().map(verdict_text))
            .collect()
    }
}

fn verdict_text(
    Verdict {
        parameter,
        share,
        draws_needed,
    }: Verdict,
) -> String {
    let worst = format!(
        "simulation moves `{parameter}` most, by {} standard errors",
        number(share, 2)
    );
    match draws_needed {
        None => format!("The draws were enough: {worst}."),
        Some(needed) => format!("The draws were too few: {worst}; about {needed} would do."),
    }
}

fn cells(parameter: &Parameter) -> Vec<String> {
    let mut cells = vec![printable(&parameter.name), number(parameter.estimate, 5)];
    match parameter.status {
        Status::Held => cells.push("held".into()),
        Status::AtBound => cells.push("on bound".into()),
        Status::Free | Status::AtZero => {
            let interval = parameter.z().and(parameter.interval(0.95).ok());
            let p_value = |p: f64| {
                if p < 1e-4 {
                    "<0.0001".into()
                } else {
                    format!("{p:.4}")
                }
            };
            let tests = [
                parameter.z().map(|z| {
                    if z.abs() < 1e6 {
                        format!("{z:.2}")
                    } else {
                        number(z, 3)
                    }
                }),
                parameter.p_value().map(p_value),
                interval.map(|(low, _)| number(low, 4)),
                interval.map(|(_, high)| number(high, 4)),
            ];
            cells.push(number(parameter.std_error, 4));
            cells.extend(tests.map(|cell| cell.unwrap_or_else(|| "-".into())));
            cells.extend(
                [parameter.simulation_error, parameter.simulation_bias]
                    .map(|error| number(error, 2)),
            );
            cells.extend(
                parameter
                    .distance_to_exact
                    .map(|distance| number(distance, 2)),
            );
        }
    }
    cells
}

/// A number to at least this many significant digits, or a dash for one that is not known.
pub(crate) fn number(value: f64, digits: usize) -> String {
    if !value.is_finite() {
        return "-".into();
    }
    if value == 0.0 {
        return "0".into();
    }
    match value.abs().log10().floor() as i32 {
        exponent @ -4..=6 => format!("{value:.*}", (digits as i32 - 1 - exponent).max(0) as usize),
        _ => format!("{value:.*e}", digits - 1),
    }
}

/// Users' text with its control characters spelt out, so that it cannot break the layout.
pub(crate) fn printable(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c.is_control() {
                c.escape_default().to_string()
            } else {
                c.into()
            }
        })
        .collect()
}
