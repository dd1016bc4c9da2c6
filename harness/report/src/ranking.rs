//! The tables of a ranking.

use skx_core::{Factor, MetricRanking, Ranking, Results};

use crate::answer::{distinct_factors, main_score, recordings};
use crate::number::plain_number;
use crate::table::Table;
use crate::wording::{p_value, word, words_for_ranks};

pub(crate) const RANKING_LEGEND: &str = "Cells are mean ranks, and 1 is the best. Better and worse are by Wilcoxon's \
                                         signed-rank test at 5%, with Holm's correction over each column.";

/// A table for each factor, with its levels in the order of the main score, and Friedman's test in the last row.
pub(crate) fn ranking_tables<'a>(
    results: &Results,
    ranking: &'a Ranking,
) -> Vec<(&'a Factor, &'a MetricRanking, Table)> {
    let Some(metric) = main_score(results, ranking) else { return Vec::new() };
    let with_table = |(factor, main)| (factor, main, table(results, ranking, factor, main));
    distinct_factors(ranking, metric).into_iter().map(with_table).collect()
}

fn table(results: &Results, ranking: &Ranking, factor: &Factor, main: &MetricRanking) -> Table {
    let columns: Vec<&MetricRanking> = results.columns.iter().filter_map(|column| factor.by(column)).collect();
    let header = [factor.factor.clone(), format!("mean {}", main.metric)];
    let mut table = Table::new(
        format!("Ranking by {} on {}, against {}", factor.factor, recordings(ranking, main.recordings), factor.against),
        header.into_iter().chain(columns.iter().map(|column| column.metric.clone())),
    );
    for level in &main.levels {
        let cell = |column: &&MetricRanking| {
            let Some(own) = column.level(&level.level) else { return "n/a".to_owned() };
            match own.test.and_then(|test| word(test.verdict, words_for_ranks(results.goals.get(&column.metric)))) {
                Some(word) => format!("{:.1} {word}", own.mean_rank),
                None => format!("{:.1}", own.mean_rank),
            }
        };
        table.rows.push(
            [level.level.clone(), plain_number(level.mean)].into_iter().chain(columns.iter().map(cell)).collect(),
        );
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
