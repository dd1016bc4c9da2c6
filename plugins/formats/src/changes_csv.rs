//! The `csv` format: a row gives a workload's values from its time on.

use skx_core::{Notes, Resource};

use crate::input::Input;
use crate::table::{Dialect, Layout, Row, TimeColumn, is_no_value};
use crate::timeline::{Fact, Kind, MAIN_CONTAINER, Timeline};

pub const COLUMNS: [&str; 7] = ["time", "workload", "namespace", "replicas", "cpu", "memory", "gpu"];
const FIRST_VALUE: usize = 3;

/// With no column of workloads, the file is the one called `stem`.
pub fn read(
    dialect: Dialect<'_>,
    stem: &str,
    input: Input<'_>,
    timeline: &mut Timeline,
    notes: &mut Notes,
) -> Result<(), String> {
    let (table, layout) = Layout::open(input, dialect, COLUMNS, FIRST_VALUE, notes)?;
    let suffixes = [layout.suffix(4)?, layout.suffix(5)?, layout.suffix(6)?];
    let (mut times, mut facts, mut rows) = (TimeColumn::default(), Vec::new(), 0);
    table.each_row(notes, |row, notes| {
        layout.push_time(row, &mut times)?;
        let name = layout.columns[1].map(|column| row.required(column, |name| Ok(name.to_owned()))).transpose()?;
        let namespace = layout.columns[2].map(|column| row.text(column)).filter(|namespace| !namespace.is_empty());
        let object = timeline.object(
            Kind::Deployment,
            namespace.as_deref().unwrap_or("default"),
            name.as_deref().unwrap_or(stem),
            notes,
        );
        timeline.container(object, MAIN_CONTAINER);
        let own = facts_of(row, &layout, suffixes, notes)?;
        if own.iter().any(|fact| matches!(fact, Fact::Request(_, Resource::Memory, 1..=0xf_ffff))) {
            notes.count("rows have under 1Mi of memory, since a bare number is bytes", || row.place());
        }
        if own.is_empty() {
            notes.count("rows have no value, and change nothing", || row.place());
        }
        facts.extend(own.into_iter().map(|fact| (rows, object, fact)));
        rows += 1;
        Ok(())
    })?;
    let times = layout.resolve_times(times, notes)?;
    times.iter().for_each(|&time| timeline.cover(time));
    facts.into_iter().for_each(|(row, object, fact)| timeline.add(times[row], object, fact));
    Ok(())
}

fn facts_of(
    row: &Row<'_>,
    layout: &Layout<'_, 7>,
    suffixes: [&str; 3],
    notes: &mut Notes,
) -> Result<Vec<Fact>, String> {
    let mut facts = Vec::new();
    let present =
        layout.columns[FIRST_VALUE..].iter().enumerate().filter_map(|(index, column)| Some((index, (*column)?)));
    for (index, column) in present {
        let read = |text: &str| match index.checked_sub(1).map(|resource| Resource::ALL[resource]) {
            None => layout.replicas(text).map(Fact::Replicas),
            Some(resource) => {
                let (number, suffix) = layout.quantity(resource, suffixes[resource as usize], text)?;
                Ok(Fact::Request(0, resource, resource.parse(&(number + &suffix))?))
            }
        };
        if is_no_value(&row.text(column)) {
            notes.count("cells such as NaN or n/a leave their value as it was", || row.place());
        } else {
            facts.extend(row.optional(column, read)?);
        }
    }
    Ok(facts)
}
