//! The `csv` format: a row gives a workload's values from its time on.

use std::collections::HashSet;

use skx_core::{Resource, unknown_name};

use crate::import::{Import, Notes};
use crate::input::Input;
use crate::table::{DecimalMark, Row, Table, TimeColumn, TimeUnit, unit_of};
use crate::timeline::{Fact, Kind, MAIN_CONTAINER, Timeline};

pub const COLUMNS: [&str; 7] = ["time", "workload", "namespace", "replicas", "cpu", "memory", "gpu"];
const TIME_NAMES: [&str; 4] = ["time", "timestamp", "datetime", "date"];
/// What spreadsheets and data frames write for no value.
const NO_VALUE: [&str; 8] = ["nan", "na", "n/a", "#n/a", "null", "none", "-", "\\n"];

/// Where each of [`COLUMNS`] is, and how its cells are read.
struct Layout {
    columns: [Option<usize>; 7],
    /// The Kubernetes suffix of the unit in each request's header.
    suffixes: [&'static str; 3],
    mark: DecimalMark,
    mark_is_certain: bool,
}

pub fn read(
    options: &Import,
    file: &str,
    input: Input<'_>,
    stems: &mut HashSet<String>,
    timeline: &mut Timeline,
    notes: &mut Notes,
) -> Result<(), String> {
    let names = |column: &'static str| match options.columns.get(column) {
        Some(header) => vec![header.as_str()],
        None if column == "time" => TIME_NAMES.to_vec(),
        None => vec![column],
    };
    let (mut needed, values) = (vec![names("time")], COLUMNS[3..].iter().flat_map(|column| names(column)).collect());
    needed.push(values);
    needed.extend(options.columns.values().map(|header| vec![header.as_str()]));
    let table = Table::open(input, &needed.iter().map(Vec::as_slice).collect::<Vec<_>>(), notes)?;
    let mut columns = [None; 7];
    for (slot, column) in columns.iter_mut().zip(COLUMNS) {
        *slot = names(column).into_iter().find_map(|name| table.find(name).transpose()).transpose()?;
    }
    let unused: Vec<&str> = (0..table.header.len())
        .filter(|column| !columns.contains(&Some(*column)))
        .map(|column| &*table.header[column])
        .filter(|name| !name.is_empty())
        .collect();
    if !unused.is_empty() {
        notes.add(format!("these columns are not used: {}", unused.join(", ")));
    }
    let header = |column: usize| columns[column].map_or("", |place| &table.header[place]);
    let suffixes = [suffix_of(header(4))?, suffix_of(header(5))?, suffix_of(header(6))?];
    let header_unit = unit_of(header(0)).and_then(|unit| serde_json::from_value(unit.to_lowercase().into()).ok());
    let (mark, mark_is_certain) = options.decimal.map_or(table.decimal_mark(), |mark| (mark, true));
    let layout = Layout { columns, suffixes, mark, mark_is_certain };
    let stem = file.rsplit(['/', '\\']).next().unwrap_or(file).trim_end_matches(".gz");
    let stem = stem.rsplit_once('.').map_or(stem, |(stem, _)| stem);
    // Two files of one name, in two folders, are two workloads.
    let stem = if stems.insert(stem.to_owned()) { stem } else { file };

    let (mut times, mut facts, mut rows) = (TimeColumn::default(), Vec::new(), 0);
    table.each_row(notes, |row, notes| {
        row.required(layout.columns[0].unwrap_or_default(), |text| {
            times
                .push(text, layout.number(text).ok(), row.line())
                .or_else(|cause| layout.mark.normalise(layout.mark_is_certain, text).and(Err(cause)))
        })?;
        let name = layout.columns[1].map(|column| row.required(column, |name| Ok(name.to_owned()))).transpose()?;
        let namespace = layout.columns[2].map(|column| row.text(column)).filter(|namespace| !namespace.is_empty());
        let object = timeline.object(
            Kind::Deployment,
            namespace.as_deref().unwrap_or("default"),
            name.as_deref().unwrap_or(stem),
            notes,
        );
        timeline.container(object, MAIN_CONTAINER);
        let own = layout.facts(row, notes)?;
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
    let (times, unit) = times.resolve(options.date_order, options.time_unit.or(header_unit))?;
    if unit != TimeUnit::S && options.time_unit.is_none() {
        notes.add(format!("times are taken to be in {}", format!("{unit:?}").to_lowercase()));
    }
    times.iter().for_each(|&time| timeline.cover(time));
    facts.into_iter().for_each(|(row, object, fact)| timeline.add(times[row], object, fact));
    Ok(())
}

/// Adds the option that settles an error, for those that this format has one for.
pub fn with_remedy(cause: String) -> String {
    match cause {
        _ if cause.starts_with("there is no column") => format!("{cause}. Map another with --column NAME=HEADER"),
        _ if cause.ends_with("a thousands separator") => format!("{cause}; pass --decimal point or --decimal comma"),
        _ => cause,
    }
}

/// The Kubernetes suffix for a unit as people write it.
fn kubernetes_suffix(unit: &str) -> Option<&'static str> {
    let known = [
        ("cores", ""),
        ("core", ""),
        ("vcpu", ""),
        ("bytes", ""),
        ("b", ""),
        ("count", ""),
        ("millicores", "m"),
        ("kb", "k"),
        ("mb", "M"),
        ("gb", "G"),
        ("tb", "T"),
    ];
    let binary = ["Ki", "Mi", "Gi", "Ti"]
        .into_iter()
        .find(|suffix| suffix.eq_ignore_ascii_case(unit.trim_end_matches(['B', 'b'])));
    binary
        .or(known.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(unit)).map(|(_, suffix)| suffix))
        .or((unit == "m").then_some("m"))
}

fn suffix_of(header: &str) -> Result<&'static str, String> {
    let unknown = |unit: &str| {
        format!(
            "`{header}`: {}",
            unknown_name("unit", unit, ["cores", "millicores", "bytes", "MiB", "GiB", "MB", "GB"])
        )
    };
    unit_of(header).map_or(Ok(""), |unit| kubernetes_suffix(unit).ok_or_else(|| unknown(unit)))
}

impl Layout {
    fn number(&self, text: &str) -> Result<f64, String> {
        let number = self.mark.normalise(self.mark_is_certain, text)?.parse::<f64>().ok();
        number.filter(|number| number.is_finite()).ok_or_else(|| format!("`{text}` is not a number"))
    }

    fn replicas(&self, text: &str) -> Result<u32, String> {
        // A count is seldom written with three decimals, so 1.000 must be clear under either mark.
        for mark in [DecimalMark::Point, DecimalMark::Comma] {
            mark.normalise(self.mark_is_certain, text)?;
        }
        let number = self.number(text)?;
        let is_count = number.fract() == 0.0 && (0.0..=f64::from(i32::MAX)).contains(&number);
        is_count.then_some(number as u32).ok_or_else(|| format!("`{text}` is not a whole number of replicas"))
    }

    fn request(&self, resource: Resource, text: &str) -> Result<i64, String> {
        let plain = self.mark.normalise(self.mark_is_certain, text)?;
        let number = plain.trim_end_matches(char::is_alphabetic);
        let suffix = match &plain[number.len()..] {
            "" => self.suffixes[resource as usize],
            unit => kubernetes_suffix(unit).unwrap_or(unit),
        };
        if resource == Resource::Memory && suffix == "m" && number.parse::<f64>().is_ok() {
            return Err(format!("`{text}` is thousandths of a byte; write M or Mi"));
        }
        if resource != Resource::Memory && suffix == "M" {
            return Err(format!("`{text}` is millions; write m for thousandths"));
        }
        resource.parse(&format!("{number}{suffix}"))
    }

    fn facts(&self, row: &Row<'_>, notes: &mut Notes) -> Result<Vec<Fact>, String> {
        let mut facts = Vec::new();
        for (index, column) in
            self.columns[3..].iter().enumerate().filter_map(|(index, column)| Some((index, (*column)?)))
        {
            let read = |text: &str| match index.checked_sub(1).map(|resource| Resource::ALL[resource]) {
                None => self.replicas(text).map(Fact::Replicas),
                Some(resource) => self.request(resource, text).map(|amount| Fact::Request(0, resource, amount)),
            };
            if NO_VALUE.contains(&&*row.text(column).to_lowercase()) {
                notes.count("cells such as NaN or n/a leave their value as it was", || row.place());
            } else {
                facts.extend(row.optional(column, read)?);
            }
        }
        Ok(facts)
    }
}
