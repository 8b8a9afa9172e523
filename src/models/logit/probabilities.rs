//! Every alternative's probability over a block of draws, to predict and to simulate.

use super::utility::Utility;
use crate::models::design::Values;
use crate::simd::{self, Rows, Simd, load, vectorized, vectors, vectors_mut};

/// One situation's results, and the memory that they take.
#[derive(Debug, Default)]
pub(super) struct Situation {
    /// A row for each alternative.
    pub probabilities: Rows,
    /// One row: the log of the denominator, which is the expected greatest utility less a constant.
    pub log_sum: Rows,
    x: Vec<f64>,
    members: Rows,
    branches: Rows,
    branch_of: Vec<usize>,
}

impl Utility {
    /// Sets `out.probabilities` to the utilities of these table rows, given one class's rows of β.
    pub fn set_utilities(
        &self,
        values: &[Values],
        beta: (&[f64], usize),
        rows: &[u32],
        out: &mut Situation,
    ) {
        let ((beta, width), estimated) = (beta, self.design.estimated());
        out.probabilities.reshape(rows.len(), width);
        vectorized!(simd => for (j, &row) in rows.iter().enumerate() {
            let utility = &mut out.probabilities[j];
            out.x.clear();
            out.x.extend(values.iter().map(|x| x.at(row)));
            utility.fill(self.scale.map_or(0.0, |k| std::mem::take(&mut out.x[k])));
            simd::add_combination(simd, utility, 1.0, &out.x[..estimated], beta, width);
            for k in self.scales(row) {
                simd::multiply(simd, utility, &beta[k * width..]);
            }
            if estimated < values.len() {
                simd::set_affine(simd, utility, 1.0, out.x[estimated..].iter().sum());
            }
        });
    }

    /// Turns those utilities into probabilities.
    pub fn normalise(&self, beta: &[f64], rows: &[u32], out: &mut Situation) {
        out.log_sum.reshape(1, out.probabilities.width());
        vectorized!(simd => match self.nests {
            None => simd::softmax(simd, out.probabilities.all_mut(), &mut out.log_sum[0]),
            Some(_) => self.normalise_nests(simd, beta, rows, out),
        });
    }

    #[inline(always)]
    fn normalise_nests<S: Simd>(&self, simd: S, beta: &[f64], rows: &[u32], out: &mut Situation) {
        let Situation {
            probabilities,
            log_sum,
            members,
            branches,
            branch_of,
            ..
        } = out;
        let width = probabilities.width();
        branches.reshape(rows.len(), width);
        branch_of.resize(rows.len(), 0);
        let mut count = 0;
        for (nest, positions) in self.branches(rows) {
            members.reshape(positions.len(), width);
            let lambda = nest.map(|k| &beta[k * width..][..width]);
            for (member, &j) in positions.iter().enumerate() {
                members[member].copy_from_slice(&probabilities[j]);
                for (utility, lambda) in vectors_mut(&mut members[member])
                    .iter_mut()
                    .zip(vectors(lambda.unwrap_or(&[])))
                {
                    *utility = *(load(simd, utility) / load(simd, lambda));
                }
            }
            simd::softmax(simd, members.all_mut(), &mut branches[count]);
            simd::multiply(simd, &mut branches[count], lambda.unwrap_or(&[]));
            for (member, &j) in positions.iter().enumerate() {
                probabilities[j].copy_from_slice(&members[member]);
                branch_of[j] = count;
            }
            count += 1;
        }
        simd::softmax(
            simd,
            &mut branches.all_mut()[..count * width],
            &mut log_sum[0],
        );
        for (j, &branch) in branch_of.iter().enumerate() {
            simd::multiply(simd, &mut probabilities[j], &branches[branch]);
        }
    }
}
