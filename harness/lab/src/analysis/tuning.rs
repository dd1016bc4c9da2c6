//! Picks each sweep's winner on the data sets with `role = "tune"`, so that the others give an unbiased figure for it.

use std::collections::{BTreeMap, BTreeSet};

use skx_core::Goal;
use skx_core::summary::mean;

use super::rank_tests::ranks;
use super::ranking::{Tried, values_of};
use crate::run::manifest::{TableEntry, VariantEntry};

/// For each entry of `[[variants]]` that was tuned, its best variant, if any has the score on all the tuning data.
pub(crate) struct Winners(BTreeMap<usize, Option<String>>);

fn entry_of(variant: &VariantEntry) -> Option<usize> {
    variant.levels.first().map(|level| level.entry)
}

impl Winners {
    /// The lowest mean rank over the recordings wins, so that no data set counts for more by its scale. A tie goes to
    /// the better mean, and then to the earlier variant.
    pub fn pick(tables: &[Tried<'_>], metric: &str, goal: Goal) -> Self {
        let entries: BTreeSet<usize> =
            tables.iter().flat_map(|(table, _)| &table.variants).filter_map(entry_of).collect();
        Self(entries.into_iter().map(|entry| (entry, best(&losses(tables, entry, metric, goal)))).collect())
    }

    /// `table` without the variants that lost. One stays if a variant that stays is compared with it.
    pub fn narrow(&self, table: &TableEntry) -> TableEntry {
        let winner_of = |variant: &VariantEntry| self.0.get(&entry_of(variant)?);
        let stays =
            |variant: &&VariantEntry| winner_of(variant).is_none_or(|winner| winner.as_ref() == Some(&variant.name));
        let with_baseline = |variant: &VariantEntry| {
            [variant.name.clone()].into_iter().chain(variant.against.as_ref().map(|against| against.variant.clone()))
        };
        let kept: BTreeSet<String> = table.variants.iter().filter(stays).flat_map(with_baseline).collect();
        let mut table = table.clone();
        table.variants.retain(|variant| kept.contains(&variant.name));
        // What is left of a sweep cannot rank the levels of its keys.
        table
            .variants
            .iter_mut()
            .filter(|variant| winner_of(variant).is_some())
            .for_each(|variant| variant.levels.clear());
        table
    }

    pub fn describe(&self, tables: &[Tried<'_>], metric: &str) -> String {
        let mut datasets: Vec<&str> = tables.iter().map(|(table, _)| &*table.dataset).collect();
        datasets.dedup();
        let name = |winner: &Option<String>| winner.clone().unwrap_or("none, for want of that score".to_owned());
        let winners: Vec<String> = self.0.values().map(name).collect();
        format!(
            "Tuned on {} by {metric}; the winner is {}. Its figures there flatter it, so judge it by the other data sets.",
            datasets.join(", "),
            winners.join(" and ")
        )
    }
}

/// The loss on each recording, for each variant of `entry` that has the score wherever another has.
fn losses(tables: &[Tried<'_>], entry: usize, metric: &str, goal: Goal) -> Vec<(String, Vec<f64>)> {
    let is_swept = |variant: &&VariantEntry| entry_of(variant) == Some(entry);
    let used: Vec<Tried<'_>> =
        tables.iter().copied().filter(|(table, _)| table.variants.iter().any(|own| is_swept(&own))).collect();
    // An entry runs on a data set with all its variants or with none, so one table lists them.
    let swept = used.iter().take(1).flat_map(|(table, _)| &table.variants).filter(is_swept);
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
