//! Makes tasks of usage series, which have no arrivals and no requests.

use serde::{Deserialize, Serialize};
use skx_core::{Amounts, Seed, UsageSample, UsageSeries};

use super::{Millis, Pod, Workload};

/// What a task holds while it runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum UsageShape {
    /// Each sample, until the next.
    Recorded,
    /// Its mean over time, throughout.
    Mean,
}

impl Workload {
    /// One task for each series. It requests its peak, and runs for as long as it was sampled.
    ///
    /// It arrives at its first sample, or with `arrivals` at a uniformly random time within the recording.
    pub fn of_usage(series: &[UsageSeries], shape: UsageShape, arrivals: Option<Seed>) -> Self {
        let tasks: Vec<_> = series.iter().enumerate().filter_map(|(owner, own)| task(owner, own, shape)).collect();
        let start = tasks.iter().map(|task| task.arrival).min().unwrap_or(0);
        let duration = tasks.iter().map(|task| task.arrival + task.run_time.unwrap_or(0) - start).max().unwrap_or(0);
        let (mut stream, left_out) = (arrivals.map(Seed::stream), series.len() - tasks.len());
        let timed = |task: Pod| {
            let drawn = stream.as_mut().map(|stream| stream.below(duration as usize / 1000) as Millis * 1000);
            Pod { arrival: drawn.unwrap_or(task.arrival - start), ..task }
        };
        let owners = series.iter().map(|own| own.container.clone()).collect();
        let mut workload = Self::new(tasks.into_iter().map(timed).collect(), owners, duration);
        if left_out > 0 {
            workload.notes.push(format!("containers have under two samples, and are left out: {left_out}"));
        }
        workload
    }
}

fn task(owner: usize, series: &UsageSeries, shape: UsageShape) -> Option<Pod> {
    let mut times: Vec<i64> = series.cpu.iter().chain(&series.memory).map(|sample| sample.time).collect();
    times.sort_unstable();
    times.dedup();
    // The last sample lasts as long as the shortest before it.
    let step = times.windows(2).map(|pair| pair[1] - pair[0]).min()?;
    let run_time = (times.last()? + step - times[0]) * 1000;
    let at = |samples: &[UsageSample], time: i64| {
        samples
            .get(samples.partition_point(|sample| sample.time <= time).saturating_sub(1))
            .map_or(0.0, |found| found.value)
    };
    let sample = |&time: &i64| {
        let (cpu, memory) = ((at(&series.cpu, time) * 1e3).round() as i64, at(&series.memory, time).round() as i64);
        ((time - times[0]) * 1000, Amounts { cpu, memory, gpu: 0 })
    };
    let mut usage: Vec<(Millis, Amounts)> = times.iter().map(sample).collect();
    let peak = Amounts::from_fn(|resource| usage.iter().map(|(_, used)| used[resource]).max().unwrap_or(0));
    if shape == UsageShape::Mean {
        let ends = || usage.iter().skip(1).map(|(offset, _)| *offset).chain([run_time]);
        let mean = Amounts::from_fn(|resource| {
            let areas = usage.iter().zip(ends()).map(|((from, used), to)| used[resource] as f64 * (to - from) as f64);
            ((areas.sum::<f64>() / run_time as f64).round() as i64).min(peak[resource])
        });
        usage = vec![(0, mean)];
    }
    Some(Pod { run_time: Some(run_time), usage, ..Pod::new(owner, peak, times[0] * 1000) })
}
