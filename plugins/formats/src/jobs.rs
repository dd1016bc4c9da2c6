//! The `jobs` format: a row is a Job, with its start and its end or duration.

use skx_core::{Lifecycle, Notes, Requests, Resource};

use crate::input::Input;
use crate::table::{Dialect, Layout, Row, TimeColumn, is_no_value};
use crate::timeline::{Fact, Kind, Timeline};

pub const COLUMNS: [&str; 8] = ["start", "group", "pods", "cpu", "memory", "gpu", "end", "duration"];
const FIRST_REQUEST: usize = 3;
const END: usize = 6;
const DURATION: usize = 7;
/// A log of this many Jobs ends at its last start. The time after that would look like a cluster that gets no work.
const LONG_LOG: usize = 100;

/// Sorted by their fields, Jobs get the same names in whatever order the rows are.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Job {
    start: i64,
    /// `None` if it still ran.
    end: Option<i64>,
    group: String,
    pods: u32,
    requests: [i64; 3],
}

enum Ending {
    /// The next time of the column `end`.
    At,
    After(i64),
    Unknown,
}

/// Adds the Jobs of one file.
pub fn read(dialect: Dialect<'_>, input: Input<'_>, jobs: &mut Vec<Job>, notes: &mut Notes) -> Result<(), String> {
    let (table, layout) = Layout::open(input, dialect, COLUMNS, END, notes)?;
    let [_, group, pods, .., end, duration] = layout.columns;
    if end.is_some() && duration.is_some() {
        notes.add("there are both ends and durations; a duration counts only in a row without an end".to_owned());
    }
    let suffixes =
        [layout.suffix(FIRST_REQUEST)?, layout.suffix(FIRST_REQUEST + 1)?, layout.suffix(FIRST_REQUEST + 2)?];
    let unit = layout.duration_unit(DURATION)?;
    // Starts and ends are one column of times, so that they settle the order of dates together.
    let (mut times, mut rows) = (TimeColumn::default(), Vec::new());
    table.each_row(notes, |row, notes| {
        let filled = |column: Option<usize>| column.filter(|&column| has_value(row, column));
        layout.push_time(row, &mut times)?;
        let ending = match (filled(end), filled(duration)) {
            (Some(column), _) => layout.push_time_in(column, row, &mut times).map(|()| Ending::At)?,
            (None, Some(column)) => Ending::After(row.required(column, |text| layout.duration(text, unit))?),
            (None, None) => Ending::Unknown,
        };
        if layout.columns[1..END].iter().flatten().any(|&column| is_no_value(&row.text(column))) {
            notes.count("rows have a cell such as NaN or n/a, which is taken as empty", || row.place());
        }
        let mut requests = Requests::NONE;
        for (index, resource) in Resource::ALL.into_iter().enumerate() {
            if let Some(column) = filled(layout.columns[FIRST_REQUEST + index]) {
                let quantity = |text: &str| layout.quantity(resource, suffixes[index], text);
                let parse =
                    |text: &str| quantity(text).and_then(|(number, suffix)| resource.parse(&(number + &suffix)));
                requests[resource] = row.required(column, parse)?;
            }
        }
        if (1..1 << 20).contains(&requests[Resource::Memory]) {
            notes.count("rows have under 1Mi of memory, since a bare number is bytes", || row.place());
        }
        let pods = filled(pods).map_or(Ok(1), |column| row.required(column, |text| layout.replicas(text)))?;
        if pods == 0 {
            return Err("a Job needs one pod or more".to_owned());
        }
        let group = filled(group).map_or("default".to_owned(), |column| row.text(column));
        rows.push((row.line(), ending, Job { start: 0, end: None, group, pods, requests: requests.0 }));
        Ok(())
    })?;
    let mut times = layout.resolve_times(times, notes)?.seconds.into_iter();
    for (line, ending, job) in rows {
        let start = times.next().unwrap_or_default();
        let end = match ending {
            Ending::At => times.next(),
            Ending::After(seconds) => Some(start.saturating_add(seconds)),
            Ending::Unknown => None,
        };
        let place = || format!("line {line}");
        match end {
            Some(end) if end < start => return Err(format!("{}: the Job ends before it starts", place())),
            Some(end) if end == start => notes.count("Jobs last for no time, and are given a second", place),
            None => notes.count("Jobs have no end, and run for as long as the trace", place),
            Some(_) => {}
        }
        jobs.push(Job { start, end: end.map(|end| end.max(start.saturating_add(1))), ..job });
    }
    Ok(())
}

fn has_value(row: &Row<'_>, column: usize) -> bool {
    let text = row.text(column);
    !text.is_empty() && !is_no_value(&text)
}

/// Makes each a Job in the namespace of its group.
pub fn add(mut jobs: Vec<Job>, timeline: &mut Timeline, notes: &mut Notes) {
    jobs.sort_unstable();
    let last_start = jobs.last().map(|job| job.start).filter(|_| jobs.len() >= LONG_LOG);
    for (number, Job { start, end, group, pods, requests }) in (1..).zip(jobs) {
        let name = format!("job-{number}");
        let job = timeline.object(Kind::Job(pods), &group, &name);
        timeline.add_requests(start, job, Requests(requests));
        timeline.add_pod(job, Lifecycle { start, end });
        match end {
            Some(end) if last_start.is_some_and(|last| end > last) => {
                notes.count(
                    "Jobs end after the last start, where the trace ends; their pods keep their lifetimes",
                    || name,
                );
            }
            Some(end) => timeline.add(end, job, Fact::Deleted),
            None => {}
        }
    }
}
