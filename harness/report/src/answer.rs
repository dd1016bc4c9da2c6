//! What an experiment found, in sentences. They go by its first column.

use skx_core::{Factor, Goal, MetricRanking, RankedLevel, Ranking, ResultTable, Results, VariantResult, Verdict};

use crate::experiment::{COST, columns, find, title};
use crate::number::plain_number;
use crate::table::shortened;
use crate::wording::{listed, p_value, word, words_for_ranks};

/// More levels than this are counted, and not named one by one.
const MAX_NAMED: usize = 5;
const MAX_NAME_LENGTH: usize = 48;
/// The level of the tests.
const LEVEL: f64 = 0.05;

/// A heading, and the sentences under it.
pub(crate) struct Paragraph {
    pub heading: String,
    pub points: Vec<String>,
}

/// The most important paragraph first.
pub(crate) fn answer(results: &Results) -> Vec<Paragraph> {
    let mut paragraphs = findings(results);
    match (paragraphs.first_mut(), results.tuning.clone()) {
        (Some(first), Some(tuning)) => first.points.insert(0, tuning),
        (None, Some(tuning)) => paragraphs.push(Paragraph { heading: tuning, points: Vec::new() }),
        (_, None) => {}
    }
    paragraphs
}

fn findings(results: &Results) -> Vec<Paragraph> {
    let tests = || results.tables.iter().filter(|table| !table.is_for_tuning);
    let Some(all) = &results.ranking else {
        return tests().filter_map(|table| on_one_table(results, table)).collect();
    };
    let mut paragraphs = vec![on_ranking(results, all, usize::MAX)];
    let (alone, too_small): (Vec<_>, Vec<_>) =
        results.dataset_rankings.iter().partition(|ranking| can_show_a_difference(2, ranking.recordings));
    paragraphs.extend(alone.into_iter().map(|ranking| on_ranking(results, ranking, 2)));
    let unranked = tests().filter(|table| table.simulated != all.simulated);
    let mut unranked: Vec<&str> = unranked.map(|table| table.dataset.as_str()).collect();
    unranked.dedup();
    let points = &mut paragraphs[0].points;
    points.extend(all.notes.iter().cloned());
    if !too_small.is_empty() {
        let names: Vec<_> = too_small.iter().flat_map(|ranking| &ranking.datasets).collect();
        points.push(format!("Too few recordings for an answer of their own: {}.", listed(&names)));
    }
    if !unranked.is_empty() {
        let kind = if all.simulated { "one real recording is too few to rank" } else { "simulated data is not ranked" };
        points.push(format!("The tables also have {}; {kind}.", listed(&unranked)));
    }
    paragraphs
}

/// Whether a level that wins on every recording would pass the test.
fn can_show_a_difference(levels: usize, recordings: usize) -> bool {
    (levels - 1) as f64 * (1.0 - recordings as f64).exp2() < LEVEL
}

pub(crate) fn recordings(ranking: &Ranking, count: usize) -> String {
    let kind = if ranking.simulated { "simulated runs" } else { "real recordings" };
    format!("{count} {kind}")
}

/// The first column that the ranking has.
pub(crate) fn main_score<'a>(results: &'a Results, ranking: &Ranking) -> Option<&'a String> {
    results.columns.iter().find(|column| ranking.factors.iter().any(|factor| factor.by(column).is_some()))
}

/// The factors that have `metric`. Where the variants are the levels of one swept key, they are not told twice.
pub(crate) fn distinct_factors<'a>(ranking: &'a Ranking, metric: &str) -> Vec<(&'a Factor, &'a MetricRanking)> {
    let mut found: Vec<(&Factor, &MetricRanking)> = Vec::new();
    let figures = |factor: &Factor, ranked: &MetricRanking| {
        let levels = ranked.levels.iter();
        levels.map(|level| (level.mean, level.mean_rank, level.level == factor.against)).collect::<Vec<_>>()
    };
    for (factor, ranked) in ranking.factors.iter().filter_map(|factor| Some((factor, factor.by(metric)?))) {
        if found.iter().all(|(other, known)| figures(other, known) != figures(factor, ranked)) {
            found.push((factor, ranked));
        }
    }
    found
}

fn direction(goal: Option<&Goal>) -> String {
    match goal {
        Some(Goal::Lower) => " (lower is better)".to_owned(),
        Some(Goal::Higher) => " (higher is better)".to_owned(),
        Some(Goal::Near(target)) => format!(" ({target} is best)"),
        _ => String::new(),
    }
}

fn on_ranking(results: &Results, ranking: &Ranking, max_factors: usize) -> Paragraph {
    let place = format!("On {} ({})", recordings(ranking, ranking.recordings), ranking.datasets.join(", "));
    let Some(metric) = main_score(results, ranking) else {
        return Paragraph { heading: format!("{place}, no column could be ranked."), points: Vec::new() };
    };
    let factors = distinct_factors(ranking, metric).into_iter().take(max_factors);
    Paragraph {
        heading: format!("{place}, by {metric}{}:", direction(results.goals.get(metric))),
        points: factors.flat_map(|(factor, ranked)| Contest { results, ranking, factor, ranked }.points()).collect(),
    }
}

/// The levels of one factor, by the main score.
struct Contest<'a> {
    results: &'a Results,
    ranking: &'a Ranking,
    factor: &'a Factor,
    ranked: &'a MetricRanking,
}

impl Contest<'_> {
    /// An effect that depends on another factor is told for each case, and never as a mean over them.
    fn points(&self) -> Vec<String> {
        let Factor { factor: name, against, depends_on, cases, .. } = self.factor;
        if depends_on.is_empty() {
            return vec![self.reversal().map_or_else(|| self.tell(), |reversal| format!("{name}: {reversal}"))];
        }
        let against = shortened(against, MAX_NAME_LENGTH);
        let opening = format!("{name}, against {against}: the effect depends on {}", listed(depends_on));
        let of_case = |(case, factor): &(String, Factor)| {
            let contest = Contest { factor, ranked: factor.by(&self.ranked.metric)?, ..*self };
            Some(format!("At {case}, {}", contest.reversal().or_else(|| contest.in_short())?))
        };
        let ending = if cases.is_empty() { ", so no mean is given." } else { "." };
        [opening + ending].into_iter().chain(cases.iter().filter_map(of_case)).collect()
    }

    /// Says so if the ranking pools a data set on which a level is better with one on which it is worse.
    fn reversal(&self) -> Option<String> {
        let pooled = || self.results.dataset_rankings.iter().filter(|_| self.ranking.datasets.len() > 1);
        let place_with = |level: &str, verdict: Verdict| {
            let has = |own: &&Ranking| {
                let mut factors =
                    own.factors.iter().flat_map(|own| [own].into_iter().chain(own.cases.iter().map(|(_, case)| case)));
                let factor = factors.find(|own| own.factor == self.factor.factor);
                factor
                    .and_then(|own| own.by(&self.ranked.metric)?.level(level)?.test)
                    .is_some_and(|test| test.verdict == verdict)
            };
            pooled().find(has).map(|own| &own.datasets[0])
        };
        let [better, worse] = self.words();
        self.ranked.levels.iter().find_map(|own| {
            let (wins, loses) = (place_with(&own.level, Verdict::Lower)?, place_with(&own.level, Verdict::Higher)?);
            let [level, against] = [&own.level, &self.factor.against].map(|name| shortened(name, MAX_NAME_LENGTH));
            Some(format!("the effect depends on the data set: {level} is {better} than {against} on {wins}, and {worse} on {loses}."))
        })
    }

    fn with(&self, verdict: Verdict) -> Vec<&RankedLevel> {
        self.ranked.levels.iter().filter(|level| level.test.is_some_and(|test| test.verdict == verdict)).collect()
    }

    /// Names only the best level.
    fn in_short(&self) -> Option<String> {
        let (baseline, [lower, higher]) = (self.ranked.level(&self.factor.against)?, self.words());
        let (better, worse) = (self.with(Verdict::Lower), self.with(Verdict::Higher));
        let count_of = |levels: &[&RankedLevel]| match levels.len() {
            0 => "none is".to_owned(),
            1 => "1 is".to_owned(),
            count => format!("{count} are"),
        };
        let counts = format!("{} {lower} and {} {higher}", count_of(&better), count_of(&worse));
        let Some(best) = better.first() else {
            return Some(format!(
                "{counts} than {} ({}).",
                shortened(&baseline.level, MAX_NAME_LENGTH),
                plain_number(baseline.mean)
            ));
        };
        let [own, other] = [best.mean, baseline.mean].map(plain_number);
        let (name, wins, count) = (shortened(&best.level, MAX_NAME_LENGTH), best.test?.wins, self.ranked.recordings);
        Some(format!("{name} leads, with {own} against {other} ({wins} of {count}); {counts}."))
    }

    fn tell(&self) -> String {
        let (against, levels) = (shortened(&self.factor.against, MAX_NAME_LENGTH), &self.ranked.levels);
        let Some(baseline) = self.ranked.level(&self.factor.against) else {
            return format!(
                "{}: {} ranks first; {against} has no score to test against.",
                self.factor.factor,
                self.brief(&levels[0])
            );
        };
        let scope = match self.ranked.recordings {
            count if count < self.ranking.recordings => format!(" on {count} of them"),
            _ => String::new(),
        };
        let opening = format!("{}{scope}, against {against} ({}):", self.factor.factor, plain_number(baseline.mean));
        if !can_show_a_difference(levels.len(), self.ranked.recordings) {
            let (count, first) = (self.ranked.recordings, self.brief(&levels[0]));
            return format!("{opening} {first} ranks first, but {count} recordings are too few to show a difference.");
        }
        let [lower, higher] = self.words();
        let (better, worse, alike) =
            (self.with(Verdict::Lower), self.with(Verdict::Higher), self.with(Verdict::WithinNoise));
        let mut sentences = vec![opening];
        match better.len() {
            0 => sentences.push(format!("none is {lower}.")),
            1..=MAX_NAMED => sentences.extend(better.iter().map(|level| self.in_full(level, baseline))),
            count => {
                sentences.push(format!("{count} are {lower}. First of them, {}", self.in_full(better[0], baseline)))
            }
        }
        if !worse.is_empty() {
            sentences.push(format!("{} {} {higher}.", self.group(&worse), if worse.len() == 1 { "is" } else { "are" }));
        }
        if !alike.is_empty() {
            sentences.push(format!("No difference is shown for {}.", self.group(&alike)));
        }
        sentences.join(" ")
    }

    fn words(&self) -> [&'static str; 2] {
        words_for_ranks(self.results.goals.get(&self.ranked.metric))
    }

    fn group(&self, levels: &[&RankedLevel]) -> String {
        if self.ranked.levels.len() > MAX_NAMED + 1 && levels.len() > 1 {
            return format!("{} of the {}", levels.len(), self.ranked.levels.len() - 1);
        }
        listed(&levels.iter().map(|level| self.brief(level)).collect::<Vec<_>>())
    }

    fn brief(&self, level: &RankedLevel) -> String {
        let cost = self.cost(level).map(|cost| format!(", {cost}")).unwrap_or_default();
        format!("{} ({}{cost})", shortened(&level.level, MAX_NAME_LENGTH), plain_number(level.mean))
    }

    fn in_full(&self, level: &RankedLevel, baseline: &RankedLevel) -> String {
        let mut figures = vec![plain_number(level.mean)];
        if baseline.mean > 0.0 {
            let change = 100.0 * (level.mean / baseline.mean - 1.0);
            figures.push(format!("which is {:.0}% {}", change.abs(), if change < 0.0 { "less" } else { "more" }));
        }
        let count = self.ranked.recordings;
        let test =
            level.test.map(|test| format!(" ({} of {count} recordings, p {})", test.wins, p_value(test.p_value)));
        let cost = self.cost(level).map(|cost| format!(", for {cost}"));
        let worse_by = self.other_columns_with(level, "worse");
        let but = if worse_by.is_empty() { String::new() } else { format!("; it is worse by {}", listed(&worse_by)) };
        let (name, [better, _]) = (shortened(&level.level, MAX_NAME_LENGTH), self.words());
        format!(
            "{name} is {better}, with {}{}{}{but}.",
            figures.join(", "),
            test.unwrap_or_default(),
            cost.unwrap_or_default()
        )
    }

    fn other_columns_with(&self, level: &RankedLevel, wanted: &str) -> Vec<&String> {
        let has = |column: &&String| {
            let test = self.factor.by(column).and_then(|ranked| ranked.level(&level.level)?.test);
            test.and_then(|test| word(test.verdict, words_for_ranks(self.results.goals.get(*column)))) == Some(wanted)
        };
        self.results
            .columns
            .iter()
            .filter(|column| **column != self.ranked.metric && *column != COST)
            .filter(has)
            .collect()
    }

    /// The edges that it adds, as a multiple of the baseline's.
    fn cost(&self, level: &RankedLevel) -> Option<String> {
        if self.ranked.metric == COST
            || level.test.is_none()
            || self.results.columns.iter().all(|column| column != COST)
        {
            return None;
        }
        let edges = self.factor.by(COST)?;
        let (own, baseline) = (edges.level(&level.level)?.mean, edges.level(&self.factor.against)?.mean);
        (baseline > 0.0).then(|| format!("{:.1} times the added edges", own / baseline))
    }
}

/// What can be said without a ranking. `None` if the table has no figure.
fn on_one_table(results: &Results, table: &ResultTable) -> Option<Paragraph> {
    let mean = |row: &VariantResult, metric: &str| find(row, metric)?.mean;
    let metric =
        columns(results, table).into_iter().find(|metric| table.rows.iter().any(|row| mean(row, metric).is_some()))?;
    let goal = results.goals.get(metric);
    let scored: Vec<(&VariantResult, f64)> =
        table.rows.iter().filter_map(|row| Some((row, mean(row, metric)?))).collect();
    let loss = |value: f64| goal.unwrap_or(&Goal::Lower).loss(value);
    let (best, value) = *scored.iter().min_by(|a, b| loss(a.1).total_cmp(&loss(b.1)))?;
    let name = |row: &VariantResult| shortened(&row.variant, MAX_NAME_LENGTH);
    let mut point = match scored.iter().filter(|(_, other)| *other == value).count() {
        _ if scored.len() == 1 => format!("{} has {}.", name(best), plain_number(value)),
        _ if goal.is_none() => {
            let highest = scored.iter().map(|(_, value)| *value).fold(value, f64::max);
            format!("The variants have from {} to {}.", plain_number(value), plain_number(highest))
        }
        1 => format!("{} is the best, with {}.", name(best), plain_number(value)),
        count => format!("{count} variants tie at {}.", plain_number(value)),
    };
    let baseline =
        best.against.as_ref().and_then(|against| scored.iter().find(|(row, _)| row.variant == against.variant));
    if let (Some((baseline, value)), Some(_)) = (baseline, goal) {
        point += &format!(" {} has {}.", name(baseline), plain_number(*value));
    }
    if table.recordings == 1 {
        point += " This is one recording, whose seeds are no evidence about others, so nothing is ranked.";
    }
    Some(Paragraph { heading: format!("On {}, by {metric}{}:", title(table), direction(goal)), points: vec![point] })
}
