//! The files of a run's folder, and of `skx score`'s.

use std::path::PathBuf;

use maud::{Markup, html};
use skx_core::{FigureData, Result, Results, TrialScores};

use crate::answer::{answer, recordings};
use crate::csv_file::{
    LEADERBOARD_HEADER, RANKING_HEADER, RESULTS_HEADER, TRIALS_HEADER, leaderboard_csv, ranking_csv, results_csv,
    trials_csv,
};
use crate::experiment::{self, LEGEND};
use crate::figures::{self, Figure, PDF_SIGNATURE, Point, Scatter};
use crate::leaderboard::leaderboard_tables;
use crate::number::with_ends;
use crate::paper::{PAPER_SIGNATURE, PaperTable};
use crate::ranking::{RANKING_LEGEND, ranking_tables, with_legends};
use crate::table::{Table, markdown_text, printable};
use crate::table_figures::figures_of;
use crate::{latex, page, paper};

const MARKDOWN_HEADER: &str = "<!-- Written by skx run. -->";

/// The name of each file of tables, and how it begins. They are the same on every run.
pub const TABLES: [(&str, &str); 4] = [
    ("results.csv", RESULTS_HEADER),
    ("ranking.csv", RANKING_HEADER),
    ("table.md", MARKDOWN_HEADER),
    ("table.tex", "% Written by skx."),
];
/// The same for the leaderboard, which only an experiment with tracks has.
pub const LEADERBOARD: (&str, &str) = ("leaderboard.csv", LEADERBOARD_HEADER);
/// The same for the scores of each trial.
pub const TRIALS: (&str, &str) = ("trials.csv", TRIALS_HEADER);
/// The same for the page.
pub const PAGE: (&str, &str) = ("report.html", page::REPORT_SIGNATURE);
/// How each SVG file in `figures` begins.
const FIGURE_SIGNATURE: &str = "<!-- A figure of a report, written by skx. -->\n";

const FIGURE_NAMES: [&str; 14] = [
    "ranks",
    "tail",
    "cpu",
    "memory",
    "gpu",
    "distributions",
    "workloads",
    "sweeps",
    "cost",
    "plot",
    "load",
    "blocks",
    "timelines",
    "density",
];
/// With more variants than this, a table's figures start folded.
const MAX_UNFOLDED: usize = 9;

/// A file to write.
#[derive(Debug)]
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

    fn of_figure(stem: &str, figure: &Figure) -> impl Iterator<Item = Self> + use<> {
        let path = |ending: &str| PathBuf::from("figures").join(format!("{stem}{}.{ending}", figure.name));
        let svg =
            Self { path: path("svg"), signature: FIGURE_SIGNATURE, text: format!("{FIGURE_SIGNATURE}{}", figure.svg) };
        let pdf = figure.pdf.clone().map(|text| Self { path: path("pdf"), signature: PDF_SIGNATURE, text });
        [svg].into_iter().chain(pdf)
    }
}

/// How a figure or a paper's table with this name begins, if skx could have given it that name.
pub fn signature_for_name(name: &str) -> Option<&'static str> {
    let (stem, last) = name.rsplit_once('-').unwrap_or(("0", name));
    match last.split_once('.').filter(|_| stem.starts_with(|first: char| first.is_ascii_digit()))? {
        (figure, "svg") if FIGURE_NAMES.contains(&figure) => Some(FIGURE_SIGNATURE),
        (figure, "pdf") if FIGURE_NAMES.contains(&figure) => Some(PDF_SIGNATURE),
        ("means" | "differences" | "ranking", "tex") => Some(PAPER_SIGNATURE),
        _ => None,
    }
}

/// The files of `tables`: one for each table of `table.tex`.
pub fn paper_tables(results: &Results) -> Vec<ReportFile> {
    let mut tables = Vec::new();
    let ranked = results.ranking.iter().flat_map(|ranking| ranking_tables(results, ranking));
    for ((factor, main, table), number) in ranked.zip(1..) {
        tables.push((stem(number, &factor.factor) + "ranking", paper::ranking(results, table.title, factor, main)));
    }
    for (table, number) in results.tables.iter().zip(1..) {
        let stem = stem(number, &table.dataset);
        tables.push((format!("{stem}means"), paper::means(results, table)));
        tables.extend(paper::differences(results, table).map(|own| (format!("{stem}differences"), own)));
    }
    let file = |(name, table): (String, PaperTable)| ReportFile {
        path: PathBuf::from("tables").join(format!("{name}.tex")),
        signature: PAPER_SIGNATURE,
        text: table.to_latex(&format!("tab:{}-{name}", plain_word(&results.name))),
    };
    tables.into_iter().map(file).collect()
}

/// The files of [`TABLES`], and that of [`LEADERBOARD`] if there is one.
pub fn run_tables(results: &Results) -> Result<Vec<ReportFile>> {
    let tables = results.tables.iter().flat_map(|table| {
        let mut means = experiment::means(results, table, with_ends);
        means.notes.push(experiment::legend(table).to_owned());
        [means].into_iter().chain(experiment::differences(results, table))
    });
    let tables = leaderboard_tables(results)
        .into_iter()
        .chain(with_legends(results))
        .chain(tables)
        .map(|table| table.to_latex());
    let latex = [latex::PREAMBLE.to_owned()].into_iter().chain(tables).collect::<Vec<_>>().join("\n");
    let texts = [results_csv(results)?, ranking_csv(results)?, markdown(results), latex];
    let mut files: Vec<ReportFile> =
        TABLES.into_iter().zip(texts).map(|(file, text)| ReportFile::new(file, text)).collect();
    if !results.leaderboard.is_empty() {
        files.push(ReportFile::new(LEADERBOARD, leaderboard_csv(results)?));
    }
    Ok(files)
}

/// The file of [`TRIALS`].
pub fn trials_file(trials: &[TrialScores]) -> Result<ReportFile> {
    Ok(ReportFile::new(TRIALS, trials_csv(trials)?))
}

/// `table.md`: the answer first, and the differences last.
fn markdown(results: &Results) -> String {
    let mut parts = vec![format!("{MARKDOWN_HEADER}\n# {}\n", markdown_text(&results.name))];
    let description = results.description.split_whitespace().collect::<Vec<_>>().join(" ");
    if !description.is_empty() {
        parts.push(markdown_text(&description) + "\n");
    }
    parts.extend(leaderboard_tables(results).iter().map(Table::to_markdown));
    for paragraph in answer(results) {
        parts.push(markdown_text(&paragraph.heading) + "\n");
        parts.push(paragraph.points.iter().map(|point| format!("- {}\n", markdown_text(point))).collect());
    }
    parts.extend(results.cautions.iter().map(|caution| markdown_text(caution) + "\n"));
    parts.extend(with_legends(results).iter().map(Table::to_markdown));
    parts.push(format!("{LEGEND}\n"));
    let means = results.tables.iter().map(|table| experiment::means(results, table, with_ends));
    let differences = results.tables.iter().filter_map(|table| experiment::differences(results, table));
    parts.extend(means.chain(differences).map(|table| table.to_markdown()));
    parts.join("\n")
}

/// Each factor's name, its table and its critical-difference diagram.
fn ranked_factors(results: &Results) -> Result<Vec<(&str, Table, Option<Figure>)>> {
    let mut all = Vec::new();
    if let Some(ranking) = &results.ranking {
        for (factor, main, table) in ranking_tables(results, ranking) {
            let title = format!("{} by {}, on {}", factor.factor, main.metric, recordings(ranking, main.recordings));
            all.push((factor.factor.as_str(), table, figures::ranks(&title, main)?));
        }
    }
    Ok(all)
}

/// How the names of some figures' files begin.
fn stem(number: usize, name: &str) -> String {
    format!("{number}-{}-", plain_word(name))
}

fn plain_word(name: &str) -> String {
    name.chars().take(60).map(|character| if character.is_ascii_alphanumeric() { character } else { '-' }).collect()
}

/// The page of a run, and its figures. `build` says what ran the trials.
pub fn run_page(results: &Results, build: &str) -> Result<Vec<ReportFile>> {
    let figures: Vec<Vec<Figure>> =
        results.tables.iter().map(|table| figures_of(results, table)).collect::<Result<_>>()?;
    let factors = ranked_factors(results)?;
    let body = html! {
        p { (results.description) }
        @for table in leaderboard_tables(results) {
            h2 { (printable(&table.title)) }
            (table.to_html())
        }
        @for paragraph in answer(results) {
            p { strong { (printable(&paragraph.heading)) } }
            ul.answer { @for point in &paragraph.points { li { (printable(point)) } } }
        }
        @for caution in &results.cautions { p { (printable(caution)) } }
        @for (_, table, diagram) in &factors {
            h2 { (printable(&table.title)) }
            @if let Some(diagram) = diagram { (diagram.to_html(true)) }
            (table.to_html())
            p { (RANKING_LEGEND) }
        }
        h2 { "The data sets" }
        p { (LEGEND) }
        @for (table, figures) in results.tables.iter().zip(&figures) {
            h2 { (printable(&experiment::title(table))) }
            (experiment::means(results, table, with_ends).to_html())
            @if let Some(differences) = experiment::differences(results, table) {
                details { summary { "Differences and effect sizes" } (differences.to_html()) }
            }
            @for figure in figures { (figure.to_html(table.rows.len() <= MAX_UNFOLDED || ["sweeps", "cost"].contains(&figure.name))) }
        }
        footer { "Run by " (build) ". manifest.json has all that is needed to repeat it." }
    };
    let mut files = vec![ReportFile::new(PAGE, page::page(PAGE.1, &results.name, &body))];
    for ((table, figures), number) in results.tables.iter().zip(&figures).zip(1..) {
        files.extend(figures.iter().flat_map(|figure| ReportFile::of_figure(&stem(number, &table.dataset), figure)));
    }
    for ((factor, _, diagram), number) in factors.iter().zip(1..) {
        files.extend(diagram.iter().flat_map(|diagram| ReportFile::of_figure(&stem(number, factor), diagram)));
    }
    Ok(files)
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
pub fn score_page(summary: &[String], table: &Table, ensembles: &[Scored<'_>]) -> Result<Vec<ReportFile>> {
    let named: Vec<_> = ensembles.iter().map(|ensemble| (ensemble.name, &ensemble.figure_data)).collect();
    let point = |(variant, ensemble): (usize, &Scored<'_>)| {
        ensemble.copied_and_shape.map(|(cost, fidelity)| Point { variant, cost, fidelity, interval: None })
    };
    let scatter = Scatter {
        cost: "copied".into(),
        fidelity: "shape".into(),
        points: ensembles.iter().enumerate().filter_map(point).collect(),
        is_ratio_scale: false,
    };
    let names: Vec<_> = ensembles.iter().map(|ensemble| (ensemble.name, None)).collect();
    let mut drawn = figures::dated_tails(&table.title, &named)?;
    drawn.extend(figures::departures(&table.title, &named)?);
    drawn.extend(figures::distributions(&table.title, &named)?);
    drawn.extend(figures::costs(&table.title, &names, &[scatter])?);
    let body = html! {
        p { (printable(&table.title)) }
        ul.answer { @for sentence in summary { li { (sentence) } } }
        (table.to_html())
    };
    Ok(page_with_figures("skx score", &body, &drawn))
}

/// A page of `body` and then the figures, and each figure's own file.
pub(crate) fn page_with_figures(title: &str, body: &Markup, figures: &[Figure]) -> Vec<ReportFile> {
    let body = html! { (body) @for figure in figures { (figure.to_html(true)) } };
    let files = figures.iter().flat_map(|figure| ReportFile::of_figure("", figure));
    [ReportFile::new(PAGE, page::page(PAGE.1, title, &body))].into_iter().chain(files).collect()
}
