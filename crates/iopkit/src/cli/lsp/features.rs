//! The server's capabilities, and the result of each request.

use lsp_types::{
    CompletionItem, CompletionOptions, Diagnostic, DiagnosticSeverity, Hover, InitializeResult, Location,
    MarkupContent, MarkupKind, ServerCapabilities, ServerInfo, TextDocumentSyncKind,
};

use super::documents::View;

const MAX_DIAGNOSTICS_PER_FILE: usize = 1000;

pub fn describe_server() -> InitializeResult {
    InitializeResult {
        server_info: Some(ServerInfo {
            name: "iopkit".into(),
            version: Some(env!("CARGO_PKG_VERSION").into()),
        }),
        capabilities: ServerCapabilities {
            text_document_sync: Some(TextDocumentSyncKind::Full.into()),
            definition_provider: Some(true.into()),
            hover_provider: Some(true.into()),
            completion_provider: Some(CompletionOptions {
                trigger_characters: Some(["?", "!", "."].map(String::from).into()),
                ..CompletionOptions::default()
            }),
            ..ServerCapabilities::default()
        },
    }
}

pub fn find_definition(view: &View, offset: usize) -> Option<Location> {
    let span = view.spec.reference_at(view.file, offset)?.definition;
    Some(Location { uri: view.to_uri(span)?, range: view.to_range(span) })
}

/// The description of the name at `offset`, followed by the `///` comment above its definition.
pub fn build_hover(view: &View, offset: usize) -> Option<Hover> {
    let reference = view.spec.reference_at(view.file, offset)?;
    let source = &view.spec.sources()[reference.definition.file as usize];
    let above = source.text[..source.line_start(source.line_of(reference.definition.start))].lines().rev();
    let mut lines: Vec<&str> =
        above.map_while(|line| Some(line.trim().strip_prefix("///")?.trim())).collect();
    lines.push(&reference.description);
    lines.reverse();
    let contents = MarkupContent { kind: MarkupKind::PlainText, value: lines.join("\n") };
    Some(Hover { contents: contents.into(), range: Some(view.to_range(reference.span)) })
}

pub fn list_completions(view: &View, offset: usize) -> Vec<CompletionItem> {
    let completions = view.spec.completions(view.file, offset).into_iter();
    completions
        .map(|(label, detail)| CompletionItem {
            label: label.to_string(),
            detail: Some(detail.to_string()),
            ..CompletionItem::default()
        })
        .collect()
}

pub fn list_diagnostics(view: &View) -> Vec<Diagnostic> {
    let items = view.spec.diagnostics().items.iter().filter(|item| item.span.file == view.file);
    items
        .take(MAX_DIAGNOSTICS_PER_FILE)
        .map(|item| {
            let lines: Vec<&str> =
                [&item.message].into_iter().chain(&item.help).map(String::as_str).collect();
            Diagnostic {
                range: view.to_range(item.span),
                severity: Some(if item.is_error {
                    DiagnosticSeverity::Error
                } else {
                    DiagnosticSeverity::Warning
                }),
                source: Some("iopkit".into()),
                message: lines.join("\n").into(),
                ..Diagnostic::default()
            }
        })
        .collect()
}
