//! The tables of an experiment.

use skx_core::{Estimate, ResultTable, Results, VariantResult, Verdict};

use crate::number::with_margin;
use crate::table::{Table, markdown_text};

/// The first line of `table.md`.
pub const MARKDOWN_HEADER: &str = "<!-- Written by skx run. -->";

const LEGEND: &str = "Cells are means with 95% intervals. Against the variant in the last column, ↓ is lower, ↑ is higher \
                      and ≈ is within noise (paired t-test at 5%, with Holm's correction over each column of each table).";

/// `table.md`: the summaries first.
pub fn results_markdown(results: &Results) -> String {
    let mut parts = vec![format!("{MARKDOWN_HEADER}\n# {}\n", markdown_text(&results.name))];
    let description = results.description.split_whitespace().collect::<Vec<_>>().join(" ");
    parts.extend(
        [markdown_text(&description), LEGEND.to_owned()]
            .into_iter()
            .filter(|text| !text.is_empty())
            .map(|text| text + "\n"),
    );
    parts.extend(summaries(results).chain(details(results)).map(|table| table.to_markdown()));
    parts.join("\n")
}

/// The same tables as plain text: the summaries last, where the eye falls.
pub fn results_terminal(results: &Results) -> String {
    let tables = details(results).chain(summaries(results)).map(|table| table.to_terminal());
    tables.chain([format!("{LEGEND}\n")]).collect::<Vec<_>>().join("\n")
}

fn mark(verdict: Verdict) -> char {
    match verdict {
        Verdict::Lower => '↓',
        Verdict::WithinNoise => '≈',
        Verdict::Higher => '↑',
    }
}

fn find<'a>(row: &'a VariantResult, metric: &str) -> Option<&'a Estimate> {
    row.estimates.iter().find(|estimate| estimate.metric == metric)
}

fn details(results: &Results) -> impl Iterator<Item = Table> {
    results.tables.iter().map(|source| {
        let title =
            format!("{}{}, cut at {}", source.dataset, if source.simulated { " (simulated)" } else { "" }, source.cut);
        let mut table = Table::new(
            title,
            ["variant"].into_iter().chain(results.columns.iter().map(String::as_str)).chain(["against"]),
        );
        table.notes.push(units(source));
        for row in &source.rows {
            let estimates: Vec<_> = results.columns.iter().map(|metric| find(row, metric)).collect();
            let against = row.against.as_ref().map(|against| against.variant.clone()).unwrap_or_default();
            let cells = estimates.iter().map(|estimate| estimate.map_or("failed".to_owned(), cell));
            table.rows.push([row.variant.clone()].into_iter().chain(cells).chain([against]).collect());
            let notes = estimates.into_iter().flatten().flat_map(notes);
            for note in notes.chain(row.failure.iter().map(|cause| format!("{} failed: {cause}", row.variant))) {
                if !table.notes.contains(&note) {
                    table.notes.push(note);
                }
            }
        }
        table
    })
}

fn units(table: &ResultTable) -> String {
    let ResultTable { recordings, seeds, samples, .. } = table;
    match recordings {
        1 => format!(
            "One trace, {seeds} seeds of {samples} samples. Intervals are over the seeds, and say nothing of other traces."
        ),
        _ => {
            format!("{recordings} traces, each with {seeds} seeds of {samples} samples. Intervals are over the traces.")
        }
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

fn cell(estimate: &Estimate) -> String {
    let value = match (estimate.mean, estimate.interval) {
        (None, _) => "n/a".to_owned(),
        _ if estimate.never => "never".to_owned(),
        (Some(mean), interval) => with_margin(mean, interval.map_or(0.0, |(low, high)| (high - low) / 2.0)),
    };
    estimate.difference.map_or(value.clone(), |difference| format!("{value} {}", mark(difference.verdict)))
}

/// How often each contrast came out which way, on recorded and on simulated data.
fn summaries(results: &Results) -> impl Iterator<Item = Table> {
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
