//! The figures of one table of an experiment.

use skx_core::{Result, ResultTable, Results, VariantResult};

use crate::experiment::{self, COST, find};
use crate::figures::{self, Figure, Line, Point, Scatter, Sweep};

const SECONDS: &str = "seconds a trial";
/// The score that says how large a graph was at its largest.
const PEAK_STATES: &str = "states";

pub(crate) fn figures_of(results: &Results, table: &ResultTable) -> Result<Vec<Figure>> {
    // The losers of a tuning are too many to draw one by one.
    let drawn_rows = table.rows.iter().filter(|_| !table.is_for_tuning);
    let ensembles: Vec<_> =
        drawn_rows.filter_map(|row| Some((row.variant.as_str(), row.figure_data.as_ref()?))).collect();
    let mean = |row: &VariantResult, metric: &str| find(row, metric)?.mean;
    let fidelity = results.columns.iter().find(|column| table.rows.iter().any(|row| mean(row, column).is_some()));
    let scatter = |across: &str, up: Option<&String>, of: &dyn Fn(&VariantResult) -> Option<f64>| {
        let point = |(variant, row): (usize, &VariantResult)| {
            let estimate = find(row, up?)?;
            Some(Point { variant, cost: of(row)?, fidelity: estimate.mean?, interval: estimate.interval })
        };
        Scatter {
            cost: across.to_owned(),
            fidelity: up.cloned().unwrap_or_default(),
            points: table.rows.iter().enumerate().filter_map(point).collect(),
            is_ratio_scale: [COST, PEAK_STATES, SECONDS].contains(&across),
        }
    };
    let scatters = [
        scatter(PEAK_STATES, fidelity, &|row| mean(row, PEAK_STATES)),
        scatter(COST, fidelity, &|row| mean(row, COST)),
        scatter(SECONDS, fidelity, &|row| row.seconds),
    ];
    let asked: Vec<_> =
        results.plot.iter().map(|[across, up]| scatter(across, Some(up), &|row| mean(row, across))).collect();
    let names: Vec<_> = table.rows.iter().map(|row| (row.variant.as_str(), row.ordering.as_deref())).collect();
    let (title, scores) = (experiment::title(table), experiment::columns(results, table));
    let first_trial = format!("{title}: the first trial");
    let drawn = [
        figures::tails(&first_trial, &ensembles)?,
        figures::departures(&first_trial, &ensembles)?,
        figures::distributions(&first_trial, &ensembles)?,
        figures::sweeps(&title, &scores, &swept_numbers(table, &scores))?,
        figures::costs(&title, &names, &scatters)?,
        figures::costs(&title, &names, &asked)?.map(|figure| Figure {
            name: "plot",
            heading: "One score against another",
            ..figure
        }),
    ];
    Ok(drawn.into_iter().flatten().collect())
}

/// One for each key of each entry that has two numbers or more.
fn swept_numbers(table: &ResultTable, scores: &[&str]) -> Vec<Sweep> {
    let mut sweeps: Vec<(_, Sweep)> = Vec::new();
    for row in &table.rows {
        let (entry, levels) = (&row.entry, &row.swept);
        for (key, value) in levels {
            let Some(number) = value.parse::<f64>().ok().filter(|number| number.is_finite()) else { continue };
            let place =
                sweeps.iter().position(|(own, sweep)| *own == entry && sweep.key == *key).unwrap_or_else(|| {
                    let heading = entry.1.as_ref().map_or(key.clone(), |name| format!("{name}: {key}"));
                    sweeps.push((entry, Sweep { heading, key: key.clone(), lines: Vec::new() }));
                    sweeps.len() - 1
                });
            let others = levels.iter().filter(|(other, _)| other != key);
            let label = |(key, value): &(String, String)| {
                if value.parse::<f64>().is_ok() { format!("{key}={value}") } else { value.clone() }
            };
            let (name, lines) = (Vec::from_iter(others.map(label)).join("/"), &mut sweeps[place].1.lines);
            let point = (number, scores.iter().map(|score| find(row, score)?.mean).collect());
            match lines.iter_mut().find(|line| line.name == name) {
                Some(line) => line.points.insert(line.points.partition_point(|(other, _)| *other < number), point),
                None => lines.push(Line { name, points: vec![point] }),
            }
        }
    }
    sweeps
        .into_iter()
        .map(|(_, sweep)| sweep)
        .filter(|sweep| sweep.lines.iter().any(|line| line.points.len() > 1))
        .collect()
}
