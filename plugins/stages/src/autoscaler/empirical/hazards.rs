//! The odds of a step up and of a step down in each situation, as a product of factors.

use rayon::prelude::*;

use super::history::Exposure;
use super::situation::{FACTORS, Situation};

/// The factors are fitted in turn, this many times. Odds that are near certainty need that many.
const ROUNDS: usize = 24;
/// Each class also counts this many steps that are just as expected, so one that was seldom seen stays near 1. Half a
/// step is what Jeffreys' prior adds to a count.
const PRIOR_STEPS: f64 = 0.5;
/// Fewer workloads are not worth a thread.
const AT_ONCE: usize = 16;

/// By class of each factor: what it multiplies the odds of a step up by, and of a step down.
#[derive(Clone)]
pub struct Odds([Vec<[f64; 2]>; FACTORS]);

impl Odds {
    fn even() -> Self {
        Self(Situation::ANY.classes().map(|(_, count)| vec![[1.0; 2]; count]))
    }

    /// Of a step up against none, and of a step down.
    pub fn at(&self, situation: Situation) -> [f64; 2] {
        let start = [1.0, f64::from(situation.can_shrink)];
        let values = self.0.iter().zip(situation.classes()).map(|(factor, (class, _))| factor[class]);
        values.fold(start, |odds, value| [odds[0] * value[0], odds[1] * value[1]])
    }

    /// Sets one factor to the steps that were seen over those that the rest expects, class by class. It gives what
    /// each class was multiplied by.
    fn refit(&mut self, factor: usize, sums: &[Sums], prior: f64) -> Vec<[f64; 2]> {
        let refit = |(value, sums): (&mut [f64; 2], &Sums)| {
            [0, 1].map(|way| {
                let [seen, expected] = sums[way];
                let change = (seen + prior) / (expected + prior * value[way]);
                value[way] *= change;
                change
            })
        };
        self.0[factor].iter_mut().zip(sums).map(refit).collect()
    }
}

/// Up and down: the steps that were seen in a class, and those that the odds expect.
type Sums = [[f64; 2]; 2];

/// One workload, while its factors are fitted.
struct Fitting {
    rows: Vec<Row>,
    odds: Odds,
}

impl Fitting {
    fn new(exposures: Vec<Exposure>) -> Self {
        let row = |Exposure { situation, ticks, steps }| Row {
            classes: situation.classes().map(|(class, _)| class as u8),
            ticks,
            steps,
            odds: [1.0, f64::from(situation.can_shrink)],
        };
        Self { rows: exposures.into_iter().map(row).collect(), odds: Odds::even() }
    }

    /// By class of a factor.
    fn sums(&self, factor: usize) -> Vec<Sums> {
        let mut sums = vec![Sums::default(); self.odds.0[factor].len()];
        for row in &self.rows {
            let per_odds = row.ticks / (1.0 + row.odds[0] + row.odds[1]);
            for (way, [seen, expected]) in sums[usize::from(row.classes[factor])].iter_mut().enumerate() {
                (*seen, *expected) = (*seen + row.steps[way], *expected + per_odds * row.odds[way]);
            }
        }
        sums
    }

    fn multiply(&mut self, factor: usize, changes: &[[f64; 2]]) {
        for row in &mut self.rows {
            row.odds = [0, 1].map(|way| row.odds[way] * changes[usize::from(row.classes[factor])][way]);
        }
    }
}

/// An exposure, with the odds that the factors give it so far.
struct Row {
    classes: [u8; FACTORS],
    ticks: f64,
    steps: [f64; 2],
    odds: [f64; 2],
}

/// By workload.
pub struct Hazards(Vec<Odds>);

impl Hazards {
    /// By iterative proportional fitting, with one set of factors for all workloads and one for each.
    pub fn fit(workloads: Vec<Vec<Exposure>>) -> Self {
        let (mut pooled, mut workloads) = (Odds::even(), Vec::from_iter(workloads.into_iter().map(Fitting::new)));
        for factor in (0..ROUNDS).flat_map(|_| 0..FACTORS) {
            let mut all = vec![Sums::default(); pooled.0[factor].len()];
            // They are added in order, so that the threads do not change the result.
            for sums in workloads.par_iter().with_min_len(AT_ONCE).map(|own| own.sums(factor)).collect::<Vec<_>>() {
                all.iter_mut()
                    .flatten()
                    .flatten()
                    .zip(sums.iter().flatten().flatten())
                    .for_each(|(all, own)| *all += own);
            }
            // Steps may be as rare as they like on the whole.
            let changes = pooled.refit(factor, &all, if factor == 0 { 1e-3 } else { PRIOR_STEPS });
            workloads.par_iter_mut().with_min_len(AT_ONCE).for_each(|own| {
                own.multiply(factor, &changes);
                let changes = own.odds.refit(factor, &own.sums(factor), PRIOR_STEPS);
                own.multiply(factor, &changes);
            });
        }
        let mut own = Vec::from_iter(workloads.into_iter().map(|own| own.odds));
        for own in &mut own {
            for (own, pooled) in own.0.iter_mut().flatten().zip(pooled.0.iter().flatten()) {
                *own = [own[0] * pooled[0], own[1] * pooled[1]];
            }
        }
        Self(own)
    }

    pub fn of(&self, workload: usize) -> &Odds {
        &self.0[workload]
    }
}
