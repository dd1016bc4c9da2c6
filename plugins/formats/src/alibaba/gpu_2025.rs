//! `alibaba-gpu-2025`: a row is an instance, and each application and role is a Deployment.

use std::path::PathBuf;

use skx_core::{Notes, Requests, Result};

use super::population::Population;
use super::{GIB, amount, check_order, request, time};
use crate::input::each_file;
use crate::table::Table;
use crate::timeline::Timeline;

const COLUMNS: [&str; 7] =
    ["app_name", "role", "cpu_request", "memory_request", "gpu_request", "creation_time", "deletion_time"];

pub fn read(paths: &[PathBuf], timeline: &mut Timeline, notes: &mut Notes) -> Result<()> {
    let mut population = Population::default();
    each_file(paths, |_, input| {
        let (table, [app, role, cpu, memory, gpu, created, deleted]) = Table::with_columns(input, COLUMNS, notes)?;
        table.each_row(notes, |row, notes| {
            let name = |column| row.required(column, |text| Ok(text.to_lowercase().replace('_', "-")));
            let requested = |column, unit| row.required_number(column, amount).map(|amount| request(amount, unit));
            let (start, end) = (row.optional_number(created, time)?.unwrap_or(0), row.optional_number(deleted, time)?);
            check_order(start, end)?;
            if end == Some(start) {
                notes.count("instances live for no time, and change nothing", || row.place());
            }
            let requests = Requests([requested(cpu, 1000.0)?, requested(memory, GIB)?, requested(gpu, 1000.0)?]);
            population.add(format!("{}-{}", name(app)?, name(role)?), requests, start, end);
            Ok(())
        })
    })?;
    population.finish(timeline, notes);
    Ok(())
}
