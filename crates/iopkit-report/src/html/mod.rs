//! A report as one HTML file that needs nothing else.
//!
//! The report is embedded as JSON, and the page's scripts build each view from it with text nodes only.

use std::io::{self, Write};

use serde::Serialize;

use crate::escape::xml;
use crate::report::Cell;
use crate::{Entry, Report, SIGNATURE, json, svg};

const STYLE: &str = concat!(include_str!("theme.css"), include_str!("page.css"), include_str!("detail.css"));
const SCRIPT: &str = concat!(
    include_str!("dom.js"),
    include_str!("detail.js"),
    include_str!("results.js"),
    include_str!("views.js"),
    include_str!("page.js"),
);
/// Beyond this many transitions a graph is shown as a table alone.
const DRAWN_TRANSITIONS: usize = 600;

/// The report, with what the page should not have to work out again.
#[derive(Serialize)]
struct Data<'a> {
    report: &'a Report,
    cells: Option<Vec<Vec<Cell>>>,
    counts: Vec<bool>,
    replays: Vec<Option<String>>,
    /// Markup from our own renderer, for each graph that is small enough.
    drawings: Vec<Option<String>>,
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let drawings = report
        .graphs
        .iter()
        .map(|graph| (graph.edges.len() <= DRAWN_TRANSITIONS).then(|| svg::element(graph).ok())?);
    let data = Data {
        report,
        cells: report.matrix.as_ref().map(|matrix| matrix.cells(&report.results)),
        counts: report.counts(),
        replays: report.results.iter().map(Entry::replay_line).collect(),
        drawings: drawings.collect(),
    };
    let (command, summary, outcome) =
        (xml(&report.command), xml(report.headline()), report.verdict.outcome().word());
    let (class, version) = (outcome.to_lowercase(), env!("CARGO_PKG_VERSION"));
    write!(
        out,
        r#"<!DOCTYPE html>
<!-- {SIGNATURE} {version} -->
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{outcome}: iopkit {command}</title>
<style>{STYLE}</style>
</head>
<body>
<header>
<div class="headline"><span class="verdict {class}">{outcome}</span><div><p class="command">iopkit {command}</p><h1>{summary}</h1></div></div>
</header>
<main><noscript><p class="empty">The details need JavaScript. The file loads nothing from the network.</p></noscript></main>
<script type="application/json" id="data">"#
    )?;
    json::write_in_html(&data, out)?;
    write!(out, "</script>\n<script>\"use strict\";\n{SCRIPT}</script>\n</body>\n</html>\n")
}
