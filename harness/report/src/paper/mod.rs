//! An experiment's tables for a paper: each in a file of its own, one column wide, with the best values in bold.

mod layout;

use skx_core::{Estimate, Factor, MetricRanking, ResultTable, Results, VariantResult};

use self::layout::{Cell, Column};
pub(crate) use self::layout::{PAPER_SIGNATURE, PaperTable};
use crate::experiment::{self, find};
use crate::number::{mean_and_ends, plain_number, with_ends};
use crate::wording::{p_value, word, words_for_means, words_for_ranks};

const T_TEST: &str = "paired t-test at 5%, with Holm's correction over the column";

/// Marks the cells with the least loss. Values that are printed alike are equally good.
fn mark_best(cells: &mut [Cell], losses: &[Option<f64>]) {
    let best =
        losses.iter().enumerate().filter_map(|(row, loss)| Some((row, (*loss)?))).min_by(|a, b| a.1.total_cmp(&b.1));
    let Some(best) = best.map(|(row, _)| cells[row].value.clone()) else { return };
    cells.iter_mut().zip(losses).for_each(|(cell, loss)| cell.is_best = loss.is_some() && cell.value == best);
}

/// The interval is left out if it is a point.
fn with_interval(mean: f64, interval: (f64, f64)) -> Cell {
    let (value, interval) = mean_and_ends(mean, interval);
    Cell { interval, ..Cell::plain(&value) }
}

fn mark(results: &Results, estimate: &Estimate) -> Option<&'static str> {
    word(estimate.difference?.verdict, words_for_means(results.goals.get(&estimate.metric)))
}

/// What the rows are compared with, in words.
fn baselines(rows: &[&VariantResult]) -> String {
    let (mut in_sweeps, mut whole): (Vec<String>, Vec<String>) = (Vec::new(), Vec::new());
    for against in rows.iter().filter_map(|row| row.against.as_ref()) {
        let (list, name) = match against.contrast.rsplit_once(" vs ").filter(|(_, level)| *level != against.variant) {
            Some((_, level)) => (&mut in_sweeps, format!("the row that has {level} and is otherwise alike")),
            None => (&mut whole, against.variant.clone()),
        };
        if !list.contains(&name) {
            list.push(name);
        }
    }
    [in_sweeps, whole].concat().join(", or else ")
}

/// Only the first score has its intervals, since a column has no room for more.
pub(crate) fn means(results: &Results, source: &ResultTable) -> PaperTable {
    let rows: Vec<&VariantResult> = source.rows.iter().collect();
    let column = |(index, metric): (usize, &str)| {
        let figures = |estimate: &Estimate| match estimate.mean.filter(|_| !estimate.never) {
            Some(mean) => with_interval(mean, estimate.interval.filter(|_| index == 0).unwrap_or((mean, mean))),
            None => Cell::plain(&experiment::value(estimate, with_ends)),
        };
        let cell = |row: &&VariantResult| match find(row, metric) {
            Some(estimate) => Cell { mark: mark(results, estimate), ..figures(estimate) },
            None => Cell::plain("failed"),
        };
        let mut cells: Vec<Cell> = rows.iter().map(cell).collect();
        let loss = |row: &&VariantResult| Some(results.goals.get(metric)?.loss(find(row, metric)?.mean?));
        mark_best(&mut cells, &rows.iter().map(loss).collect::<Vec<_>>());
        let estimates = rows.iter().filter_map(|row| find(row, metric));
        Column {
            name: metric.to_owned(),
            cells,
            notes: estimates.flat_map(|estimate| estimate.footnotes.clone()).collect(),
        }
    };
    PaperTable {
        title: experiment::title(source),
        corner: "variant".to_owned(),
        rows: rows.iter().map(|row| row.variant.clone()).collect(),
        columns: experiment::columns(results, source).into_iter().enumerate().map(column).collect(),
        note: format!("Means. {}", experiment::units(source)),
        interval_note: interval_note(source),
        mark_note: format!("than {} ({T_TEST})", baselines(&rows)),
    }
}

fn interval_note(source: &ResultTable) -> String {
    let units = if source.recordings == 1 { source.seeds } else { source.recordings };
    let caution = if units < experiment::MIN_UNITS { ", which so few units make too narrow" } else { "" };
    format!("Brackets hold 95% bootstrap intervals{caution}.")
}

/// `None` if nothing was compared.
pub(crate) fn differences(results: &Results, source: &ResultTable) -> Option<PaperTable> {
    let is_compared = |row: &&VariantResult| row.estimates.iter().any(|estimate| estimate.difference.is_some());
    let rows: Vec<&VariantResult> = source.rows.iter().filter(is_compared).collect();
    let column = |metric: &str| {
        let cell = |row: &&VariantResult| {
            let (estimate, difference) = find(row, metric).and_then(|own| Some((own, own.difference?)))?;
            Some(Cell { mark: mark(results, estimate), ..with_interval(difference.mean, difference.interval) })
        };
        let cells = rows.iter().map(|row| cell(row).unwrap_or(Cell::plain("n/a"))).collect();
        Column { name: metric.to_owned(), cells, notes: Vec::new() }
    };
    (!rows.is_empty()).then(|| PaperTable {
        title: format!("Differences: {}", experiment::title(source)),
        corner: "variant".to_owned(),
        rows: rows.iter().map(|row| row.variant.clone()).collect(),
        columns: experiment::columns(results, source).into_iter().map(column).collect(),
        note: format!("Each variant less {}. {}", baselines(&rows), experiment::units(source)),
        interval_note: format!("{} They are not corrected.", interval_note(source)),
        mark_note: format!("({T_TEST})"),
    })
}

pub(crate) fn ranking(results: &Results, title: String, factor: &Factor, main: &MetricRanking) -> PaperTable {
    let column = |ranking: &MetricRanking| {
        let goal = results.goals.get(&ranking.metric);
        let levels: Vec<_> = main.levels.iter().map(|level| ranking.level(&level.level)).collect();
        let mut cells = Vec::new();
        for level in &levels {
            let mark = level.and_then(|own| word(own.test?.verdict, words_for_ranks(goal)));
            cells.push(Cell { mark, ..Cell::plain(&level.map_or("n/a".to_owned(), |own| plain_number(own.mean))) });
        }
        mark_best(&mut cells, &levels.iter().map(|level| Some(goal?.loss((*level)?.mean))).collect::<Vec<_>>());
        cells.push(Cell::plain(&p_value(ranking.friedman_p_value).replace("under ", "<")));
        Column { name: ranking.metric.clone(), cells, notes: Vec::new() }
    };
    PaperTable {
        title,
        corner: factor.factor.clone(),
        rows: main.levels.iter().map(|level| level.level.clone()).chain(["Friedman's p".to_owned()]).collect(),
        columns: results.columns.iter().filter_map(|name| factor.by(name)).map(column).collect(),
        note: format!("Mean scores. The rows are in the order of their mean rank by {}.", main.metric),
        interval_note: String::new(),
        mark_note: format!(
            "than {} (Wilcoxon's signed-rank test at 5%, with Holm's correction over the column)",
            factor.against
        ),
    }
}
