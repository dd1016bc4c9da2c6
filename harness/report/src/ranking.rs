//! The tables of a ranking.

use skx_core::{Factor, MetricRanking, Ranking, Results};

use crate::answer::{distinct_factors, main_score, recordings};
use crate::number::plain_number;
use crate::table::Table;
use crate::wording::{p_value, word, words_for_ranks};

pub(crate) const RANKING_LEGEND: &str = "Cells are mean scores. Better and worse are by Wilcoxon's signed-rank test at 5%, \
                                         with Holm's correction over each column. The mean rank is by the first score, and 1 is the best.";

/// A table for each factor, with its levels in the order of the main score, and Friedman's test in the last row. A factor
/// whose effect depends on another has one for each case instead.
pub(crate) fn ranking_tables<'a>(
    results: &Results,
    ranking: &'a Ranking,
) -> Vec<(&'a Factor, &'a MetricRanking, Table)> {
    let Some(metric) = main_score(results, ranking) else { return Vec::new() };
    let shown = |(factor, _): (&'a Factor, _)| {
        factor.cases.iter().map(|(_, case)| case).chain(factor.depends_on.is_empty().then_some(factor))
    };
    let with_table =
        |factor: &'a Factor| factor.by(metric).map(|main| (factor, main, table(results, ranking, factor, main)));
    distinct_factors(ranking, metric).into_iter().flat_map(shown).filter_map(with_table).collect()
}

/// The same for one screen: the cases of a factor share a table, which has only the main score.
pub(crate) fn short_tables(results: &Results, ranking: &Ranking) -> Vec<Table> {
    let Some(metric) = main_score(results, ranking) else { return Vec::new() };
    let of_factor = |(index, (factor, main)): (usize, (&Factor, &MetricRanking))| match &factor.cases[..] {
        // The sentence on two levels has said it all.
        [] => (factor.depends_on.is_empty() && (index == 0 || main.levels.len() > 2))
            .then(|| table(results, ranking, factor, main)),
        cases => {
            let title = format!(
                "Mean {metric} by {} on {}, against {}",
                factor.factor,
                recordings(ranking, main.recordings),
                factor.against
            );
            let mut table = Table::new(title, [&factor.factor].into_iter().chain(cases.iter().map(|(case, _)| case)));
            for level in &main.levels {
                let cells = cases.iter().map(|(_, case)| cell(results, case.by(metric), &level.level));
                table.rows.push([level.level.clone()].into_iter().chain(cells).collect());
            }
            Some(table)
        }
    };
    distinct_factors(ranking, metric).into_iter().enumerate().filter_map(of_factor).collect()
}

fn cell(results: &Results, column: Option<&MetricRanking>, level: &str) -> String {
    let Some((column, own)) = column.and_then(|column| Some((column, column.level(level)?))) else {
        return "n/a".to_owned();
    };
    match own.test.and_then(|test| word(test.verdict, words_for_ranks(results.goals.get(&column.metric)))) {
        Some(word) => format!("{} {word}", plain_number(own.mean)),
        None => plain_number(own.mean),
    }
}

fn table(results: &Results, ranking: &Ranking, factor: &Factor, main: &MetricRanking) -> Table {
    let columns: Vec<&MetricRanking> = results.columns.iter().filter_map(|column| factor.by(column)).collect();
    let header = [factor.factor.clone(), "mean rank".to_owned()];
    let mut table = Table::new(
        format!("Ranking by {} on {}, against {}", factor.factor, recordings(ranking, main.recordings), factor.against),
        header.into_iter().chain(columns.iter().map(|column| column.metric.clone())),
    );
    for level in &main.levels {
        let cells = columns.iter().map(|column| cell(results, Some(column), &level.level));
        table.rows.push([level.level.clone(), format!("{:.1}", level.mean_rank)].into_iter().chain(cells).collect());
    }
    let friedman = columns.iter().map(|column| p_value(column.friedman_p_value));
    table.rows.push(["Friedman's p".to_owned(), String::new()].into_iter().chain(friedman).collect());
    table
}

/// The tables of the ranking over all recordings, each with its legend.
pub(crate) fn with_legends(results: &Results) -> Vec<Table> {
    let tables = results.ranking.iter().flat_map(|ranking| ranking_tables(results, ranking));
    tables.map(|(.., table)| Table { notes: vec![RANKING_LEGEND.to_owned()], ..table }).collect()
}
