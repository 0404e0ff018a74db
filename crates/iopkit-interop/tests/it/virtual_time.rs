//! The tester's timing, link faults and replanning, in virtual time.

use std::collections::VecDeque;
use std::time::Duration;

use iopkit_interop::Limits;
use iopkit_interop::drivers::{SimulatedImplementation, VirtualImplementation, run_in_virtual_time};
use iopkit_interop::generate::{Method, for_purpose};
use iopkit_interop::suite::{Action, Test};
use iopkit_interop::tester::{TestContext, TestOutcome, Tester, TimedOptions, TimedRecord};
use iopkit_ir::{Message, PartyId, PortId, Purpose, System};

use crate::language::support::system;

const KIOSK: &str = "message coin, tea, refund
    role Machine { upper slot; machine Pouring {
      Idle -> Paid: slot?coin
      Paid -> Idle: slot!(tea | refund) must within 5s \"kiosk 1\" } }
    system kiosk { party machine: Machine; tolerance 0ms }";

/// Answers the nth input with the nth of `replies`, a delay in milliseconds and a message, on the same port.
#[derive(Default)]
struct ScriptedImplementation {
    replies: VecDeque<(u64, &'static str)>,
    pending: VecDeque<(Duration, PortId, Message)>,
    inputs: Vec<String>,
}

impl ScriptedImplementation {
    fn new(replies: &[(u64, &'static str)]) -> Self {
        Self { replies: replies.iter().copied().collect(), ..Self::default() }
    }
}

impl VirtualImplementation for ScriptedImplementation {
    fn handle_input(&mut self, now: Duration, port: PortId, message: &Message) {
        if message.link_event().is_some() {
            return;
        }
        self.inputs.push(message.to_string());
        if let Some((delay, reply)) = self.replies.pop_front() {
            self.pending.push_back((now + Duration::from_millis(delay), port, reply.parse().unwrap()));
        }
    }

    fn poll_output(&mut self, now: Duration, _: &Tester) -> Option<(PortId, Message)> {
        self.pending.pop_front_if(|(time, ..)| *time <= now).map(|(_, port, message)| (port, message))
    }

    fn poll_timeout(&self) -> Option<Duration> {
        self.pending.front().map(|(time, ..)| *time)
    }
}

fn generate_test(system: &System, purpose: &str) -> Test {
    let wiring = system.wiring();
    for_purpose(
        &wiring,
        "test",
        &Purpose::parse(purpose, &wiring).unwrap(),
        Method::Bilateral,
        &Limits::default(),
    )
    .unwrap()
}

/// `implementation` is the last party of `system`.
fn run_test(system: &System, test: &Test, implementation: &mut dyn VirtualImplementation) -> TimedRecord {
    let (context, party) = (TestContext::new(system, &system.wiring()), system.party_ids().last().unwrap());
    run_in_virtual_time(
        &context.prepare_test(test).unwrap(),
        TimedOptions::default(),
        &mut [(party, implementation)],
    )
    .unwrap()
}

fn run_kiosk(replies: &[(u64, &'static str)]) -> (TestOutcome, usize) {
    let (kiosk, mut implementation) = (system(KIOSK), ScriptedImplementation::new(replies));
    let record = run_test(&kiosk, &generate_test(&kiosk, "slot!tea"), &mut implementation);
    (record.outcome.unwrap(), implementation.inputs.len())
}

#[test]
fn a_reply_passes_before_its_deadline_and_fails_after_it() {
    assert_eq!(run_kiosk(&[(4999, "tea")]), (TestOutcome::Pass, 1));
    for replies in [&[(5001, "tea")][..], &[]] {
        let (TestOutcome::Unexplained(finding), 1) = run_kiosk(replies) else { panic!("{replies:?}") };
        assert!(finding.missed_deadline && finding.message.contains("did not"), "{finding:?}");
        assert_eq!((finding.clause.as_deref(), finding.time.as_secs()), (Some("kiosk 1"), 5));
    }
}

#[test]
fn the_tester_plans_again_after_another_legal_output() {
    assert_eq!(run_kiosk(&[(0, "refund"), (100, "refund"), (0, "tea")]), (TestOutcome::Pass, 3));
}

#[test]
fn a_new_plan_is_judged_as_the_first_is() {
    let (outcome, input_count) = run_kiosk(&[(0, "refund")]);
    assert!(outcome.is_fail() && input_count == 2, "{outcome:?}");
}

#[test]
fn replanning_ends_for_an_implementation_that_never_takes_the_planned_branch() {
    let (outcome, input_count) = run_kiosk(&[(0, "refund"); 100]);
    let (TestOutcome::Declined(departure), ..10) = (&outcome, input_count) else { panic!("{outcome:?}") };
    let messages =
        [&departure.expected, &departure.observed].map(|message| message.as_ref().unwrap().to_string());
    assert_eq!(messages, ["tea", "refund"]);
}

#[test]
fn a_run_continues_after_a_failure_and_reports_each_fault_once() {
    let echo = system(
        "message A, B, a, b, wrong
        role Echo { upper user
          machine First { Idle -> Due: user?A; Due -> Idle: user!a must \"first\" }
          machine Second { Idle -> Due: user?B; Due -> Idle: user!b must \"second\" }
          user!wrong must not \"third\" }",
    );
    let context = TestContext::new(&echo, &echo.wiring());
    let test = generate_test(&echo, "user!a . user?B . user!b");
    let options = TimedOptions { continues_after_failure: true, ..TimedOptions::default() };
    let mut implementation = ScriptedImplementation::new(&[(0, "wrong")]);
    let record = run_in_virtual_time(
        &context.prepare_test(&test).unwrap(),
        options,
        &mut [(PartyId(0), &mut implementation)],
    )
    .unwrap();
    let clauses: Vec<_> = record.findings.iter().map(|finding| finding.clause.as_deref().unwrap()).collect();
    assert_eq!(clauses, ["third", "second"]);
    assert!(record.outcome.unwrap().is_fail());
}

#[test]
fn a_deadline_is_extended_by_the_time_for_which_a_message_was_held() {
    let pair = system(
        "message go, PING, done, late
        role Sender { upper app; lower net; machine M { A -> B: app?go; B -> C: net!PING must } }
        role Receiver { upper user; lower net
          machine M { A -> B: user?go; B -> C: user!done must within 4s; C -> A: user!late may; any: ignore net?PING } }
        system pair { party sender: Sender; party receiver: Receiver; link sender.net = receiver.net; tolerance 0ms }",
    );
    let mut test = generate_test(&pair, "sender.net!PING");
    test.plan.retain(|step| step.party == "sender");
    test.plan.extend(generate_test(&pair, "receiver.user!done").plan);
    // PING is held for 1 s, a quarter of the deadline, so `done` is due 5 s after `go`.
    let run_with_delay = |delay, reply| {
        let mut receiver = ScriptedImplementation::new(&[(delay, reply)]);
        let outcome = run_test(&pair, &test, &mut receiver).outcome.unwrap();
        assert_eq!(receiver.inputs, ["go", "PING"]);
        outcome
    };
    assert_eq!(run_with_delay(4900, "done"), TestOutcome::Pass);
    assert!(run_with_delay(5100, "done").is_fail());
    assert!(run_with_delay(4900, "late").is_fail());
}

#[test]
fn the_tester_waits_for_a_timer_only_up_to_the_longest_wait() {
    let run_with_timer = |duration: &str| {
        let lamp = system(&format!(
            "message press, dark
            role Lamp {{ upper user; machine Switch {{
              Off -> On: user?press; On -> Dimming: after {duration}; Dimming -> Off: user!dark must }} }}"
        ));
        let mut implementation =
            SimulatedImplementation::new(PartyId(0), lamp.create_simulator(PartyId(0), None));
        run_test(&lamp, &generate_test(&lamp, "user!dark"), &mut implementation)
    };
    let record = run_with_timer("8s");
    assert_eq!(record.outcome, Some(TestOutcome::Pass));
    assert!(record.transcript.last().unwrap().time >= Duration::from_secs(7));
    assert!(matches!(run_with_timer("60s").outcome, Some(TestOutcome::TimerTooLong { .. })));
}

#[test]
fn a_link_drops_and_duplicates_messages_only_if_it_declares_those_faults() {
    for (faults, action, expected_count) in [
        ("lossy", Action::Drop, 0),
        ("duplicating", Action::Duplicate, 2),
        ("duplicating", Action::Drop, 1),
        ("lossy", Action::Duplicate, 1),
    ] {
        let pair = system(&format!(
            "message go, PING
            role Sender {{ upper app; lower net; machine M {{ A -> B: app?go; B -> C: net!PING must }} }}
            role Receiver {{ lower net; machine M {{ A -> A: net?PING }} }}
            system pair {{ party sender: Sender; party receiver: Receiver; link sender.net = receiver.net {faults} }}"
        ));
        let mut test = generate_test(&pair, "receiver.net?PING");
        let index = test.plan.iter().position(|step| step.action == Action::Receive).unwrap();
        let mut fault = test.plan[index].clone();
        fault.action = action;
        if action == Action::Drop {
            test.plan[index] = fault;
        } else {
            let reception = test.plan[index].clone();
            test.plan.splice(index..index, [fault, reception]);
        }
        let mut receiver = ScriptedImplementation::default();
        run_test(&pair, &test, &mut receiver);
        assert_eq!(
            receiver.inputs.iter().filter(|input| *input == "PING").count(),
            expected_count,
            "{faults} {action:?}"
        );
    }
}

#[test]
fn an_implementation_that_sends_without_end_is_stopped_without_an_outcome() {
    let build_sender = |target: &str| {
        system(&format!(
            "message go, tick
            role Sender {{ upper app; machine M {{ A -> B: app?go; B -> {target}: app!tick must; C -> C: app!tick may }} }}"
        ))
    };
    let (specification, mutant) = (build_sender("C"), build_sender("B"));
    let mut implementation =
        SimulatedImplementation::new(PartyId(0), mutant.create_simulator(PartyId(0), None));
    let record = run_test(&specification, &generate_test(&specification, "app!tick"), &mut implementation);
    assert!(record.outcome.is_none() && record.transcript.len() < 30, "{record:?}");
}
