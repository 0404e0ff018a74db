//! What the fuzz targets share: the built-in packs, and a small system of graphs.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use iopkit_capture::{Judge, JudgeOptions};
use iopkit_interop::monitor::{Event, Monitor};
use iopkit_interop::{Link, LinkFaults, Party, Wiring};
use iopkit_ir::{Message, System};
use iopkit_lts::formats::aut;
use iopkit_spec::Spec;
use iopkit_wire::{Protocol, Side};

pub struct Pack {
    pub protocol: Protocol,
    /// The first of `spec`'s systems.
    pub system: System,
    spec: Spec,
}

/// MQTT first.
pub static PACKS: LazyLock<[Pack; 4]> = LazyLock::new(|| {
    let packs = ["mqtt", "coap", "sip"].map(|name| format!("crates/iopkit/packs/{name}/{name}.iop"));
    [&packs[0], &packs[1], &packs[2], "examples/smtp/smtp.iop"].map(|path: &str| {
        let entry = format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"));
        let spec = Spec::compile(&entry, &|path| std::fs::read_to_string(path)).unwrap();
        Pack {
            protocol: Protocol::from_settings(spec.protocol()).unwrap(),
            system: spec.systems()[0].clone(),
            spec,
        }
    })
});

pub static GRAPHS: LazyLock<Wiring> = LazyLock::new(|| {
    let party = |n: usize| {
        let text = format!(
            "des (0,7,5)\n(0,U{n}?A,1)\n(1,l{n}!a,2)\n(2,l{n}?b,3)\n(3,U{n}!B,0)\n(0,l{n}?a,4)\n(4,l{n}!b,0)\n(4,tau,4)\n"
        );
        Party {
            name: format!("S{n}").into(),
            machine: Arc::new(iopkit_ir::GraphMachine::from(aut::read("s.aut", &text).unwrap())),
        }
    };
    let link = Link { ends: [(0, "l1".into()), (1, "l2".into())], faults: LinkFaults::default() };
    Wiring { parties: vec![party(1), party(2)], links: vec![link], bound: 2, scope: None }
});

impl Pack {
    pub fn observe_message(&self, monitor: &mut Monitor, from: Side, time: Duration, message: Message) {
        let [sender, receiver] = [from, from.other()].map(|side| {
            self.system.find_endpoint(self.system.party_name(iopkit_ir::PartyId(side as u32)), "net")
        });
        monitor.observe(&Event { time, position: 1, sender, receiver, message });
    }

    pub fn judge_capture(&self, file: &[u8]) {
        let mut options = JudgeOptions::default();
        // Coverage feedback must not depend on thread scheduling.
        options.uses_worker_threads = false;
        let mut judge = Judge::new(self.spec.systems(), &self.protocol, &options).unwrap();
        if judge.push_stream(file, |_| {}).is_ok() {
            judge.finish().unwrap();
        }
    }
}
