//! Fits a table into one column at 8 pt. Scores that do not fit side by side go into further blocks, and nothing shrinks.

use std::ops::Range;

use crate::latex::latex_text;
use crate::table::shortened;

/// How each file in `tables` begins.
pub(crate) const PAPER_SIGNATURE: &str = "% A table for a paper, written by skx.";
/// In points. A column of LaTeX's two-column article, which is narrower than those of IEEE and ACM.
const COLUMN_WIDTH: f64 = 229.0;
const GAP: f64 = 5.0;
/// A longer name is broken into lines.
const MAX_NAME_WIDTH: f64 = 135.0;
/// A float must fit a page with its caption and its notes.
const MAX_LINES: usize = 42;
/// LaTeX stops if more than 52 floats wait for a page.
const FLOATS_AT_ONCE: usize = 32;
const MAX_HEADING: usize = 24;
/// Each word of a comparison, and its sign.
const MARKS: [(&str, &str); 4] = [("better", "+"), ("worse", "-"), ("lower", r"\downarrow"), ("higher", r"\uparrow")];

pub(crate) struct PaperTable {
    pub title: String,
    /// Above the names of the rows.
    pub corner: String,
    pub rows: Vec<String>,
    pub columns: Vec<Column>,
    /// Holds for any part of the table. The other notes are given only where they apply.
    pub note: String,
    pub interval_note: String,
    /// Follows the words of the marks.
    pub mark_note: String,
}

pub(crate) struct Column {
    pub name: String,
    pub cells: Vec<Cell>,
    pub notes: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Cell {
    pub value: String,
    pub interval: String,
    /// One of the words of [`MARKS`].
    pub mark: Option<&'static str>,
    pub is_best: bool,
}

impl Cell {
    pub fn plain(value: &str) -> Self {
        Self { value: value.to_owned(), ..Self::default() }
    }

    fn sign(&self) -> Option<&'static str> {
        MARKS.iter().find(|(word, _)| Some(*word) == self.mark).map(|(_, sign)| *sign)
    }
}

/// An upper bound in points, for Computer Modern at 8 pt. Times and Libertine are narrower.
fn width(text: &str) -> f64 {
    let of = |character: char| match character {
        'i' | 'l' | 'j' | 'f' | '.' | ',' | ' ' | '[' | ']' | '-' | '\'' => 2.9,
        'r' | 's' | 't' | '(' | ')' => 3.4,
        '0'..='9' | '/' | '_' | 'a' | 'c' | 'e' | 'g' | 'o' | 'z' => 4.3,
        'm' | 'w' => 7.1,
        'a'..='z' => 4.8,
        _ => 8.8,
    };
    let minus_signs = text.match_indices('-').filter(|(at, _)| *at == 0 || text[..*at].ends_with([' ', '['])).count();
    text.chars().map(of).sum::<f64>() + 3.8 * minus_signs as f64
}

impl Column {
    fn heading(&self) -> String {
        shortened(&self.name, MAX_HEADING)
    }

    fn has_marks(&self) -> bool {
        self.cells.iter().any(|cell| cell.mark.is_some())
    }

    fn widest(&self, of: impl Fn(&Cell) -> f64) -> f64 {
        self.cells.iter().map(of).fold(0.0, f64::max)
    }

    /// With the space before it. 0 if no cell has an interval.
    fn interval_width(&self) -> f64 {
        self.widest(|cell| if cell.interval.is_empty() { 0.0 } else { (2.0 + width(&cell.interval)).ceil() })
    }

    fn width(&self) -> f64 {
        let value = self.widest(|cell| width(&cell.value) * if cell.is_best { 1.16 } else { 1.0 });
        let mark = if self.has_marks() { 6.0 } else { 0.0 };
        GAP + width(&self.heading()).max(value + mark + self.interval_width())
    }

    fn latex(&self, row: usize) -> String {
        let cell = &self.cells[row];
        let value = latex_text(&cell.value);
        let mut text = if cell.is_best { format!(r"\textbf{{{value}}}") } else { value };
        if self.has_marks() {
            // Every cell has the box, so that the digits stay in line.
            text += &format!(
                r"\makebox[6pt][l]{{{}}}",
                cell.sign().map(|sign| format!("$^{{{sign}}}$")).unwrap_or_default()
            );
        }
        if self.interval_width() > 0.0 {
            text += &format!(r"\makebox[{}pt][r]{{{}}}", self.interval_width(), latex_text(&cell.interval));
        }
        text
    }
}

/// Some rows of some columns.
type Block<'a> = (Range<usize>, &'a [Column]);

/// A name may be broken after any of its marks, and a very long word anywhere.
fn breakable(name: &str) -> String {
    let mut pieces: Vec<String> = Vec::new();
    for word in name.split_inclusive(['/', '_', ',', '.', '=']) {
        let characters: Vec<char> = word.chars().collect();
        pieces.extend(
            characters
                .chunks(if word.split(['-', ' ']).any(|part| width(part) > 60.0) { 4 } else { usize::MAX })
                .map(String::from_iter),
        );
    }
    pieces.iter().map(|piece| latex_text(piece)).collect::<Vec<_>>().join(r"\allowbreak{}")
}

impl PaperTable {
    /// One or more `table` floats. The first has `label`, and the others `label-2` and so on.
    pub fn to_latex(&self, label: &str) -> String {
        let widest_column = self.columns.iter().map(Column::width).fold(0.0, f64::max);
        let longest_name = self.rows.iter().chain([&self.corner]).map(|name| width(name)).fold(0.0, f64::max);
        let name_width = longest_name.min(MAX_NAME_WIDTH).min(COLUMN_WIDTH - widest_column).max(40.0).floor();
        let lines_of_row = (longest_name / (name_width + 1.0)).ceil().max(1.0) as usize;
        let lines = |(rows, _): &Block<'_>| rows.len() * lines_of_row + 3;
        let mut floats: Vec<Vec<Block<'_>>> = Vec::new();
        for block in self.blocks(COLUMN_WIDTH - name_width, (MAX_LINES / lines_of_row).max(1)) {
            match floats.last_mut().filter(|float| float.iter().map(lines).sum::<usize>() + lines(&block) <= MAX_LINES)
            {
                Some(float) => float.push(block),
                None => floats.push(vec![block]),
            }
        }
        let mut text = format!("{PAPER_SIGNATURE} \\input it; it needs booktabs.\n");
        for (float, number) in floats.iter().zip(1..) {
            let (part, label) =
                if number == 1 { ("", label.to_owned()) } else { (", continued", format!("{label}-{number}")) };
            let tabulars: Vec<String> = float.iter().map(|block| self.tabular(block, name_width)).collect();
            text += &format!(
                "\\begin{{table}}[tbp]\n\\caption{{{}{part}}}\\label{{{label}}}\n\\fontsize{{8}}{{9.5}}\\selectfont\\raggedright\
                 \\setlength{{\\tabcolsep}}{{{}pt}}\\smallskip\n{}\\par\\smallskip\n{}\\par\n\\end{{table}}\n",
                latex_text(&self.title),
                GAP / 2.0,
                tabulars.join("\\par\\smallskip\n"),
                self.notes(float).join("\n"),
            );
            if number % FLOATS_AT_ONCE == 0 {
                text += "\\clearpage\n";
            }
        }
        text
    }

    fn blocks(&self, room: f64, max_rows: usize) -> Vec<Block<'_>> {
        let (mut blocks, mut rest) = (Vec::new(), &self.columns[..]);
        while !rest.is_empty() {
            let fits = |count: &usize| rest[..*count].iter().map(Column::width).sum::<f64>() <= room;
            let (columns, others) = rest.split_at((1..=rest.len()).take_while(fits).last().unwrap_or(1));
            let starts = (0..self.rows.len()).step_by(max_rows);
            blocks.extend(starts.map(|start| (start..self.rows.len().min(start + max_rows), columns)));
            rest = others;
        }
        blocks
    }

    fn tabular(&self, (rows, columns): &Block<'_>, name_width: f64) -> String {
        let line = |name: &str, cells: Vec<String>| {
            format!("\\raggedright {} & {} \\\\\n", breakable(name), cells.join(" & "))
        };
        let alignment = "r".repeat(columns.len());
        let heading = |column: &Column| latex_text(&column.heading());
        let row = |row: usize| line(&self.rows[row], columns.iter().map(|column| column.latex(row)).collect());
        format!(
            "\\begin{{tabular*}}{{\\linewidth}}{{@{{\\extracolsep{{\\fill}}}}p{{{name_width}pt}}{alignment}@{{}}}}\n\\toprule\n\
             {}\\midrule\n{}\\bottomrule\n\\end{{tabular*}}\n",
            line(&self.corner, columns.iter().map(heading).collect()),
            rows.clone().map(row).collect::<String>(),
        )
    }

    /// Explains what these blocks show, and nothing else.
    fn notes(&self, blocks: &[Block<'_>]) -> Vec<String> {
        let cells =
            || blocks.iter().flat_map(|(rows, columns)| columns.iter().flat_map(|column| &column.cells[rows.clone()]));
        let mut notes = vec![latex_text(&self.note)];
        notes.extend(cells().any(|cell| !cell.interval.is_empty()).then(|| latex_text(&self.interval_note)));
        notes.extend(cells().any(|cell| cell.is_best).then(|| "The best value is in bold.".to_owned()));
        let shown = MARKS.iter().filter(|(word, _)| cells().any(|cell| cell.mark == Some(word)));
        let marks: Vec<String> = shown.map(|(word, sign)| format!("$^{{{sign}}}${word}")).collect();
        notes.extend(
            (!marks.is_empty()).then(|| format!("Marks: {} {}.", marks.join(", "), latex_text(&self.mark_note))),
        );
        for note in blocks
            .iter()
            .flat_map(|(_, columns)| *columns)
            .flat_map(|column| &column.notes)
            .map(|note| latex_text(note))
        {
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
        notes
    }
}
