//! A person's log likelihood: the sum of a family's log density over their rows.

use std::ops::Range;
use std::sync::Arc;

use super::family::{Outcome, Outcomes};
use crate::data::Panel;
use crate::models::design::Design;
use crate::models::indices::{Curve, Indices, Link};
use crate::models::kernel::{Inputs, Kernel, Outputs, Population};

use crate::sml::ParameterSpec;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(super) struct Regression {
    pub density: Arc<dyn Outcomes>,
    /// How many parameters the density has.
    own: usize,
    indices: Indices,
    /// Person after person.
    outcomes: Vec<Outcome>,
    /// Each person's part that depends on no parameter.
    constants: Vec<f64>,
    /// The intercept's position, and the mean of the offsets that it must make up for.
    intercept: Option<(usize, f64)>,
    /// Why the data cannot be fitted, as a place and a cause.
    pub flaw: Option<(String, String)>,
}

impl Regression {
    /// `by_row` has each table row's outcome, or none. `levels` names an ordered one's categories.
    pub fn new(
        panel: &Panel,
        design: &Design,
        density: Arc<dyn Outcomes>,
        by_row: &[Outcome],
        levels: &[String],
    ) -> Result<Self> {
        let (values, own) = (design.values(), density.parameters().len());
        let mut indices = Indices::new(
            values.len() + own,
            by_row.len() * if own > 0 { 2 } else { 1 },
        )?;
        let (mut outcomes, mut constants, mut offsets) =
            (Vec::with_capacity(by_row.len()), Vec::new(), 0.0);
        let mut factors = vec![0.0; 2 * own];
        for person in (0..panel.people()).filter(|_| !by_row.is_empty()) {
            let mut constant = 0.0;
            // Sums round by their order, so it is that of the rows' contents and not the table's.
            let contents = |row: u32| {
                let Outcome { y, trials } = by_row[row as usize];
                let regressors = values.iter().map(move |x| x.at(row));
                regressors.chain([y, trials]).map(f64::to_bits)
            };
            let mut rows = panel.people.rows_of(person).to_vec();
            rows.sort_unstable_by(|&a, &b| contents(a).cmp(contents(b)));
            for row in rows {
                let outcome = by_row[row as usize];
                factors.fill(0.0);
                let (in_index, in_other) = factors.split_at_mut(own);
                let sign = density.arrange(outcome, in_index, in_other);
                indices.extend(
                    values
                        .iter()
                        .map(|x| sign * x.at(row))
                        .chain(in_index.iter().copied()),
                );
                if own > 0 {
                    indices.extend(values.iter().map(|_| 0.0).chain(in_other.iter().copied()));
                }
                indices.end_term();
                outcomes.push(outcome);
                constant += density.constant(outcome);
                offsets += values[design.estimated()..]
                    .iter()
                    .map(|x| x.at(row))
                    .sum::<f64>();
            }
            indices.end_person();
            constants.push(constant);
        }
        let intercept = design
            .names
            .iter()
            .position(|name| name == super::INTERCEPT);
        Ok(Self {
            flaw: flaw(panel, design, &indices, &outcomes, levels),
            intercept: intercept.map(|k| (k, offsets / outcomes.len() as f64)),
            density,
            own,
            indices,
            outcomes,
            constants,
        })
    }
}

fn flaw(
    panel: &Panel,
    design: &Design,
    indices: &Indices,
    outcomes: &[Outcome],
    levels: &[String],
) -> Option<(String, String)> {
    let Some(name) = &panel.outcome else {
        let cause = "it was built without `.outcome(..)`, so there is nothing to fit";
        return Some(("the panel".into(), cause.into()));
    };
    let is_absent = |&k: &usize| outcomes.iter().all(|outcome| outcome.y != k as f64);
    if let Some(k) = (0..levels.len()).find(is_absent) {
        let cause = format!(
            "no row has the level `{}`, so its cut points cannot be told apart",
            levels[k]
        );
        return Some((format!("column `{name}`"), cause));
    }
    if panel.trials.is_none() && outcomes.iter().all(|outcome| outcome.y == outcomes[0].y) {
        return Some((
            format!("column `{name}`"),
            "it is the same on every row".into(),
        ));
    }
    let k = (0..design.estimated()).find(|&k| indices.is_zero(k))?;
    Some((
        format!("coefficient `{}`", design.names[k]),
        "its variable is zero on every row".into(),
    ))
}

impl Curve for Regression {
    fn apply(
        &self,
        terms: Range<usize>,
        indices: &mut [f64],
        bends: &mut [f64],
        log_values: &mut [f64],
    ) {
        self.density
            .apply(&self.outcomes[terms], indices, bends, log_values);
    }

    fn constant(&self, person: usize) -> f64 {
        self.constants[person]
    }
}

impl Kernel for Regression {
    fn evaluate(&self, person: usize, inputs: Inputs, outputs: Outputs) {
        self.indices
            .evaluate(person, Link::Curve(self), inputs.beta, None, outputs);
    }

    fn indices(&self) -> Option<(&Indices, Link<'_>)> {
        Some((&self.indices, Link::Curve(self)))
    }

    fn is_concave(&self) -> bool {
        self.own == 0
    }

    fn check(&self) -> Result<()> {
        match self.flaw.clone() {
            None => Ok(()),
            Some((what, cause)) if self.outcomes.is_empty() => Err(Error::invalid(what, cause)),
            Some((place, cause)) => Err(Error::data(place, cause)),
        }
    }

    fn start(&self, _: &Population, coefficients: &mut [ParameterSpec]) -> Result<()> {
        let first = coefficients.len() - self.own;
        let typical = self
            .density
            .start(&self.outcomes, &mut coefficients[first..]);
        if let Some((k, offset)) = self.intercept.filter(|_| typical.is_finite()) {
            coefficients[k].start = typical - offset;
        }
        Ok(())
    }
}
