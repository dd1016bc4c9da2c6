//! Picks each sweep's winner on the data sets with `role = "tune"`, so that the others give an unbiased figure for it.

use std::collections::{BTreeMap, BTreeSet};

use skx_core::summary::mean;
use skx_core::{Baseline, Goal};

use super::rank_tests::ranks;
use super::ranking::{Tried, values_of};
use crate::run::manifest::{TableEntry, VariantEntry};

/// More winners than this are not named, since the rows of the tables name them.
const MAX_NAMED: usize = 4;

/// Variants of which one is picked: the entry of `[[variants]]` that they come from, and the values that they share.
type Contest = (usize, Vec<String>);

/// For each contest, its best variant, if any has the score on all the tuning data.
pub(crate) struct Winners(BTreeMap<Contest, Option<String>>);

fn contest_of(variant: &VariantEntry) -> Option<Contest> {
    Some((variant.levels.first()?.entry, variant.reported.iter().map(|level| level.value.clone()).collect()))
}

impl Winners {
    /// The lowest mean rank over the recordings wins, so that no data set counts for more by its scale. A tie goes to
    /// the better mean, and then to the earlier variant.
    pub fn pick(tables: &[Tried<'_>], metric: &str, goal: Goal) -> Self {
        let contests: BTreeSet<Contest> =
            tables.iter().flat_map(|(table, _)| &table.variants).filter_map(contest_of).collect();
        Self(contests.into_iter().map(|own| (own.clone(), best(&losses(tables, &own, metric, goal)))).collect())
    }

    /// `table` without the variants that lost. One stays if a variant that stays is compared with it.
    pub fn narrow(&self, table: &TableEntry) -> TableEntry {
        let winner_of = |variant: &VariantEntry| self.0.get(&contest_of(variant)?);
        let stays =
            |variant: &VariantEntry| winner_of(variant).is_none_or(|winner| winner.as_ref() == Some(&variant.name));
        let mut narrowed = table.clone();
        for variant in &mut narrowed.variants {
            // Under `tune`, a baseline is tuned too.
            let against = variant.against.as_ref();
            let baseline = table.variants.iter().find(|other| against.is_some_and(|own| own.variant == other.name));
            if let Some(Some(winner)) = baseline.filter(|other| !other.reported.is_empty()).and_then(winner_of) {
                let tuned = |against: Baseline| Baseline { variant: winner.clone(), ..against };
                variant.against = variant.against.take().filter(|_| *winner != variant.name).map(tuned);
            }
        }
        let with_baseline = |variant: &VariantEntry| {
            [variant.name.clone()].into_iter().chain(variant.against.as_ref().map(|against| against.variant.clone()))
        };
        let kept: BTreeSet<String> =
            narrowed.variants.iter().filter(|own| stays(own)).flat_map(with_baseline).collect();
        narrowed.variants.retain(|variant| kept.contains(&variant.name));
        // What is left of a sweep cannot rank the keys that were tuned.
        for variant in narrowed.variants.iter_mut().filter(|variant| winner_of(variant).is_some()) {
            variant.levels = if stays(variant) { variant.reported.clone() } else { Vec::new() };
        }
        narrowed
    }

    /// `None` if nothing was swept.
    pub fn describe(&self, tables: &[Tried<'_>], metric: &str) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        let mut datasets: Vec<&str> = tables.iter().map(|(table, _)| &*table.dataset).collect();
        datasets.dedup();
        let opening = format!("Tuned on {} by {metric}", datasets.join(", "));
        if self.0.len() > MAX_NAMED {
            let count = self.0.len();
            return Some(format!("{opening}. The other data sets judge its {count} winners, which their tables name."));
        }
        let name = |winner: &Option<String>| winner.clone().unwrap_or("none, for want of that score".to_owned());
        let winners = self.0.values().map(name).collect::<Vec<_>>().join(" and ");
        let [is, its, it] =
            if self.0.len() == 1 { ["winner is", "Its", "it"] } else { ["winners are", "Their", "them"] };
        Some(format!(
            "{opening}; the {is} {winners}. {its} figures there flatter {it}, so judge {it} by the other data sets."
        ))
    }
}

/// The loss on each recording, for each variant of a contest that has the score wherever another has.
fn losses(tables: &[Tried<'_>], contest: &Contest, metric: &str, goal: Goal) -> Vec<(String, Vec<f64>)> {
    let competes = |variant: &&VariantEntry| contest_of(variant).as_ref() == Some(contest);
    let used: Vec<Tried<'_>> =
        tables.iter().copied().filter(|(table, _)| table.variants.iter().any(|own| competes(&own))).collect();
    // An entry runs on a data set with all its variants or with none, so one table lists them.
    let swept = used.iter().take(1).flat_map(|(table, _)| &table.variants).filter(competes);
    let levels: Vec<(&str, Vec<&str>)> = swept.map(|variant| (&*variant.name, vec![&*variant.name])).collect();
    let scored = values_of(&levels, &used, metric).into_iter().filter(|(_, values)| !values.is_empty());
    scored.map(|(name, values)| (name.to_owned(), values.into_iter().map(|value| goal.loss(value)).collect())).collect()
}

fn best(losses: &[(String, Vec<f64>)]) -> Option<String> {
    let recordings = losses.iter().map(|(_, own)| own.len()).min()?;
    let on = |recording: usize| ranks(&losses.iter().map(|(_, own)| own[recording]).collect::<Vec<_>>());
    let ranks: Vec<Vec<f64>> = (0..recordings).map(on).collect();
    let standing =
        |variant: usize| (mean(ranks.iter().map(|own| own[variant])), mean(losses[variant].1.iter().copied()));
    let best =
        (0..losses.len()).map(|variant| (standing(variant), variant)).reduce(|a, b| if b.0 < a.0 { b } else { a });
    best.map(|(_, variant)| losses[variant].0.clone())
}
