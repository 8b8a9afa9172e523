//! A mixed model in which each index has a parameter of its own, its slot, in place of the fixed
//! coefficients. With many of those, an observation has far fewer slots than pairs of them.

use nalgebra::DMatrix;

use super::indices::{Indices, Link, Slots};
use super::kernel::{Outputs, pair_count};
use super::mixed::Mixed;
use super::mixing::{Chain, Mixing};
use crate::simd::{self, Rows, vectorized};
use crate::sml::{Block, Latent, Model, ParameterSpec, Reduced, Scratch, clear_weightless};

/// The most slots of one person, whose Hessian in them is dense.
const MOST_SLOTS: usize = 1500;

pub(super) struct Slotted<'a> {
    whole: Mixed<'a>,
    indices: &'a Indices,
    link: Link<'a>,
    /// Of the coefficients that are not plainly fixed, with their columns and their parameters.
    mixing: Mixing,
    columns: Vec<usize>,
    direct: Vec<usize>,
    /// The column and the parameter of each of the others.
    fixed: Vec<(usize, usize)>,
}

#[derive(Default)]
struct Workspace {
    chain: Chain,
    gradients: Rows,
    hessians: Rows,
    crosses: Rows,
    weighted: Rows,
    values: Vec<f64>,
    scratch: Scratch,
}

impl<'a> Slotted<'a> {
    /// The model with slots, if it can have them and they save work.
    pub fn of(whole: Mixed<'a>) -> Option<Self> {
        let (indices, link) = whole.kernel.indices()?;
        let (mut columns, mut fixed) = (Vec::new(), Vec::new());
        for (k, coefficient) in whole.mixing.coefficients.iter().enumerate() {
            match coefficient.mean().filter(|&p| {
                coefficient.draw.is_none()
                    && coefficient.terms.len() == 1
                    && !whole.mixing.parameters[p].has_role()
            }) {
                Some(p) => fixed.push((k, p)),
                None => columns.push(k),
            }
        }
        let (mixing, direct) = whole.mixing.select(&columns);
        let slotted = Self {
            whole,
            indices,
            link,
            mixing,
            columns,
            direct,
            fixed,
        };
        slotted.saves_work().then_some(slotted)
    }

    /// Compares multiplications per draw in a pass with the Hessian. Work that is done once for each
    /// person is spread over the draws of a short pass.
    fn saves_work(&self) -> bool {
        let [all, kept, parameters, direct] = [
            self.whole.mixing.coefficients.len(),
            self.columns.len(),
            self.whole.mixing.parameters.len(),
            self.direct.len(),
        ]
        .map(|count| count as f64);
        let draws = if self.mixing.dimension == 0 {
            4.0
        } else {
            64.0
        };
        let (mut dense, mut slotted) = (0.0, 0.0);
        for person in 0..self.whole.population.count {
            let slots = self.indices.count_of(person);
            if slots > MOST_SLOTS {
                return false;
            }
            let within: usize = self.indices.sizes_of(person).map(pair_count).sum();
            let (slots, size) = (slots as f64, slots as f64 + direct);
            dense += slots * all * (0.5 * all + 4.0) + 3.0 * parameters * parameters;
            slotted += slots * (kept * (0.5 * kept + 6.0) + 2.0 * direct + 6.0)
                + 2.0 * within as f64
                + size * size
                + 2.0 * direct * direct;
            slotted += size * parameters * (size + parameters) / draws;
        }
        slotted < dense
    }
}

impl Model for Slotted<'_> {
    fn observations(&self) -> usize {
        self.whole.observations()
    }

    fn parameters(&self) -> Vec<ParameterSpec> {
        self.mixing.parameters.clone()
    }

    fn latent(&self) -> Latent {
        self.whole.latent()
    }

    fn shift_factor(&self, person: usize, parameter: usize) -> f64 {
        self.mixing.shift_factor(person, parameter)
    }

    fn evaluate(&self, person: usize, point: &[f64], block: &mut Block) {
        let (count, width) = (self.columns.len(), block.width());
        let (theta, offsets) = point.split_at(self.direct.len());
        let work: &mut Workspace = block.scratch.get();
        self.mixing
            .set_coefficients(person, theta, &block.draws, &mut work.chain);
        work.gradients.reshape(count, width);
        if block.wants_hessian {
            work.hessians.reshape(pair_count(count), width);
            work.crosses.reshape((count + 2) * offsets.len(), width);
        }
        work.values.clear();
        for row in self.indices.rows_of(person) {
            work.values.extend(self.columns.iter().map(|&k| row[k]));
        }
        let slots = Slots {
            values: &work.values,
            offsets,
            gradients: &mut block.gradients.all_mut()[theta.len() * width..],
            crosses: &mut work.crosses,
        };
        let outputs = Outputs {
            log_values: &mut block.log_values[0],
            gradients: work.gradients.all_mut(),
            hessians: block.wants_hessian.then_some(&mut work.hessians),
            scratch: &mut work.scratch,
        };
        self.indices
            .evaluate(person, self.link, &work.chain.beta, Some(slots), outputs);
        self.mixing.set_gradients(
            &mut work.chain,
            &block.draws,
            &mut work.gradients,
            &mut block.gradients,
        );
    }

    fn add_hessian(
        &self,
        person: usize,
        point: &[f64],
        block: &mut Block,
        weights: &[f64],
        hessian: &mut DMatrix<f64>,
    ) {
        let Workspace {
            chain,
            hessians,
            crosses,
            weighted,
            ..
        } = block.scratch.get();
        let (first, slots) = (self.direct.len(), point.len() - self.direct.len());
        weighted.reshape(1, weights.len());
        let weighted = &mut weighted[0];
        let bends = self.columns.len() * slots;
        let written = if matches!(self.link, Link::Softmax) {
            bends
        } else {
            crosses.count()
        };
        if weights.contains(&0.0) {
            vectorized!(simd => clear_weightless(simd, &mut crosses.all_mut()[..written * weights.len()], weights));
        }
        self.mixing.for_each_slope(chain, &block.draws, weights, weighted, |k, p, slopes| {
            let column = &mut hessian.as_mut_slice()[p * point.len() + first..][..slots];
            vectorized!(simd => simd::add_dots(simd, column, -1.0, &crosses.all()[k * slots * slopes.len()..], slopes));
        });
        vectorized!(simd => {
            let mut start = 0;
            for size in self.indices.sizes_of(person) {
                for j in start..start + size {
                    let (at, gradient) = (first + j, &block.gradients[first + j]);
                    let column = &mut hessian.as_mut_slice()[at * point.len() + at..][..start + size - j];
                    if matches!(self.link, Link::Softmax) {
                        // The gradient is g = −p, and the Hessian gg′ + diag g.
                        simd::set_product(simd, weighted, weights, gradient);
                        simd::add_dots(simd, column, 1.0, &block.gradients.all()[at * weights.len()..], weighted);
                        column[0] += simd::sum(simd, weighted);
                    } else {
                        simd::add_dots(simd, column, -1.0, &crosses.all()[(bends + 2 * j) * weights.len()..], weights);
                    }
                }
                start += size;
            }
        });
        self.mixing
            .add_hessian(chain, &block.draws, weights, hessians, hessian);
    }
}

impl Reduced for Slotted<'_> {
    fn direct(&self) -> &[usize] {
        &self.direct
    }

    fn functions(&self, person: usize) -> usize {
        self.indices.count_of(person)
    }

    fn write_functions(&self, person: usize, rows: &mut [f64], width: usize) {
        for (out, row) in rows
            .chunks_exact_mut(width)
            .zip(self.indices.rows_of(person))
        {
            self.fixed.iter().for_each(|&(k, p)| out[p] = row[k]);
        }
    }
}
