//! Mermaid flowcharts, which many Markdown viewers draw.

use std::io::{self, Write};

use super::one_line;
use crate::Model;

/// Mermaid reads HTML, Markdown and its own syntax even within quotes, so signs become its entity codes.
fn quoted(text: &str) -> String {
    let is_safe = |c: char| c.is_alphanumeric() || " ?!.,=/-".contains(c);
    let text = one_line(text);
    let escaped =
        text.chars().map(|c| if is_safe(c) { c.to_string() } else { format!("#{};", u32::from(c)) });
    format!("\"{}\"", escaped.collect::<String>())
}

pub fn write(model: &Model, out: &mut dyn Write) -> io::Result<()> {
    let lts = model.lts();
    let labels: Vec<String> = lts.labels().iter().map(|(_, label)| quoted(&label.to_string())).collect();
    writeln!(out, "flowchart TD\n  %% Written by iopkit\n  start((\" \")) --> s{}", lts.initial_state())?;
    for state in model.mentioned_states() {
        writeln!(out, "  s{state}([{}])", quoted(&model.state_name(state)))?;
    }
    lts.transitions().try_for_each(|(source, edge)| {
        writeln!(out, "  s{source} -->|{}| s{}", labels[edge.label.index()], edge.target)
    })
}
