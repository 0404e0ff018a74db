//! Headless Chromium, driven through its DevTools protocol over a pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use iopkit_report::{Report, html};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::samples::rendered;

/// Chromium reads requests from descriptor 3 and answers on 4. It can resolve no host name. As root it starts only
/// without its sandbox.
const LAUNCH: &str = "[ $(id -u) = 0 ] && as_root=--no-sandbox; \
    exec timeout 600 chromium --headless $as_root --disable-gpu --disable-dev-shm-usage \
    --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' --remote-debugging-pipe \
    --window-size=1280,800 --user-data-dir=\"$1\" 3<&0 4>&1 </dev/null >/dev/null 2>&1";
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Page {
    browser: Child,
    messages: Receiver<Value>,
    session: Value,
    requests: u64,
    /// What the page threw, and each address that it asked for but its own.
    pub incidents: Vec<String>,
    is_loaded: bool,
    folder: TempDir,
}

impl Page {
    pub fn of(report: &Report) -> Self {
        let folder = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCH, "sh"]).arg(folder.path().join("profile"));
        let mut browser = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (answers, (sender, messages)) = (BufReader::new(browser.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            answers
                .split(0)
                .map_while(Result::ok)
                .try_for_each(|bytes| sender.send(serde_json::from_slice(&bytes).unwrap()))
        });
        let mut page = Self {
            browser,
            messages,
            session: Value::Null,
            requests: 0,
            incidents: Vec::new(),
            is_loaded: false,
            folder,
        };
        let target = page.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        page.session =
            page.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }))["sessionId"]
                .take();
        for domain in ["Runtime", "Network"] {
            page.call(&format!("{domain}.enable"), json!({}));
        }
        page.call("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
        let file = page.folder.path().join("report.html");
        std::fs::write(&file, rendered(report, html::write)).unwrap();
        page.call("Page.navigate", json!({ "url": format!("file://{}", file.display()) }));
        while !page.is_loaded {
            page.receive();
        }
        page.value(
            "document.readyState === 'complete' || new Promise(done => addEventListener('load', done))",
        );
        page
    }

    fn receive(&mut self) -> Value {
        let message = self.messages.recv_timeout(PATIENCE).expect("Chromium did not answer");
        let details = &message["params"];
        let is_ours = |text: &Value| text.as_str().is_some_and(|text| text.starts_with("file://"));
        match message["method"].as_str() {
            Some("Runtime.exceptionThrown") => self.incidents.push(details.to_string()),
            Some("Runtime.executionContextCreated") => {
                self.is_loaded |= is_ours(&details["context"]["origin"])
            }
            Some("Network.requestWillBeSent") if details["type"] != "Document" => {
                self.incidents.push(details["request"]["url"].to_string())
            }
            _ => {}
        }
        message
    }

    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.requests += 1;
        let mut request = json!({ "id": self.requests, "method": method, "params": parameters });
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        self.browser.stdin.as_mut().unwrap().write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.receive();
            if message["id"] == self.requests {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    pub fn value(&mut self, expression: &str) -> Value {
        let mut answer = self.call(
            "Runtime.evaluate",
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true }),
        );
        assert!(answer["exceptionDetails"].is_null(), "{expression}: {answer}");
        answer["result"]["value"].take()
    }

    /// The text of each element that the selector finds.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let expression =
            format!("[...document.querySelectorAll({})].map(node => node.textContent)", json!(selector));
        serde_json::from_value(self.value(&expression)).unwrap()
    }

    /// Does something that changes the address's fragment, and waits for the new view.
    pub fn navigating(&mut self, action: impl FnOnce(&mut Self)) {
        self.value("window.arrived = new Promise(done => addEventListener('hashchange', () => done(), { once: true })); 0");
        action(self);
        self.value("arrived");
    }

    pub fn click(&mut self, selector: &str) {
        self.value(&format!("document.querySelector({}).click()", json!(selector)));
    }

    pub fn press(&mut self, key: &str) {
        let text = match key {
            "Enter" => "\r",
            _ if key.len() == 1 => key,
            _ => "",
        };
        self.call("Input.dispatchKeyEvent", json!({ "type": "keyDown", "key": key, "text": text }));
        self.call("Input.dispatchKeyEvent", json!({ "type": "keyUp", "key": key }));
    }

    pub fn type_in(&mut self, text: &str) {
        text.chars().for_each(|c| self.press(&c.to_string()));
    }
}

impl Drop for Page {
    /// Chromium ends with all its processes when its pipe closes.
    fn drop(&mut self) {
        self.browser.wait().ok();
    }
}
