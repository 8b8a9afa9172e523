//! The normal probabilities in `references/normal_boxes.json`.

use simlik::mc::NormalBox;

use crate::reference_boxes::ReferenceBox;

#[test]
#[ignore = "needs the reference data"]
fn every_box_meets_its_tolerance_with_an_honest_error() {
    let cases = ReferenceBox::all();
    assert_eq!(cases.len(), 90);
    let (mut covered, mut failures) = (0, Vec::new());
    for seed in 1..=20 {
        let mut misses = Vec::new();
        for case in &cases {
            let (covariance, lower, upper) = case.inputs();
            let estimate = NormalBox::new(&covariance, &lower, &upper)
                .unwrap()
                .relative_tolerance(1e-3)
                .seed(seed)
                .probability();
            let log = estimate.and_then(|estimate| estimate.log());
            let log = log.unwrap_or_else(|error| panic!("{}: {error}", case.name));
            assert!(log.std_error() <= 1e-3, "{}", case.name);
            let gap = ((log.value() - case.log_probability).abs() - 1e-9).max(0.0);
            misses.push((gap / log.std_error().max(f64::MIN_POSITIVE), &case.name));
        }
        misses.sort_by(|a, b| b.0.total_cmp(&a.0));
        let beyond = |limit| misses.iter().filter(|miss| miss.0 > limit).count();
        let (worst, name) = misses[0];
        let wide = beyond(4.0);
        println!("seed {seed}: {wide} beyond 4 errors, the worst {worst:.1} ({name})");
        // Student's t on 15 degrees of freedom.
        covered += cases.len() - beyond(2.131);
        failures.extend((wide > 2 || worst > 7.0).then_some(seed));
    }
    println!("95% intervals covered {covered} of {}", 20 * cases.len());
    assert!(failures.is_empty(), "seeds {failures:?}");
}
