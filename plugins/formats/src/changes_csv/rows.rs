//! The rows of one run, once their cells are read.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use skx_core::summary::median;
use skx_core::{Lifecycle, Notes};

use crate::facts::{Fact, FactLists, Statement};
use crate::table::{Labels, Times, distinct};
use crate::timeline::{Kind, MAIN_CONTAINER, Timeline};

/// In seconds. Through a shorter gap, the last values are a fair guess.
const SHORTEST_HOLE: i64 = 300;

/// The rows of one run, which wait until the whole file has settled what their times are.
#[derive(Default)]
pub struct Rows {
    pub numbers: Vec<u32>,
    /// Each after its row.
    pub statements: Vec<(u32, Statement)>,
    /// The facts of each row of each Job and bare Pod.
    pub jobs: BTreeMap<JobKey, Vec<(u32, Vec<Fact>)>>,
}

impl Rows {
    /// The row, the object and the number of each count of replicas.
    fn counts<'a>(&'a self, lists: &'a FactLists) -> impl Iterator<Item = (u32, u32, u32)> + 'a {
        self.statements.iter().filter_map(|(row, said)| match lists.get(said.list).first()? {
            Fact::Replicas(count) => Some((*row, said.object, *count)),
            _ => None,
        })
    }

    /// Refuses rows that give one workload several counts at each time, one for each zone, cluster or run.
    pub fn check_not_split(&self, lists: &FactLists, times: &Times, labels: &Labels) -> Result<(), String> {
        let moment = |row: u32| (times.seconds[row as usize], times.nanoseconds[row as usize]);
        let Some(split) = labels.splitting(self.counts(lists).map(|(row, object, _)| ((object, moment(row)), row)))
        else {
            return Ok(());
        };
        Err(format!(
            "line {}: the column `{column}` splits a workload into several rows at one time. If those run side by side, pass \
             --column namespace={column}; if they are separate recordings, --each run --column run={column}; and to take \
             the highest, --ignore {column}",
            times.lines[split.row as usize],
            column = split.column
        ))
    }

    /// The seconds between the times that were `seen`, if the table is a poll: nine in ten of its gaps are alike, and one
    /// in ten of its counts repeats the last. In a log of changes, a gap only says that nothing happened.
    fn polling_step(&self, lists: &FactLists, seen: &[i64]) -> Option<i64> {
        let gaps = || seen.windows(2).map(|pair| pair[1].abs_diff(pair[0]) as f64);
        let step = median(gaps())?;
        let (mut last, mut counts, mut repeats) = (HashMap::new(), 0, 0);
        for (_, object, count) in self.counts(lists) {
            (counts, repeats) = (counts + 1, repeats + usize::from(last.insert(object, count) == Some(count)));
        }
        let alike = gaps().filter(|gap| (gap - step).abs() <= step / 4.0).count();
        (10 * alike >= 9 * gaps().count() && 10 * repeats >= counts.max(1)).then_some(step as i64)
    }

    pub fn add_to(mut self, timeline: &mut Timeline, lists: &FactLists, times: &Times, notes: &mut Notes) {
        let seen = distinct(std::mem::take(&mut self.numbers).into_iter().map(|row| times.seconds[row as usize]));
        seen.iter().for_each(|time| timeline.cover(*time));
        if let Some(step) = self.polling_step(lists, &seen) {
            timeline.add_holes(&seen, (step, SHORTEST_HOLE.max(step.saturating_mul(3))), notes);
        }
        let mut copies = HashMap::new();
        for (row, said) in self.statements {
            let list = *copies.entry(said.list).or_insert_with(|| timeline.lists.add(lists.get(said.list)));
            timeline.add_statement(
                times.seconds[row as usize],
                times.nanoseconds[row as usize],
                Statement { list, ..said },
            );
        }
        for (key, rows) in self.jobs {
            let mut rows: Vec<_> = rows.into_iter().map(|(row, facts)| (times.seconds[row as usize], facts)).collect();
            rows.sort_by_key(|(time, _)| *time);
            add_job(&key, &rows, timeline);
        }
    }
}

/// The kind, the namespace and the name of a Job or a bare Pod.
pub type JobKey = (Kind, String, String);

/// It starts at a row that has replicas, and ends at the next that has none.
fn add_job((kind, namespace, name): &JobKey, rows: &[(i64, Vec<Fact>)], timeline: &mut Timeline) {
    let mut running: Option<(usize, i64)> = None;
    for (time, facts) in rows {
        let pods = facts.iter().find_map(|fact| if let Fact::Replicas(pods) = fact { Some(*pods) } else { None });
        match (running, pods.unwrap_or(1)) {
            (Some((job, start)), 0) => {
                timeline.add_pod(job, Lifecycle { start, end: Some(*time) });
                timeline.add((*time).max(start + 1), job, Fact::Deleted);
                running = None;
            }
            (None, pods @ 1..) => {
                let job =
                    timeline.object(if *kind == Kind::Pod { Kind::Pod } else { Kind::Job(pods) }, namespace, name);
                timeline.container(job, MAIN_CONTAINER);
                // A fraction of a second puts it after the end of a run before it.
                let requests = facts.iter().filter(|fact| matches!(fact, Fact::Request(..)));
                requests.chain(&[Fact::Exists]).for_each(|fact| timeline.add_within_second(*time, 1, job, *fact));
                running = Some((job, *time));
            }
            _ => {}
        }
    }
    if let Some((job, start)) = running {
        timeline.add_pod(job, Lifecycle { start, end: None });
    }
}
