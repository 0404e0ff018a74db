//! From a run of the specifications to a test that an observer can judge.

use std::collections::BTreeSet;

use hashbrown::HashMap;
use iopkit_ir::format_purpose_event;

use crate::configuration::Configuration;
use crate::network::Network;
use crate::parties::Move;
use crate::planner::{BeliefCache, BeliefId};
use crate::suite::{Action, Test};

/// A run with the waits that keep its stimuli from excusing a party.
#[derive(Clone, Default)]
pub(super) struct Schedule {
    pub run: Vec<Move>,
    pub race: bool,
    /// For each party that gets excused, the index of the move that does it.
    pub excused: HashMap<usize, usize>,
}

impl Schedule {
    pub fn new(network: &Network, beliefs: &BeliefCache, run: &[Move]) -> Self {
        if network.are_graphs() {
            Self::track_beliefs(network, beliefs, run, true)
        } else {
            Self::as_planned(network, run)
        }
    }

    /// For a run whose every silence matters.
    pub fn without_waits(network: &Network, beliefs: &BeliefCache, run: Vec<Move>) -> Self {
        Self::track_beliefs(network, beliefs, &run, false)
    }

    fn track_beliefs(network: &Network, beliefs: &BeliefCache, run: &[Move], may_wait: bool) -> Self {
        let mut tracked: HashMap<usize, BeliefId> =
            run.iter().map(|step| (step.party(), step.party)).collect();
        let (mut schedule, mut configuration) = (Self::default(), Configuration::default());
        for step in run {
            let party = step.party();
            let excuses = |id| {
                !beliefs.is_unconstrained(id)
                    && beliefs.after(id, step.event).is_some_and(|id| beliefs.is_unconstrained(id))
            };
            if step.action == Action::Stimulus && excuses(tracked[&party]) {
                let silence = network.silence(network.state(&configuration, party));
                match beliefs.after(tracked[&party], silence.event) {
                    Some(quiet)
                        if may_wait && network.explains_silence(&configuration, party) && !excuses(quiet) =>
                    {
                        tracked.insert(party, quiet);
                        schedule.run.push(silence);
                    }
                    _ => schedule.race = true,
                }
            }
            let receiver = network.event(step.event).reception.map(|input| network.event(input).party);
            for party in receiver.filter(|&receiver| receiver != party).into_iter().chain([party]) {
                let Some(id) = tracked.get_mut(&party) else { continue };
                // Only a link fault makes a run of the specifications hard to explain.
                *id = beliefs.observe(*id, party, step).unwrap_or(*id);
                if beliefs.is_unconstrained(*id) {
                    schedule.excused.entry(party).or_insert(schedule.run.len());
                }
            }
            network.apply(&mut configuration, step);
            schedule.run.push(*step);
        }
        schedule
    }

    /// A specification with data says what each input does in each state, so no wait is needed.
    fn as_planned(network: &Network, run: &[Move]) -> Self {
        let mut configuration = Configuration::default();
        let race = run.iter().any(|step| {
            let is_early =
                step.action == Action::Stimulus && network.busy_ports(&configuration).next().is_some();
            network.apply(&mut configuration, step);
            is_early
        });
        Self { run: run.to_vec(), race, ..Self::default() }
    }

    /// Whether a fault in the move at `index` would still be a FAIL.
    pub fn judges(&self, index: usize) -> bool {
        self.excused.get(&self.run[index].party()).is_none_or(|&from| index < from)
    }

    /// A purpose of all that the run shows, with the rule of each move that `aim` gives one for.
    pub fn purpose(&self, network: &Network, aim: impl Fn(usize) -> Option<iopkit_ir::RuleId>) -> String {
        let shown =
            self.run.iter().enumerate().filter(|(index, step)| step.is_observable() || aim(*index).is_some());
        let events = shown.map(|(index, step)| {
            format_purpose_event(network.name(step.party()), &network.label(step.event), aim(index))
        });
        events.collect::<Vec<_>>().join(" . ")
    }

    /// The parties that the tester must play.
    pub fn played(&self, network: &Network) -> BTreeSet<usize> {
        self.run.iter().filter(|step| network.needs_player(step)).map(Move::party).collect()
    }

    pub fn test(&self, network: &Network, name: String, purpose: String) -> Test {
        let played = self.played(network).into_iter().map(|party| network.name(party).clone()).collect();
        Test { name, purpose, played, race: self.race, plan: network.plan(&self.run), ..Test::default() }
    }
}
