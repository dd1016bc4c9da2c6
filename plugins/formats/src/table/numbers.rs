//! Numbers with decimal commas and thousands separators.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Remedy;

/// What separates a number's whole part from its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl DecimalMark {
    fn character(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }

    /// The mark of the cells that can only be read one way, such as `0,5`, if they agree.
    pub(super) fn shown_by(cells: impl Iterator<Item = String>) -> Option<Self> {
        let shows = |cell: &str, mark: Self| {
            let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
            let parts =
                cell.split_once(mark.character()).filter(|(whole, fraction)| is_digits(whole) && is_digits(fraction));
            parts.is_some_and(|(whole, fraction)| fraction.len() != 3 || whole.starts_with('0'))
        };
        let mut marks =
            cells.filter_map(|cell| [Self::Point, Self::Comma].into_iter().find(|mark| shows(&cell, *mark)));
        marks.next().filter(|first| marks.all(|mark| mark == *first))
    }

    /// Spells a number plainly, and keeps what follows it, such as a unit.
    ///
    /// `1,234` may be either of two numbers. It is read by this mark if that is the one in it, or if it is `certain`.
    pub(crate) fn normalise(self, certain: bool, text: &str, remedy: Option<Remedy>) -> Result<String, String> {
        let is_spacing = |c: &char| c.is_whitespace() || matches!(c, '\'' | '’');
        let text: String = text.chars().filter(|c| !is_spacing(c)).map(|c| if c == '−' { '-' } else { c }).collect();
        let (number, rest) =
            text.split_at(text.find(|c: char| !c.is_ascii_digit() && !"+-.,".contains(c)).unwrap_or(text.len()));
        let marks: Vec<char> = number.chars().filter(|c| ".,".contains(*c)).collect();
        let groups: Vec<&str> = number.trim_start_matches(['+', '-']).split(['.', ',']).collect();
        let is_grouped = |groups: &[&str]| {
            (1..=3).contains(&groups[0].len())
                && !groups[0].starts_with('0')
                && groups[1..].iter().all(|group| group.len() == 3)
        };
        let has_fraction = match marks[..] {
            [] => false,
            [mark] if mark == self.character() || !is_grouped(&groups) || rest.starts_with(['e', 'E']) => true,
            [_] if certain => false,
            [_] => {
                let remedy = remedy.map(|remedy| format!("; {}", remedy.choose("decimal", ["point", "comma"])));
                return Err(format!(
                    "`{text}` may have a decimal mark or a thousands separator{}",
                    remedy.unwrap_or_default()
                ));
            }
            [first, .., last] => {
                let whole = marks.len() - usize::from(first != last);
                if marks[..whole].iter().any(|mark| *mark != first) || !is_grouped(&groups[..=whole]) {
                    return Err(format!("`{text}` is not a number"));
                }
                first != last
            }
        };
        let (whole, fraction) = groups.split_at(groups.len() - usize::from(has_fraction));
        let sign = if number.starts_with('-') { "-" } else { "" };
        Ok(format!(
            "{sign}{}{}{rest}",
            whole.concat(),
            fraction.first().map(|digits| format!(".{digits}")).unwrap_or_default()
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::{Comma, Point};

    #[test]
    fn marks_are_read_by_their_place_and_never_guessed() {
        let plain = [
            ("0,5", "0.5"),
            ("1 234,5", "1234.5"),
            ("1.234,5", "1234.5"),
            ("1,234.5", "1234.5"),
            ("1,234,567", "1234567"),
            ("0,125", "0.125"),
            ("1,5 Gi", "1.5Gi"),
            ("1,234E+3", "1.234E+3"),
        ];
        for (text, expected) in plain {
            assert_eq!([Point, Comma].map(|mark| mark.normalise(false, text, None).unwrap()), [expected; 2]);
        }
        assert_eq!(
            (Point.normalise(false, "1.234", None).unwrap(), Comma.normalise(true, "1.234", None).unwrap()),
            ("1.234".into(), "1234".into())
        );
        assert!(
            Comma.normalise(false, "1.234", None).is_err()
                && Point.normalise(false, "1,234", None).is_err()
                && Point.normalise(true, "1.2.3", None).is_err()
        );
    }
}
