//! Each variant's skill against the baseline, over the test sets of each track.
//!
//! Reference for the skill score and the win rate: fev-bench (Shchur and others, 2025, arXiv:2509.26468).

use skx_core::summary::{mean, sorted};
use skx_core::{Goal, Seed, Standing, Track};

use super::comparison::Scored;
use super::ranking::{Criteria, Tried};
use super::statistics::{LEVEL, RESAMPLES};

/// A data set's ratio to the baseline is kept within this factor, so that a perfect score on one does not decide all.
const MAX_RATIO: f64 = 100.0;

/// The loss of a variant and that of the baseline, on each recording of one data set.
type Losses = Vec<(f64, f64)>;

pub(crate) fn leaderboard(tests: &[Tried<'_>], criteria: &Criteria<'_>) -> Vec<Track> {
    let of_track = |track: &String| {
        let tables: Vec<Tried<'_>> =
            tests.iter().copied().filter(|(own, _)| own.track.as_ref() == Some(track)).collect();
        let variants = distinct(tables.iter().flat_map(|(table, _)| &table.variants).map(|variant| &variant.name));
        let by_metric = |metric: &String| {
            // A ratio needs a loss whose best value is 0.
            let goal = criteria.goals.get(metric).filter(|goal| **goal != Goal::Higher);
            let standing = |variant: &&String| {
                let losses = losses(&tables, [variant, criteria.baseline], metric, *goal?)?;
                Some(Standing {
                    variant: (*variant).clone(),
                    metric: metric.clone(),
                    skill: skill(&losses),
                    interval: interval(&losses),
                    win_rate: win_rate(&losses),
                })
            };
            variants.iter().filter_map(standing).collect::<Vec<_>>()
        };
        Track {
            track: track.clone(),
            against: criteria.baseline.to_owned(),
            datasets: distinct(tables.iter().map(|(table, _)| table.dataset.clone())),
            simulated: tables.iter().any(|(table, _)| table.simulated),
            standings: criteria.metrics.iter().flat_map(by_metric).collect(),
        }
    };
    distinct(tests.iter().filter_map(|(table, _)| table.track.as_ref())).into_iter().map(of_track).collect()
}

fn distinct<T: PartialEq>(all: impl Iterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for own in all {
        if !kept.contains(&own) {
            kept.push(own);
        }
    }
    kept
}

/// By data set, less those on which the baseline has no loss. `None` if either of the `pair` lacks a score that another
/// variant has, since the rest could flatter it.
fn losses(tables: &[Tried<'_>], pair: [&str; 2], metric: &str, goal: Goal) -> Option<Vec<Losses>> {
    let mut all = Vec::new();
    for (table, variants) in tables {
        let scored = Scored::of_each(variants, metric);
        let [own, baseline] = pair.map(|name| {
            let place = variants.iter().position(|trials| trials.variant.name == name && trials.findings.is_ok())?;
            scored[place].unit_means(table.seeds.len() * table.cuts.len())
        });
        let both = own?.into_iter().zip(baseline?).filter_map(|(own, baseline)| own.zip(baseline));
        all.push(Losses::from_iter(both.map(|(own, baseline)| (goal.loss(own), goal.loss(baseline)))));
    }
    all.retain(|losses| losses.iter().any(|(_, baseline)| *baseline > 0.0));
    (!all.is_empty() && all.iter().flatten().all(|(own, baseline)| own.min(*baseline) >= 0.0)).then_some(all)
}

fn skill(sets: &[Losses]) -> f64 {
    let log_ratio = |losses: &Losses| {
        let (own, baseline) = losses.iter().fold((0.0, 0.0), |sums, pair| (sums.0 + pair.0, sums.1 + pair.1));
        if own == baseline { 0.0 } else { f64::clamp(own / baseline, 1.0 / MAX_RATIO, MAX_RATIO).ln() }
    };
    1.0 - mean(sets.iter().map(log_ratio)).exp()
}

/// The recordings are resampled within each data set. Drawing one fewer than there are gives a small set its full
/// variance (McCarthy and Snowden, 1985).
fn interval(sets: &[Losses]) -> Option<(f64, f64)> {
    if sets.iter().any(|losses| losses.len() < 2) {
        return None;
    }
    let mut stream = Seed(0).derive("leaderboard", 0).stream();
    let mut resample = |losses: &Losses| (1..losses.len()).map(|_| losses[stream.below(losses.len())]).collect();
    let skills = sorted((0..RESAMPLES).map(|_| skill(&sets.iter().map(&mut resample).collect::<Vec<Losses>>())));
    let outside = (LEVEL / 2.0 * RESAMPLES as f64) as usize;
    Some((skills[outside], skills[RESAMPLES - 1 - outside]))
}

fn win_rate(sets: &[Losses]) -> f64 {
    let won = |(own, baseline): &(f64, f64)| if own == baseline { 0.5 } else { f64::from(own < baseline) };
    mean(sets.iter().map(|losses| mean(losses.iter().map(won))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_data_set_counts_once_whatever_its_scale_and_size() {
        let sets = [vec![(1.0, 2.0), (0.0, 2.0)], vec![(100.0, 100.0), (50.0, 100.0), (150.0, 100.0), (100.0, 100.0)]];
        assert!((skill(&sets) - 0.5).abs() < 1e-12);
        assert_eq!(win_rate(&sets), 0.75);
    }

    #[test]
    fn the_interval_holds_the_true_skill_about_as_often_as_it_says() {
        let mut stream = Seed(1).stream();
        let mut draw = |count: usize| {
            let pair = |_| (0.5 * (0.5 + stream.uniform()), 0.5 + stream.uniform());
            Losses::from_iter((0..count).map(pair))
        };
        let holds =
            |_: &usize| interval(&[draw(4), draw(8), draw(20)]).is_some_and(|(low, high)| low < 0.5 && 0.5 < high);
        let held = (0..200).filter(holds).count();
        assert!((178..=198).contains(&held), "{held}");
    }
}
