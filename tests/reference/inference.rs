//! Functions of the parameters of Electricity's plain logit.

use simlik::sml::{Covariance, Estimator};

use crate::references::Case;
use crate::support::assert_within;

/// The estimates and standard errors of the same model fitted in willingness-to-pay space.
pub const WILLINGNESS_TO_PAY: [(&str, f64, f64); 5] = [
    ("cl", -0.173215, 0.013818),
    ("loc", 2.306748, 0.101586),
    ("wk", 1.592226, 0.080447),
    ("tod", -8.737230, 0.077294),
    ("seas", -9.340645, 0.093025),
];

#[test]
#[ignore = "needs the reference data"]
fn the_delta_method_gives_willingness_to_pay() {
    let model = Case::named("electricity_mnl").mixed_logit();
    let fit = Estimator::new()
        .fit(&model)
        .and_then(|fit| fit.with_covariance(Covariance::Hessian))
        .unwrap();
    for (name, estimate, std_error) in WILLINGNESS_TO_PAY {
        let wtp = fit.delta("wtp", [name, "pf"], |p| -p[0] / p[1]).unwrap();
        assert_within(name, wtp.estimate, estimate, 1e-5);
        assert_within(name, wtp.std_error, std_error, 1e-6);
    }
}
