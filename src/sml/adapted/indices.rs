//! The normal indices v = μ + Lu that a model declares through its parameters' roles.

use nalgebra::DMatrix;

use crate::simd::{self, Rows, Simd};
use crate::sml::ParameterSpec;
use crate::sml::spec::Role;

/// A parameter's place: the row of v that it moves, and the draw that it multiplies, if any.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    pub parameter: usize,
    pub row: usize,
    pub column: Option<usize>,
    /// Whether it is multiplied by a factor of the observation's, and by no draw.
    pub is_shift: bool,
}

impl Term {
    pub fn is_mean(&self) -> bool {
        self.column.is_none() && !self.is_shift
    }
}

/// Rows of v that share draws with each other, and with no others.
#[derive(Clone, Debug, Default)]
pub(super) struct Group {
    /// In increasing order.
    pub rows: Vec<usize>,
    /// In the order of θ.
    pub terms: Vec<Term>,
}

#[derive(Clone, Debug)]
pub(super) struct Indices {
    pub dimension: usize,
    pub groups: Vec<Group>,
}

/// L at one θ, and what follows from it. Entries of a singular group's inverses are not finite.
#[derive(Clone, Debug)]
pub(in crate::sml) struct Factor {
    pub(super) matrix: DMatrix<f64>,
    pub(super) inverse: DMatrix<f64>,
    /// (LL′)⁻¹.
    pub(super) precision: DMatrix<f64>,
}

impl Indices {
    pub fn new(specs: &[ParameterSpec], dimension: usize) -> Self {
        let term = |(parameter, spec): (usize, &ParameterSpec)| match spec.role {
            Role::Plain => None,
            Role::Mean(row) | Role::Shift(row) => Some(Term {
                parameter,
                row,
                column: None,
                is_shift: spec.role == Role::Shift(row),
            }),
            Role::Loading { row, column } => Some(Term {
                parameter,
                row,
                column: Some(column),
                is_shift: false,
            }),
        };
        let terms: Vec<Term> = specs.iter().enumerate().filter_map(term).collect();
        let mut labels: Vec<usize> = (0..dimension).collect();
        for term in &terms {
            let (kept, merged) = (labels[term.column.unwrap_or(term.row)], labels[term.row]);
            labels
                .iter_mut()
                .filter(|label| **label == merged)
                .for_each(|label| *label = kept);
        }
        let mut groups = vec![Group::default(); dimension];
        (0..dimension).for_each(|row| groups[labels[row]].rows.push(row));
        terms
            .iter()
            .for_each(|term| groups[labels[term.row]].terms.push(*term));
        groups.retain(|group| !group.terms.is_empty());
        Self { dimension, groups }
    }

    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        self.groups.iter().flat_map(|group| &group.terms)
    }

    pub fn factor(&self, theta: &[f64]) -> Factor {
        let zeros = DMatrix::zeros(self.dimension, self.dimension);
        let mut factor = Factor {
            matrix: zeros.clone(),
            inverse: zeros.clone(),
            precision: zeros,
        };
        for term in self.terms() {
            if let Some(column) = term.column {
                factor.matrix[(term.row, column)] = theta[term.parameter];
            }
        }
        for Group { rows, .. } in &self.groups {
            let (block, size) = (
                factor.matrix.select_rows(rows).select_columns(rows),
                rows.len(),
            );
            let inverse = block.solve_lower_triangular(&DMatrix::identity(size, size));
            let inverse = inverse.unwrap_or_else(|| DMatrix::repeat(size, size, f64::NAN));
            let precision = inverse.tr_mul(&inverse);
            for (a, &row) in rows.iter().enumerate() {
                for (b, &column) in rows.iter().enumerate() {
                    factor.inverse[(row, column)] = inverse[(a, b)];
                    factor.precision[(row, column)] = precision[(a, b)];
                }
            }
        }
        factor
    }
}

impl Factor {
    /// Sets the group's rows of `out` to L′⁻¹u, the slope of the prior's log density in μ.
    #[inline(always)]
    pub(super) fn set_prior_slopes<S: Simd>(
        &self,
        simd: S,
        group: &Group,
        points: &Rows,
        out: &mut Rows,
    ) {
        for (position, &row) in group.rows.iter().enumerate() {
            out[row].fill(0.0);
            for &below in &group.rows[position..] {
                simd::add_scaled(
                    simd,
                    &mut out[row],
                    self.inverse[(below, row)],
                    &points[below],
                );
            }
        }
    }
}
