//! CSV files.

use serde::Serialize;
use skx_core::{Error, Estimate, Result, Results, TrialScores, Verdict, no_formula};

use crate::wording::{word, words_for_ranks};

/// The first line of `results.csv`.
pub(crate) const RESULTS_HEADER: &str = "dataset,variant,metric,mean,ci_low,ci_high,n,cut,simulated,against,difference,difference_low,difference_high,effect_size,p_value,verdict,note";

/// The first line of `ranking.csv`.
pub(crate) const RANKING_HEADER: &str = "factor,level,metric,mean_rank,recordings,p_value,against,verdict,wins,mean,friedman_p_value,critical_difference,simulated";
/// The first line of `trials.csv`.
pub(crate) const TRIALS_HEADER: &str = "dataset,recording,cut,variant,seed,metric,value";

/// The first line of `leaderboard.csv`.
pub(crate) const LEADERBOARD_HEADER: &str = "track,variant,metric,skill,skill_low,skill_high,win_rate";

fn with_header(header: &str) -> Vec<Vec<String>> {
    vec![header.split(',').map(str::to_owned).collect()]
}

/// A row for each data set, cut, variant and score. What cannot be measured is empty, with its reason in `note`.
pub(crate) fn results_csv(results: &Results) -> Result<String> {
    let mut lines = with_header(RESULTS_HEADER);
    for (table, row) in results.tables.iter().flat_map(|table| table.rows.iter().map(move |row| (table, row))) {
        let failed = |cause: &String| {
            let note = format!("failed: {cause}");
            Estimate {
                metric: "failed".into(),
                mean: None,
                interval: None,
                n: 0,
                never: false,
                note,
                footnotes: Vec::new(),
                difference: None,
            }
        };
        for estimate in row.estimates.iter().chain(&row.failure.as_ref().map(failed)) {
            let difference = estimate.difference;
            let verdict = difference.map_or("", |difference| match difference.verdict {
                Verdict::Lower => "lower",
                Verdict::WithinNoise => "within noise",
                Verdict::Higher => "higher",
                Verdict::NotTested => "not tested",
            });
            lines.push(vec![
                table.dataset.clone(),
                row.variant.clone(),
                estimate.metric.clone(),
                number(estimate.mean),
                number(estimate.interval.map(|interval| interval.0)),
                number(estimate.interval.map(|interval| interval.1)),
                estimate.n.to_string(),
                table.cut.clone(),
                table.simulated.to_string(),
                row.against.as_ref().map(|against| against.variant.clone()).unwrap_or_default(),
                number(difference.map(|difference| difference.mean)),
                number(difference.map(|difference| difference.interval.0)),
                number(difference.map(|difference| difference.interval.1)),
                number(difference.and_then(|difference| difference.effect_size)),
                probability(difference.and_then(|difference| difference.p_value)),
                verdict.to_owned(),
                estimate.note.clone(),
            ]);
        }
    }
    write(lines)
}

/// A row for each factor, score and level of the ranking over all recordings.
pub(crate) fn ranking_csv(results: &Results) -> Result<String> {
    let mut lines = with_header(RANKING_HEADER);
    let Some(ranking) = &results.ranking else { return write(lines) };
    let with_cases =
        ranking.factors.iter().flat_map(|own| [own].into_iter().chain(own.cases.iter().map(|(_, case)| case)));
    for (factor, ranked) in with_cases.flat_map(|factor| factor.metrics.iter().map(move |ranked| (factor, ranked))) {
        let words = words_for_ranks(results.goals.get(&ranked.metric));
        lines.extend(ranked.levels.iter().map(|level| {
            vec![
                factor.factor.clone(),
                level.level.clone(),
                ranked.metric.clone(),
                number(Some(level.mean_rank)),
                ranked.recordings.to_string(),
                probability(level.test.map(|test| test.p_value)),
                factor.against.clone(),
                level.test.map_or("", |test| word(test.verdict, words).unwrap_or("within noise")).to_owned(),
                level.test.map(|test| test.wins.to_string()).unwrap_or_default(),
                number(Some(level.mean)),
                probability(Some(ranked.friedman_p_value)),
                number(Some(ranked.critical_difference)),
                ranking.simulated.to_string(),
            ]
        }));
    }
    write(lines)
}

/// A row for each track, score and variant.
pub(crate) fn leaderboard_csv(results: &Results) -> Result<String> {
    let mut lines = with_header(LEADERBOARD_HEADER);
    for (track, own) in results.leaderboard.iter().flat_map(|track| track.standings.iter().map(move |own| (track, own)))
    {
        let (low, high) = own.interval.unzip();
        let names = [&track.track, &own.variant, &own.metric].map(String::clone);
        lines.push(names.into_iter().chain([Some(own.skill), low, high, Some(own.win_rate)].map(number)).collect());
    }
    write(lines)
}

/// A row for each trial and score, with every digit. What cannot be measured is empty.
pub(crate) fn trials_csv(trials: &[TrialScores]) -> Result<String> {
    let mut lines = with_header(TRIALS_HEADER);
    for TrialScores { dataset, recording, cut, variant, seed, scores } in trials {
        lines.extend(scores.iter().map(|score| {
            let value = score.value.number().map(|value| value.to_string()).unwrap_or_default();
            [dataset, recording, cut, variant, &seed.to_string(), &score.name, &value].map(String::clone).into()
        }));
    }
    write(lines)
}

/// A header from the fields' names, and a row for each record.
pub fn records_csv(records: &[impl Serialize]) -> Result<String> {
    let mut plain = csv::Writer::from_writer(Vec::new());
    records.iter().try_for_each(|record| plain.serialize(record)).map_err(failed)?;
    let plain = plain.into_inner().map_err(failed)?;
    write(
        csv::ReaderBuilder::new()
            .has_headers(false)
            .from_reader(&plain[..])
            .deserialize()
            .collect::<Result<_, _>>()
            .map_err(failed)?,
    )
}

fn write(lines: Vec<Vec<String>>) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    lines.into_iter().try_for_each(|line| writer.write_record(line.into_iter().map(no_formula))).map_err(failed)?;
    String::from_utf8(writer.into_inner().map_err(failed)?).map_err(failed)
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::input("writing CSV", error)
}

/// Six decimals, less the zeros at the end.
fn number(value: Option<f64>) -> String {
    value.map(|value| ((value * 1e6).round() / 1e6 + 0.0).to_string()).unwrap_or_default()
}

/// A small one keeps its digits, so that none is written as 0.
fn probability(value: Option<f64>) -> String {
    match value {
        Some(small) if small < 1e-4 => format!("{small:.3e}"),
        _ => number(value),
    }
}
