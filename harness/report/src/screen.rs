//! An experiment's results as plain text.

use skx_core::Results;

use crate::answer::{Paragraph, answer};
use crate::experiment::{LEGEND, means, plain_means};
use crate::leaderboard::{LEADERBOARD_LEGEND, leaderboard_tables, short_leaderboard_tables};
use crate::number::with_margin;
use crate::ranking::{RANKING_LEGEND, short_tables, with_legends};
use crate::table::{Table, printable, shortened};

const COLUMNS: usize = 120;
/// Of a screen of 60, which the command's last lines and its notes share.
const LINES: usize = 54;
/// The answer leaves at least this many to the tables, and its later paragraphs leave up to twice that.
const TABLE_LINES: usize = 13;
/// A table is not cut down to less than its title, its header and three rows.
const MIN_TABLE_LINES: usize = 5;
const MAX_NAME_LENGTH: usize = 44;

/// Printable, in lines that fit the screen. With a `bullet`, the later lines are indented by as much.
pub fn wrapped(bullet: &str, text: &str) -> String {
    let indent = " ".repeat(bullet.len());
    let options = textwrap::Options::new(COLUMNS).initial_indent(bullet).subsequent_indent(&indent);
    textwrap::fill(&printable(text), options.word_splitter(textwrap::WordSplitter::NoHyphenation)) + "\n"
}

fn paragraph_text(paragraph: &Paragraph) -> String {
    wrapped("", &paragraph.heading) + &paragraph.points.iter().map(|point| wrapped("- ", point)).collect::<String>()
}

/// Every table, and then the answer, where the eye falls.
pub fn results_in_full(results: &Results) -> String {
    let longer_side = |mean: f64, (low, high): (f64, f64)| with_margin(mean, (mean - low).max(high - mean));
    let mut parts: Vec<String> =
        results.tables.iter().map(|table| means(results, table, longer_side).to_terminal()).collect();
    parts.push(
        wrapped("", LEGEND) + "± is the longer side of an interval; the files have both ends, and effect sizes.\n",
    );
    parts.extend(with_legends(results).iter().map(Table::to_terminal));
    parts.extend(answer(results).iter().map(paragraph_text));
    parts.extend(leaderboard_tables(results).iter().map(Table::to_terminal));
    parts.join("\n")
}

/// A leaderboard, or else the answer and as much of the ranking as fits. Without a ranking, the means stand in for it.
pub fn results_on_one_screen(results: &Results) -> String {
    let mut screen = Screen::default();
    if !results.leaderboard.is_empty() {
        let legend = wrapped("", LEADERBOARD_LEGEND);
        screen.parts.push(wrapped("", &results.description.split_whitespace().collect::<Vec<_>>().join(" ")));
        screen.parts.extend(results.tuning.iter().map(|tuning| wrapped("", tuning)));
        short_leaderboard_tables(results).into_iter().for_each(|table| screen.add_table(table, legend.lines().count()));
        return screen.parts.join("\n") + &legend;
    }
    let tables = results.ranking.as_ref().map_or(Vec::new(), |ranking| short_tables(results, ranking));
    let wanted = tables.iter().map(|table| table.rows.len() + 4).sum::<usize>().clamp(TABLE_LINES, 2 * TABLE_LINES);
    for paragraph in answer(results) {
        let text = paragraph_text(&paragraph);
        let room = screen.room().saturating_sub(if screen.parts.is_empty() { TABLE_LINES } else { wanted });
        if screen.parts.is_empty() || text.lines().count() <= room {
            screen.parts.push(text.lines().take(room).flat_map(|line| [line, "\n"]).collect());
        }
    }
    if results.ranking.is_none() {
        results.tables.iter().for_each(|table| screen.add_table(plain_means(results, table), 0));
        return screen.parts.join("\n");
    }
    let legend = wrapped("", RANKING_LEGEND);
    for table in tables {
        screen.add_table(table, legend.lines().count());
    }
    screen.parts.join("\n") + &legend
}

/// Blocks of lines, with an empty line between them.
#[derive(Default)]
struct Screen {
    parts: Vec<String>,
}

impl Screen {
    fn room(&self) -> usize {
        LINES.saturating_sub(self.parts.iter().map(|part| part.lines().count() + 1).sum())
    }

    /// Leaves out the last rows and columns if they do not fit with `reserved` lines to spare.
    fn add_table(&mut self, mut table: Table, reserved: usize) {
        let room = self.room().saturating_sub(reserved);
        if room < MIN_TABLE_LINES.min(table.rows.len() + 2) {
            return;
        }
        table.title = shortened(&table.title, COLUMNS);
        table
            .rows
            .iter_mut()
            .chain([&mut table.header])
            .flatten()
            .for_each(|cell| *cell = shortened(cell, MAX_NAME_LENGTH));
        if table.rows.len() + 2 > room {
            let left_out = table.rows.split_off(room - 3);
            table.notes = vec![format!("and {} more rows", left_out.len())];
        }
        while table.header.len() > 2 && table.to_terminal().lines().any(|line| line.chars().count() > COLUMNS) {
            table.rows.iter_mut().chain([&mut table.header]).for_each(|row| _ = row.pop());
        }
        self.parts.push(table.to_terminal());
    }
}
