//! Tables for the terminal, Markdown and CSV. Users' text stays text in each.

mod csv_file;
mod experiment;
mod number;
mod table;

pub use self::csv_file::{RESULTS_HEADER, records_csv, results_csv};
pub use self::experiment::{MARKDOWN_HEADER, results_markdown, results_terminal};
pub use self::number::plain_number;
pub use self::table::{Table, printable};
