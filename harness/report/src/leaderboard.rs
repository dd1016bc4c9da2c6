//! The tables of a leaderboard.

use skx_core::{Results, Standing, Track};

use crate::table::Table;

pub(crate) const LEADERBOARD_LEGEND: &str = "Skill is the share of the baseline's error that a variant does away with, as a geometric mean over the test \
     sets: 1 is perfect, and below 0 is worse. Its 95% bootstrap interval is over each set's recordings, and says nothing of \
     other sets. Wins are the share of recordings on which it beats the baseline.";

/// A table for each track, with the best variant by the first score at the top.
pub(crate) fn leaderboard_tables(results: &Results) -> Vec<Table> {
    let cell = |own: &Standing| {
        let interval =
            own.interval.filter(|(low, high)| low != high).map(|(low, high)| format!(" [{low:.2}, {high:.2}]"));
        format!("{:.2}{}, wins {:.0}%", own.skill, interval.unwrap_or_default(), 100.0 * own.win_rate)
    };
    let with_legend = |track| Table { notes: vec![LEADERBOARD_LEGEND.to_owned()], ..table(results, track, cell) };
    results.leaderboard.iter().map(with_legend).collect()
}

/// The same for one screen, without the wins.
pub(crate) fn short_leaderboard_tables(results: &Results) -> Vec<Table> {
    let cell = |own: &Standing| match own.interval.filter(|(low, high)| low != high) {
        Some((low, high)) => format!("{:.2} [{low:.2}, {high:.2}]", own.skill),
        None => format!("{:.2}", own.skill),
    };
    results.leaderboard.iter().map(|track| table(results, track, cell)).collect()
}

fn table(results: &Results, track: &Track, cell: impl Fn(&Standing) -> String) -> Table {
    let Track { track: name, against, datasets, simulated, standings } = track;
    let metrics: Vec<&String> =
        results.columns.iter().filter(|name| standings.iter().any(|own| own.metric == **name)).collect();
    let kind = if *simulated { ", with simulated data" } else { "" };
    let title = format!("Track {name}: skill against {against} on {}{kind}", datasets.join(", "));
    let mut table = Table::new(title, ["variant"].into_iter().chain(metrics.iter().map(|name| name.as_str())));
    let mut order: Vec<&Standing> = standings.iter().collect();
    order.sort_by(|a, b| {
        let column = |own: &Standing| metrics.iter().position(|name| **name == own.metric);
        column(a).cmp(&column(b)).then(b.skill.total_cmp(&a.skill))
    });
    for Standing { variant, .. } in order {
        let of = |metric: &&String| standings.iter().find(|own| own.variant == *variant && own.metric == **metric);
        if table.rows.iter().all(|row| row[0] != *variant) {
            let cells = metrics.iter().map(|metric| of(metric).map_or("n/a".to_owned(), &cell));
            table.rows.push([variant.clone()].into_iter().chain(cells).collect());
        }
    }
    table
}
