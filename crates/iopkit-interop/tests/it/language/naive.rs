//! The monitor of keyed instances against a plain reading of the verdict rules on the role as one machine.

use std::collections::BTreeSet;

use iopkit_interop::monitor::{Observation, Severity};
use iopkit_ir::{Direction, EventLabel, Machine, PackedState};

use super::support::{findings, system};

/// One random machine, with or without a key.
fn random_role(rng: &mut fastrand::Rng, keyed: bool) -> String {
    let events = ["p?a", "p?b", "q?a", "p!x", "p!y", "q!x", "tau"];
    let mut lines = vec!["S0 -> S1: p?a".to_owned()];
    for _ in 0..rng.usize(3..10) {
        let (source, event) = (rng.u8(..4), rng.choice(events).unwrap());
        // A keyed instance does nothing by itself before it exists.
        if !keyed || source != 0 || event.contains('?') {
            lines.push(format!("S{source} -> S{}: {event}", rng.u8(..4)));
        }
    }
    // Every event is mentioned, so that each reaches the machine.
    lines.extend(events[..6].iter().map(|event| format!("Unreached: {event}")));
    let key = if keyed { "per id" } else { "" };
    format!(
        "message a, b, x, y {{ id: 1..2 }}\nrole R {{ lower p, q\n machine M {key} {{\n{}\n}} }}",
        lines.join("\n")
    )
}

type Pair = (PackedState, Vec<EventLabel>);

fn port(label: &EventLabel) -> &str {
    let EventLabel::Event { port, .. } = label else { unreachable!() };
    port
}

fn moves(machine: &dyn Machine, state: &PackedState, label: &EventLabel) -> Vec<PackedState> {
    let mut steps = Vec::new();
    match label.direction() {
        Some(Direction::Input) => machine.receive(state, label, &mut steps),
        _ => machine.due(state, &mut steps),
    }
    steps.into_iter().filter(|step| step.label == *label).map(|step| step.target).collect()
}

fn diverges(machine: &dyn Machine, state: &PackedState) -> bool {
    let mut reached = BTreeSet::new();
    let mut frontier = moves(machine, state, &EventLabel::Internal);
    while let Some(next) = frontier.pop() {
        if reached.insert(next.clone()) {
            frontier.extend(moves(machine, &next, &EventLabel::Internal));
        }
    }
    reached.contains(state)
}

/// The line and severity of the first event that no pair explains.
fn naive_verdict(machine: &dyn Machine, trace: &[EventLabel]) -> Option<(u64, Severity)> {
    let mut pairs: BTreeSet<Pair> = [(machine.initial(), Vec::new())].into();
    let mut excused = false;
    for (line, label) in (1..).zip(trace) {
        let mut frontier: Vec<Pair> = std::mem::take(&mut pairs).into_iter().collect();
        while let Some((state, pending)) = frontier.pop() {
            if !pairs.insert((state.clone(), pending.clone())) {
                continue;
            }
            frontier.extend(
                moves(machine, &state, &EventLabel::Internal).into_iter().map(|next| (next, pending.clone())),
            );
            for head in (0..pending.len())
                .filter(|&at| pending[..at].iter().all(|earlier| port(earlier) != port(&pending[at])))
            {
                let targets = moves(machine, &state, &pending[head]);
                excused |= targets.is_empty() && machine.status(&state).stable;
                frontier.extend(
                    targets.into_iter().map(|next| (next, [&pending[..head], &pending[head + 1..]].concat())),
                );
            }
        }
        let step = |(state, pending): Pair| match label.direction() {
            Some(Direction::Input) => vec![(state, [pending, vec![label.clone()]].concat())],
            Some(Direction::Output) => {
                moves(machine, &state, label).into_iter().map(|next| (next, pending.clone())).collect()
            }
            None if diverges(machine, &state) || (pending.is_empty() && machine.status(&state).stable) => {
                vec![(state, pending)]
            }
            None => Vec::new(),
        };
        pairs = pairs.into_iter().flat_map(step).collect();
        if pairs.is_empty() {
            return Some((line, if excused { Severity::Inconclusive } else { Severity::Fail }));
        }
    }
    None
}

type Verdict = Option<(u64, Severity)>;

fn verdicts(seed: u64, keyed: bool) -> (Verdict, Verdict, String) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let text = random_role(&mut rng, keyed);
    let system = system(&text);
    let machine = system.wiring().parties[0].machine.clone();
    // Mostly events that keep the trace explained, so that it gets somewhere.
    let mut trace = Vec::new();
    for _ in 0..40 {
        let event = rng.choice(["p?a", "p?b", "q?a", "p!x", "p!y", "q!x", "delta"]).unwrap();
        trace.push(EventLabel::parse(&if event == "delta" {
            event.to_owned()
        } else {
            format!("{event}{{id: {}}}", rng.u8(1..=2))
        }));
        let probe = [&trace[..], &[EventLabel::parse("p!none")]].concat();
        let is_plain = naive_verdict(&*machine, &probe) == Some((probe.len() as u64, Severity::Fail));
        if trace.len() > 8 || (!is_plain && rng.u8(..12) != 0) {
            trace.pop();
        }
    }
    let script: String = trace.iter().map(|label| format!("0 {label}\n")).collect();
    let first =
        findings(&system, Observation::Trace, &script).into_iter().min_by_key(|finding| finding.position);
    (
        naive_verdict(&*machine, &trace),
        first.map(|finding| (finding.position, finding.severity)),
        format!("{text}\n{script}"),
    )
}

#[test]
fn without_keys_the_monitor_gives_the_plain_verdict() {
    let mut failures = 0;
    for seed in 0..400 {
        let (naive, fast, case) = verdicts(seed, false);
        assert_eq!(fast, naive, "seed {seed}\n{case}");
        failures += usize::from(matches!(naive, Some((_, Severity::Fail))));
    }
    assert!(failures > 50, "only {failures} traces fail");
}

#[test]
fn with_keys_the_monitor_faults_nothing_that_the_whole_role_explains() {
    let mut failures = 0;
    for seed in 0..150 {
        let (naive, fast, case) = verdicts(seed, true);
        if let Some((line, Severity::Fail)) = fast {
            assert!(naive.is_some_and(|(first, _)| first <= line), "seed {seed}\n{case}");
            failures += 1;
        }
    }
    assert!(failures > 20, "only {failures} traces fail");
}
