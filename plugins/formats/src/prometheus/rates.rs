//! From a counter's samples to rates. A reply has a value for every step, whether or not there was a scrape in it.

use std::collections::BTreeMap;

use skx_core::Notes;

use super::reply::{LOOKBACK_SECONDS, Series};

/// A counter that stands still in fewer of its steps than this is taken at its word.
const LEAST_SHARE_OF_REPEATS: f64 = 0.1;
/// Scrapes come at a steady pace, so this share of the rises come within twice the usual gap. Bursts of work do not.
const LEAST_SHARE_ON_TIME: f64 = 0.9;

#[derive(Clone, Copy)]
pub struct Step {
    pub end: i64,
    pub seconds: f64,
    pub rate: f64,
}

/// Drops the samples that a reply holds after a container's end, from all of that container's series.
///
/// Such a stretch shows in a counter that rises whenever the container runs, which `shows_life` picks.
pub fn drop_held_samples(all: &mut [Series], shows_life: impl Fn(&Series) -> bool, notes: &mut Notes) {
    let container = |series: &Series| {
        let mut labels = series.labels.clone();
        labels.retain(|name, _| name != "__name__" && name != "cpu");
        labels
    };
    // By container: its last rise, and its last sample.
    let mut lasts = BTreeMap::<_, (Option<i64>, i64)>::new();
    for series in all.iter().filter(|series| shows_life(series)) {
        let rise = series.samples.windows(2).rfind(|pair| pair[0].1 != pair[1].1).map(|pair| pair[1].0);
        let last = lasts.entry(container(series)).or_default();
        *last = (last.0.max(rise), last.1.max(series.last_seen));
    }
    for series in all {
        let Some(&(Some(rise), last)) = lasts.get(&container(series)) else { continue };
        if last - rise <= LOOKBACK_SECONDS && series.samples.last().is_some_and(|sample| sample.0 > rise) {
            series.samples.retain(|sample| sample.0 <= rise);
            let what = "series end in up to 5 minutes without CPU use, as a reply shows an ended container; those are left out";
            notes.count(what, || series.describe());
        }
    }
}

/// The rate between each two scrapes: of a counter, or of a series that is a rate already. The step in which a counter
/// was reset is left out, since it is not known when in that step the count began again.
pub fn steps(series: &Series, is_counter: bool, notes: &mut Notes) -> Vec<Step> {
    // A rate says nothing about a gap before it.
    let shortest = gaps(&series.samples).min().unwrap_or(1);
    if !is_counter {
        return series.samples.iter().map(|&(end, rate)| Step { end, seconds: shortest as f64, rate }).collect();
    }
    let scrapes = scrapes_of(&series.samples);
    if scrapes.is_some() {
        let what = "counters repeat their values, as when a query's step is shorter than the scrape interval; each rise counts once";
        notes.count(what, || series.describe());
    }
    let interval = scrapes.as_deref().and_then(|scrapes| even_interval(scrapes, shortest));
    let step = |pair: &[(i64, f64)]| {
        let (rise, seconds) = (pair[1].1 - pair[0].1, interval.unwrap_or((pair[1].0 - pair[0].0) as f64));
        if rise < 0.0 {
            notes.count("counters are reset, and that step is left out", || series.describe());
        }
        (rise >= 0.0).then_some(Step { end: pair[1].0, seconds, rate: rise / seconds })
    };
    scrapes.as_deref().unwrap_or(&series.samples).windows(2).filter_map(step).collect()
}

fn gaps(samples: &[(i64, f64)]) -> impl Iterator<Item = i64> {
    samples.windows(2).map(|pair| pair[1].0 - pair[0].0)
}

/// The samples that show a new scrape, if the others only repeat them. The very first may be of any age, and is none.
fn scrapes_of(samples: &[(i64, f64)]) -> Option<Vec<(i64, f64)>> {
    let fresh: Vec<_> = samples.windows(2).filter(|pair| pair[0].1 != pair[1].1).map(|pair| pair[1]).collect();
    let mut between: Vec<i64> = gaps(&fresh).collect();
    between.sort_unstable();
    let usual = *between.get(between.len() / 2).filter(|usual| **usual <= LOOKBACK_SECONDS)?;
    let on_time = between.partition_point(|gap| *gap <= 2 * usual) as f64 / between.len() as f64;
    let spanned = samples.iter().filter(|sample| (fresh[0].0..=fresh[fresh.len() - 1].0).contains(&sample.0)).count();
    let repeats = 1.0 - fresh.len() as f64 / spanned as f64;
    (repeats >= LEAST_SHARE_OF_REPEATS && on_time >= LEAST_SHARE_ON_TIME).then_some(fresh)
}

/// The scrape interval, if the gaps differ only because it is no multiple of the query's `step`.
fn even_interval(scrapes: &[(i64, f64)], step: i64) -> Option<f64> {
    let is_even = gaps(scrapes).max()? - gaps(scrapes).min()? <= step;
    is_even.then(|| gaps(scrapes).sum::<i64>() as f64 / gaps(scrapes).count() as f64)
}
