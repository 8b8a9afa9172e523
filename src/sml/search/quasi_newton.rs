//! A criterion whose Hessian is borrowed from one on fewer draws, and kept up by BFGS updates.
//!
//! A pass without the Hessian takes from a half to a seventh of the time.

use std::cell::RefCell;

use nalgebra::{Cholesky, DMatrix, DVector};

use crate::Result;
use crate::sml::pass::criterion::OWN_DRAWS;
use crate::sml::{Criterion, Evaluation, ParameterSpec};

#[derive(Debug)]
pub(super) struct Updated<'a> {
    criterion: &'a Criterion<'a>,
    hessian: RefCell<DMatrix<f64>>,
    /// The highest point so far, and what the criterion gave there.
    best: RefCell<Option<(DVector<f64>, Evaluation)>>,
}

impl<'a> Updated<'a> {
    /// Nothing unless the Hessian is concave in the parameters that can move.
    pub fn new(
        criterion: &'a Criterion,
        hessian: DMatrix<f64>,
        specs: &[ParameterSpec],
    ) -> Option<Self> {
        let moving: Vec<_> = (0..specs.len()).filter(|&p| !specs[p].is_held()).collect();
        Cholesky::new(-hessian.select_rows(&moving).select_columns(&moving))?;
        Some(Self {
            criterion,
            hessian: RefCell::new(hessian),
            best: RefCell::default(),
        })
    }

    pub fn evaluate(&self, theta: &[f64]) -> Result<Evaluation> {
        let mut at = self.criterion.pass(theta, false, OWN_DRAWS)?;
        let (mut hessian, mut best) = (self.hessian.borrow_mut(), self.best.borrow_mut());
        let theta = DVector::from_column_slice(theta);
        if let Some((from, before)) = &*best {
            let step = &theta - from;
            let (expected, mut found) = (&*hessian * &step, &at.gradient - &before.gradient);
            let (assumed, shown) = (expected.dot(&step), found.dot(&step));
            // Powell's damping keeps it concave where the criterion is not.
            if shown > 0.2 * assumed {
                found = expected.lerp(&found, 0.8 * assumed / (assumed - shown));
            }
            if assumed < 0.0 {
                hessian.ger(-assumed.recip(), &expected, &expected, 1.0);
                hessian.ger(found.dot(&step).recip(), &found, &found, 1.0);
            }
        }
        if best
            .as_ref()
            .is_none_or(|(_, before)| at.value > before.value)
        {
            *best = Some((theta, at.clone()));
        }
        at.hessian = hessian.clone();
        Ok(at)
    }
}
