//! The odds of a step up and of a step down in each situation, as a product of factors.

use super::history::Exposure;
use super::situation::{FACTORS, Situation};

/// The factors are fitted in turn, this many times. Odds that are near certainty need that many.
const ROUNDS: usize = 24;
/// Each class also counts this many steps that are just as expected, so one that was seldom seen stays near 1. Half a
/// step is what Jeffreys' prior adds to a count.
const PRIOR_STEPS: f64 = 0.5;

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

    /// Sets one factor to the steps that were seen over those that the rest expects, class by class.
    fn refit(&mut self, factor: usize, rows: &mut [Row], prior: f64) {
        let values = &mut self.0[factor];
        let mut sums = vec![[[0.0; 2]; 2]; values.len()];
        for row in &*rows {
            let (sums, per_odds) =
                (&mut sums[usize::from(row.classes[factor])], row.ticks / (1.0 + row.odds[0] + row.odds[1]));
            for (way, [seen, expected]) in sums.iter_mut().enumerate() {
                (*seen, *expected) = (*seen + row.steps[way], *expected + per_odds * row.odds[way]);
            }
        }
        let refit = |(value, sums): (&mut [f64; 2], [[f64; 2]; 2])| {
            [0, 1].map(|way| {
                let [seen, expected] = sums[way];
                let change = (seen + prior) / (expected + prior * value[way]);
                value[way] *= change;
                change
            })
        };
        let changes: Vec<[f64; 2]> = values.iter_mut().zip(sums).map(refit).collect();
        for row in rows {
            row.odds = [0, 1].map(|way| row.odds[way] * changes[usize::from(row.classes[factor])][way]);
        }
    }
}

/// An exposure, with the odds that the factors give it so far.
struct Row {
    classes: [u16; FACTORS],
    ticks: f64,
    steps: [f64; 2],
    odds: [f64; 2],
}

/// By workload.
pub struct Hazards(Vec<Odds>);

impl Hazards {
    /// By iterative proportional fitting, with one set of factors for all workloads and one for each.
    pub fn fit<'a>(workloads: impl Iterator<Item = &'a [Exposure]>) -> Self {
        let (mut rows, mut ranges) = (Vec::new(), Vec::new());
        for exposures in workloads {
            ranges.push(rows.len()..rows.len() + exposures.len());
            rows.extend(exposures.iter().map(|&Exposure { situation, ticks, steps }| Row {
                classes: situation.classes().map(|(class, _)| class as u16),
                ticks,
                steps,
                odds: [1.0, f64::from(situation.can_shrink)],
            }));
        }
        let (mut pooled, mut own) = (Odds::even(), vec![Odds::even(); ranges.len()]);
        for factor in (0..ROUNDS).flat_map(|_| 0..FACTORS) {
            // Steps may be as rare as they like on the whole.
            pooled.refit(factor, &mut rows, if factor == 0 { 1e-3 } else { PRIOR_STEPS });
            own.iter_mut()
                .zip(&ranges)
                .for_each(|(own, range)| own.refit(factor, &mut rows[range.clone()], PRIOR_STEPS));
        }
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
