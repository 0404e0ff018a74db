use std::collections::HashSet;

use iopkit_interop::monitor::Severity;
use iopkit_interop::suite::Action;
use iopkit_interop::{TraceEvent, judge_trace, read_trace};
use iopkit_ir::{EventLabel, System, Wiring};
use iopkit_lts::Label;

use crate::naive::{Naive, port, reach};
use crate::systems::{disturbed, line, random_system, seeds, written};

type Pairs = HashSet<(u32, Vec<Label>)>;

/// Returns the index of each unexplained event up to the first FAIL, and whether its party was unconstrained.
fn find_unexplained(wiring: &Wiring, trace: &[TraceEvent], lower_only: bool) -> Vec<(usize, bool)> {
    let findings = judge_trace(&System::from_graphs(wiring).unwrap(), trace, lower_only).unwrap().findings;
    let count = findings
        .iter()
        .position(|finding| finding.severity == Severity::Fail)
        .map_or(usize::MAX, |first| first + 1);
    findings
        .iter()
        .take(count)
        .map(|finding| (finding.position as usize, finding.severity != Severity::Fail))
        .collect()
}

/// The index of a party's first unexplained event, and whether it is excused by then.
fn first_unexplained(naive: &Naive, party: usize, trace: &[TraceEvent]) -> Option<(usize, bool)> {
    let mut is_excused = false;
    let close = |pairs: Vec<(u32, Vec<Label>)>, is_excused: &mut bool| -> Pairs {
        reach(pairs, |(state, pending)| {
            let mut next: Vec<_> = naive
                .after(party, *state, &Label::Internal)
                .into_iter()
                .map(|state| (state, pending.clone()))
                .collect();
            for head in (0..pending.len())
                .filter(|&head| pending[..head].iter().all(|earlier| port(earlier) != port(&pending[head])))
            {
                let targets = naive.after(party, *state, &pending[head]);
                *is_excused |= targets.is_empty() && naive.is_stable(party, *state);
                next.extend(
                    targets
                        .into_iter()
                        .map(|state| (state, [&pending[..head], &pending[head + 1..]].concat())),
                );
            }
            next
        })
    };
    let mut pairs = close(vec![(0, Vec::new())], &mut is_excused);
    for (index, event) in trace.iter().enumerate() {
        let label = event.label.to_graph_label();
        let input = if event.action == Action::Stimulus {
            Some((event.party, label.clone()))
        } else {
            naive.mirror(event.party, &label)
        };
        let step = |(state, pending): (u32, Vec<Label>)| match &input {
            Some((receiver, input)) if *receiver == party => {
                vec![(state, [pending, vec![input.clone()]].concat())]
            }
            _ if event.party != party => vec![(state, pending)],
            _ if event.action != Action::Quiescence => {
                naive.after(party, state, &label).into_iter().map(|state| (state, pending.clone())).collect()
            }
            _ => Vec::from_iter(
                (naive.diverges(party, state) || (pending.is_empty() && naive.is_stable(party, state)))
                    .then_some((state, pending)),
            ),
        };
        pairs = close(pairs.into_iter().flat_map(step).collect(), &mut is_excused);
        if pairs.is_empty() {
            return Some((index, is_excused));
        }
    }
    None
}

fn random_trace(naive: &Naive, random: &mut fastrand::Rng) -> Vec<TraceEvent> {
    let (mut configuration, mut trace) = (naive.initial(), Vec::new());
    for line in 1..25 {
        let party = random.usize(..naive.graphs.len());
        let state = configuration.states[party];
        let has_mail = naive
            .heads(&configuration)
            .iter()
            .any(|(owner, head, _)| *owner == party && !naive.after(party, state, head).is_empty());
        if random.usize(..4) == 0
            && (naive.diverges(party, state) || (naive.is_stable(party, state) && !has_mail))
        {
            trace.push(TraceEvent { line, party, action: Action::Quiescence, label: EventLabel::Delta });
        } else if let Some(step) = random.choice(naive.moves(&configuration)) {
            configuration = step.next;
            let is_seen = !matches!(step.action, Action::Internal | Action::Receive);
            trace.extend(is_seen.then_some(TraceEvent {
                line,
                party: step.party,
                action: step.action,
                label: (&step.label).into(),
            }));
        }
    }
    trace
}

#[test]
fn the_monitor_agrees_with_its_definition_and_never_fails_a_run_of_the_specification() {
    let mut failures = 0;
    for (seed, mut random) in seeds(500) {
        let wiring = random_system(&mut random);
        let naive = Naive::new(&wiring);
        let legal = random_trace(&naive, &mut random);
        for lower_only in [false, true] {
            assert!(
                find_unexplained(&wiring, &legal, lower_only).iter().all(|(_, is_excused)| *is_excused),
                "seed {seed}"
            );
        }
        let faulty = line(
            wiring.parties.iter().map(|party| disturbed(&party.machine, &mut random)).collect(),
            wiring.bound,
        );
        let trace = random_trace(&Naive::new(&faulty), &mut random);
        let mut expected: Vec<_> =
            (0..naive.graphs.len()).filter_map(|party| first_unexplained(&naive, party, &trace)).collect();
        expected.sort_unstable();
        expected.truncate(
            expected.iter().position(|(_, is_excused)| !is_excused).map_or(usize::MAX, |first| first + 1),
        );
        let found: Vec<_> = find_unexplained(&wiring, &trace, false);
        assert_eq!(found, expected, "seed {seed}");
        failures += expected.iter().filter(|(_, is_excused)| !is_excused).count();
    }
    assert!(failures > 50, "{failures}");
}

#[test]
fn a_faulty_link_explains_what_a_perfect_one_does_not() {
    let mut wiring =
        line(vec![written("0 r1!a 1, 1 r1!b 2"), written("0 l2?a 1, 1 U2!a 0, 0 l2?b 2, 2 U2!b 0")], 4);
    let is_explained = |wiring: &iopkit_interop::Wiring, text: &str| {
        find_unexplained(
            wiring,
            &read_trace(&format!("r1!a\nr1!b\n{}", text.replace(' ', "\n")), wiring).unwrap(),
            false,
        )
        .is_empty()
    };
    let verdicts = |wiring: &iopkit_interop::Wiring| {
        ["U2!b S2.delta", "U2!a U2!a U2!b", "U2!b U2!a"].map(|text| is_explained(wiring, text))
    };
    assert_eq!(verdicts(&wiring), [false; 3]);
    wiring.links[0].faults.lossy = true;
    assert_eq!(verdicts(&wiring), [true, false, false]);
    wiring.links[0].faults.duplicating = true;
    assert_eq!(verdicts(&wiring), [true, true, false]);
    assert!(is_explained(&wiring, &"U2!a ".repeat(20)));
    wiring.links[0].faults.reordering = true;
    assert_eq!(verdicts(&wiring), [true; 3]);
}

/// With two ports that it may read in any order, the explanations grow with the square of the trace.
#[test]
fn a_party_that_may_lag_without_end_is_excused_and_never_failed() {
    let wiring = line(vec![written("0 r1!a 0"), written("0 l2?a 0, 0 U2?b 0")], 4);
    let excuses = |rounds: usize| {
        let trace = read_trace(&("r1!a\nU2?b\n".repeat(rounds) + "U2!wrong"), &wiring).unwrap();
        let found = find_unexplained(&wiring, &trace, false);
        assert_eq!(found.iter().map(|(index, _)| *index).collect::<Vec<_>>(), [2 * rounds]);
        found[0].1
    };
    assert_eq!([20, 1_000].map(excuses), [false, true]);
}

#[test]
fn spaces_and_comments_are_no_part_of_a_message() {
    let wiring = line(vec![written("0 U1?a 1, 1 U1!b 0")], 4);
    let clean = read_trace("U1?a\nU1!b\ndelta S1\n", &wiring).unwrap();
    assert_eq!(read_trace("\tU1 ? a\t# asked\r\nU1! b # é\r\ndelta\tS1", &wiring).unwrap(), clean);
}

#[test]
fn no_trace_text_causes_a_panic() {
    let pieces =
        ["r1", "l2", "U2", "S1", ".", "!", "?", "a", "delta", " ", "\n", "\r\n", "#", "é", "{", "tau"];
    let wiring = line(vec![written("0 r1!a 0"), written("0 l2?a 1, 1 U2!a 0")], 4);
    for (_, mut random) in seeds(5_000) {
        let text: String = (0..random.usize(..10)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        match read_trace(&text, &wiring) {
            Ok(trace) => assert!(find_unexplained(&wiring, &trace, random.bool()).len() <= 2),
            Err(error) => assert!((1..=text.len()).contains(&error.line)),
        }
    }
}
