//! An HTML page that holds all it shows. It has no script, and may fetch nothing.

use maud::{Markup, PreEscaped, html};

use crate::figures::Figure;
use crate::table::{Table, printable};

/// How a report begins.
pub(crate) const REPORT_SIGNATURE: &str = "<!DOCTYPE html><!-- A report, written by skx. -->";

const STYLE: &str = "
body { font: 15px/1.5 system-ui, sans-serif; color: #1b1f24; background: #fff; max-width: 1500px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 2em; border-bottom: 1px solid #d0d7de }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: .25em .7em; text-align: left; vertical-align: top }
td:first-child, td:last-child { overflow-wrap: anywhere; min-width: 9em }
thead th { border-top: 2px solid; border-bottom: 1px solid }
tbody { border-bottom: 2px solid }
tbody tr:nth-child(even) { background: #f6f8fa }
ul, figcaption, footer { color: #57606a; font-size: 13px }
ul.answer { color: inherit; font-size: inherit; max-width: 60em }
figure { margin: 1em 0 }
svg { max-width: 100%; height: auto }
summary { cursor: pointer; font-weight: 600; margin-top: 1em }
footer { margin-top: 3em }
";

pub(crate) fn page(signature: &'static str, title: &str, body: &Markup) -> String {
    let page = html! {
        (PreEscaped(signature))
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
                link rel="icon" href="data:,";
                title { (printable(title)) }
                style { (PreEscaped(STYLE)) }
            }
            body { h1 { (printable(title)) } (body) }
        }
    };
    page.into_string() + "\n"
}

pub(crate) fn notes(lines: &[String]) -> Markup {
    html! { ul { @for line in lines { li { (printable(line)) } } } }
}

impl Table {
    /// Without its title.
    pub(crate) fn to_html(&self) -> Markup {
        html! {
            div.wide hidden[self.rows.is_empty()] {
                table {
                    thead { tr { @for name in &self.header { th scope="col" { (printable(name)) } } } }
                    tbody { @for row in &self.rows { tr { @for cell in row { td { (printable(cell)) } } } } }
                }
            }
            (notes(&self.notes))
        }
    }
}

impl Figure {
    pub(crate) fn to_html(&self, is_open: bool) -> Markup {
        html! {
            details open[is_open] {
                summary { (self.heading) }
                // The plotting library has escaped the text in it.
                figure { (PreEscaped(&self.svg)) figcaption { (printable(&self.caption)) } }
            }
        }
    }
}
