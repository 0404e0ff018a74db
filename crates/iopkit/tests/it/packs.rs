//! Each pack's two readings agree: what its machines do, its monitor accepts.

use std::collections::VecDeque;
use std::time::Duration;

use iopkit::packs::Pack;
use iopkit_interop::monitor::{Event, Monitor, Observation, Severity};
use iopkit_ir::{Endpoint, EventLabel, PackedState, Step, StepKind, System};
use iopkit_lts::Direction;
use iopkit_spec::Spec;

pub const IDLE_STEP: Duration = Duration::from_millis(1);

pub fn systems() -> Vec<System> {
    let compile = |pack: Pack| {
        let spec =
            Spec::compile(&pack.entry(), &|path| pack.read(path)).unwrap_or_else(|errors| panic!("{errors}"));
        assert!(spec.diagnostics().items.is_empty(), "{}", spec.diagnostics());
        spec.systems().to_vec()
    };
    Pack::all().filter(|pack| pack.read(&pack.entry()).is_ok()).flat_map(compile).collect()
}

/// A naive run of the system over FIFO links, to quiescence, with sends and deliveries as separate events.
/// Time advances by one microsecond for each event, and by `IDLE_STEP` more where nothing is due.
pub fn random_run(system: &System, seed: u64, timers: bool) -> Vec<Event> {
    let wiring = system.wiring();
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut states: Vec<PackedState> = wiring.parties.iter().map(|party| party.machine.initial()).collect();
    let mut queues: Vec<(Endpoint, VecDeque<EventLabel>)> =
        system.endpoints().map(|end| (end, VecDeque::new())).collect();
    let mut events = Vec::new();
    let (mut choices_left, mut idle_time) = (14, Duration::ZERO);
    loop {
        let (mut due, mut chosen) = (Vec::<(usize, Step)>::new(), Vec::new());
        for (index, party) in wiring.parties.iter().enumerate() {
            let mut steps = Vec::new();
            party.machine.due(&states[index], &mut steps);
            for (_, queue) in queues.iter().filter(|(end, _)| end.party.index() == index) {
                queue.front().inspect(|head| party.machine.receive(&states[index], head, &mut steps));
            }
            due.extend(steps.into_iter().map(|step| (index, step)));
        }
        if due.is_empty() {
            idle_time += IDLE_STEP;
        }
        if choices_left > 0 && (due.is_empty() || rng.u8(..5) == 0) {
            for (index, party) in wiring.parties.iter().enumerate() {
                let is_linked =
                    |port: &str| system.find_peer(system.find_endpoint(&party.name, port).unwrap()).is_some();
                let mut steps = Vec::new();
                party.machine.successors(&states[index], &is_linked, &mut steps);
                steps.retain(|step| {
                    step.step_kind != StepKind::Violation && (timers || step.step_kind != StepKind::Timeout)
                });
                chosen.extend(steps.into_iter().map(|step| (index, step)));
            }
            choices_left -= 1;
        }
        // A rule is drawn first, so that one with many samples does not crowd out the others.
        let steps = if chosen.is_empty() { due } else { chosen };
        let mut kinds: Vec<_> = steps.iter().map(|(party, step)| (*party, step.rules.clone())).collect();
        kinds.sort();
        kinds.dedup();
        let Some(kind) = rng.choice(kinds) else { break };
        let alike: Vec<_> =
            steps.into_iter().filter(|(party, step)| (*party, &step.rules) == (kind.0, &kind.1)).collect();
        let (party, step) = rng.choice(alike).unwrap();
        states[party] = step.target;
        let EventLabel::Event { port, direction, message } = step.label else { continue };
        let end = system.find_endpoint(&wiring.parties[party].name, &port).unwrap();
        if direction == Direction::Input {
            queues.iter_mut().find(|(own, _)| *own == end).unwrap().1.pop_front();
        } else if let Some(peer) = system.find_peer(end) {
            let input = EventLabel::Event {
                port: system.port_name(peer).clone(),
                direction: Direction::Input,
                message: message.clone(),
            };
            queues.iter_mut().find(|(own, _)| *own == peer).unwrap().1.push_back(input);
        }
        let (sender, receiver) =
            if direction == Direction::Output { (Some(end), None) } else { (None, Some(end)) };
        let position = events.len() as u64;
        events.push(Event {
            time: idle_time + Duration::from_micros(position),
            position,
            sender,
            receiver,
            message: iopkit_ir::Message::clone(&message),
        });
    }
    let stuck: Vec<_> =
        queues.iter().filter_map(|(end, queue)| Some((end, queue.front()?.to_string()))).collect();
    assert!(stuck.is_empty(), "seed {seed}: {stuck:?} is never read, after\n{}", show(system, &events));
    events
}

pub fn show(system: &System, events: &[Event]) -> String {
    let line = |event: &Event| {
        let (end, sign) = event.sender.map_or_else(|| (event.receiver.unwrap(), '?'), |end| (end, '!'));
        format!(
            "{:3} {}.{}{sign}{}\n",
            event.position,
            system.party_name(end.party),
            system.port_name(end),
            event.message
        )
    };
    events.iter().map(line).collect()
}

#[test]
fn a_pack_never_faults_its_own_runs() {
    let runs = std::env::var("IOPKIT_RUNS").map_or(40, |runs| runs.parse().unwrap());
    for system in systems() {
        for seed in 0..runs {
            let timers = seed % 4 == 0;
            let events = random_run(&system, seed, timers);
            let timed = [Observation::Live, Observation::Capture, Observation::CompleteCapture];
            for observation in timed.into_iter().filter(|_| !timers).chain([Observation::Trace]) {
                let mut monitor = Monitor::new(&system, observation);
                for event in &events {
                    match (observation, event.sender) {
                        // A capture sees a message once, when it is sent.
                        (Observation::Capture | Observation::CompleteCapture, Some(end)) => {
                            monitor.observe(&Event { receiver: system.find_peer(end), ..event.clone() })
                        }
                        (Observation::Capture | Observation::CompleteCapture, None) => {}
                        _ => monitor.observe(event),
                    }
                }
                if observation == Observation::Trace {
                    system
                        .party_ids()
                        .for_each(|party| monitor.observe_quiescence(party, events.len() as u64));
                }
                monitor.finish(Duration::ZERO);
                let mut findings = monitor.take_findings();
                findings.retain(|finding| finding.severity > Severity::Warning);
                assert!(
                    findings.is_empty(),
                    "{} {observation:?}, seed {seed}: {findings:#?}\n{}",
                    system.name(),
                    show(&system, &events)
                );
            }
        }
    }
}
