//! The tables of an experiment.

use skx_core::{Estimate, ResultTable, Results, VariantResult, Verdict};

use crate::number::{plain_number, with_ends};
use crate::table::Table;
use crate::wording::{p_value, word, words_for_means};

/// The score that says what a contraction cost.
pub(crate) const COST: &str = "edges_added";
pub(crate) const LEGEND: &str = "Cells are means with 95% bootstrap intervals. A word after one compares it with the variant in the last \
                      column, and ≈ is within noise (paired t-test at 5%, with Holm's correction over each column of each table).";
const DIFFERENCES_LEGEND: &str = "Each cell is the variant less its baseline, with its 95% bootstrap interval, Hedges' g of the paired \
                                  differences, and the corrected p-value. The intervals are not corrected.";
/// With fewer units, a bootstrap interval misses far more often than it says.
pub(crate) const MIN_UNITS: usize = 5;

pub(crate) fn find<'a>(row: &'a VariantResult, metric: &str) -> Option<&'a Estimate> {
    row.estimates.iter().find(|estimate| estimate.metric == metric)
}

pub(crate) fn title(table: &ResultTable) -> String {
    let cut = if table.cut.is_empty() { String::new() } else { format!(", cut at {}", table.cut) };
    let role = if table.is_for_tuning { ", for tuning" } else { "" };
    format!("{}{}{cut}{role}", table.dataset, if table.simulated { " (simulated)" } else { "" })
}

/// The columns that a table has figures for. Studies differ in their scores.
pub(crate) fn columns<'a>(results: &'a Results, table: &ResultTable) -> Vec<&'a str> {
    let has = |metric: &&str| {
        table.rows.iter().any(|row| find(row, metric).is_some()) || table.rows.iter().all(|row| row.failure.is_some())
    };
    results.columns.iter().map(String::as_str).filter(has).collect()
}

/// A row for each of `rows`, and a column for each score.
fn grid<'a>(
    title: String,
    columns: &[&str],
    rows: impl Iterator<Item = &'a VariantResult> + Clone,
    cell: impl Fn(&Estimate) -> String,
) -> Table {
    let is_compared = rows.clone().any(|row| row.against.is_some());
    let mut table =
        Table::new(title, ["variant"].iter().chain(columns).copied().chain(is_compared.then_some("against")));
    for row in rows {
        let cells = columns.iter().map(|metric| find(row, metric).map_or("failed".to_owned(), &cell));
        let against =
            is_compared.then(|| row.against.as_ref().map(|against| against.variant.clone()).unwrap_or_default());
        table.rows.push([row.variant.clone()].into_iter().chain(cells).chain(against).collect());
    }
    table
}

/// `spell` writes a mean with its interval.
pub(crate) fn means(results: &Results, source: &ResultTable, spell: fn(f64, (f64, f64)) -> String) -> Table {
    let mut table =
        grid(title(source), &columns(results, source), source.rows.iter(), |estimate| cell(results, estimate, spell));
    table.notes.push(units(source));
    let shown = source.rows.iter().flat_map(|row| results.columns.iter().filter_map(|metric| find(row, metric)));
    if shown.clone().any(|estimate| (2..MIN_UNITS).contains(&estimate.n)) {
        table.notes.push(format!("An interval over fewer than {MIN_UNITS} units is too narrow; the tests still hold."));
    }
    for row in &source.rows {
        let notes = results
            .columns
            .iter()
            .filter_map(|metric| find(row, metric))
            .flat_map(|estimate| estimate.footnotes.clone());
        for note in notes.chain(row.failure.iter().map(|cause| format!("{} failed: {cause}", row.variant))) {
            if !table.notes.contains(&note) {
                table.notes.push(note);
            }
        }
    }
    table
}

/// As much of [`LEGEND`] as holds for this table.
pub(crate) fn legend(source: &ResultTable) -> &'static str {
    let estimates = || source.rows.iter().flat_map(|row| &row.estimates);
    if estimates().any(|estimate| estimate.difference.is_some()) {
        LEGEND
    } else if estimates().any(|estimate| estimate.interval.is_some()) {
        "Cells are means with 95% bootstrap intervals."
    } else {
        "Cells are means."
    }
}

/// The means alone, with no interval or comparison.
pub(crate) fn plain_means(results: &Results, source: &ResultTable) -> Table {
    let mut columns = columns(results, source);
    columns.retain(|metric| source.rows.iter().any(|row| find(row, metric).is_some_and(|found| found.mean.is_some())));
    let cell = |estimate: &Estimate| value(estimate, |mean, _| plain_number(mean));
    let mut table = grid(title(source), &columns, source.rows.iter(), cell);
    table.rows.iter_mut().chain([&mut table.header]).for_each(|row| row.truncate(1 + columns.len()));
    table
}

/// `None` if nothing was compared.
pub(crate) fn differences(results: &Results, source: &ResultTable) -> Option<Table> {
    let cell = |estimate: &Estimate| {
        let Some(difference) = estimate.difference else { return "n/a".to_owned() };
        let effect = difference.effect_size.map(|size| format!(", g {size:.1}")).unwrap_or_default();
        let p_value = difference.p_value.map_or("no test".to_owned(), |value| format!("p {}", p_value(value)));
        format!("{}{effect}, {p_value}", with_ends(difference.mean, difference.interval))
    };
    let compared = source.rows.iter().filter(|row| row.estimates.iter().any(|estimate| estimate.difference.is_some()));
    let mut table = grid(format!("Differences: {}", title(source)), &columns(results, source), compared, cell);
    table.notes.push(DIFFERENCES_LEGEND.to_owned());
    (!table.rows.is_empty()).then_some(table)
}

pub(crate) fn units(table: &ResultTable) -> String {
    let ResultTable { recordings, seeds, samples, .. } = table;
    let plural = |count: &usize| if *count == 1 { "" } else { "s" };
    if *samples == 0 && *recordings == 1 {
        return if *seeds == 1 {
            "One seed.".to_owned()
        } else {
            format!("{seeds} seeds, which the intervals are over.")
        };
    }
    let of_samples = if *samples == 0 { String::new() } else { format!(" of {samples} sample{}", plural(samples)) };
    let each = format!("{seeds} seed{}{of_samples}", plural(seeds));
    match recordings {
        1 => format!("One trace, {each}. Intervals and tests are over the seeds, and say nothing of other traces."),
        _ => format!("{recordings} traces, each with {each}. Intervals are over the traces."),
    }
}

pub(crate) fn value(estimate: &Estimate, spell: fn(f64, (f64, f64)) -> String) -> String {
    match (estimate.mean, estimate.interval) {
        (None, _) => "n/a".to_owned(),
        _ if estimate.never => "never".to_owned(),
        (Some(mean), interval) => spell(mean, interval.unwrap_or((mean, mean))),
    }
}

fn cell(results: &Results, estimate: &Estimate, spell: fn(f64, (f64, f64)) -> String) -> String {
    let value = value(estimate, spell);
    let Some(verdict) = estimate.difference.map(|difference| difference.verdict) else { return value };
    match word(verdict, words_for_means(results.goals.get(&estimate.metric))) {
        Some(word) => format!("{value} {word}"),
        None if verdict == Verdict::WithinNoise => format!("{value} ≈"),
        None => value,
    }
}
