//! Reads CSV as people save it: any common delimiter and encoding, with titles, empty rows and repeated headers.

mod labels;
mod layout;
mod numbers;
mod odd_times;
mod remedy;
mod times;

use std::borrow::Cow;
use std::io;

use csv::ByteRecord;
use skx_core::Notes;

pub use self::labels::Labels;
pub use self::layout::{ALL_COLUMNS, Dialect, Layout, UNUSED_COLUMNS, is_no_value, name_from_file};
pub use self::numbers::DecimalMark;
pub use self::odd_times::is_night_of_clock_change;
pub use self::remedy::Remedy;
pub use self::times::{DateOrder, TimeColumn, TimeUnit, Times, distinct, read_date};
use crate::input::Input;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The header is looked for in this many rows.
const TITLE_ROWS: usize = 50;

/// A table whose header, if it has one, has been read.
pub struct Table<'a> {
    reader: csv::Reader<Input<'a>>,
    /// As in the file.
    pub header: Vec<String>,
    delimiter: u8,
    shown_mark: Option<DecimalMark>,
    record: ByteRecord,
}

/// One row that is not empty.
pub struct Row<'a> {
    record: &'a ByteRecord,
    /// All its cells, if they are UTF-8. Checking that once is quicker than cell by cell.
    utf8: Option<&'a str>,
    header: &'a [String],
    mark: (DecimalMark, bool),
}

/// A name without its case, spacing or a unit in brackets.
fn plain_name(name: &str) -> String {
    let name = name.split(['(', '[']).next().unwrap_or_default().to_lowercase();
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// UTF-8, or else the Windows encoding that spreadsheets fall back on.
fn text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0, Into::into)
}

fn cell(record: &ByteRecord, column: usize) -> Cow<'_, str> {
    match text(record.get(column).unwrap_or_default()) {
        Cow::Borrowed(whole) => bare(whole).into(),
        Cow::Owned(whole) => bare(&whole).to_owned().into(),
    }
}

/// A cell without what is around its value.
#[inline]
fn bare(whole: &str) -> &str {
    let is_plain = |end: Option<&u8>| end.is_none_or(u8::is_ascii_alphanumeric);
    if is_plain(whole.as_bytes().first()) && is_plain(whole.as_bytes().last()) { whole } else { unwrapped(whole) }
}

fn unwrapped(whole: &str) -> &str {
    let is_blank = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{1a}' | '\0');
    let trimmed = whole.trim_matches(is_blank);
    // Quotes survive after a space, and spreadsheets mark text as ="..." or with an apostrophe.
    let unquoted = trimmed.strip_prefix("=\"").or(trimmed.strip_prefix('"')).and_then(|inner| inner.strip_suffix('"'));
    unquoted.unwrap_or(trimmed).trim_start_matches('\'').trim_matches(is_blank)
}

fn cells(record: &ByteRecord) -> Vec<String> {
    (0..record.len()).map(|column| cell(record, column).into_owned()).collect()
}

fn reader<R: io::Read>(input: R, delimiter: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(input)
}

impl<'a> Table<'a> {
    /// Finds the header: the first row that has, for each of `needed`, one of its names.
    fn open(input: Input<'a>, needed: &[&[&str]], remedy: Option<Remedy>, notes: &mut Notes) -> Result<Self, String> {
        let mut input = input.into_text()?;
        let head = input.peek().map_err(|error| error.to_string())?;
        let mut best: Option<(usize, usize, u8, Vec<String>)> = None;
        for delimiter in DELIMITERS {
            for (index, record) in
                reader(head, delimiter).byte_records().take(TITLE_ROWS).map_while(Result::ok).enumerate()
            {
                let names: Vec<String> = cells(&record).iter().map(|name| plain_name(name)).collect();
                let found = needed
                    .iter()
                    .filter(|choices| choices.iter().any(|choice| names.contains(&plain_name(choice))))
                    .count();
                let is_better = |(most, .., cells): &(usize, usize, u8, Vec<String>)| {
                    found > *most || (found == 0 && *most == 0 && names.len() > cells.len())
                };
                if best.as_ref().is_none_or(is_better) {
                    best = Some((found, index, delimiter, cells(&record)));
                }
            }
        }
        let (found, title_rows, delimiter, header) = best.ok_or("the file is empty")?;
        if found == 0 && header.iter().any(|cell| cell.parse::<f64>().is_ok() || read_date(cell).is_some()) {
            let names: Vec<&str> = needed.iter().filter_map(|choices| choices.first().copied()).collect();
            return Err(format!(
                "a header row is needed, and the file seems to begin with data; add a first line that names the \
                 columns, among them {}",
                names.join(", ")
            ));
        }
        let first_rows = reader(head, delimiter).into_byte_records().map_while(Result::ok).skip(title_rows + 1);
        let shown_mark = DecimalMark::shown_by(first_rows.flat_map(|record| cells(&record)));
        let mut table =
            Self { reader: reader(input, delimiter), header, delimiter, shown_mark, record: ByteRecord::new() };
        for choices in needed {
            if choices.iter().all(|choice| table.columns_named(choice).next().is_none()) {
                let header: String = table.header.join(", ").chars().take(300).collect();
                return Err(format!(
                    "there is no column `{}`; the header seems to be: {header}{}",
                    choices.join("` or `"),
                    remedy.zip(choices.first()).map_or("", |(remedy, column)| remedy.for_missing(column))
                ));
            }
        }
        for index in 0..=title_rows {
            table.advance()?;
            if index < title_rows && !table.row().is_blank() {
                notes.count("rows above the header are skipped", || table.row().place());
            }
        }
        Ok(table)
    }

    /// Opens a table that must have all of these columns, and gives their places.
    pub fn with_columns<const N: usize>(
        input: Input<'a>,
        names: [&str; N],
        notes: &mut Notes,
    ) -> Result<(Self, [usize; N]), String> {
        let table = Self::open(input, &names.iter().map(std::slice::from_ref).collect::<Vec<_>>(), None, notes)?;
        let mut columns = [0; N];
        for (column, name) in columns.iter_mut().zip(names) {
            *column = table.find(name)?.unwrap_or_default();
        }
        Ok((table, columns))
    }

    /// A comma-separated table with no header.
    pub fn headerless(input: Input<'a>) -> Result<Self, String> {
        Ok(Self {
            reader: reader(input.into_text()?, b','),
            header: Vec::new(),
            delimiter: b',',
            shown_mark: None,
            record: ByteRecord::new(),
        })
    }

    fn columns_named(&self, name: &str) -> impl Iterator<Item = usize> {
        let name = plain_name(name);
        (0..self.header.len()).filter(move |&column| plain_name(&self.header[column]) == name)
    }

    /// The same as [`Table::find`], but it tells `web (eu)` from `web (us)`.
    fn find_exactly(&self, name: &str) -> Result<Option<usize>, String> {
        match (0..self.header.len()).filter(|&column| self.header[column] == name).collect::<Vec<_>>()[..] {
            [only] => Ok(Some(only)),
            _ => self.find(name),
        }
    }

    /// The column with this name, if there is one.
    pub fn find(&self, name: &str) -> Result<Option<usize>, String> {
        match self.columns_named(name).collect::<Vec<_>>()[..] {
            [first, second, ..] => Err(format!("columns {} and {} are both called `{name}`", first + 1, second + 1)),
            ref found => Ok(found.first().copied()),
        }
    }

    /// The decimal mark that the first rows show, or else the one that goes with the delimiter, and whether they show it.
    pub fn decimal_mark(&self) -> (DecimalMark, bool) {
        let usual = if self.delimiter == b';' { DecimalMark::Comma } else { DecimalMark::Point };
        (self.shown_mark.unwrap_or(usual), self.shown_mark.is_some())
    }

    fn advance(&mut self) -> Result<bool, String> {
        let line = self.reader.position().line();
        self.reader.get_mut().allow_row();
        self.reader.read_byte_record(&mut self.record).map_err(|error| format!("line {line}: {error}"))
    }

    fn row(&self) -> Row<'_> {
        let utf8 = str::from_utf8(self.record.as_slice()).ok();
        Row { record: &self.record, utf8, header: &self.header, mark: self.decimal_mark() }
    }

    /// Calls `read` with each row of data. Its errors are given the line.
    pub fn each_row(
        mut self,
        notes: &mut Notes,
        mut read: impl FnMut(&Row<'_>, &mut Notes) -> Result<(), String>,
    ) -> Result<(), String> {
        let width = self.header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        while self.advance()? {
            let row = self.row();
            let is_header =
                width > 0 && (0..width).all(|column| row.cell(column).eq_ignore_ascii_case(&self.header[column]));
            if is_header || row.cell(0).starts_with("# ") {
                notes.count("repeated headers and comments are skipped", || row.place());
            } else if !row.is_blank() {
                let is_ragged =
                    row.len() < width || (self.header.len()..row.len()).any(|column| !row.text(column).is_empty());
                if width > 0 && is_ragged {
                    return Err(format!("{}: the row has {} cells, and the header {width}", row.place(), row.len()));
                }
                read(&row, notes).map_err(|cause| format!("{}: {cause}", row.place()))?;
            }
        }
        Ok(())
    }
}

impl Row<'_> {
    pub fn len(&self) -> usize {
        self.record.len()
    }

    fn is_blank(&self) -> bool {
        (0..self.len()).all(|column| self.cell(column).is_empty())
    }

    pub fn line(&self) -> u64 {
        self.record.position().map_or(0, csv::Position::line)
    }

    pub fn place(&self) -> String {
        format!("line {}", self.line())
    }

    pub fn text(&self, column: usize) -> String {
        self.cell(column).into_owned()
    }

    /// The same, and seldom a copy.
    #[inline]
    pub fn cell(&self, column: usize) -> Cow<'_, str> {
        let whole = self.utf8.zip(self.record.range(column)).and_then(|(row, range)| row.get(range));
        whole.map_or_else(|| cell(self.record, column), |whole| bare(whole).into())
    }

    /// A cell as it is in the file.
    pub fn bytes(&self, column: usize) -> &[u8] {
        self.record.get(column).unwrap_or_default()
    }

    /// Reads a cell with `parse`, whose error is given the column. An empty cell is `None`.
    pub fn optional<T>(
        &self,
        column: usize,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, String> {
        let text = self.cell(column);
        (!text.is_empty())
            .then(|| parse(&text))
            .transpose()
            .map_err(|cause| format!("{}: {cause}", self.column_name(column)))
    }

    pub fn required<T>(&self, column: usize, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, String> {
        self.optional(column, parse)?.ok_or_else(|| format!("{} is empty", self.column_name(column)))
    }

    /// Like [`Row::optional`], but `parse` gets the number plainly spelled.
    pub fn optional_number<T>(&self, column: usize, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>, String> {
        self.optional(column, |text| parse(&self.mark.0.normalise(self.mark.1, text, None)?))
    }

    pub fn required_number<T>(&self, column: usize, parse: fn(&str) -> Result<T, String>) -> Result<T, String> {
        self.required(column, |text| parse(&self.mark.0.normalise(self.mark.1, text, None)?))
    }

    fn column_name(&self, column: usize) -> String {
        self.header.get(column).map_or_else(|| format!("column {}", column + 1), |name| format!("`{name}`"))
    }
}
