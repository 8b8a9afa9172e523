//! How each coefficient is spread over the population.

use super::Fitted;
use crate::Result;

/// The bins of a curve.
const BINS: usize = 400;

/// One coefficient's distribution across people: a curve, point masses, or both.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Density {
    /// The coefficient.
    pub name: String,
    /// The centres of equal bins, each with the mean density in it. The far tails are left out.
    pub curve: Vec<(f64, f64)>,
    /// Values that a share of people have exactly, each with that share: a censored normal's zero,
    /// or a latent class's fixed coefficient.
    pub masses: Vec<(f64, f64)>,
}

impl Fitted {
    /// The distribution of each random coefficient, or with latent classes of every one.
    ///
    /// A shifted coefficient's is that for a person with the sample's mean traits.
    ///
    /// # Errors
    ///
    /// When the fit lacks its classes' shares.
    pub fn densities(&self) -> Result<Vec<Density>> {
        let all = &self.mixing.coefficients;
        let Some(classes) = self.classes.as_ref().filter(|classes| classes.count() > 1) else {
            let random = (0..all.len()).filter(|&k| all[k].draw.is_some());
            return Ok(random
                .map(|k| self.density(&all[k].name, &[(k, 1.0)]))
                .collect());
        };
        let mixture = |k: usize| {
            let part = |class: usize| {
                let share = self.fit.parameter(&format!("class{}.share", class + 1))?;
                Ok((class * classes.each() + k, share.estimate))
            };
            let parts = (0..classes.count()).map(part).collect::<Result<Vec<_>>>()?;
            let name = &all[k].name;
            Ok(self.density(name.strip_prefix("class1.").unwrap_or(name), &parts))
        };
        (0..classes.each())
            .filter(|&k| !all[k].terms.is_empty())
            .map(mixture)
            .collect()
    }

    /// The mixture of the coefficients at these positions, in these shares.
    fn density(&self, name: &str, parts: &[(usize, f64)]) -> Density {
        let theta = self.fit.estimates();
        let (mut masses, mut varying) = (Vec::new(), Vec::new());
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for &(k, share) in parts {
            let distribution = self.mixing.coefficients[k].distribution;
            let (mu, sigma) = self.mixing.index_of(k, &theta, &self.population);
            let atom = distribution.atom(mu, sigma);
            masses.extend(atom.map(|(value, mass)| (value, share * mass)));
            if atom.is_none_or(|(_, mass)| mass < 1.0) {
                varying.push(move |x: f64| share * distribution.cumulative(mu, sigma, x));
                let [a, b] = distribution.extent(mu, sigma);
                (low, high) = (low.min(a).min(b), high.max(a).max(b));
            }
        }
        masses.sort_by(|a, b| a.0.total_cmp(&b.0));
        let same_value = masses.chunk_by(|a, b| a.0 == b.0);
        let masses = same_value.map(|run| (run[0].0, run.iter().map(|mass| mass.1).sum()));
        // Differences of the distribution function keep the area of a peak narrower than a bin.
        let step = (high - low) / BINS as f64;
        let below = |x: f64| varying.iter().map(|part| part(x)).sum::<f64>();
        let edges = (0..BINS)
            .filter(|_| step > 0.0)
            .map(|bin| low + step * bin as f64);
        Density {
            name: name.into(),
            curve: edges
                .map(|x| (x + 0.5 * step, (below(x + step) - below(x)) / step))
                .collect(),
            masses: masses.collect(),
        }
    }
}
