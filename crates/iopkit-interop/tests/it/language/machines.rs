use iopkit_ir::{EventLabel, Machine, Message, PackedState, StepKind};

use super::support::system;

const STORE: &str = r#"
    message put { key: text sample ["a", "b"], urgent: bool = false }
    message PUT { key: text, id: text fresh "id{}", size: 0..1 }
    message OK { id: text }
    role Client {
      lower net
      upper app
      machine Wish per key {
        Idle -> Asked: app?put
        Asked -> Idle: net!PUT
      }
      machine Wire per id {
        Idle -> Sent: net!PUT allowed
        Sent -> Idle: net?OK
        Sent -> Idle: after 1s
      }
      net!PUT { key: "b", size: 1 } must not "big b"
      net!PUT { key: "" } must not "empty" try { size: 0 }
    }
"#;

fn steps(machine: &dyn Machine, state: &[u8]) -> Vec<(String, StepKind, PackedState)> {
    let mut steps = Vec::new();
    machine.successors(state, &|port| port == "net", &mut steps);
    steps.into_iter().map(|step| (step.label.to_string(), step.step_kind, step.target)).collect()
}

fn labels(machine: &dyn Machine, state: &[u8], wanted: StepKind) -> Vec<String> {
    steps(machine, state).into_iter().filter(|step| step.1 == wanted).map(|step| step.0).collect()
}

fn after(machine: &dyn Machine, state: &[u8], label: &str) -> PackedState {
    steps(machine, state).into_iter().find(|step| step.0 == label).unwrap().2
}

#[test]
fn an_output_needs_every_machine_and_draws_what_is_left_open() {
    let machine = &*system(STORE).wiring().parties[0].machine.clone();
    let start = machine.initial();
    assert_eq!(
        labels(machine, &start, StepKind::Ordinary),
        [r#"app?put{key: "a", urgent: false}"#, r#"app?put{key: "b", urgent: false}"#]
    );
    assert_eq!(labels(machine, &start, StepKind::Violation), [r#"net!PUT{key: "", id: "id0001", size: 0}"#]);

    let asked = after(machine, &start, r#"app?put{key: "b", urgent: false}"#);
    let mut due = Vec::new();
    machine.due(&asked, &mut due);
    assert_eq!(
        Vec::from_iter(due.iter().map(|step| step.label.to_string())),
        [r#"net!PUT{key: "b", id: "id0001", size: 0}"#]
    );
    assert!(!machine.status(&asked).stable);

    let sent = &due[0].target;
    assert_eq!(machine.describe(sent), r#"Wire(id: "id0001") in Sent"#);
    assert!(machine.status(sent).stable && !machine.status(sent).is_final);
    let receptions = |input: &str| {
        let mut steps = Vec::new();
        machine.receive(sent, &EventLabel::parse(input), &mut steps);
        steps.into_iter().map(|step| step.target).collect::<Vec<_>>()
    };
    assert_eq!(receptions(r#"net?OK{id: "id0001"}"#), [after(machine, sent, "tau")]);
    assert!(receptions(r#"net?OK{id: "other"}"#).is_empty());
}

#[test]
fn a_simulator_takes_real_values_and_salts_its_fresh_ones() {
    let system = system(STORE);
    let mut simulator = system.create_simulator(iopkit_ir::PartyId(0), Some(42));
    simulator.receive(
        system.find_endpoint("Client", "app").unwrap().port,
        &Message::new("put").with("key", "unsampled"),
    );
    let due = simulator.list_due_steps();
    assert_eq!(
        due[0].output.as_ref().unwrap().1.to_string(),
        r#"PUT{key: "unsampled", id: "id0000420001", size: 0}"#
    );
    simulator.take_step(&due[0]);
    assert!(simulator.list_due_steps().is_empty());
    assert!(simulator.list_steps().iter().any(|option| option.step_kind == StepKind::Timeout));
}
