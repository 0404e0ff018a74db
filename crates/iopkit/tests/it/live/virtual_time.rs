//! The same tester runs over sockets and in virtual time.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use iopkit_interop::drivers::{VirtualImplementation, run_in_virtual_time};
use iopkit_interop::suite::Suite;
use iopkit_interop::tester::{TestContext, TestOutcome, Tester, TimedOptions};
use iopkit_ir::{Message, PortId};
use iopkit_spec::Spec;

use super::peers::answer;
use super::{SHOP, read, report, shop};
use crate::support::Folder;

/// The server that [`peers`](super::peers) runs on a socket, without the socket.
struct VirtualServer {
    name: &'static str,
    outputs: VecDeque<(PortId, Message)>,
}

impl VirtualImplementation for VirtualServer {
    fn handle_input(&mut self, _: Duration, port: PortId, message: &Message) {
        if let Some(line) = answer(self.name, &format!("{} {}", message.name(), message.get("id"))) {
            let id: i64 = line.trim_end().strip_prefix("DONE ").unwrap().parse().unwrap();
            self.outputs.push_back((port, Message::new("DONE").with("id", id)));
        }
    }

    fn poll_output(&mut self, _: Duration, _: &Tester) -> Option<(PortId, Message)> {
        self.outputs.pop_front()
    }

    fn poll_timeout(&self) -> Option<Duration> {
        None
    }
}

#[test]
fn verdicts_are_equal_in_virtual_time_and_over_sockets() {
    let text = SHOP.replace("must \"shop 2\"", "must within 500ms \"shop 2\"");
    let (project, system) =
        (shop(&text, ""), Spec::from_text("shop.iop", &text).unwrap().systems()[0].clone());
    report(&project, &["gen", "--cover", "transitions", "-o", "suite"], 0);
    let suite: Suite = serde_json::from_str(&read(&project, "suite/suite.json")).unwrap();
    let (context, server) =
        (TestContext::new(&system, &system.wiring()), system.find_party("server").unwrap());
    let mut outcomes = BTreeSet::new();
    for name in ["good", "wrong", "mute"] {
        // A live run omits the tests that target only simulated parties.
        for test in suite.tests.iter().filter(|test| test.aims.iter().any(|aim| aim.party == "server")) {
            let mut implementation = VirtualServer { name, outputs: VecDeque::new() };
            let prepared = context.prepare_test(test).unwrap();
            let record =
                run_in_virtual_time(&prepared, TimedOptions::default(), &mut [(server, &mut implementation)]);
            let (status, clause) = match record.unwrap().outcome.unwrap() {
                TestOutcome::Pass => (0, None),
                TestOutcome::Unexplained(finding) => (1, finding.clause),
                _ => (3, None),
            };
            let server = format!("server={name}");
            let arguments = [
                "run",
                "suite",
                "--only",
                &test.name,
                "--impl",
                "client=played",
                "--impl",
                &server,
                "--no-shrink",
            ];
            assert_eq!(
                report(&project, &arguments, status)["failures"][0]["clause"].as_str(),
                clause.as_deref()
            );
            outcomes.insert((name, status));
        }
    }
    assert!(
        [("good", 0), ("wrong", 1), ("mute", 1)].iter().all(|outcome| outcomes.contains(outcome)),
        "{outcomes:?}"
    );
}

#[test]
fn a_live_run_plans_again_after_another_legal_output() {
    let spec = "message coin, tea, refund\nrole Machine { upper slot; machine Pouring {\n\
                Idle -> Paid: slot?coin; Paid -> Idle: slot!(tea | refund) must } }\n\
                system kiosk { party machine: Machine; purpose served = slot!tea }";
    let script = "echo up; read -r coin; echo refund; while read -r coin; do echo tea; done";
    let manifest = "spec = 'kiosk.iop'\n[[implementation]]\nname = 'cold'\nparties = ['machine']\n\
                    command = ['sh', '${project}/machine.sh']\nready = '^up'\n\
                    stimulus = [{ on = 'coin', type = 'coin' }]\n\
                    response = [{ match = '^tea', event = 'tea' }, { match = '^refund', event = 'refund' }]";
    let project = Folder::with(&[("kiosk.iop", spec), ("machine.sh", script), ("iopkit.toml", manifest)]);
    assert_eq!(report(&project, &["test", "--only", "served"], 0)["verdicts"][0], "pass");
}
