//! The numbers behind the figures of a comparison.

use skx_core::{Band, Comparison, FigureData, Histogram, Measure, Resource, Seconds, StepSeries};

use crate::divergence::departures;
use crate::ensemble::Ensemble;
use crate::history::{GRID_POINTS, Histories, History, compared_workloads, grid, totals};
use crate::shape::step_bin;

/// A figure has a row for each.
const MAX_WORKLOADS: usize = 12;
const STEP_SIZES: [&str; 6] = ["1", "2", "3-4", "5-8", "9-16", "17+"];
/// The upper ends of the bins of gaps.
const GAP_SECONDS: [i64; 10] = [5, 30, 120, 600, 1800, 7200, 21_600, 86_400, 604_800, i64::MAX];

/// How the replicas and the requests of the compared workloads ran in the real trace and in the samples.
pub fn figure_data(comparison: &Comparison<'_>) -> FigureData {
    let requests = Resource::ALL.map(Measure::from).map(|measure| (measure, totals_of(comparison, measure)));
    let is_requested = |(_, own): &(_, FigureData)| own.band.iter().any(|point| point.real.max(point.high) > 0.0);
    FigureData {
        histograms: Histories::of(comparison, Measure::Replicas).map(|all| histograms(&all)).unwrap_or_default(),
        requests: requests.into_iter().filter(is_requested).collect(),
        workloads: departures(comparison).unwrap_or_default().into_iter().take(MAX_WORKLOADS).collect(),
        ..totals_of(comparison, Measure::Replicas)
    }
}

fn totals_of(comparison: &Comparison<'_>, measure: Measure) -> FigureData {
    let (workloads, (_, unit)) = (compared_workloads(comparison), measure.unit());
    let prefix = comparison.prefix.map(|prefix| {
        let span = prefix.duration();
        let times = grid(span, 2 * GRID_POINTS).map(|time| time - span as f64);
        times
            .zip(totals(prefix, &workloads, measure, span, 2 * GRID_POINTS).into_iter().map(|total| total / unit))
            .collect()
    });
    let ensemble = Ensemble::of(comparison, measure);
    let in_unit = |point: &Band| {
        let [real, low, median, high] = [point.real, point.low, point.median, point.high].map(|total| total / unit);
        Band { time: point.time, real, low, median, high }
    };
    FigureData {
        prefix: prefix.unwrap_or_default(),
        divergence: if comparison.samples.len() > 1 { ensemble.divergence() } else { None },
        band: ensemble.points.iter().map(in_unit).collect(),
        histograms: Vec::new(),
        start: comparison.real.start(),
        requests: Vec::new(),
        workloads: Vec::new(),
    }
}

fn histograms(histories: &Histories) -> Vec<Histogram> {
    let signed = |sign: char| STEP_SIZES.map(|size| format!("{sign}{size}"));
    let steps = signed('\u{2212}').into_iter().rev().chain(signed('+')).collect();
    let step = |step: i64| (6 + step_bin(step) - i64::from(step > 0)) as usize;
    let gaps = GAP_SECONDS.map(|end| if end == i64::MAX { "more".to_owned() } else { Seconds(end).to_string() }).into();
    let gap = |gap: i64| GAP_SECONDS.partition_point(|&end| end < gap);
    let counts = ["0", "1", "2-3", "4-7", "8-15", "16-31", "32-63", "64+"].map(str::to_owned).into();
    let count = |series: &StepSeries<i64>| (usize::BITS - series.changes().leading_zeros()).min(7) as usize;
    vec![
        histogram("size of a change", steps, histories, |series| series.sizes().map(step).collect()),
        histogram("gap between changes, up to", gaps, histories, |series| series.waits().skip(1).map(gap).collect()),
        histogram("changes of a workload", counts, histories, |series| vec![count(series)]),
    ]
}

fn histogram(
    name: &str,
    labels: Vec<String>,
    histories: &Histories,
    bins_of: impl Fn(&StepSeries<i64>) -> Vec<usize>,
) -> Histogram {
    let mut bins: Vec<_> = labels.into_iter().map(|label| (label, 0, 0)).collect();
    let each = |history: &History| history.iter().flat_map(&bins_of).collect::<Vec<_>>();
    each(&histories.real).into_iter().for_each(|bin| bins[bin].1 += 1);
    histories.samples.iter().flat_map(each).for_each(|bin| bins[bin].2 += 1);
    Histogram { name: name.to_owned(), bins }
}
