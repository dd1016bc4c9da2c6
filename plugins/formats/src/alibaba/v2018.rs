//! `alibaba-2018`: `container_meta` gives a Deployment for each application, and `batch_task` a Job for each task.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use skx_core::{ABSENT, Lifecycle, Notes, Requests, Result};

use super::population::Population;
use super::{GIB, NAMESPACE, check_order, number, request, time};
use crate::input::each_file;
use crate::table::{Row, Table};
use crate::timeline::{Fact, Kind, Timeline};

struct Container {
    application: String,
    requests: Requests,
    first_seen: i64,
    stopped: Option<i64>,
}

pub fn read(paths: &[PathBuf], timeline: &mut Timeline, notes: &mut Notes) -> Result<()> {
    let (mut containers, mut tasks) = (BTreeMap::new(), HashSet::new());
    each_file(paths, |_, input| {
        Table::headerless(input)?.each_row(notes, |row, notes| match row.len() {
            _ if matches!(&*row.text(0), "container_id" | "task_name") => Ok(()),
            8 => add_container(row, &mut containers, notes),
            9 => add_task(row, &mut tasks, timeline, notes),
            cells => Err(format!("the row has {cells} cells; container_meta has 8, and batch_task has 9")),
        })
    })?;
    let mut population = Population::default();
    for (_, Container { application, requests, first_seen, stopped }) in containers {
        population.add(application, requests, first_seen, stopped);
    }
    population.finish(timeline, notes);
    notes.add("memory is a share of an undisclosed size, and each of its 100 units is taken as 1Gi".to_owned());
    Ok(())
}

/// CPU is 100 a core. Memory is normalised, with -1 and 101 for invalid.
fn requests(row: &Row<'_>, cpu: usize, memory: usize, notes: &mut Notes) -> Result<Requests, String> {
    let (cpu, memory) = (
        row.optional_number(cpu, number)?.filter(|cpu| *cpu >= 0.0),
        row.optional_number(memory, number)?.filter(|share| (0.0..=100.0).contains(share)),
    );
    if cpu.is_none() || memory.is_none() {
        notes.count("rows have an empty or invalid request, which is left unset", || row.place());
    }
    Ok(Requests([request(cpu.unwrap_or(0.0), 10.0), request(memory.unwrap_or(0.0), GIB), ABSENT]))
}

fn add_container(row: &Row<'_>, containers: &mut BTreeMap<String, Container>, notes: &mut Notes) -> Result<(), String> {
    let (now, application) = (row.required_number(2, time)?, row.required(3, |name| Ok(name.replace('_', "-")))?);
    let fresh = Container { application, requests: requests(row, 5, 7, notes)?, first_seen: now, stopped: None };
    let container = containers.entry(row.required(0, |id| Ok(id.to_owned()))?).or_insert(fresh);
    container.first_seen = container.first_seen.min(now);
    if row.text(4) == "stopped" {
        container.stopped = Some(container.stopped.map_or(now, |stopped| stopped.min(now)));
    }
    Ok(())
}

fn add_task(
    row: &Row<'_>,
    tasks: &mut HashSet<String>,
    timeline: &mut Timeline,
    notes: &mut Notes,
) -> Result<(), String> {
    let name = format!("{}-{}", row.text(2), row.text(0));
    if !tasks.insert(name.clone()) {
        notes.count("rows repeat a task, and are skipped", || row.place());
        return Ok(());
    }
    // A task that had not finished has the end 0.
    let (start, end) = (row.required_number(5, time)?, row.optional_number(6, time)?.filter(|end| *end > 0));
    check_order(start, end)?;
    let pods = row.optional_number(1, time)?.unwrap_or(1).clamp(1, i32::MAX.into()) as u32;
    let job = timeline.object(Kind::Job(pods), NAMESPACE, &name, notes);
    timeline.add_requests(start, job, requests(row, 7, 8, notes)?);
    timeline.add_pod(job, Lifecycle { start, end });
    if let Some(end) = end {
        timeline.add(end.max(start + 1), job, Fact::Deleted);
    }
    Ok(())
}
