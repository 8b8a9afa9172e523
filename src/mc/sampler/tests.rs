use std::collections::HashSet;

use super::*;
use crate::simd::levels;

fn designs(count: usize) -> [Draws; 5] {
    [
        Draws::pseudo_random,
        Draws::antithetic,
        Draws::latin_hypercube,
        Draws::halton,
        Draws::sobol,
    ]
    .map(|design| design(count))
}

/// The coordinates of `width` points from `first` on, one row for each dimension.
fn block(
    sampler: &Sampler,
    unit: u64,
    replicate: u64,
    first: usize,
    width: usize,
) -> Vec<Vec<f64>> {
    let (mut stream, mut rows) = (Stream::default(), Rows::default());
    rows.reshape(sampler.dimension, width.next_multiple_of(LANES));
    sampler.open(&mut stream, unit, replicate);
    sampler.fill(&mut stream, first, &mut rows);
    (0..rows.count())
        .map(|row| rows[row][..width].to_vec())
        .collect()
}

fn whole_set(draws: Draws, seed: u64, dimension: usize) -> Vec<Vec<f64>> {
    block(
        &Sampler::new(draws, seed, dimension).unwrap(),
        0,
        1,
        0,
        draws.count(),
    )
}

fn cell(u: f64, cells: usize) -> usize {
    (u * cells as f64) as usize
}

fn has_one_point_per_cell(row: &[f64]) -> bool {
    row.iter()
        .map(|&u| cell(u, row.len()))
        .collect::<HashSet<_>>()
        .len()
        == row.len()
}

#[test]
fn values_are_the_same_in_any_order_and_at_every_level() {
    let (mut stream, mut rows) = (Stream::default(), Rows::default());
    for draws in designs(1500) {
        let sampler = Sampler::new(draws, 3, 7).unwrap();
        let whole = block(&sampler, 5, 2, 0, 1600);
        for level in levels() {
            sampler.open(&mut stream, 5, 2);
            for (first, width) in [(1480, 120), (8, 8), (16, 24), (40, 32), (0, 8), (504, 640)] {
                rows.reshape(7, width);
                fearless_simd::dispatch!(level, simd => sampler.fill_with(simd, &mut stream, first, &mut rows));
                for (row, whole) in whole.iter().enumerate() {
                    assert_eq!(rows[row], whole[first..][..width], "{draws}, {level:?}");
                }
            }
        }
    }
}

#[test]
fn values_are_cell_midpoints_even_past_the_count() {
    for draws in [2, 10, u32::MAX as usize - 1].into_iter().flat_map(designs) {
        let sampler = Sampler::new(draws, u64::MAX, 4).unwrap();
        for (key, first) in [(0, 0), (u64::MAX, 0), (u64::MAX, u32::MAX as usize - 23)] {
            for u in block(&sampler, key, key, first, 64).concat() {
                assert!(
                    u > 0.0 && u < 1.0 && (u / f64::EPSILON).fract() == 0.5,
                    "{draws}: {u}"
                );
            }
        }
        assert!(whole_set(draws.with_count(8), 0, 0).is_empty());
    }
}

#[test]
fn the_seed_the_replicate_and_an_unshared_unit_each_change_the_points() {
    for draws in designs(16) {
        let points = |draws, seed, unit, replicate| {
            block(
                &Sampler::new(draws, seed, 2).unwrap(),
                unit,
                replicate,
                0,
                16,
            )
        };
        let sets = [(1, 1, 1), (2, 1, 1), (1, 2, 1), (1, 1, 2)]
            .map(|(seed, unit, replicate)| points(draws, seed, unit, replicate));
        let distinct: HashSet<u64> = sets.concat().concat().iter().map(|u| u.to_bits()).collect();
        assert_eq!(distinct.len(), 4 * 2 * 16, "{draws}");
        assert_eq!(
            points(draws.shared(), 1, 1, 1),
            points(draws.shared(), 1, 2, 1)
        );
        assert_eq!(
            points(draws, 1, 1, 0) != points(draws, 2, 1, 0),
            draws.is_randomised()
        );
    }
}

#[test]
fn each_point_alone_is_uniform_on_the_square() {
    for draws in designs(6) {
        let mut counts = [0.0; 36];
        for seed in 0..7200 {
            let rows = whole_set(draws, seed, 2);
            counts[6 * cell(rows[0][3], 6) + cell(rows[1][3], 6)] += 1.0;
        }
        let chi_square: f64 = counts
            .iter()
            .map(|n| (n - 200.0) * (n - 200.0) / 200.0)
            .sum();
        // 35 degrees of freedom exceed 85 with probability 5e-6.
        assert!(chi_square < 85.0, "{draws}: {chi_square}");
    }
}

#[test]
fn antithetic_neighbours_are_mirror_images() {
    for &[u, mirror] in whole_set(Draws::antithetic(64), 0, 3)
        .concat()
        .as_chunks()
        .0
    {
        assert_eq!(1.0 - u, mirror);
    }
}

#[test]
fn a_latin_hypercube_fills_every_stratum() {
    for count in (1..70).chain([1000, 1024, 1025]) {
        let rows = whole_set(Draws::latin_hypercube(count), count as u64, 3);
        assert!(
            rows.iter().all(|row| has_one_point_per_cell(row)),
            "{count}"
        );
    }
}

#[test]
fn latin_hypercube_coordinates_are_paired_at_random() {
    for count in [5, 16, 100, 257] {
        let sums = (0..4000).map(|seed| {
            let rows = whole_set(Draws::latin_hypercube(count), seed, 2);
            rows[0]
                .iter()
                .zip(&rows[1])
                .map(|(x, y)| 12.0 * (x - 0.5) * (y - 0.5))
                .sum::<f64>()
        });
        // Under uniform permutations, two terms have covariance ((n + 1)/n²)².
        let n = count as f64;
        let expected = n + n * (n - 1.0) * ((n + 1.0) / (n * n)).powi(2);
        let ratio = sums.map(|sum| sum * sum).sum::<f64>() / 4000.0 / expected;
        assert!((ratio - 1.0).abs() < 0.1, "{count}: {ratio}");
    }
}

#[test]
fn halton_points_are_consecutive_radical_inverses() {
    fn radical_inverse(index: u64, base: u64) -> f64 {
        match index {
            0 => 0.0,
            _ => ((index % base) as f64 + radical_inverse(index / base, base)) / base as f64,
        }
    }
    let sampler = Sampler::new(Draws::halton(1700), 0, 256).unwrap();
    for unit in [0, 1, 360, 1 << 40] {
        let rows = block(&sampler, unit, 0, 0, 1700);
        for (row, prime) in [
            (0, 2),
            (1, 3),
            (2, 5),
            (4, 11),
            (11, 37),
            (18, 67),
            (255, 1619),
        ] {
            for (index, u) in (100 + 1700 * unit..).zip(&rows[row]) {
                assert!(
                    (u - radical_inverse(index, prime)).abs() < 4e-16,
                    "{index} in base {prime}"
                );
            }
        }
    }
}

#[test]
fn other_halton_replicates_are_shifts() {
    let sampler = Sampler::new(Draws::halton(200), 0, 3).unwrap();
    for (plain, shifted) in block(&sampler, 4, 0, 0, 200)
        .iter()
        .zip(block(&sampler, 4, 9, 0, 200))
    {
        let shift = |i: usize| (shifted[i] - plain[i]).rem_euclid(1.0);
        assert!((0..200).all(|i| (shift(i) - shift(0)).abs() < 1e-15));
    }
}

#[test]
fn aligned_sobol_blocks_are_nets() {
    let sampler = Sampler::new(Draws::sobol(8), 0, 101).unwrap();
    for first in [0, 1024, 5 << 20, u32::MAX as usize - 1023] {
        let rows = block(&sampler, 0, 0, first, 1024);
        assert!(rows.iter().all(|row| has_one_point_per_cell(row)));
        for columns in (0..=10).map(|bits| 1 << bits) {
            let boxes = rows[0]
                .iter()
                .zip(&rows[1])
                .map(|(&x, &y)| (cell(x, columns), cell(y, 1024 / columns)));
            assert_eq!(boxes.collect::<HashSet<_>>().len(), 1024);
        }
    }
}

#[test]
fn sobol_points_are_a_nested_scramble_of_the_reference_sequence() {
    // A nested scramble keeps the number of leading digits that two points share.
    let (count, dimension) = (1 << 14, 40);
    let plain: Vec<Vec<u32>> =
        ::sobol::Sobol::<u32>::new(dimension, &::sobol::params::JoeKuoD6::minimal())
            .take(count)
            .collect();
    for (row, scrambled) in whole_set(Draws::sobol(count), 0, dimension)
        .iter()
        .enumerate()
    {
        // The other generator runs in Gray-code order.
        let digits = |i: usize| (scrambled[i ^ (i >> 1)] * 2f64.powi(32)) as u32;
        for (a, b) in (0..count).flat_map(|i| [(i, 0), (i, i / 3)]) {
            assert_eq!(
                (digits(a) ^ digits(b)).leading_zeros(),
                (plain[a][row] ^ plain[b][row]).leading_zeros()
            );
        }
    }
}

#[test]
fn the_last_sobol_dimension_is_stratified() {
    let rows = whole_set(Draws::sobol(16), 0, sobol::MAX_DIMENSION);
    assert!(has_one_point_per_cell(&rows[sobol::MAX_DIMENSION - 1]));
}

#[test]
fn sobol_errors_are_normal_with_owens_variance() {
    for count in [32, 256, 2048] {
        let n = count as f64;
        let errors: Vec<f64> = (0..2000)
            .flat_map(|seed| whole_set(Draws::sobol(count), seed, 4))
            .map(|row| (row.iter().sum::<f64>() / n - 0.5) * (12.0 * n.powi(3)).sqrt())
            .collect();
        let moment =
            |power| errors.iter().map(|e| e.powi(power)).sum::<f64>() / errors.len() as f64;
        // The limits are about five standard errors.
        assert!(moment(1).abs() < 0.06, "{count}: mean {}", moment(1));
        assert!(
            (moment(2) - 1.0).abs() < 0.08,
            "{count}: variance {}",
            moment(2)
        );
        let kurtosis = moment(4) / moment(2).powi(2);
        assert!((kurtosis - 3.0).abs() < 0.3, "{count}: kurtosis {kurtosis}");
    }
}

/// These are recorded values. A change to them changes every seeded result.
#[test]
fn first_values_are_stable() {
    let values = designs(10).map(|draws| {
        let rows = block(&Sampler::new(draws, 1, 2).unwrap(), 2, 3, 0, 2);
        [rows[0][0], rows[0][1], rows[1][0]]
    });
    let recorded = [
        [0.9487536028047755, 0.48965726034560564, 0.2995940974028227],
        [0.9487536028047755, 0.0512463971952245, 0.269446269858585],
        [
            0.21613345816705964,
            0.022524294958841007,
            0.8167386270556042,
        ],
        [0.0659411028047755, 0.5659411028047755, 0.6542663138435482],
        [0.4977705663721631, 0.8248774322964701, 0.7365736078844504],
    ];
    assert_eq!(values, recorded);
}
