//! The tables of an experiment.

use skx_core::{Estimate, ResultTable, Results, VariantResult, Verdict};

use crate::number::{with_ends, with_margin};
use crate::table::{Table, markdown_text};

/// The first line of `table.md`.
pub(crate) const MARKDOWN_HEADER: &str = "<!-- Written by skx run. -->";

pub(crate) const LEGEND: &str = "Cells are means with 95% bootstrap intervals. Against the variant in the last column, ↓ is lower, ↑ is higher \
                      and ≈ is within noise (paired t-test at 5%, with Holm's correction over each column of each table).";
const DIFFERENCES_LEGEND: &str = "Each cell is the variant less its baseline, with its 95% bootstrap interval, Hedges' g of the paired \
                                  differences, and the corrected p-value. The intervals are not corrected.";
/// With fewer units, a bootstrap interval misses far more often than it says.
const MIN_UNITS: usize = 5;

/// `table.md`: the summaries first, and the differences last.
pub(crate) fn results_markdown(results: &Results) -> String {
    let mut parts = vec![format!("{MARKDOWN_HEADER}\n# {}\n", markdown_text(&results.name))];
    let description = results.description.split_whitespace().collect::<Vec<_>>().join(" ");
    parts.extend(
        [markdown_text(&description), LEGEND.to_owned()]
            .into_iter()
            .filter(|text| !text.is_empty())
            .map(|text| text + "\n"),
    );
    let means = results.tables.iter().map(|table| means(results, table, with_ends));
    let differences = results.tables.iter().filter_map(|table| differences(results, table));
    parts.extend(summaries(results).chain(means).chain(differences).map(|table| table.to_markdown()));
    parts.join("\n")
}

/// The tables as plain text: narrower, and with the summaries last, where the eye falls.
pub fn results_terminal(results: &Results) -> String {
    let longer_side = |mean: f64, (low, high): (f64, f64)| with_margin(mean, (mean - low).max(high - mean));
    let means = results.tables.iter().map(|table| means(results, table, longer_side));
    let tables = means.chain(summaries(results)).map(|table| table.to_terminal());
    tables
        .chain([format!(
            "{LEGEND}\n± is the longer side of an interval; the files have both ends, and effect sizes.\n"
        )])
        .collect::<Vec<_>>()
        .join("\n")
}

fn mark(verdict: Verdict) -> char {
    match verdict {
        Verdict::Lower => '↓',
        Verdict::WithinNoise => '≈',
        Verdict::Higher => '↑',
    }
}

pub(crate) fn find<'a>(row: &'a VariantResult, metric: &str) -> Option<&'a Estimate> {
    row.estimates.iter().find(|estimate| estimate.metric == metric)
}

pub(crate) fn title(table: &ResultTable) -> String {
    let cut = if table.cut.is_empty() { String::new() } else { format!(", cut at {}", table.cut) };
    format!("{}{}{cut}", table.dataset, if table.simulated { " (simulated)" } else { "" })
}

/// The columns that a table has figures for. Studies differ in their scores.
fn columns<'a>(results: &'a Results, table: &ResultTable) -> Vec<&'a str> {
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
        grid(title(source), &columns(results, source), source.rows.iter(), |estimate| cell(estimate, spell));
    table.notes.push(units(source));
    let shown = source.rows.iter().flat_map(|row| results.columns.iter().filter_map(|metric| find(row, metric)));
    if shown.clone().any(|estimate| (2..MIN_UNITS).contains(&estimate.n)) {
        table.notes.push(format!("An interval over fewer than {MIN_UNITS} units is too narrow; the tests still hold."));
    }
    for row in &source.rows {
        let notes = results.columns.iter().filter_map(|metric| find(row, metric)).flat_map(notes);
        for note in notes.chain(row.failure.iter().map(|cause| format!("{} failed: {cause}", row.variant))) {
            if !table.notes.contains(&note) {
                table.notes.push(note);
            }
        }
    }
    table
}

/// `None` if nothing was compared.
pub(crate) fn differences(results: &Results, source: &ResultTable) -> Option<Table> {
    let cell = |estimate: &Estimate| {
        let Some(difference) = estimate.difference else { return "n/a".to_owned() };
        let effect = difference.effect_size.map(|size| format!(", g {size:.1}")).unwrap_or_default();
        let p_value =
            if difference.p_value < 0.001 { "under 0.001".to_owned() } else { format!("{:.3}", difference.p_value) };
        format!("{}{effect}, p {p_value}", with_ends(difference.mean, difference.interval))
    };
    let compared = source.rows.iter().filter(|row| row.estimates.iter().any(|estimate| estimate.difference.is_some()));
    let mut table = grid(format!("Differences: {}", title(source)), &columns(results, source), compared, cell);
    table.notes.push(DIFFERENCES_LEGEND.to_owned());
    (!table.rows.is_empty()).then_some(table)
}

fn units(table: &ResultTable) -> String {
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
        1 => format!("One trace, {each}. Intervals are over the seeds, and say nothing of other traces."),
        _ => format!("{recordings} traces, each with {each}. Intervals are over the traces."),
    }
}

/// The counts of trials differ from row to row, and stand in `results.csv`.
fn notes(estimate: &Estimate) -> impl Iterator<Item = String> {
    estimate.note.split("; ").filter(|note| !note.is_empty()).map(|note| match note.split_once(": ") {
        Some((_, reason)) if estimate.mean.is_none() => format!("{} is n/a: {reason}.", estimate.metric),
        Some((_, reason)) => format!("{} leaves out trials in which it is n/a: {reason}.", estimate.metric),
        None => format!("{} counts a trial with \"never\" as the tail's length.", estimate.metric),
    })
}

fn cell(estimate: &Estimate, spell: fn(f64, (f64, f64)) -> String) -> String {
    let value = match (estimate.mean, estimate.interval) {
        (None, _) => "n/a".to_owned(),
        _ if estimate.never => "never".to_owned(),
        (Some(mean), interval) => spell(mean, interval.unwrap_or((mean, mean))),
    };
    estimate.difference.map_or(value.clone(), |difference| format!("{value} {}", mark(difference.verdict)))
}

/// How often each contrast came out which way, on recorded and on simulated data.
pub(crate) fn summaries(results: &Results) -> impl Iterator<Item = Table> {
    [(false, "recorded"), (true, "simulated")].into_iter().filter_map(|(simulated, kind)| {
        let rows = results.tables.iter().filter(|table| table.simulated == simulated).flat_map(|table| &table.rows);
        let mut contrasts: Vec<(&str, Vec<&VariantResult>)> = Vec::new();
        for (row, against) in rows.filter_map(|row| Some((row, row.against.as_ref()?))) {
            match contrasts.iter_mut().find(|(contrast, _)| *contrast == against.contrast) {
                Some((_, rows)) => rows.push(row),
                None => contrasts.push((&against.contrast, vec![row])),
            }
        }
        contrasts.sort_by_key(|(_, rows)| std::cmp::Reverse(rows.len()));
        let repeats = contrasts.first()?.1.len() > 1;
        let title = format!("Summary on {kind} data: how many comparisons came out each way");
        let mut table = Table::new(title, ["comparison"].into_iter().chain(results.columns.iter().map(String::as_str)));
        for (contrast, rows) in contrasts {
            let counts = results.columns.iter().map(|metric| tally(&rows, metric));
            table.rows.push([contrast.to_owned()].into_iter().chain(counts).collect());
        }
        repeats.then_some(table)
    })
}

fn tally(rows: &[&VariantResult], metric: &str) -> String {
    let verdicts: Vec<Verdict> = rows.iter().filter_map(|row| Some(find(row, metric)?.difference?.verdict)).collect();
    let count = |verdict: Verdict| match verdicts.iter().filter(|found| **found == verdict).count() {
        0 => None,
        count => Some(format!("{count}{}", mark(verdict))),
    };
    let counts: Vec<_> =
        [Verdict::Lower, Verdict::WithinNoise, Verdict::Higher].into_iter().filter_map(count).collect();
    if counts.is_empty() { "n/a".to_owned() } else { counts.join(" ") }
}
