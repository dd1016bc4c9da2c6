//! From a table's rows to one value at each time. Rows that share a time, and missing rows, can each mean two things.

use serde::Deserialize;
use skx_core::summary::mean_if_any;
use skx_core::{Notes, Seconds, spell_date};

use crate::table::{Labels, Times};

/// A row that comes twice is a slip if fewer than one time in this many has that.
const RARE: usize = 10;
/// A table has a regular step if most of its rows, and this many at least, are within a tenth of that step apart.
const MIN_REGULAR: usize = 4;
/// A few rows at uneven times are a load that someone wrote down. More than this are a log of events.
const MAX_UNEVEN: usize = 50;
/// A gap lacks two rows or more, and outlasts an autoscaler's usual wait before a scale-down.
const GAP_STEPS: f64 = 2.5;
const MIN_GAP_SECONDS: i64 = 300;

const SETTLES_SAME_TIME: &str =
    "set `same_time` to \"sum\" if they are parts of the traffic, or to \"mean\" or \"max\"";
const SETTLES_GAPS: &str = "set `gaps` to \"zero\" if there was no traffic then, or to \"hold\" to keep the last value";

/// What to make of several rows with one time.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SameTime {
    Sum,
    Mean,
    Max,
}

/// What missing rows mean.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Gaps {
    Zero,
    Hold,
}

#[derive(Clone, Copy)]
pub struct TrafficRow {
    pub time: i64,
    pub value: Option<f64>,
    pub file: usize,
}

/// Refuses a table in which another column tells the rows of one time apart.
pub fn check_not_split(times: &Times, labels: &Labels) -> Result<(), String> {
    let Some(split) = labels.splitting(times.seconds.iter().copied().zip(0..)) else { return Ok(()) };
    let (line, column) = (times.lines[split.row as usize], split.column);
    Err(if ["hour", "time"].contains(&&*column.to_lowercase()) {
        format!("line {line}: `{column}` seems to be the time of day; join it and the date into one column")
    } else if split.has_repeats {
        format!(
            "line {line}: several rows have one time, some with the same `{column}`, as when a load tester writes a row \
             for each request; count the requests in each step, and give a table with one row for each time"
        )
    } else {
        format!("line {line}: the column `{column}` splits each time into several rows; {SETTLES_SAME_TIME}")
    })
}

/// `rows` are in time order.
pub fn one_for_each_time(
    rows: &[TrafficRow],
    same_time: Option<SameTime>,
    notes: &mut Notes,
) -> Result<Vec<TrafficRow>, String> {
    let times = || rows.chunk_by(|a, b| a.time == b.time);
    let are_repeats_rare = RARE * times().filter(|same| same.len() > 1).count() < times().count().max(RARE + 1);
    let combine = |same: &[TrafficRow]| {
        let values = || same.iter().filter_map(|row| row.value);
        let value = match same_time {
            Some(SameTime::Sum) => values().reduce(|sum, value| sum + value),
            Some(SameTime::Mean) => mean_if_any(values()),
            Some(SameTime::Max) => values().reduce(f64::max),
            None if same.len() == 1 => same[0].value,
            None if are_repeats_rare && values().all(|value| Some(value) == values().next()) => {
                notes.count("rows repeat another, and count once", || spell_date(same[0].time));
                values().next()
            }
            None => {
                return Err(format!(
                    "{} rows have the time {}, as in a table with a row for each request or each server; {SETTLES_SAME_TIME}",
                    same.len(),
                    spell_date(same[0].time)
                ));
            }
        };
        Ok(TrafficRow { value, ..same[0] })
    };
    times().map(combine).collect()
}

/// The values from each time on, and the usual step. `rows` have different times, and one at least has a value.
pub fn fill_gaps(rows: &[TrafficRow], gaps: Option<Gaps>, are_runs: bool) -> Result<(Vec<(i64, f64)>, i64), String> {
    let mut steps: Vec<i64> = rows.windows(2).map(|pair| pair[1].time - pair[0].time).collect();
    steps.sort_unstable();
    let step = steps.get(steps.len().saturating_sub(1) / 2).copied().unwrap_or(0);
    let regular = steps.iter().filter(|own| 10 * (*own - step).abs() <= step).count();
    let is_regular = regular >= MIN_REGULAR && 2 * regular >= steps.len();
    if gaps.is_none() && !is_regular && rows.len() > MAX_UNEVEN {
        return Err(format!(
            "the rows have no regular step, as in a log with a row for each request; count the requests in each step. If \
             each row is the traffic from its time on, {SETTLES_GAPS}"
        ));
    }
    let (first, last) = (rows[0], rows[rows.len() - 1]);
    let known = rows.iter().filter(|row| row.value.is_some());
    // One step outside either end, so that rows without a value there are a gap too.
    let edges = [(first.time - step, first), (last.time + step, last)].map(|(time, row)| TrafficRow {
        time,
        value: None,
        ..row
    });
    let bounded: Vec<&TrafficRow> = edges[..1].iter().chain(known).chain(&edges[1..]).collect();
    let mut values = Vec::new();
    for pair in bounded.windows(2) {
        let (before, after, missing) = (pair[0], pair[1], pair[1].time - pair[0].time - step);
        values.extend(before.value.map(|value| (before.time, value)));
        let is_long = (missing + step) as f64 > GAP_STEPS * step as f64 && missing > MIN_GAP_SECONDS;
        match gaps {
            _ if are_runs && before.file != after.file => {}
            Some(Gaps::Zero) if 2 * missing > step => values.push((before.time + step, 0.0)),
            None if is_long && is_regular => {
                let [from, to] = [before.time + step, after.time].map(spell_date);
                let [missing, step] = [missing, step].map(Seconds);
                return Err(format!(
                    "there is a gap of {missing} from {from} to {to}, where rows are {step} apart; {SETTLES_GAPS}"
                ));
            }
            _ => {}
        }
    }
    // The first and the last row say when the traffic begins and ends, even if they have no value.
    values[0].0 = first.time;
    let (latest, held) = values[values.len() - 1];
    values.extend((latest < last.time).then_some((last.time, held)));
    Ok((values, step))
}
