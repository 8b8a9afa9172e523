//! The recursion of Geweke, Hajivassiliou and Keane for one situation, with its derivatives.
//!
//! The chosen alternative beats rival i when vᵢ + Σ Cᵢⱼzⱼ > 0, summed over j ≤ i, where vᵢ is its
//! lead in x′β. Given the earlier z that is zᵢ > bᵢ, with the limit defined by
//!
//! ```text
//! vᵢ + Σ Cᵢⱼzⱼ + Cᵢᵢbᵢ = 0, summed over j < i.
//! ```
//!
//! Each zᵢ is drawn above its limit, and the draw's log value is ℓ = Σ ln Φ(−bᵢ). One sweep back
//! gives the multiplier μᵢ = ∂ℓ/∂vᵢ of each of these equations, and so the gradient. The Hessian
//! is that of the Lagrangian along the tangents ∇bᵢ, which take one more sweep forward.

use super::factor::{Factor, by_rows, packed};
use crate::models::kernel::{pair_count, pairs};
use crate::simd::{
    self, LANES, Rows, Select, Simd, SimdBase, SimdFloat, SimdMask, Truncated, Vector,
    add_combination, load, splat, vectorized, vectors, vectors_mut,
};
use crate::sml::TILE;

/// Past this limit z − b has lost so many digits that the tail's series gives a better ∂z/∂b.
const REMOTE: f64 = 1e3;

/// One situation, as seen from the alternative that is taken as chosen.
#[derive(Debug)]
pub(super) struct Contest<'a> {
    /// For each rival, the chosen alternative's regressors less its own.
    pub leads: &'a [f64],
    pub factor: &'a mut Factor,
}

impl Contest<'_> {
    #[inline(always)]
    fn regressors(&self) -> usize {
        self.leads.len() / self.factor.size()
    }

    #[inline(always)]
    fn lead(&self, rival: usize) -> &[f64] {
        &self.leads[rival * self.regressors()..][..self.regressors()]
    }
}

/// What the sweeps leave for each other. Unless noted, each has a row per rival.
#[derive(Debug, Default)]
pub(super) struct Recursion {
    /// b.
    limits: Rows,
    /// z. The last rival needs none.
    draws: Rows,
    /// −∂ ln Φ(−b)/∂b.
    hazards: Rows,
    /// ∂z/∂b.
    slopes: Rows,
    /// μ.
    multipliers: Rows,
    /// κ, the Lagrangian's second derivative in b.
    curvatures: Rows,
    /// ∂ℓ/∂C, a row per element.
    of_factor: Rows,
    /// ∇b, a row per parameter and rival.
    tangents: Rows,
    /// The gradient of the Lagrangian's slope in each b, likewise.
    responses: Rows,
    /// The part of it that comes from C's own change, a row per free element of L and rival.
    couplings: Rows,
    row: Rows,
}

impl Recursion {
    /// Adds ℓ to `log_values`. There must be a rival, and a row of uniforms for each but the last.
    pub fn add_log_values(
        &mut self,
        contest: &Contest,
        beta: &Rows,
        uniforms: &[f64],
        log_values: &mut [f64],
    ) {
        let (factor, width) = (&*contest.factor, beta.width());
        let rivals = factor.size();
        for rows in [&mut self.limits, &mut self.draws, &mut self.hazards] {
            rows.reshape(rivals, width);
        }
        vectorized!(simd => for i in 0..rivals {
            let (limits, scale) = (&mut self.limits[i], -factor.at(i, i).recip());
            limits.fill(0.0);
            add_combination(simd, limits, scale, contest.lead(i), beta.all(), width);
            for j in 0..i {
                simd::add_scaled(simd, limits, scale * factor.at(i, j), &self.draws[j]);
            }
            let (is_last, endless) = (i + 1 == rivals, splat(simd, f64::INFINITY));
            let (hazards, draws) = (vectors_mut(&mut self.hazards[i]), vectors_mut(&mut self.draws[i]));
            for (at, log) in vectors_mut(log_values).iter_mut().enumerate() {
                let above = Truncated::new(load(simd, &vectors(limits)[at]), endless, endless);
                *log = *(load(simd, log) + above.ln_probability());
                hazards[at] = *above.densities().0;
                if !is_last {
                    draws[at] = *above.quantile(load(simd, &vectors(&uniforms[i * width..])[at]));
                }
            }
        });
    }

    /// Adds ∇ℓ to the rows of β and then of L's free elements. It follows the log values.
    pub fn add_gradients(&mut self, contest: &Contest, uniforms: &[f64], gradients: &mut [f64]) {
        let (factor, width) = (&*contest.factor, self.limits.width());
        let rivals = factor.size();
        for rows in [
            &mut self.slopes,
            &mut self.multipliers,
            &mut self.curvatures,
        ] {
            rows.reshape(rivals, width);
        }
        self.row.reshape(1, width);
        let (of_beta, of_elements) = gradients.split_at_mut(contest.regressors() * width);
        vectorized!(simd => {
            for i in (0..rivals).rev() {
                self.step_back(simd, factor, i, uniforms);
                for (out, &lead) in of_beta.chunks_exact_mut(width).zip(contest.lead(i)) {
                    add_unless_zero(simd, out, lead, &self.multipliers[i]);
                }
            }
            if !of_elements.is_empty() {
                self.of_factor.reshape(pair_count(rivals), width);
                for (i, j) in by_rows(rivals) {
                    let term = if i == j { &self.limits[i] } else { &self.draws[j] };
                    simd::set_product(simd, &mut self.of_factor[packed(i, j)], &self.multipliers[i], term);
                }
            }
            for (element, out) in of_elements.chunks_exact_mut(width).enumerate() {
                add_combination(simd, out, 1.0, factor.first(element), self.of_factor.all(), width);
            }
        });
    }

    /// Sets rival `i`'s multiplier, slope and curvature, given the multipliers of those after it.
    #[inline(always)]
    fn step_back<S: Simd>(&mut self, simd: S, factor: &Factor, i: usize, uniforms: &[f64]) {
        let (width, of_draw) = (self.row.width(), &mut self.row[0]);
        of_draw.fill(0.0);
        for later in i + 1..factor.size() {
            simd::add_scaled(simd, of_draw, factor.at(later, i), &self.multipliers[later]);
        }
        let scale = -factor.at(i, i).recip();
        for (at, of_draw) in vectors(of_draw).iter().enumerate() {
            let limit = load(simd, &vectors(&self.limits[i])[at]);
            let hazard = load(simd, &vectors(&self.hazards[i])[at]);
            // Rounding takes it out of its range only where it is as good as −1.
            let mut curvature = (hazard * (limit - hazard)).max(-1.0).min(0.0);
            let mut of_limit = -hazard;
            if i + 1 < factor.size() {
                let draw = load(simd, &vectors(&self.draws[i])[at]);
                let uniform = load(simd, &vectors(&uniforms[i * width..])[at]);
                let slope = slope_of_draw(limit, draw, uniform);
                let through_draw = load(simd, of_draw) * slope;
                of_limit += through_draw;
                curvature = through_draw.mul_add(draw.mul_sub(slope, limit), curvature);
                vectors_mut(&mut self.slopes[i])[at] = *slope;
            }
            vectors_mut(&mut self.multipliers[i])[at] = *(of_limit * scale);
            vectors_mut(&mut self.curvatures[i])[at] = *curvature;
        }
    }

    /// Adds ∇²ℓ to a row for each pair of these many parameters. It follows the gradients.
    pub fn add_hessians(&mut self, contest: &Contest, parameters: usize, hessians: &mut Rows) {
        let (factor, width) = (&*contest.factor, self.limits.width());
        let (rivals, regressors) = (factor.size(), contest.regressors());
        self.tangents.reshape(parameters * rivals, width);
        self.responses.reshape(parameters * rivals, width);
        self.couplings
            .reshape((parameters - regressors) * rivals, width);
        vectorized!(simd => {
            for i in 0..rivals {
                self.set_tangents(simd, contest, parameters, i);
                self.set_responses(simd, contest, parameters, i);
            }
            match width.is_multiple_of(TILE) {
                true => self.add_pairs::<_, { TILE / LANES }>(simd, contest, parameters, hessians),
                false => self.add_pairs::<_, 1>(simd, contest, parameters, hessians),
            }
        });
    }

    /// Sets ∇bᵢ, given those of the earlier rivals.
    #[inline(always)]
    fn set_tangents<S: Simd>(&mut self, simd: S, contest: &Contest, parameters: usize, i: usize) {
        let (factor, lead) = (&*contest.factor, contest.lead(i));
        let (rivals, width) = (factor.size(), self.limits.width());
        let scale = -factor.at(i, i).recip();
        for p in 0..parameters {
            let tangent = &mut self.tangents[p * rivals + i];
            tangent.fill(lead.get(p).map_or(0.0, |lead| scale * lead));
            if let Some(element) = p.checked_sub(lead.len()) {
                let changes = &factor.first(element)[packed(i, 0)..];
                add_combination(
                    simd,
                    tangent,
                    scale,
                    &changes[..i],
                    self.draws.all(),
                    self.draws.width(),
                );
                add_unless_zero(simd, tangent, scale * changes[i], &self.limits[i]);
            }
        }
        for j in 0..i {
            // ∂bᵢ/∂bⱼ, through zⱼ.
            let link = &mut self.row[0];
            link.copy_from_slice(&self.slopes[j]);
            simd::scale(simd, link, scale * factor.at(i, j));
            for p in 0..parameters {
                let (earlier, tangent) = self.tangents.split_at_row(p * rivals + i);
                simd::add_product(simd, tangent, link, &earlier[(p * rivals + j) * width..]);
            }
        }
    }

    /// Sets the couplings μᵢ∇Cᵢᵢ + (∂zᵢ/∂bᵢ) Σ μₖ∇Cₖᵢ over k > i, and the responses, which add κᵢ∇bᵢ.
    #[inline(always)]
    fn set_responses<S: Simd>(&mut self, simd: S, contest: &Contest, parameters: usize, i: usize) {
        let (factor, regressors) = (&*contest.factor, contest.regressors());
        let rivals = factor.size();
        for p in 0..parameters {
            let response = &mut self.responses[p * rivals + i];
            simd::set_product(
                simd,
                response,
                &self.curvatures[i],
                &self.tangents[p * rivals + i],
            );
            let Some(element) = p.checked_sub(regressors) else {
                continue;
            };
            let (coupling, changes) = (
                &mut self.couplings[element * rivals + i],
                factor.first(element),
            );
            coupling.fill(0.0);
            if i + 1 < rivals {
                for k in i + 1..rivals {
                    add_unless_zero(simd, coupling, changes[packed(k, i)], &self.multipliers[k]);
                }
                simd::multiply(simd, coupling, &self.slopes[i]);
            }
            add_unless_zero(simd, coupling, changes[packed(i, i)], &self.multipliers[i]);
            simd::add_scaled(simd, response, 1.0, coupling);
        }
    }

    /// Adds Σ responseᵢ ∇bᵢ′ + ∇bᵢ couplingᵢ′, and what C's own curvature gives.
    ///
    /// It takes `N` vectors of draws at a time, so that sums stay in registers and rows in the cache.
    #[inline(always)]
    fn add_pairs<S: Simd, const N: usize>(
        &self,
        simd: S,
        contest: &Contest,
        parameters: usize,
        hessians: &mut Rows,
    ) {
        let (rivals, regressors) = (contest.factor.size(), contest.regressors());
        let stride = hessians.width() / (N * LANES);
        let [tangents, responses, couplings, of_factor] = [
            &self.tangents,
            &self.responses,
            &self.couplings,
            &self.of_factor,
        ]
        .map(|rows| vectors(rows.all()).as_chunks::<N>().0);
        let hessians = vectors_mut(hessians.all_mut()).as_chunks_mut::<N>().0;
        for tile in 0..stride {
            let at = |p: usize, i: usize| (p * rivals + i) * stride + tile;
            let mut second = contest.factor.second();
            for (pair, (p, q)) in pairs(parameters).enumerate() {
                let out = &mut hessians[pair * stride + tile];
                let mut sums = [splat(simd, 0.0); N];
                for i in 0..rivals {
                    add_products(simd, &mut sums, &responses[at(p, i)], &tangents[at(q, i)]);
                }
                if let Some(element) = q.checked_sub(regressors) {
                    for i in 0..rivals {
                        add_products(
                            simd,
                            &mut sums,
                            &tangents[at(p, i)],
                            &couplings[at(element, i)],
                        );
                    }
                    for (k, &bend) in second.next().unwrap_or_default().iter().enumerate() {
                        for (sum, row) in sums.iter_mut().zip(&of_factor[k * stride + tile]) {
                            *sum = load(simd, row).mul_add(bend, *sum);
                        }
                    }
                }
                for (out, sum) in out.iter_mut().zip(sums) {
                    *out = *(load(simd, out) + sum);
                }
            }
        }
    }
}

/// sums += ab, for a few vectors.
#[inline(always)]
fn add_products<S: Simd, const N: usize>(
    simd: S,
    sums: &mut [Vector<S>; N],
    a: &[[f64; LANES]; N],
    b: &[[f64; LANES]; N],
) {
    for k in 0..N {
        sums[k] = load(simd, &a[k]).mul_add(load(simd, &b[k]), sums[k]);
    }
}

/// ∂z/∂b, from Φ(−z) = (1 − u) Φ(−b).
#[inline(always)]
fn slope_of_draw<S: Simd>(limit: Vector<S>, draw: Vector<S>, uniform: Vector<S>) -> Vector<S> {
    let slope = simd::exp((draw - limit) * (draw + limit) * 0.5) * (-uniform + 1.0);
    let is_remote = limit.simd_gt(REMOTE);
    match is_remote.any_true() {
        true => is_remote.select(limit / draw, slope),
        false => slope,
    }
}

/// Constants make most leads zero, and most of C's derivatives are zero too.
#[inline(always)]
fn add_unless_zero<S: Simd>(simd: S, out: &mut [f64], factor: f64, row: &[f64]) {
    if factor != 0.0 {
        simd::add_scaled(simd, out, factor, row);
    }
}
