//! One data set, many seeds: the reported error and bias against those around the exact fit.

use simlik::mc::Draws;
use simlik::sml::{Estimator, Fit};

use crate::panel::Panel;
use crate::{allowance, mean, replicate};

/// The value, reported error and reported bias of each parameter, then of the log likelihood.
fn figures(fit: &Fit) -> Vec<[f64; 3]> {
    let parameters = fit
        .parameters()
        .iter()
        .map(|p| [p.estimate, p.simulation_error, p.simulation_bias]);
    parameters
        .chain([[
            fit.log_likelihood(),
            fit.log_likelihood_error(),
            fit.log_likelihood_bias(),
        ]])
        .collect()
}

#[test]
fn reported_errors_and_biases_are_the_real_ones() {
    let panel = Panel::independent(200, 8, 0);
    let (model, exact) = (panel.model(), figures(&panel.exact_fit()));
    let independent = [
        Draws::pseudo_random,
        Draws::antithetic,
        Draws::latin_hypercube,
        Draws::sobol,
    ]
    .map(|design| design(64));
    let (mut misses, mut biases_measured) = (Vec::new(), 0);
    println!("\n| draws | slope | intercept | sd | ln L |\n|---|--:|--:|--:|--:|");
    for (draws, reduced) in independent
        .into_iter()
        .flat_map(|draws| [(draws, 400), (draws.shared(), 40)])
        .chain([(Draws::sobol(64).adapted(), 200)])
    {
        let runs = replicate(reduced, 1000, |seed| {
            figures(
                &Estimator::new()
                    .draws(draws)
                    .seed(seed)
                    .fit(&model)
                    .unwrap(),
            )
        });
        let root_count = (runs.len() as f64).sqrt();
        print!("| {draws} |");
        for (k, [exact, ..]) in exact.iter().enumerate() {
            let bias = mean(runs.iter().map(|run| run[k][0] - exact));
            let spread = mean(runs.iter().map(|run| (run[k][0] - exact - bias).powi(2))).sqrt();
            let error_ratio = mean(runs.iter().map(|run| run[k][1].powi(2))).sqrt() / spread;
            print!(" {error_ratio:.2}");
            if (error_ratio - 1.0).abs() > 0.15 + allowance(1.0 / root_count) {
                misses.push(format!("{draws}, figure {k}: error {error_ratio}"));
            }
            // A bias is measurable when the study knows it to a tenth.
            let precision = spread / root_count / bias.abs();
            if precision < 0.1 {
                let bias_ratio = mean(runs.iter().map(|run| run[k][2])) / bias;
                print!(", {bias_ratio:.2}");
                biases_measured += 1;
                if (bias_ratio - 1.0).abs() > 0.25 + allowance(precision) {
                    misses.push(format!("{draws}, figure {k}: bias {bias_ratio}"));
                }
            }
            print!(" |");
        }
        println!();
    }
    assert!(misses.is_empty(), "{misses:#?}");
    assert!(biases_measured >= 4);
}

#[test]
fn haltons_error_from_shifted_copies_is_its_distance_from_the_exact_fit() {
    let scaled = replicate(40, 400, |seed| {
        let panel = Panel::independent(200, 8, seed);
        let fit = Estimator::new()
            .draws(Draws::halton(50))
            .seed(seed)
            .fit(&panel.model())
            .unwrap();
        let pairs = figures(&fit).into_iter().zip(figures(&panel.exact_fit()));
        pairs
            .map(|([value, error, bias], [exact, ..])| {
                [(value - bias - exact).powi(2), error * error]
            })
            .collect::<Vec<_>>()
    });
    for k in 0..4 {
        let ratio = (mean(scaled.iter().map(|run| run[k][1]))
            / mean(scaled.iter().map(|run| run[k][0])))
        .sqrt();
        println!("50 Halton draws, figure {k}: reported over real error {ratio:.2}");
        // Neighbouring blocks of one Halton sequence offset each other, which independently shifted
        // copies do not, so the report may err on the side of caution.
        let slack = allowance(1.0 / (scaled.len() as f64).sqrt());
        assert!(0.85 - slack < ratio && ratio < 1.3 + slack);
    }
}
