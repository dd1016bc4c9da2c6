//! The files of a run's folder, and of `skx score`'s.

use std::path::PathBuf;

use maud::{Markup, html};
use skx_core::{FigureData, Result, ResultTable, Results, VariantResult};

use crate::csv_file::{RESULTS_HEADER, results_csv};
use crate::experiment::{self, LEGEND, MARKDOWN_HEADER, find};
use crate::figures::{self, Figure, Point, Scatter};
use crate::number::with_ends;
use crate::table::{Table, printable};
use crate::{latex, page};

/// The name of each file of tables, and how it begins. They are the same on every run.
pub const TABLES: [(&str, &str); 3] =
    [("results.csv", RESULTS_HEADER), ("table.md", MARKDOWN_HEADER), ("table.tex", "% Written by skx.")];
/// The same for the page.
pub const PAGE: (&str, &str) = ("report.html", page::REPORT_SIGNATURE);
/// How each file in `figures` begins.
pub const FIGURE_SIGNATURE: &str = "<!-- A figure of a report, written by skx. -->\n";

const FIGURE_NAMES: [&str; 8] = ["tail", "distributions", "cost", "plot", "load", "blocks", "timelines", "density"];
/// With more variants than this, a table's figures start folded.
const MAX_UNFOLDED: usize = 9;

/// A file to write.
#[derive(Debug)]
#[non_exhaustive]
pub struct ReportFile {
    /// Inside the report's folder.
    pub path: PathBuf,
    /// How an earlier file of this kind begins.
    pub signature: &'static str,
    /// Its contents.
    pub text: String,
}

impl ReportFile {
    fn new((name, signature): (&str, &'static str), text: String) -> Self {
        Self { path: name.into(), signature, text }
    }

    fn of_figure(stem: &str, figure: &Figure) -> Self {
        let path = PathBuf::from("figures").join(format!("{stem}{}.svg", figure.name));
        Self { path, signature: FIGURE_SIGNATURE, text: format!("{FIGURE_SIGNATURE}{}", figure.svg) }
    }
}

/// Whether a page could have given this name to one of its figures.
pub fn is_figure_name(name: &str) -> bool {
    let (stem, last) = name.rsplit_once('-').unwrap_or(("0", name));
    stem.starts_with(|first: char| first.is_ascii_digit())
        && last.strip_suffix(".svg").is_some_and(|figure| FIGURE_NAMES.contains(&figure))
}

/// The files of [`TABLES`].
pub fn run_tables(results: &Results) -> Result<Vec<ReportFile>> {
    let with_legend = |mut table: Table| {
        table.notes.push(LEGEND.to_owned());
        table
    };
    let tables = results.tables.iter().flat_map(|table| {
        [with_legend(experiment::means(results, table, with_ends))]
            .into_iter()
            .chain(experiment::differences(results, table))
    });
    let tables = experiment::summaries(results).map(with_legend).chain(tables).map(|table| table.to_latex());
    let latex = [latex::PREAMBLE.to_owned()].into_iter().chain(tables).collect::<Vec<_>>().join("\n");
    let texts = [results_csv(results)?, experiment::results_markdown(results), latex];
    Ok(TABLES.into_iter().zip(texts).map(|(file, text)| ReportFile::new(file, text)).collect())
}

/// The page of a run, and its figures. `build` says what ran the trials.
pub fn run_page(results: &Results, build: &str) -> Result<Vec<ReportFile>> {
    let figures: Vec<Vec<Figure>> =
        results.tables.iter().map(|table| figures_of(results, table)).collect::<Result<_>>()?;
    let body = html! {
        p { (results.description) }
        p { (LEGEND) }
        @for summary in experiment::summaries(results) { h2 { (summary.title) } (summary.to_html()) }
        @for (table, figures) in results.tables.iter().zip(&figures) {
            h2 { (printable(&experiment::title(table))) }
            (experiment::means(results, table, with_ends).to_html())
            @if let Some(differences) = experiment::differences(results, table) {
                details { summary { "Differences and effect sizes" } (differences.to_html()) }
            }
            @for figure in figures { (figure.to_html(table.rows.len() <= MAX_UNFOLDED || figure.name == "cost")) }
        }
        footer { "Run by " (build) ". manifest.json has all that is needed to repeat it." }
    };
    let mut files = vec![ReportFile::new(PAGE, page::page(PAGE.1, &results.name, &body))];
    for ((table, figures), number) in results.tables.iter().zip(&figures).zip(1..) {
        let word = |character: char| if character.is_ascii_alphanumeric() { character } else { '-' };
        let stem = format!("{number}-{}-", table.dataset.chars().take(60).map(word).collect::<String>());
        files.extend(figures.iter().map(|figure| ReportFile::of_figure(&stem, figure)));
    }
    Ok(files)
}

fn figures_of(results: &Results, table: &ResultTable) -> Result<Vec<Figure>> {
    let ensembles: Vec<_> =
        table.rows.iter().filter_map(|row| Some((row.variant.as_str(), row.figure_data.as_ref()?))).collect();
    let mean = |row: &VariantResult, metric: &str| find(row, metric)?.mean;
    let fidelity = results.columns.iter().find(|column| table.rows.iter().any(|row| mean(row, column).is_some()));
    let scatter = |across: &str, up: Option<&String>, of: &dyn Fn(&VariantResult) -> Option<f64>| {
        let point = |(variant, row): (usize, &VariantResult)| {
            let estimate = find(row, up?)?;
            Some(Point { variant, cost: of(row)?, fidelity: estimate.mean?, interval: estimate.interval })
        };
        Scatter {
            cost: across.to_owned(),
            fidelity: up.cloned().unwrap_or_default(),
            points: table.rows.iter().enumerate().filter_map(point).collect(),
        }
    };
    let scatters = [
        scatter("seconds a trial", fidelity, &|row| row.seconds),
        scatter("edges_added", fidelity, &|row| mean(row, "edges_added")),
    ];
    let asked: Vec<_> =
        results.plot.iter().map(|[across, up]| scatter(across, Some(up), &|row| mean(row, across))).collect();
    let names: Vec<&str> = table.rows.iter().map(|row| row.variant.as_str()).collect();
    let title = experiment::title(table);
    let first_trial = format!("{title}: the first trial");
    let drawn = [
        figures::tails(&first_trial, &ensembles)?,
        figures::distributions(&first_trial, &ensembles)?,
        figures::costs(&title, &names, &scatters)?,
        figures::costs(&title, &names, &asked)?.map(|figure| Figure {
            name: "plot",
            heading: "One score against another",
            ..figure
        }),
    ];
    Ok(drawn.into_iter().flatten().collect())
}

/// One ensemble of `skx score`.
#[derive(Debug)]
pub struct Scored<'a> {
    /// Its column in the table.
    pub name: &'a str,
    /// The numbers behind its figures.
    pub figure_data: FigureData,
    /// Its `copied` and its `shape`. What files cost to make is not known, so copying stands for their cost.
    pub copied_and_shape: Option<(f64, f64)>,
}

/// The page of `skx score`, and its figures.
pub fn score_page(table: &Table, ensembles: &[Scored<'_>]) -> Result<Vec<ReportFile>> {
    let named: Vec<_> = ensembles.iter().map(|ensemble| (ensemble.name, &ensemble.figure_data)).collect();
    let point = |(variant, ensemble): (usize, &Scored<'_>)| {
        ensemble.copied_and_shape.map(|(cost, fidelity)| Point { variant, cost, fidelity, interval: None })
    };
    let scatter = Scatter {
        cost: "copied".into(),
        fidelity: "shape".into(),
        points: ensembles.iter().enumerate().filter_map(point).collect(),
    };
    let names: Vec<&str> = ensembles.iter().map(|ensemble| ensemble.name).collect();
    let drawn = [
        figures::tails(&table.title, &named)?,
        figures::distributions(&table.title, &named)?,
        figures::costs(&table.title, &names, &[scatter])?,
    ];
    let body = html! { p { (printable(&table.title)) } (table.to_html()) };
    Ok(page_with_figures("skx score", &body, &drawn.into_iter().flatten().collect::<Vec<_>>()))
}

/// A page of `body` and then the figures, and each figure's own file.
pub(crate) fn page_with_figures(title: &str, body: &Markup, figures: &[Figure]) -> Vec<ReportFile> {
    let body = html! { (body) @for figure in figures { (figure.to_html(true)) } };
    let files = figures.iter().map(|figure| ReportFile::of_figure("", figure));
    [ReportFile::new(PAGE, page::page(PAGE.1, title, &body))].into_iter().chain(files).collect()
}
