//! What a table of fits holds.

use crate::sml::{Fit, Parameter, Status};

/// One or several fits side by side, for export as Markdown, LaTeX or CSV.
///
/// Each fit has columns for estimates, standard errors and, if it used draws, simulation errors.
/// The rows are the parameters, what they imply, and then the log likelihood, sizes, AIC and BIC.
///
/// # Examples
///
/// ```
/// # fn example(plain: simlik::sml::Fit, mixed: simlik::sml::Fit) {
/// let table = simlik::report::Comparison::new([("Plain", &plain), ("Mixed", &mixed)]);
/// println!("{}", table.markdown());
/// # }
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// Each column's fit, and its position among [`KINDS`].
    pub(super) columns: Vec<(String, usize)>,
    /// Groups of rows, none of them empty.
    pub(super) sections: Vec<Vec<Row>>,
}

/// What a fit's columns hold.
pub(super) const KINDS: [&str; 3] = ["estimate", "std. error", "sim. error"];

pub(super) type Row = Vec<Cell>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Cell {
    #[default]
    Empty,
    Text(String),
    /// With the significant digits to show.
    Digits(f64, usize),
    /// With the decimal places to show.
    Decimals(f64, usize),
}

/// One fit's rows, section by section.
type Entries = [Vec<(String, [Cell; 3])>; 3];

impl Comparison {
    /// Takes each fit with its heading. Rows are matched by name, in order of first appearance.
    pub fn new<'a>(fits: impl IntoIterator<Item = (impl Into<String>, &'a Fit)>) -> Self {
        Self::of(
            fits.into_iter()
                .map(|(name, fit)| (name.into(), fit))
                .collect(),
        )
    }

    fn of(fits: Vec<(String, &Fit)>) -> Self {
        let width = |fit: &Fit| if fit.draws().is_some() { 3 } else { 2 };
        let columns = fits
            .iter()
            .flat_map(|(name, fit)| (0..width(fit)).map(|kind| (name.clone(), kind)));
        let columns: Vec<_> = columns.collect();
        let mut sections = vec![Vec::<Row>::new(); 3];
        let mut start = 1;
        for (_, fit) in &fits {
            for (rows, entries) in sections.iter_mut().zip(entries(fit)) {
                for (name, cells) in entries {
                    let name = Cell::Text(name);
                    let at = rows
                        .iter()
                        .position(|row| row[0] == name)
                        .unwrap_or_else(|| {
                            rows.push([vec![name], vec![Cell::Empty; columns.len()]].concat());
                            rows.len() - 1
                        });
                    rows[at][start..][..width(fit)].clone_from_slice(&cells[..width(fit)]);
                }
            }
            start += width(fit);
        }
        sections.retain(|rows| !rows.is_empty());
        Self { columns, sections }
    }
}

fn entries(fit: &Fit) -> Entries {
    let alone = |name: &str, cell| (name.to_string(), [cell, Cell::Empty, Cell::Empty]);
    let count = |count: usize| Cell::Decimals(count as f64, 0);
    let likelihood = [
        Cell::Decimals(fit.log_likelihood(), 2),
        Cell::Empty,
        Cell::Digits(fit.log_likelihood_error(), 2),
    ];
    let mut facts = vec![
        ("Log likelihood".into(), likelihood),
        alone("AIC", Cell::Decimals(fit.aic(), 2)),
        alone("BIC", Cell::Decimals(fit.bic(), 2)),
    ];
    for (size, of) in &fit.description().sizes {
        facts.push(alone(&format!("Number of {of}"), count(*size)));
    }
    facts.extend(
        fit.draws()
            .map(|draws| alone("Draws", count(draws.count()))),
    );
    if !fit.stop().is_converged() {
        facts.push(alone("Converged", Cell::Text("no".into())));
    }
    let rows = |parameters: &[Parameter]| parameters.iter().map(entry).collect();
    [rows(fit.parameters()), rows(fit.derived()), facts]
}

fn entry(parameter: &Parameter) -> (String, [Cell; 3]) {
    let (error, simulation) = match parameter.status {
        Status::Held => (Cell::Text("held".into()), Cell::Empty),
        Status::AtBound => (Cell::Text("on bound".into()), Cell::Empty),
        Status::Free | Status::AtZero => (
            Cell::Digits(parameter.std_error, 3),
            Cell::Digits(parameter.simulation_error, 2),
        ),
    };
    (
        parameter.name.clone(),
        [Cell::Digits(parameter.estimate, 4), error, simulation],
    )
}
