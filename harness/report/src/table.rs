//! A table of text.

use comfy_table::presets::NOTHING;

/// A title, a grid, and notes below it.
#[derive(Debug, Clone, Default)]
pub struct Table {
    /// May be empty.
    pub title: String,
    /// The columns' names.
    pub header: Vec<String>,
    /// The cells.
    pub rows: Vec<Vec<String>>,
    /// A line each.
    pub notes: Vec<String>,
}

impl Table {
    /// A table with no rows yet.
    pub fn new(title: impl Into<String>, header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { title: title.into(), header: header.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Aligned columns of plain text.
    pub fn to_terminal(&self) -> String {
        let mut grid = comfy_table::Table::new();
        let clean = |cells: &Vec<String>| cells.iter().map(|cell| printable(cell)).collect::<Vec<_>>();
        grid.load_preset(NOTHING).set_header(clean(&self.header)).add_rows(self.rows.iter().map(clean));
        grid.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
        let title = (!self.title.is_empty()).then(|| printable(&self.title));
        title
            .into_iter()
            .chain((!self.rows.is_empty() || self.title.is_empty()).then(|| grid.trim_fmt()))
            .chain(self.notes.iter().map(|note| printable(note)))
            .map(|line| line + "\n")
            .collect()
    }

    /// A heading, a pipe table and a list.
    pub fn to_markdown(&self) -> String {
        let line = |cells: &Vec<String>| {
            format!("| {} |\n", cells.iter().map(|cell| markdown_text(cell)).collect::<Vec<_>>().join(" | "))
        };
        let mut text = format!(
            "## {}\n\n{}|{}\n",
            markdown_text(&self.title),
            line(&self.header),
            "---|".repeat(self.header.len())
        );
        text.extend(self.rows.iter().map(line));
        if !self.notes.is_empty() {
            text.push('\n');
        }
        text.extend(self.notes.iter().map(|note| format!("- {}\n", markdown_text(note))));
        text
    }
}

/// Spells out control characters, so that a name from a file cannot steer a terminal or break a line.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Printable, and with its middle cut out if it has more than `max` characters: names often differ only at the end.
pub(crate) fn shortened(text: &str, max: usize) -> String {
    let characters: Vec<char> = printable(text).chars().collect();
    if characters.len() <= max {
        return characters.into_iter().collect();
    }
    characters[..max / 2].iter().chain(&['…']).chain(&characters[characters.len() - (max - 1) / 2..]).collect()
}

pub(crate) fn markdown_text(text: &str) -> String {
    let characters: Vec<char> = printable(text).chars().collect();
    let is_word =
        |index: Option<usize>| index.and_then(|index| characters.get(index)).is_some_and(|c| c.is_alphanumeric());
    let mut escaped = String::new();
    for (index, &character) in characters.iter().enumerate() {
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // Inside a word it starts no emphasis.
            '_' if is_word(index.checked_sub(1)) && is_word(Some(index + 1)) => escaped.push('_'),
            // An interval is no link.
            '[' | ']' if !text.contains("](") && !text.contains("][") && !text.contains("]:") => {
                escaped.push(character)
            }
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        let mut table = Table::new("t", ["name"]);
        table.rows.push(vec!["</script>|_a_b&c\u{1b}[2J\n".into()]);
        assert!(table.to_markdown().ends_with("| &lt;/script&gt;\\|\\_a_b&amp;c\\\\u{1b}[2J\\\\n |\n"));
        assert_eq!(markdown_text("[a](b)"), "\\[a\\](b)");
        assert_eq!(table.to_terminal(), "t\nname\n</script>|_a_b&c\\u{1b}[2J\\n\n");
    }
}
