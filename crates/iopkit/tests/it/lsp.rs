use std::fs::File;

use serde_json::{Value, json};

use crate::support::{Folder, Ran};

const MESSAGES: &str = "/// A question.\nmessage PING { id: int, note: text }\nmessage PONG { id: int }\n";
const SERVER: &str = "import \"my messages.iop\"\nrole Server {\n  lower net\n  machine Echo per id {\n    /* é😀 */ Idle -> Owed: net?PING\n    Owed -> Idle: net!PONG\n  }\n}\n";

fn framed(body: impl ToString) -> String {
    format!("Content-Length: {}\r\n\r\n{}", body.to_string().len(), body.to_string())
}

/// The exit status, and the server's messages.
fn converse(input: &str) -> (i32, Vec<Value>) {
    let folder = Folder::with(&[("input", input)]);
    let ran = Ran::of(folder.command(&["lsp"]).stdin(File::open(folder.path("input")).unwrap()));
    let parse = |frame: &str| {
        let (length, body) = frame.split_once("\r\n\r\n").unwrap();
        assert_eq!(length.parse(), Ok(body.len()));
        serde_json::from_str(body).unwrap()
    };
    (ran.status, ran.stdout.split("Content-Length: ").skip(1).map(parse).collect())
}

fn opening(uri: &str, text: &str) -> Value {
    json!({ "method": "textDocument/didOpen", "params": { "textDocument": { "uri": uri, "text": text } } })
}

/// Opens `server.iop` with `text`, makes one request at a position, and returns the diagnostics and the result.
fn ask(text: &str, method: &str, line: u32, character: u32) -> (Value, Value) {
    let folder = Folder::with(&[("my messages.iop", MESSAGES), ("server.iop", "")]);
    let uri = format!("file://{}/server.iop", folder.0.path().display());
    let position =
        json!({ "textDocument": { "uri": uri }, "position": { "line": line, "character": character } });
    let messages = [
        json!({ "id": 1, "method": "initialize", "params": {} }),
        opening(&uri, text),
        json!({ "id": 2, "method": format!("textDocument/{method}"), "params": position }),
        json!({ "id": 3, "method": "shutdown" }),
        json!({ "method": "exit" }),
    ];
    let (status, replies) = converse(&messages.map(framed).concat());
    assert_eq!((status, replies.len()), (0, 4));
    assert_eq!(replies[0]["result"]["capabilities"]["hoverProvider"], true);
    (replies[1]["params"]["diagnostics"].clone(), replies[2]["result"].clone())
}

fn labels(completions: &Value) -> Vec<&str> {
    completions.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap()).collect()
}

#[test]
fn diagnostics_follow_the_editors_text_and_count_utf16_columns() {
    assert_eq!(ask(SERVER, "hover", 0, 0), (json!([]), Value::Null));
    let (diagnostics, _) = ask(&SERVER.replace("?PING", "?PNIG"), "hover", 0, 0);
    assert_eq!(diagnostics[0]["message"], "unknown message `PNIG`\ndid you mean `PING`?");
    assert_eq!(diagnostics[0]["range"]["start"], json!({ "line": 4, "character": 32 }));
}

#[test]
fn definition_and_hover_reach_into_an_import() {
    let (_, definition) = ask(SERVER, "definition", 4, 33);
    assert!(definition["uri"].as_str().unwrap().ends_with("/my%20messages.iop"), "{definition}");
    assert_eq!(definition["range"]["start"], json!({ "line": 1, "character": 8 }));
    assert_eq!(
        ask(SERVER, "hover", 4, 33).1["contents"]["value"],
        "message PING { id: int, note: text }\nA question."
    );
}

#[test]
fn completion_fits_its_place_even_in_an_unfinished_line() {
    assert_eq!(labels(&ask(&SERVER.replace("net!PONG", "net!"), "completion", 5, 22).1), ["PING", "PONG"]);
    assert_eq!(
        labels(&ask(&SERVER.replace("net!PONG", "net!PING { }"), "completion", 5, 28).1),
        ["id", "note"]
    );
    let (_, anywhere) = ask(SERVER, "completion", 5, 4);
    assert!(["Owed", "net", "must", "len"].iter().all(|word| labels(&anywhere).contains(word)), "{anywhere}");
}

#[test]
fn a_change_to_an_import_reaches_the_files_that_lean_on_it() {
    let folder = Folder::with(&[("my messages.iop", MESSAGES), ("server.iop", SERVER)]);
    let [server, messages] =
        ["server.iop", "my%20messages.iop"].map(|name| format!("file://{}", folder.path(name).display()));
    let request = json!({ "id": 1, "method": "no/such/method" });
    let input =
        [opening(&server, SERVER), request.clone(), opening(&messages, "message PING { id: int }"), request];
    let (_, replies) = converse(&input.map(framed).concat());
    let published = replies.iter().map(|reply| &reply["params"]).filter(|params| params["uri"] == *server);
    let counts: Vec<_> = published.map(|params| params["diagnostics"].as_array().unwrap().len()).collect();
    assert_eq!((counts, &replies[1]["error"]["code"]), (vec![0, 1], &json!(-32601)));
}

#[test]
fn unsaved_document_keeps_its_uri_and_invalid_params_get_an_error() {
    let uri = "untitled:Untitled-1";
    let text = SERVER.replace("import \"my messages.iop\"", &MESSAGES.replace("/// A question.\n", ""));
    let params = json!({ "textDocument": { "uri": uri }, "position": { "line": 6, "character": 33 } });
    let request = |params| json!({ "id": 1, "method": "textDocument/definition", "params": params });
    let (_, replies) =
        converse(&[opening(uri, &text), request(params), request(json!({}))].map(framed).concat());
    assert_eq!((&replies[1]["result"]["uri"], &replies[2]["error"]["code"]), (&json!(uri), &json!(-32602)));
}

#[test]
fn bad_messages_end_nothing_but_bad_framing_does() {
    let shutdown = json!({ "id": "last", "method": "shutdown" });
    let (status, replies) =
        converse(&(["{", "[]", &"[".repeat(9999)].map(framed).concat() + &framed(shutdown)));
    assert_eq!(
        (status, &replies[0]["error"]["code"], &replies[2]["id"]),
        (0, &json!(-32700), &json!("last"))
    );
    assert_eq!(converse("Content-Length: 99999999999999\r\n\r\n").0, 2);
    assert_eq!(converse("Content-Length: 100\r\n\r\n{").0, 0);
    assert_eq!(ask(SERVER, "hover", u32::MAX, u32::MAX).1, Value::Null);
    assert!(ask("import \"/dev/zero\"", "hover", 0, 0).0.to_string().contains("not a plain file"));
}
