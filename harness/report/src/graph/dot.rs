//! Writes the stages in Graphviz's language.

use super::labels;
use super::picture::{ArrowKind, GREY, GraphPicture, INK, SEPARATOR};
use crate::table::printable;

const LEGEND: &str = "Blue states and black edges are observed, white and grey ones are expanded. Dashed states are removed, \
                      thick orange ones are separators, and dashed red edges are shortcuts.";

pub fn render(picture: &GraphPicture) -> String {
    let heading = [&[picture.title.clone(), LEGEND.to_owned()], &picture.notes[..]].concat();
    let mut lines = vec![
        "digraph {".to_owned(),
        format!("  graph [label={}, labelloc=t, fontname=\"sans-serif\"]", quoted(&heading)),
        "  node [shape=box, fontname=\"sans-serif\", fontsize=11]".to_owned(),
        "  edge [fontname=\"sans-serif\", fontsize=9]".to_owned(),
    ];
    let stages = picture.phases.iter().flat_map(|sheet| sheet.stages.iter().map(move |stage| (sheet, stage)));
    for (number, (sheet, stage)) in stages.enumerate() {
        lines.push(format!("  subgraph cluster_{number} {{\n    label={}", quoted(&[stage.summary.describe()])));
        for (index, (state, mark)) in sheet.states.iter().zip(&stage.marks).enumerate() {
            let Some(mark) = mark else { continue };
            let (style, ink) = if mark.is_removed { ("rounded,filled,dashed", GREY) } else { ("rounded,filled", INK) };
            let (outline, width) = if mark.is_separator { (SEPARATOR, 4) } else { (ink, 1) };
            lines.push(format!(
                "    s{number}_{index} [label={}, style=\"{style}\", fillcolor=\"{}\", fontcolor=\"{ink}\", color=\"{outline}\", penwidth={width}]",
                quoted(&state.label()),
                state.fill(),
            ));
        }
        for arrow in &stage.arrows {
            let label =
                quoted(&[labels::brief(&arrow.differences), vec![format!("p = {:.3}", arrow.probability)]].concat());
            let (colour, style) =
                (arrow.kind.colour(), if arrow.kind == ArrowKind::Shortcut { "dashed" } else { "solid" });
            lines.push(format!(
                "    s{number}_{} -> s{number}_{} [label={label}, color=\"{colour}\", style={style}]",
                arrow.from, arrow.to
            ));
        }
        lines.push("  }".to_owned());
    }
    lines.join("\n") + "\n}\n"
}

/// Graphviz reads backslash escapes and HTML entities inside quotes.
fn quoted(lines: &[String]) -> String {
    let escaped =
        lines.iter().map(|line| printable(line).replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;"));
    format!("\"{}\"", escaped.collect::<Vec<_>>().join(r"\n"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_stay_text() {
        assert_eq!(super::quoted(&[r#"a"]; \N &lt;"#.into(), "b".into()]), r#""a\"]; \\N &amp;lt;\nb""#);
    }
}
