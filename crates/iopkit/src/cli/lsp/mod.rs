//! The language server's message loop.

mod documents;
mod features;
mod transport;

use std::io::{ErrorKind, Read, Write};

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::{Diagnostic, PublishDiagnosticsParams, TextDocumentPositionParams, Uri};
use serde::{Deserialize, Serialize};

use self::documents::{Documents, View};
use self::transport::{Incoming, TransportError, send_message};

/// The fields of `didOpen`, `didChange` and `didClose` that the server uses. A client may omit the others.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SyncParams {
    text_document: SyncDocument,
    #[serde(default)]
    content_changes: Vec<lsp_types::TextDocumentContentChangeWholeDocument>,
}

#[derive(Deserialize)]
struct SyncDocument {
    uri: Uri,
    text: Option<String>,
}

struct Server<W> {
    output: W,
    documents: Documents,
    has_stale_diagnostics: bool,
}

/// Handles messages until the client sends `exit` or closes either stream.
pub fn serve(input: impl Read + Send + 'static, output: impl Write) -> Result<(), TransportError> {
    let mut server = Server { output, documents: Documents::default(), has_stale_diagnostics: false };
    match server.handle_messages(input) {
        Err(TransportError::Write(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

impl<W: Write> Server<W> {
    fn handle_messages(&mut self, input: impl Read + Send + 'static) -> Result<(), TransportError> {
        let receiver = transport::spawn_reader(input);
        loop {
            // Diagnostics are computed once for all queued changes.
            let queued = receiver.try_recv().ok();
            if queued.is_none() {
                self.refresh_diagnostics()?;
            }
            let Some(incoming) = queued.or_else(|| receiver.recv().ok()) else { return Ok(()) };
            match incoming? {
                Incoming::InvalidJson(error) => transport::send_parse_error(&error, &mut self.output)?,
                Incoming::Message(Message::Request(request)) => {
                    self.refresh_diagnostics()?;
                    send_message(self.handle_request(request), &mut self.output)?;
                }
                Incoming::Message(Message::Notification(notification)) if notification.method == "exit" => {
                    return Ok(());
                }
                Incoming::Message(Message::Notification(notification)) => {
                    self.handle_notification(notification)?
                }
                Incoming::Message(Message::Response(_)) => {}
            }
        }
    }

    fn handle_request(&mut self, request: Request) -> Response {
        match request.method.as_str() {
            "initialize" => Response::new_ok(request.id, features::describe_server()),
            "shutdown" => Response::new_ok(request.id, ()),
            "textDocument/definition" => self.handle_position_request(request, features::find_definition),
            "textDocument/hover" => self.handle_position_request(request, features::build_hover),
            "textDocument/completion" => self.handle_position_request(request, features::list_completions),
            method => Response::new_err(
                request.id,
                ErrorCode::MethodNotFound as i32,
                format!("unknown method {method}"),
            ),
        }
    }

    /// Calls `handler` with the byte offset of the request's position.
    fn handle_position_request<T: Serialize>(
        &mut self,
        request: Request,
        handler: fn(&View, usize) -> T,
    ) -> Response {
        match serde_json::from_value(request.params) {
            Ok(TextDocumentPositionParams { text_document, position }) => {
                let view = self.documents.load_view(&text_document.uri);
                Response::new_ok(request.id, view.map(|view| handler(&view, view.to_offset(position))))
            }
            Err(error) => Response::new_err(request.id, ErrorCode::InvalidParams as i32, error.to_string()),
        }
    }

    fn handle_notification(&mut self, notification: Notification) -> Result<(), TransportError> {
        let Ok(SyncParams { text_document, mut content_changes }) =
            serde_json::from_value(notification.params)
        else {
            return Ok(());
        };
        let text = match notification.method.as_str() {
            "textDocument/didOpen" => text_document.text,
            "textDocument/didChange" => content_changes.pop().map(|change| change.text),
            "textDocument/didClose" => {
                self.documents.close_document(&text_document.uri);
                self.has_stale_diagnostics = true;
                return self.publish_diagnostics(text_document.uri, Vec::new());
            }
            _ => None,
        };
        if let Some(text) = text {
            self.documents.set_text(text_document.uri, text);
            self.has_stale_diagnostics = true;
        }
        Ok(())
    }

    /// After a change, publishes the diagnostics of every open document, since one may import another.
    fn refresh_diagnostics(&mut self) -> Result<(), TransportError> {
        if std::mem::take(&mut self.has_stale_diagnostics) {
            for uri in self.documents.list_uris() {
                let diagnostics = self.documents.load_view(&uri).as_ref().map(features::list_diagnostics);
                self.publish_diagnostics(uri, diagnostics.unwrap_or_default())?;
            }
        }
        Ok(())
    }

    fn publish_diagnostics(&mut self, uri: Uri, diagnostics: Vec<Diagnostic>) -> Result<(), TransportError> {
        let params = PublishDiagnosticsParams { uri, version: None, diagnostics };
        send_message(Notification::new("textDocument/publishDiagnostics".into(), params), &mut self.output)
    }
}
