//! Tables, densities and plots.

use simlik::mc::Draws;
use simlik::models::{Coefficients, Fitted};
use simlik::report::Comparison;
use simlik::sml::{Estimator, Fit};

use crate::inference::{means, model};
use crate::support::assert_within;

const AWKWARD: &str = "=<b>&|_%\"\n";

fn fitted(coefficients: Coefficients, held: &[(&str, f64)]) -> (Fit, Fitted) {
    let model = model(coefficients, 4);
    let estimator = Estimator::new().draws(Draws::sobol(64));
    let estimator = held
        .iter()
        .fold(estimator, |all, &(name, value)| all.hold(name, value));
    let fit = estimator.fit(&model).unwrap();
    let fitted = model.fitted(&fit, |_, beta| beta[0]).unwrap();
    (fit, fitted)
}

#[test]
fn a_table_holds_the_closed_forms() {
    // The log likelihood is −4 (5 + 4) / 2.
    let expected = "|  | Means | std. error |\n|:--|--:|--:|\n| a | 1.000 | 1.12 |\n";
    let table = Comparison::new([("Means", &means())]).markdown();
    assert!(table.starts_with(expected), "{table}");
    assert!(table.contains("| Log likelihood | -18.00 |  |\n| AIC | 40.00 |  |\n| BIC | 38.77 |"));
}

#[test]
fn names_stay_text_in_every_export() {
    let (fit, _) = fitted(Coefficients::new().normal([AWKWARD]).fixed(["-b"]), &[]);
    let table = Comparison::new([("+one", &means()), ("@two", &fit)]);
    assert!(
        table
            .markdown()
            .contains(r#"| =&lt;b&gt;&amp;\|\_%"\\n |  |  | "#)
    );
    let latex = r"=\textless{}b\textgreater{}\&\textbar{}\_\%\texttt{\char34}\textbackslash{}n &";
    assert!(table.latex().contains(latex));
    let text = table.csv();
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().unwrap();
    assert_eq!(
        [&header[1], &header[5]],
        ["'+one estimate", "'@two sim. error"]
    );
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    assert_eq!([&rows[2][0], &rows[3][0]], [&format!("'{AWKWARD}"), "'-b"]);
    assert_eq!(rows[5][3].parse(), Ok(fit.log_likelihood()));
}

#[test]
fn densities_have_the_right_area_and_mean() {
    let a = || Coefficients::new().fixed(["a"]);
    // With μ = σ = 1: Φ(−1) at zero; and for the lognormal, Φ(2) and e^1.5 Φ(1) below the cut.
    for (coefficients, spread, area, mean, mass) in [
        (a().normal(["b"]), "sd.b", 0.9973, 0.9973, 0.0),
        (a().censored_normal(["b"]), "sd.b", 0.8400, 1.0775, 0.1587),
        (a().negative_lognormal(["b"]), "sd.b", 0.9772, -3.7706, 0.0),
        (a().uniform(["b"]), "spread.b", 1.0, 1.0, 0.0),
        (a().triangular(["b"]), "spread.b", 1.0, 1.0, 0.0),
    ] {
        let (_, fitted) = fitted(coefficients, &[("b", 1.0), (spread, 1.0)]);
        let density = fitted.densities().unwrap().remove(0);
        let step = density.curve[1].0 - density.curve[0].0;
        let moment = |power| {
            density
                .curve
                .iter()
                .map(|(x, y)| x.powi(power) * y * step)
                .sum()
        };
        assert_within("area", moment(0), area, 1e-3);
        assert_within("mean", moment(1), mean, 1e-3);
        assert_within(
            "mass",
            density.masses.iter().map(|mass| mass.1).sum(),
            mass,
            1e-3,
        );
    }
}

#[test]
#[cfg(feature = "plots")]
fn names_stay_text_in_every_plot() {
    use simlik::report::{coefficient_plot, density_plot, error_plot};

    let (fit, fitted) = fitted(Coefficients::new().normal([AWKWARD]).fixed(["b"]), &[]);
    for svg in [
        coefficient_plot(&fit),
        density_plot(&fitted),
        error_plot([&fit]),
    ] {
        let svg = svg.unwrap();
        assert!(svg.contains(r"=&lt;b&gt;&amp;|_%&quot;\n") && !svg.contains("<b>"));
    }
    crate::support::refused(error_plot([&fit, &means()]), &["fit 2", "no draws"]);
}
