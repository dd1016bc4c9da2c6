//! Ranks variants, and the levels of each swept key, over the independent recordings of an experiment.
//!
//! A recording counts once, however many seeds, cuts and data sets it is in: its value is the mean over them.

use std::collections::{BTreeMap, BTreeSet};

use skx_core::summary::mean;
use skx_core::{Factor, Goal, MetricRanking, PairedTest, RankedLevel, Ranking};

use super::comparison::{Scored, VariantTrials};
use super::rank_tests::{critical_difference, friedman, ranks, wilcoxon};
use super::statistics::{LEVEL, holm, verdict};
use crate::digest::HashedFile;
use crate::run::manifest::TableEntry;

/// A note names this many levels, and counts the rest.
const MAX_NAMED: usize = 4;

/// A table, and the trials of its variants.
pub(crate) type Tried<'a> = (&'a TableEntry, &'a [VariantTrials<'a>]);

/// What to rank by.
pub(crate) struct Criteria<'a> {
    /// The first is the one that the answer goes by.
    pub metrics: &'a [String],
    pub goals: &'a BTreeMap<String, Goal>,
    /// The variant that the others are tested against.
    pub baseline: &'a str,
}

/// A factor, and the names of the variants at each of its levels.
#[derive(Clone)]
struct Design<'a> {
    name: String,
    levels: Vec<(&'a str, Vec<&'a str>)>,
    /// The level that the experiment names as the baseline. Without one it is the first.
    baseline: Option<&'a str>,
    /// The entry of `[[variants]]` that sweeps it, and its key there.
    swept: Option<(usize, &'a str)>,
}

impl Design<'_> {
    /// The same among only these variants.
    fn within(&self, variants: &[&str]) -> Self {
        let mut own = self.clone();
        own.levels.iter_mut().for_each(|(_, at_level)| at_level.retain(|variant| variants.contains(variant)));
        own.levels.retain(|(_, at_level)| !at_level.is_empty());
        own
    }

    /// The level that the others are tested against.
    fn against(&self) -> &str {
        let named = self.levels.iter().find(|(level, _)| Some(*level) == self.baseline);
        named.or(self.levels.first()).map_or("", |(level, _)| level)
    }
}

/// The ranking over all recordings, and over each data set alone. Simulated ones are ranked only for want of real ones.
pub(crate) fn rankings(tables: &[Tried<'_>], criteria: &Criteria<'_>) -> (Option<Ranking>, Vec<Ranking>) {
    for simulated in [false, true] {
        let of_kind: Vec<Tried<'_>> =
            tables.iter().copied().filter(|(table, _)| table.simulated == simulated).collect();
        let (independent, notes) = without_overlaps(&of_kind);
        let Some(mut all) = rank(&independent, criteria) else { continue };
        all.notes.extend(notes);
        let alone = |name: &String| {
            let own: Vec<_> = independent.iter().copied().filter(|(table, _)| table.dataset == *name).collect();
            rank(&own, criteria)
        };
        let each = if all.datasets.len() > 1 { all.datasets.iter().filter_map(alone).collect() } else { Vec::new() };
        return (Some(all), each);
    }
    (None, Vec::new())
}

fn recordings_of(table: &TableEntry) -> impl Iterator<Item = String> {
    (0..table.inputs.len()).map(|index| table.recording(index).sha256)
}

/// Two data sets that make different recordings of one file are not independent. That with more recordings stays.
fn without_overlaps<'a>(tables: &[Tried<'a>]) -> (Vec<Tried<'a>>, Vec<String>) {
    let overlap = |a: &TableEntry, b: &TableEntry| {
        let is_data = |file: &&HashedFile| Some(&file.sha256) != a.nodes_file.as_ref();
        let share_a_file =
            a.files.iter().filter(is_data).any(|own| b.files.iter().any(|file| file.sha256 == own.sha256));
        let known: BTreeSet<String> = recordings_of(a).collect();
        share_a_file && !recordings_of(b).any(|recording| known.contains(&recording))
    };
    let mut by_size: Vec<&TableEntry> = tables.iter().map(|(table, _)| *table).collect();
    by_size.sort_by_key(|table| std::cmp::Reverse(table.inputs.len()));
    let (mut kept, mut left_out) = (Vec::<&TableEntry>::new(), BTreeMap::new());
    for table in by_size {
        match kept.iter().find(|other| overlap(other, table)) {
            Some(other) => _ = left_out.insert(&table.dataset, &other.dataset),
            None => kept.push(table),
        }
    }
    let note = |(own, other): (&&String, &&String)| format!("{own} is not ranked, since {other} is made of its files.");
    let independent = tables.iter().copied().filter(|(table, _)| !left_out.contains_key(&table.dataset));
    (independent.collect(), left_out.iter().map(note).collect())
}

/// `None` if no factor can be ranked.
fn rank(tables: &[Tried<'_>], criteria: &Criteria<'_>) -> Option<Ranking> {
    let designs = designs(tables, criteria.baseline);
    let (mut factors, mut notes) = (Vec::new(), Vec::new());
    for design in &designs {
        let mut factor = rank_factor(design, tables, criteria);
        let entry = |own: &Design<'_>| own.swept.map(|(entry, _)| entry);
        let of_entry: Vec<&Design<'_>> =
            designs.iter().filter(|other| entry(other).is_some() && entry(other) == entry(design)).collect();
        let others: Vec<&Design<'_>> = of_entry
            .iter()
            .copied()
            .filter(|other| {
                other.name != design.name
                    && (interacts(design, other, tables, criteria) || interacts(other, design, tables, criteria))
            })
            .collect();
        factor.depends_on = others.iter().filter_map(|other| Some(other.swept?.1.to_owned())).collect();
        // The cases of an entry's first factor show those of its others too.
        if !others.is_empty() && (design.baseline.is_some() || of_entry[0].name == design.name) {
            factor.cases = cases(design, &others)
                .into_iter()
                .map(|(name, own)| (name, rank_factor(&own, tables, criteria)))
                .collect();
        }
        let by_first = criteria.metrics.first().and_then(|metric| factor.by(metric));
        let is_left_out = |level: &&str| by_first.is_some_and(|ranking| ranking.level(level).is_none());
        let left_out: Vec<&str> = design.levels.iter().map(|(level, _)| *level).filter(is_left_out).collect();
        if !left_out.is_empty() {
            let (named, others) = left_out.split_at(left_out.len().min(MAX_NAMED));
            let others = if others.is_empty() { String::new() } else { format!(", and {} more", others.len()) };
            notes.push(format!("Not ranked, for want of a score on some recordings: {}{others}.", named.join(", ")));
        }
        if !factor.metrics.is_empty() {
            factors.push(factor);
        }
    }
    let mut datasets: Vec<String> = tables.iter().map(|(table, _)| table.dataset.clone()).collect();
    datasets.dedup();
    let recordings = tables.iter().flat_map(|(table, _)| recordings_of(table)).collect::<BTreeSet<_>>().len();
    let simulated = tables.first()?.0.simulated;
    (!factors.is_empty()).then_some(Ranking { simulated, datasets, recordings, factors, notes })
}

/// The swept keys that have a baseline, since they are what is asked about; then `variant`; then the other keys.
fn designs<'a>(tables: &[Tried<'a>], baseline: &'a str) -> Vec<Design<'a>> {
    let mut by_variant =
        Design { name: "variant".to_owned(), levels: Vec::new(), baseline: Some(baseline), swept: None };
    let (mut swept, mut seen) = (Vec::<Design<'_>>::new(), BTreeSet::new());
    let all = || tables.iter().flat_map(|(table, _)| &table.variants);
    for variant in all().filter(|variant| seen.insert(&variant.name)) {
        by_variant.levels.push((&variant.name, vec![&variant.name]));
        for level in &variant.levels {
            let own = Some((level.entry, &*level.key));
            let place = swept.iter().position(|known| known.swept == own).unwrap_or_else(|| {
                // Two entries may sweep one key under different settings, so their levels are not pooled.
                let name = match &level.entry_name {
                    _ if all()
                        .flat_map(|variant| &variant.levels)
                        .all(|other| other.key != level.key || other.entry == level.entry) =>
                    {
                        level.key.clone()
                    }
                    Some(entry) => format!("{} ({entry})", level.key),
                    None => format!("{} (variants.{})", level.key, level.entry),
                };
                swept.push(Design { name, levels: Vec::new(), baseline: None, swept: own });
                swept.len() - 1
            });
            let design = &mut swept[place];
            if level.is_baseline {
                design.baseline = Some(&level.value);
            }
            match design.levels.iter_mut().find(|(value, _)| *value == level.value) {
                Some((_, variants)) => variants.push(&variant.name),
                None => design.levels.push((&level.value, vec![&variant.name])),
            }
        }
    }
    let (asked, others): (Vec<_>, Vec<_>) = swept.into_iter().partition(|design| design.baseline.is_some());
    asked.into_iter().chain([by_variant]).chain(others).collect()
}

/// Whether the effect of any level on the main score differs among the levels of `other`: Friedman's test of its
/// differences from the baseline, with Holm's correction over the levels.
fn interacts(design: &Design<'_>, other: &Design<'_>, tables: &[Tried<'_>], criteria: &Criteria<'_>) -> bool {
    let Some(metric) = criteria.metrics.first() else { return false };
    let goal = criteria.goals.get(metric).copied().unwrap_or(Goal::Lower);
    let has_design =
        |(table, _): &&Tried<'_>| table.variants.iter().any(|own| design.levels[0].1.contains(&&*own.name));
    let used: Vec<Tried<'_>> = tables.iter().filter(has_design).copied().collect();
    let in_case = |(_, variants): &(&str, Vec<&str>)| {
        BTreeMap::from_iter(values_of(&design.within(variants).levels, &used, metric))
    };
    let cases: Vec<BTreeMap<&str, Vec<f64>>> = other.levels.iter().map(in_case).collect();
    let test = |(level, _): &(&str, Vec<&str>)| {
        let effects = |case: &BTreeMap<&str, Vec<f64>>| {
            let pairs = case.get(level)?.iter().zip(case.get(design.against())?);
            Some(pairs.map(|(own, baseline)| rounded(goal.loss(*own) - goal.loss(*baseline), 7)).collect())
        };
        let effects: Vec<Vec<f64>> = cases.iter().filter_map(effects).collect();
        let on = |recording: usize| ranks(&effects.iter().map(|own| own[recording]).collect::<Vec<_>>());
        Some(friedman(&(0..effects.iter().map(Vec::len).min()?).map(on).collect::<Vec<_>>()))
    };
    let mut p_values: Vec<f64> =
        design.levels.iter().filter(|(level, _)| *level != design.against()).filter_map(test).collect();
    holm(p_values.iter_mut().collect());
    p_values.iter().any(|p_value| *p_value < LEVEL)
}

/// The design at each combination of the levels of `others`, with that combination in words.
fn cases<'a>(design: &Design<'a>, others: &[&Design<'a>]) -> Vec<(String, Design<'a>)> {
    let mut cases = vec![(Vec::new(), design.clone())];
    for other in others {
        let key = other.swept.map_or("", |(_, key)| key);
        let split = |(names, own): &(Vec<String>, Design<'a>)| {
            let at = |(level, variants): &(&str, Vec<&str>)| {
                ([&names[..], &[format!("{key} = {level}")]].concat(), own.within(variants))
            };
            other.levels.iter().map(at).collect::<Vec<_>>()
        };
        cases = cases.iter().flat_map(split).collect();
    }
    let named = |(names, own): (Vec<String>, Design<'a>)| {
        (names.join(", "), Design { name: format!("{} at {}", own.name, names.join(", ")), ..own })
    };
    cases.into_iter().map(named).collect()
}

/// It is ranked on the tables that have its baseline and another level.
fn rank_factor(design: &Design<'_>, tables: &[Tried<'_>], criteria: &Criteria<'_>) -> Factor {
    let against = design.against();
    let is_used = |(table, _): &&Tried<'_>| {
        let has = |variants: &[&str]| table.variants.iter().any(|variant| variants.contains(&&*variant.name));
        let present: Vec<_> = design.levels.iter().filter(|(_, variants)| has(variants)).collect();
        present.len() > 1 && present.iter().any(|(level, _)| *level == against)
    };
    let used: Vec<Tried<'_>> = tables.iter().filter(is_used).copied().collect();
    let by_metric = |metric: &String| {
        let goal = criteria.goals.get(metric).copied().unwrap_or(Goal::Lower);
        rank_levels(metric, &values_of(&design.levels, &used, metric), goal, against)
    };
    let metrics = criteria.metrics.iter().filter_map(by_metric).collect();
    Factor {
        factor: design.name.clone(),
        against: against.to_owned(),
        metrics,
        depends_on: Vec::new(),
        cases: Vec::new(),
    }
}

/// The value on each recording, for each level whose variants have the score wherever another has.
pub(super) fn values_of<'a>(
    levels: &[(&'a str, Vec<&str>)],
    tables: &[Tried<'_>],
    metric: &str,
) -> Vec<(&'a str, Vec<f64>)> {
    let by_variant = |(table, variants): &Tried<'_>| {
        let trials_per_recording = table.seeds.len() * table.cuts.len();
        let means = Scored::of_each(variants, metric).into_iter().map(|own| own.unit_means(trials_per_recording));
        let has_run = |(trials, _): &(&VariantTrials<'_>, _)| trials.findings.is_ok();
        let complete = variants.iter().zip(means).filter(has_run);
        complete.filter_map(|(trials, means)| Some((trials.variant.name.clone(), means?))).collect::<BTreeMap<_, _>>()
    };
    let means: Vec<_> = tables.iter().map(by_variant).collect();
    let recordings: Vec<Vec<String>> = tables.iter().map(|(table, _)| recordings_of(table).collect()).collect();
    let of_level = |(level, variants): &(&'a str, Vec<&str>)| {
        let mut by_recording: BTreeMap<&String, Vec<f64>> = BTreeMap::new();
        for (recordings, means) in recordings.iter().zip(&means) {
            for variant in variants {
                for (recording, value) in recordings.iter().zip(means.get(*variant)?) {
                    by_recording.entry(recording).or_default().extend(value);
                }
            }
        }
        let defined = by_recording.into_values().filter(|values| !values.is_empty());
        Some((*level, defined.map(mean).collect()))
    };
    levels.iter().filter_map(of_level).collect()
}

/// Without the last digits, in which equal values can differ by rounding alone.
fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.digits$e}").parse().unwrap_or(value)
}

/// `None` with fewer than two levels or two recordings.
fn rank_levels(metric: &str, values: &[(&str, Vec<f64>)], goal: Goal, against: &str) -> Option<MetricRanking> {
    let recordings = values.first()?.1.len();
    if values.len() < 2 || recordings < 2 {
        return None;
    }
    let losses: Vec<Vec<f64>> =
        values.iter().map(|(_, own)| own.iter().map(|value| rounded(goal.loss(*value), 10)).collect()).collect();
    let on = |recording: usize| ranks(&losses.iter().map(|own| own[recording]).collect::<Vec<_>>());
    let ranks: Vec<Vec<f64>> = (0..recordings).map(on).collect();

    let baseline = values.iter().position(|(level, _)| *level == against);
    let test = |level: usize| {
        let baseline = baseline.filter(|baseline| *baseline != level)?;
        let differences: Vec<f64> =
            losses[level].iter().zip(&losses[baseline]).map(|(own, other)| rounded(own - other, 7)).collect();
        Some((differences.iter().filter(|difference| **difference < 0.0).count(), wilcoxon(&differences)))
    };
    let mut tests: Vec<_> = (0..values.len()).map(test).collect();
    holm(tests.iter_mut().flatten().map(|(_, (_, p_value))| p_value).collect());

    let level = |(index, (level, own)): (usize, &(&str, Vec<f64>))| RankedLevel {
        level: (*level).to_owned(),
        mean_rank: mean(ranks.iter().map(|ranks| ranks[index])),
        mean: mean(own.iter().copied()),
        test: tests[index].map(|(wins, (signed, p_value))| PairedTest {
            wins,
            p_value,
            verdict: verdict(signed, p_value),
        }),
    };
    let mut levels: Vec<RankedLevel> = values.iter().enumerate().map(level).collect();
    levels.sort_by(|a, b| a.mean_rank.total_cmp(&b.mean_rank));
    Some(MetricRanking {
        metric: metric.to_owned(),
        recordings,
        friedman_p_value: friedman(&ranks),
        critical_difference: critical_difference(levels.len(), recordings),
        levels,
    })
}
