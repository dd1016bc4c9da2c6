//! From the scores on held-back parts to a verdict. docs/check.md shows how these limits fare on recorded data.

use std::collections::BTreeMap;

use serde::Serialize;
use skx_core::{Measure, Resource};

/// The only baseline that bears on the verdict.
pub(super) const OWN_PAST: &str = "last-window";
/// With fewer changes on either side of the first cut, the scores are mostly chance.
const MIN_CHANGES: usize = 30;
/// 0.1 is right, and a few held-back parts can miss that by this much by chance.
const MAX_OUTSIDE: f64 = 0.25;
/// A cluster is seldom given more headroom than this.
const MAX_PEAK_ERROR: f64 = 0.15;
/// Two real DeathStarBench runs differ by under half of this.
const MAX_COUPLING: f64 = 0.2;
/// On the recorded clusters, real data against real data scores 0.08 to 0.18.
const MAX_SHAPE: f64 = 0.2;
/// "Nothing changes" scores 1, and the margin is for chance.
const MAX_FORECAST: f64 = 1.1;
/// More than this is a replay.
const MAX_COPIED: f64 = 0.5;
/// Requests are mostly set by people, so next to none should be made up.
const MAX_INVENTED: f64 = 0.01;
/// The factors by which the count of arrivals, and their burstiness, may be off either way. Burstiness is a variance,
/// so its factor is about the square of the other.
const MAX_RATE_FACTOR: f64 = 1.5;
const MAX_BURST_FACTOR: f64 = 2.0;

/// Whether a generator's traces can stand in for the recordings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trust {
    /// It passed every test.
    Good,
    /// It failed one or more.
    Weak,
    /// The recordings have too few changes to tell.
    TooLittleData,
}

pub(super) struct Evidence<'a> {
    /// Changes of replicas before and after the first cut, in all recordings.
    pub changes: (usize, usize),
    /// The same for Jobs and bare Pods that arrive.
    pub arrivals: (usize, usize),
    pub scores: &'a BTreeMap<String, Option<f64>>,
    pub baselines: &'a BTreeMap<String, BTreeMap<String, Option<f64>>>,
}

/// Whether the generator passed a test, and a sentence on it.
type Finding = (bool, String);

/// The verdict, its reasons, and other remarks.
pub(super) fn judge(evidence: &Evidence<'_>) -> (Trust, Vec<String>, Vec<String>) {
    let Evidence { changes, arrivals, .. } = *evidence;
    if !is_enough(changes) && !is_enough(arrivals) {
        let ((before, after), what) = if arrivals.0 + arrivals.1 > changes.0 + changes.1 {
            (arrivals, "arrivals")
        } else {
            (changes, "changes of replicas")
        };
        let reason = format!(
            "There are {before} {what} to learn from and {after} to test against, and it takes {MIN_CHANGES} of each. \
             Record for longer, or give several runs."
        );
        return (Trust::TooLittleData, vec![reason], Vec::new());
    }
    let findings = findings_of(evidence);
    // That no request is made up says nothing of the rest.
    let is_scored = findings.iter().any(|(name, _)| !name.ends_with("invented"));
    let (passed, failed): (Vec<_>, Vec<_>) =
        findings.into_iter().map(|(_, finding)| finding).partition(|(has_passed, _)| *has_passed);
    let sentences = |findings: Vec<Finding>| findings.into_iter().map(|(_, sentence)| sentence).collect::<Vec<_>>();
    let beside_baselines = better_baselines(evidence);
    match (!is_scored, failed.is_empty()) {
        (true, true) => {
            let reason = "After each cut there is a hole, or no workload changes, so nothing could be scored.";
            (Trust::TooLittleData, vec![reason.to_owned()], Vec::new())
        }
        (_, true) => (Trust::Good, sentences(passed), beside_baselines),
        (_, false) => (Trust::Weak, sentences(failed), [sentences(passed), beside_baselines].concat()),
    }
}

/// The tests that can be made, each under the name of its score.
pub(super) fn findings_of(evidence: &Evidence<'_>) -> Vec<(String, Finding)> {
    let score = |name: &str| evidence.scores.get(name).copied().flatten();
    let copied = [score("copied"), score("echo")].into_iter().flatten().reduce(f64::max);
    let all = [
        ("outside", score("outside").map(|share| band("total", share))),
        ("peak_error", score("peak_error").zip(score("peak")).map(|figures| peak("peaks", figures))),
        ("coupling", score("coupling").zip(score("synchrony").zip(score("synchrony_real"))).map(coupling)),
        ("shape", score("shape").map(|distance| shape(distance, shape_limit(evidence)))),
        ("forecast", score("forecast").map(forecast)),
        ("copied", copied.map(copying)),
    ];
    let of_arrivals = [
        ("arrivals.rate", score("arrivals.rate").map(|ratio| factor("number", ratio, MAX_RATE_FACTOR))),
        ("arrivals.bursts", score("arrivals.bursts").map(|ratio| factor("burstiness", ratio, MAX_BURST_FACTOR))),
        ("arrivals.by_hour", score("arrivals.by_hour").map(|distance| likeness("hours of the day", distance))),
        ("arrivals.sizes", score("arrivals.sizes").map(|distance| likeness("sizes", distance))),
        ("arrivals.lifetimes", score("arrivals.lifetimes").map(|distance| likeness("lifetimes", distance))),
        ("arrivals.outside", score("arrivals.outside").map(|share| band("number of running Job pods", share))),
    ];
    // Where one side has enough data, the other is not judged on too little.
    let [has_changes, has_arrivals] = [evidence.changes, evidence.arrivals].map(is_enough);
    let judges_workloads = has_changes || !has_arrivals;
    let all = all.into_iter().filter(|_| judges_workloads);
    let of_arrivals = of_arrivals.into_iter().filter(|_| has_arrivals || !has_changes);
    let of_requests = Resource::ALL.into_iter().flat_map(|own| of_requests(evidence, own.into(), judges_workloads));
    let named = all.chain(of_arrivals).map(|(name, finding)| (name.to_owned(), finding));
    named.chain(of_requests).filter_map(|(name, finding)| Some((name, finding?))).collect()
}

/// Made-up requests are a fault however little data there is.
fn of_requests(evidence: &Evidence<'_>, measure: Measure, judges_totals: bool) -> [(String, Option<Finding>); 3] {
    let score = |name: &str| evidence.scores.get(&measure.score_name(name)).copied().flatten();
    let (total, what) = (|name: &str| score(name).filter(|_| judges_totals), measure.total_name());
    let findings = [
        ("outside", total("outside").map(|share| band(&format!("total of {what}"), share))),
        (
            "peak_error",
            total("peak_error").zip(total("peak")).map(|figures| peak(&format!("peaks of {what}"), figures)),
        ),
        ("invented", score("invented").map(|share| invention(what, share))),
    ];
    findings.map(|(name, finding)| (measure.score_name(name), finding))
}

fn invention(what: &str, share: f64) -> Finding {
    let has_passed = share <= MAX_INVENTED;
    let claim = if has_passed { "Their pods are of real sizes" } else { "Their pods are of made-up sizes" };
    (has_passed, format!("{claim}: {:.0}% of their {what} is outside the range that its workload had.", 100.0 * share))
}

fn is_enough((before, after): (usize, usize)) -> bool {
    before.min(after) >= MIN_CHANGES
}

fn factor(what: &str, ratio: f64, limit: f64) -> Finding {
    let has_passed = (1.0 / limit..=limit).contains(&ratio);
    let claim = if has_passed {
        "about right"
    } else if ratio > 1.0 {
        "too high"
    } else {
        "too low"
    };
    (has_passed, format!("The {what} of arrivals is {claim}: {ratio:.2} times the real one."))
}

fn likeness(what: &str, distance: f64) -> Finding {
    let has_passed = distance <= MAX_SHAPE;
    let claim = if has_passed { "like" } else { "unlike" };
    let figure = format!("their distance is {distance:.2}, and up to {MAX_SHAPE} passes");
    (has_passed, format!("The {what} of arrivals are {claim} the real ones: {figure}."))
}

fn band(what: &str, outside: f64) -> Finding {
    let has_passed = outside <= MAX_OUTSIDE;
    let claim = if has_passed { "The samples cover what happened" } else { "The samples miss what happened" };
    let figure =
        format!("the real {what} was outside their 90% band {:.0}% of the time, where 10% is right", 100.0 * outside);
    (has_passed, format!("{claim}: {figure}."))
}

fn peak(what: &str, (error, ratio): (f64, f64)) -> Finding {
    let has_passed = error <= MAX_PEAK_ERROR;
    let claim = match ratio - 1.0 {
        _ if has_passed => "about right",
        bias if bias < -error / 2.0 => "too low to size a cluster by",
        bias if bias > error / 2.0 => "too high to size a cluster by",
        _ => "now too low and now too high to size a cluster by",
    };
    (
        has_passed,
        format!(
            "Their {what} are {claim}: the middle sample's was {:.0}% off the real one, on average.",
            100.0 * error
        ),
    )
}

fn coupling((error, (made, real)): (f64, (f64, f64))) -> Finding {
    let has_passed = error <= MAX_COUPLING;
    let claim = if has_passed { "about as" } else { "not as" };
    let figure = format!("their synchrony is {made:.2} and the real one {real:.2}, {error:.2} apart at a typical cut");
    (has_passed, format!("Workloads move together {claim} the real ones do: {figure}."))
}

/// A single workload, which has no `activity`, is far even from its own past. No generator can be asked to do better.
fn shape_limit(evidence: &Evidence<'_>) -> f64 {
    let is_alone = evidence.scores.get("activity").is_some_and(Option::is_none);
    let of_own_past = evidence.baselines.get(OWN_PAST).and_then(|scores| *scores.get("shape")?);
    of_own_past.filter(|_| is_alone).map_or(MAX_SHAPE, |own| own.max(MAX_SHAPE))
}

fn shape(distance: f64, limit: f64) -> Finding {
    let has_passed = distance <= limit;
    let claim = if has_passed { "like" } else { "unlike" };
    let figure = format!("shape is {distance:.2}, and up to {limit:.2} passes");
    (has_passed, format!("The sizes and gaps of changes are {claim} the real ones: {figure}."))
}

fn forecast(ratio: f64) -> Finding {
    let has_passed = ratio <= MAX_FORECAST;
    let claim = if has_passed { "stay near" } else { "stray from" };
    let figure = format!("their error is {ratio:.2} times that of assuming that nothing changes");
    (has_passed, format!("Each workload's replicas {claim} the real ones: {figure}."))
}

fn copying(share: f64) -> Finding {
    let has_passed = share <= MAX_COPIED;
    let claim = if has_passed { "are new" } else { "replay the input" };
    (has_passed, format!("The samples {claim}: {:.0}% of their changes repeat recorded ones.", 100.0 * share))
}

/// A sentence for each baseline that beats the generator in both of the main scores.
fn better_baselines(evidence: &Evidence<'_>) -> Vec<String> {
    let beats = |scores: &BTreeMap<String, Option<f64>>, name: &str| {
        let [baseline, own] = [scores, evidence.scores].map(|scores| scores.get(name).copied().flatten());
        baseline.zip(own).is_some_and(|(baseline, own)| baseline < own)
    };
    let better = evidence.baselines.iter().filter(|(_, scores)| beats(scores, "shape") && beats(scores, "forecast"));
    better.map(|(name, _)| format!("The baseline {name} did better in both shape and forecast.")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(changes: usize, changed: &[(&str, f64)]) -> (Trust, Vec<String>) {
        let fine = [
            ("outside", 0.1),
            ("peak", 1.0),
            ("peak_error", 0.05),
            ("coupling", 0.05),
            ("shape", 0.1),
            ("forecast", 0.8),
            ("copied", 0.0),
        ];
        let all = fine.iter().chain(&[("synchrony", 0.3), ("synchrony_real", 0.3)]).chain(changed);
        let scores = all.map(|(name, value)| ((*name).to_owned(), Some(*value))).collect();
        let evidence =
            Evidence { changes: (1000, changes), arrivals: (0, 0), scores: &scores, baselines: &BTreeMap::new() };
        let (verdict, reasons, _) = judge(&evidence);
        (verdict, reasons)
    }

    #[test]
    fn only_a_single_workload_is_held_to_the_shape_of_its_own_past() {
        let baselines = BTreeMap::from([("last-window".to_owned(), BTreeMap::from([("shape".to_owned(), Some(0.4))]))]);
        for (activity, limit) in [(None, 0.4), (Some(0.1), MAX_SHAPE)] {
            let scores = BTreeMap::from([("activity".to_owned(), activity)]);
            let evidence = Evidence { changes: (99, 99), arrivals: (0, 0), scores: &scores, baselines: &baselines };
            assert_eq!(shape_limit(&evidence), limit);
        }
    }

    #[test]
    fn any_one_failed_test_makes_it_weak_and_is_the_only_reason() {
        assert_eq!(verdict(1000, &[]).0, Trust::Good);
        assert_eq!(verdict(5, &[]).0, Trust::TooLittleData);
        let faults = [
            ("outside", 0.6, "60% of the time"),
            ("peak_error", 0.3, "now too low and now too high"),
            ("coupling", 0.4, "not as the real ones"),
            ("shape", 0.4, "unlike"),
            ("forecast", 2.0, "stray"),
            ("echo", 0.9, "replay"),
            ("cpu.outside", 0.6, "total of requested CPU"),
            ("memory.invented", 0.1, "made-up sizes"),
        ];
        for (name, value, words) in faults {
            let (verdict, reasons) = verdict(1000, &[(name, value)]);
            assert!(verdict == Trust::Weak && reasons.len() == 1 && reasons[0].contains(words), "{reasons:?}");
        }
    }
}
