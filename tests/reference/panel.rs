//! The default fit of each panel model against the exact one. Each prints a row of
//! [`crate::default_fit`]'s table.

use simlik::data::Panel;
use simlik::models::{Coefficients, Family, RandomEffects};
use simlik::sml::Model;

use crate::default_fit::check_model;
use crate::references::Case;

fn check(name: &str, family: Family) {
    let case = Case::named(name);
    let format = Panel::new(&case.table()).person(&case.person);
    let panel = format.outcome(&case.columns[1]).build().unwrap();
    assert_eq!(panel.people(), case.persons);
    let mut expected: Vec<_> = case.parameters.iter().map(|p| p.name.clone()).collect();
    let fixed = expected.iter().filter(|&name| {
        (name == "intercept" || case.columns.contains(name)) && !case.random.contains(name)
    });
    let mut coefficients = Coefficients::new().fixed(fixed).normal(&case.random);
    if case.random.len() > 1 {
        coefficients = coefficients.correlated();
    }
    let model = RandomEffects::new(&panel, family, coefficients).unwrap();
    let mut names: Vec<_> = model.parameters().into_iter().map(|p| p.name).collect();
    names.sort();
    expected.sort();
    assert_eq!(names, expected);
    check_model(&case, &model);
}

macro_rules! cases {
    ($($name:ident: $family:expr;)*) => {$(
        #[test]
        #[ignore = "needs the reference data"]
        fn $name() {
            check(stringify!($name), $family);
        }
    )*};
}

cases! {
    toenail_logit: Family::Logit;
    toenail_probit: Family::Probit;
    bacteria_logit: Family::Logit;
    bacteria_probit: Family::Probit;
    epil_poisson: Family::Poisson;
    epil_poisson_slope: Family::Poisson;
    wine_ordered_logit: Family::OrderedLogit;
    wine_ordered_probit: Family::OrderedProbit;
    jtrain_tobit: Family::Tobit { lower: 0.0, upper: f64::INFINITY };
    ricefarms_frontier: Family::ProductionFrontier;
}
