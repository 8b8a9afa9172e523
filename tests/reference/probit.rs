//! The multinomial probit against a fit with exact trivariate normal probabilities.

use simlik::models::Probit;

use crate::default_fit::check_model;
use crate::references::Case;

#[test]
#[ignore = "needs the reference data"]
fn mode_reaches_the_exact_fit_on_every_seed() {
    let case = Case::named("mode_probit");
    let model = Probit::new(&case.choices(&case.table()), case.coefficients()).unwrap();
    check_model(&case, &model);
}
