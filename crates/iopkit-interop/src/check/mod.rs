//! Faults of a system of specifications: unspecified receptions, deadlocks and orphans.

mod quotient;

use hashbrown::HashSet;
use iopkit_ir::{Direction, EventLabel, Text, Wiring};
use serde::Serialize;

use self::quotient::Quotient;
use crate::configuration::Configuration;
use crate::network::{Freedom, Moves, Network};
use crate::parties::{EventId, Move, PortId};
use crate::search::Search;
use crate::suite::{Action, PlanStep};
use crate::{Extent, Limits};

const MAX_FAULTS: usize = 20;

/// After the first fault the search looks for others among this many more states.
const STATES_AFTER_A_FAULT: usize = 50_000;

/// The most forced moves that are merged into one, which keeps a cycle of them finite.
const MAX_MERGED_MOVES: usize = 64;

/// A long merge ends at one state in this many. Each lap of a long cycle would otherwise end in new places.
const LANDMARK_SPACING: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    /// A stable party listens on a port, but not for the message at its head.
    UnspecifiedReception,
    /// A message waits on a port on which a stable party does not listen.
    EarlyArrival,
    /// Nothing can move, and a message is left in a queue.
    Orphan,
    /// Nothing can move, and a party is not in a final state.
    Deadlock,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub party: Text,
    pub state: String,
    /// The input that waits.
    pub input: Option<EventLabel>,
    /// The inputs that the party would take.
    pub expected: Vec<EventLabel>,
    pub run: Vec<PlanStep>,
}

#[derive(Clone, Debug)]
pub struct Checked {
    pub faults: Vec<Fault>,
    /// Some of the early arrivals, where they are not faults.
    pub early_arrivals: Vec<Fault>,
    pub extent: Extent,
}

/// Searches the system for faults. With `strict`, an early arrival is one.
pub fn check(wiring: &Wiring, strict: bool, limits: &Limits) -> Checked {
    let network = Network::within(wiring, limits);
    let quotient = Quotient::of(&network, limits);
    let checker = Checker { network: quotient.as_ref().map_or(&network, Quotient::network), strict };
    let (found, extent) = checker.search(limits);
    let describe = |(symptom, run): (Symptom, Vec<Move>)| {
        let run = quotient.as_ref().map(|quotient| quotient.concrete_run(&network, &run)).unwrap_or(run);
        Checker { network: &network, strict }.describe(symptom, run)
    };
    let (faults, early_arrivals) =
        found.into_iter().map(describe).partition(|fault| checker.is_fault(fault.kind));
    Checked { faults, early_arrivals, extent }
}

#[derive(Clone, Copy)]
struct Symptom {
    kind: FaultKind,
    party: usize,
    waiting: Option<(PortId, EventId)>,
}

struct Checker<'a> {
    network: &'a Network,
    strict: bool,
}

impl Checker<'_> {
    fn is_fault(&self, kind: FaultKind) -> bool {
        self.strict || kind != FaultKind::EarlyArrival
    }

    fn search(&self, limits: &Limits) -> (Vec<(Symptom, Vec<Move>)>, Extent) {
        let network = self.network;
        let (mut moves, mut scratch) = (Moves::default(), Moves::default());
        let mut search = Search::new(network, limits);
        search.start(&self.run_on(Configuration::default(), 0, &mut scratch, |_| {}), 0);
        let (mut found, mut known, mut faults, mut stop_at) = (Vec::new(), HashSet::new(), 0, usize::MAX);
        while let Some((node, configuration, choices)) = search.pop() {
            network.list_moves(&configuration, self.freedom(choices), &mut moves);
            let symptom = self.symptom(&configuration, &moves);
            let is_fault = symptom.is_some_and(|symptom| self.is_fault(symptom.kind));
            if let Some(symptom) = symptom
                && (is_fault || found.len() < MAX_FAULTS)
                && known.insert(self.identity(symptom, &configuration))
            {
                found.push((symptom, self.full_run(&search.path(node))));
                faults += usize::from(is_fault);
            }
            if is_fault {
                stop_at = stop_at.min(search.count() + STATES_AFTER_A_FAULT);
            } else {
                search.expand(&moves, self.ample_party(&configuration, &moves), |search, step| {
                    let choices = choices + u64::from(self.uses_scope(step));
                    let next =
                        self.run_on(network.after(&configuration, step), choices, &mut scratch, |_| {});
                    let next = search.offer(node, *step, &next, choices);
                    self.is_certain(step).then_some(next)
                });
            }
            if faults >= MAX_FAULTS || search.count() > stop_at {
                break;
            }
        }
        (found, search.extent())
    }

    fn freedom(&self, choices: u64) -> Freedom {
        if self.network.wiring.scope.is_some_and(|scope| choices >= u64::from(scope)) {
            Freedom::Due
        } else {
            Freedom::Specified
        }
    }

    fn uses_scope(&self, step: &Move) -> bool {
        self.network.wiring.scope.is_some() && step.is_choice()
    }

    /// A run to any fault stays within the scope, and stays a run to that fault, with this move put first.
    fn is_certain(&self, step: &Move) -> bool {
        !self.uses_scope(step) && !step.is_link_fault()
    }

    /// An arrival on any port can give a stable party a fault under `strict`, so it then awaits them all.
    fn is_self_contained(&self, configuration: &Configuration, party: usize) -> bool {
        let state = self.network.state(configuration, party);
        let awaits =
            |port| (self.strict && self.network.is_stable(state)) || self.network.listens(state, port);
        self.network.is_self_contained(configuration, party, awaits)
    }

    fn ample_party(&self, configuration: &Configuration, moves: &Moves) -> Option<usize> {
        let sets = moves.enabled.chunk_by(|left, right| left.party == right.party).filter(|set| {
            set.iter().any(|step| self.is_certain(step))
                && moves.held.iter().all(|step| step.party != set[0].party)
                && self.is_self_contained(configuration, set[0].party())
        });
        sets.min_by_key(|set| set.len()).map(|set| set[0].party())
    }

    /// Takes moves that are a persistent set on their own, so that the states between need not be stored.
    fn run_on(
        &self,
        mut configuration: Configuration,
        choices: u64,
        moves: &mut Moves,
        mut visit: impl FnMut(Move),
    ) -> Configuration {
        for merged in 0..MAX_MERGED_MOVES {
            let forced = self.network.active_parties(&configuration).into_iter().find_map(|party| {
                if !self.network.may_be_forced(&configuration, party, self.freedom(choices))
                    || !self.is_self_contained(&configuration, party)
                {
                    return None;
                }
                moves.clear();
                self.network.add_moves(&configuration, party, self.freedom(choices), moves);
                let &[step] = &moves.enabled[..] else { return None };
                let is_sound = || {
                    self.network.lower_ports(party).all(|port| self.unread(&configuration, port).is_none())
                };
                (moves.held.is_empty() && self.is_certain(&step) && is_sound()).then_some(step)
            });
            let Some(step) = forced else { break };
            self.network.apply(&mut configuration, &step);
            visit(step);
            if merged >= MAX_MERGED_MOVES / 4 && step.target.is_multiple_of(LANDMARK_SPACING) {
                break;
            }
        }
        configuration
    }

    /// Puts the merged moves back into a path of the search.
    fn full_run(&self, path: &[Move]) -> Vec<Move> {
        let (mut run, mut scratch, mut choices) = (Vec::new(), Moves::default(), 0);
        let mut configuration = self.run_on(Configuration::default(), 0, &mut scratch, |step| run.push(step));
        for step in path {
            run.push(*step);
            choices += u64::from(self.uses_scope(step));
            configuration =
                self.run_on(self.network.after(&configuration, step), choices, &mut scratch, |step| {
                    run.push(step)
                });
        }
        run
    }

    fn unread(&self, configuration: &Configuration, port: PortId) -> Option<Symptom> {
        let (network, party) = (self.network, self.network.ports[port as usize].party);
        let state = network.state(configuration, party);
        if !network.is_stable(state) {
            return None;
        }
        let head = network
            .heads(configuration, port)
            .into_iter()
            .find(|&head| network.receptions(state, head).len() == 0)?;
        let kind = if network.listens(state, port) {
            FaultKind::UnspecifiedReception
        } else {
            FaultKind::EarlyArrival
        };
        Some(Symptom { kind, party, waiting: Some((port, head)) })
    }

    fn symptom(&self, configuration: &Configuration, moves: &Moves) -> Option<Symptom> {
        let network = self.network;
        let unread = network.busy_ports(configuration).filter_map(|port| self.unread(configuration, port));
        let worst = unread.min_by_key(|symptom| symptom.kind == FaultKind::EarlyArrival);
        let is_idle = |moves: &Moves| moves.held.is_empty() && moves.enabled.iter().all(Move::is_link_fault);
        if !is_idle(moves) || worst.is_some_and(|symptom| symptom.kind != FaultKind::EarlyArrival) {
            return worst;
        }
        let unfinished =
            || (0..network.count()).find(|&party| !network.is_final(network.state(configuration, party)));
        let if_stuck = match worst {
            Some(early) => Symptom { kind: FaultKind::Orphan, ..early },
            None => Symptom { kind: FaultKind::Deadlock, party: unfinished()?, waiting: None },
        };
        // A choice that lies beyond the scope is still a way out.
        let mut all = Moves::default();
        network.list_moves(configuration, Freedom::Specified, &mut all);
        if is_idle(&all) { Some(if_stuck) } else { worst }
    }

    /// Symptoms with one identity are reported once. With data, one cause shows in countless states.
    fn identity(&self, symptom: Symptom, configuration: &Configuration) -> impl std::hash::Hash + Eq + use<> {
        let state = self
            .network
            .machine(symptom.party)
            .graph()
            .map(|_| self.network.state(configuration, symptom.party));
        let message =
            symptom.waiting.map(|(port, head)| (port, Text::from(self.network.label(head).message_name())));
        (symptom.kind, symptom.party, state, message)
    }

    fn describe(&self, Symptom { kind, party, waiting }: Symptom, mut run: Vec<Move>) -> Fault {
        let network = self.network;
        let end = network.end_of(&run);
        let state = network.state(&end, party);
        let waiting = waiting.and_then(|(port, _)| self.unread(&end, port)?.waiting);
        if let (Some((_, head)), FaultKind::UnspecifiedReception | FaultKind::EarlyArrival) = (waiting, kind)
        {
            let taken =
                run.iter().filter(|step| step.event == head && step.action != Action::Duplicate).count();
            let sends =
                (0..run.len()).filter(|&index| network.event(run[index].event).reception == Some(head));
            let mut wanted: Vec<bool> = run.iter().map(|step| step.party() == party).collect();
            sends.take(taken + 1).for_each(|send| wanted[send] = true);
            run = network.causal_past(&run, wanted);
        }
        let mut expected =
            network.machine(party).graph().map_or_else(Vec::new, |_| network.machine(party).alphabet());
        expected.retain(|label| {
            label.direction() == Some(Direction::Input)
                && network.receptions(state, network.event_id(party, label)).len() > 0
        });
        let (input, party) = (waiting.map(|(_, head)| network.label(head)), network.name(party).clone());
        Fault { kind, party, state: network.describe(state), input, expected, run: network.plan(&run) }
    }
}
