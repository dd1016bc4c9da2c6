//! Whether a scenario's traffic and the recorded one can be set against the recording as they are.

use skx_core::summary::mean;
use skx_core::{Error, RecordedTraffic, Result, Seconds, StepSeries, Traffic};

use crate::runs::Run;

/// Time zones are whole half hours apart, up to fourteen hours from UTC.
const HALF_HOUR: i64 = 1800;
const MAX_HALF_HOURS: i64 = 28;
/// Traffic is compared with this many of the busiest workloads, at about this many times.
const WORKLOADS: usize = 20;
const MOMENTS: i64 = 500;
/// Moved by a lag, the traffic must explain this share of some workload's variance. It must also leave under half of
/// what it leaves unmoved, and gain more than chance does.
const MIN_EXPLAINED: f64 = 0.7;
const MIN_GAIN: f64 = 0.02;

/// Refuses what could be meant in two ways, and names the key that settles each.
pub fn check(traffic: &Traffic, runs: &[Run<'_>]) -> Result<()> {
    let mut causes = Vec::new();
    if let RecordedTraffic::Values(values) = &traffic.recorded
        && let Some(lag) = runs.iter().filter(|_| !traffic.is_aligned).find_map(|run| lag(values, run))
    {
        let (way, sign, hours) = if lag > 0 { ("behind", "-", lag) } else { ("ahead of", "", -lag) };
        let hours = Seconds(hours);
        causes.push(format!(
            "`recorded` runs {hours} {way} the recording's replicas, a lag as between two time zones; set \
             `recorded_shift = \"{sign}{hours}\"` to move it, or \"0s\" if its times are right"
        ));
    }
    if let Some(ambiguity) = &traffic.ambiguity {
        causes.push(format!(
            "{ambiguity}; set `values = \"count\"` if a row with no unit counts what came within its step, or \
             `values = \"rate\"` if both files have the same rate or level"
        ));
    }
    if causes.is_empty() { Ok(()) } else { Err(Error::input("the scenario's `traffic`", causes.join(". Also, "))) }
}

/// The seconds by which the traffic is later than the replicas, if that is an hour or more.
fn lag(rows: &[(i64, f64)], run: &Run<'_>) -> Option<i64> {
    let (trace, traffic) = (run.trace(), StepSeries::from_iter(rows.iter().copied()));
    let times: Vec<i64> = (trace.start()..=trace.end()).step_by((trace.duration() / MOMENTS + 1) as usize).collect();
    let workloads = busiest_replicas(run, &times);
    let known = rows.first()?.0..=rows.last()?.0;
    let fit = |lag: i64| {
        let inside = times.iter().enumerate().filter(|(_, time)| known.contains(&(*time + lag)));
        let points: Vec<_> = inside.filter_map(|(index, time)| Some((index, traffic.at(time + lag)?))).collect();
        let pairs =
            |replicas: &Vec<f64>| Vec::from_iter(points.iter().map(|(index, value)| (*value, replicas[*index])));
        (lag, points.len(), workloads.iter().map(|replicas| explained(&pairs(replicas))).fold(0.0, f64::max))
    };
    let fits: Vec<_> = (-MAX_HALF_HOURS..=MAX_HALF_HOURS).map(|halves| fit(halves * HALF_HOUR)).collect();
    // A short overlap fits by chance.
    let most_points = fits.iter().map(|(_, points, _)| *points).max()?;
    let candidates = fits.iter().filter(|(_, points, _)| 2 * points >= most_points);
    let (&(lag, _, best), (.., unmoved)) = (candidates.max_by(|a, b| a.2.total_cmp(&b.2))?, fit(0));
    let is_clear = best >= MIN_EXPLAINED && 2.0 * (1.0 - best) < 1.0 - unmoved && best - unmoved > MIN_GAIN;
    (is_clear && lag.abs() > HALF_HOUR).then_some(lag)
}

/// For the workloads that change most, their replicas at each of `times`.
fn busiest_replicas(run: &Run<'_>, times: &[i64]) -> Vec<Vec<f64>> {
    let mut histories: Vec<_> = run.replicas.iter().filter(|own| own.points().len() > 1).collect();
    histories.sort_by_key(|own| std::cmp::Reverse(own.points().len()));
    let at_times = |own: &&StepSeries<i64>| times.iter().filter_map(|time| Some(own.at(*time)? as f64)).collect();
    histories.iter().take(WORKLOADS).map(at_times).collect()
}

/// The square of the correlation, if that is positive.
fn explained(pairs: &[(f64, f64)]) -> f64 {
    let (x, y) = (mean(pairs.iter().map(|pair| pair.0)), mean(pairs.iter().map(|pair| pair.1)));
    let sum = |term: fn(f64, f64) -> f64| pairs.iter().map(|pair| term(pair.0 - x, pair.1 - y)).sum::<f64>();
    let correlation = sum(|x, y| x * y) / (sum(|x, _| x * x) * sum(|_, y| y * y)).sqrt();
    if correlation > 0.0 { correlation * correlation } else { 0.0 }
}
