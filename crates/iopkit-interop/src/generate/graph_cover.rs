//! Coverage of explicit graphs, where a search can show that a transition never occurs.

use hashbrown::HashSet;
use iopkit_ir::{Purpose, RuleId};

use super::cover::{Draft, Strength};
use super::schedule::Schedule;
use super::{Generator, scoring};
use crate::Extent;
use crate::configuration::Configuration;
use crate::drivers::{MutationScore, count_confirmed_kills};
use crate::network::{Freedom, Moves};
use crate::parties::Move;
use crate::planner::Guide;
use crate::purpose::Goal;
use crate::search::Search;
use crate::suite::Action;

/// The states of the reduced search for every transition, beyond a few for each of them.
const SWEEP_STATES: usize = 200_000;

/// The states of the search for one transition that the sweep missed, and of all such searches.
const AIMED_STATES: usize = 20_000;
const ALL_AIMED_STATES: usize = 2_000_000;

/// The states of the search for arrivals and races, which no reduction preserves.
const PLAIN_STATES: usize = 20_000;

/// No test for a transition is added to a suite that has this many steps.
const MAX_STEPS: usize = 1_000_000;

/// About what a step takes as a plan, an aim and their text, while the suite is saved.
const SAVED_STEP_BYTES: usize = 500;

/// The most tests for arrivals, and for races.
const MAX_EXTRA_TESTS: usize = 1_000;

pub(super) fn cover(generator: &Generator, strength: Strength, draft: &mut Draft) {
    let mut cover = GraphCover { generator, draft, schedules: Vec::new(), steps: 0 };
    cover.transitions();
    if strength >= Strength::Receptions {
        cover.arrivals_and_races(strength >= Strength::Races);
    }
    let GraphCover { mut schedules, .. } = cover;
    let mut add = |schedule: &Schedule, focus| draft.add("identify", schedule, focus);
    let (score, kills) =
        scoring::score(generator, &mut schedules, (strength >= Strength::States).then_some(&mut add));
    let killed = count_confirmed_kills(&generator.network.wiring, &draft.covered.suite.tests, kills);
    draft.covered.score = Some(MutationScore { killed, ..score });
}

struct GraphCover<'a, 'b> {
    generator: &'a Generator<'a>,
    draft: &'a mut Draft<'b>,
    schedules: Vec<Schedule>,
    steps: usize,
}

impl GraphCover<'_, '_> {
    fn transitions(&mut self) {
        let (network, limits) = (self.generator.network, self.generator.limits);
        let limits = limits.at_most(SWEEP_STATES + 4 * self.draft.covered.rule_count);
        let (mut search, mut moves) = (Search::new(network, &limits), Moves::default());
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        search.start(&Configuration::default(), 0);
        while let Some((node, configuration, _)) =
            search.pop().filter(|_| found.len() < self.draft.covered.rule_count)
        {
            network.list_moves(&configuration, Freedom::Specified, &mut moves);
            found.extend(
                moves
                    .enabled
                    .iter()
                    .filter(|step| !step.is_link_fault() && seen.insert((step.party, step.rules)))
                    .map(|step| (node, *step)),
            );
            let ample = network.ample_party(&configuration, &moves, |step| !step.is_link_fault());
            search.expand(&moves, ample, |search, step| {
                Some(search.offer(node, *step, &network.after(&configuration, step), 0))
            });
        }
        let mut budget = ALL_AIMED_STATES;
        let mut reasons = Vec::new();
        // The deepest first, since its test takes many of the others on its way.
        for (node, step) in found.into_iter().rev() {
            let rule = network.rules(&step)[0];
            if !self.draft.taken.contains(&(step.party(), rule)) && self.has_room() {
                self.add_transition([search.path(node), vec![step]].concat(), rule);
            }
        }
        let swept = search.extent();
        drop(search);
        for (party, rule) in self.draft.missing().into_iter().rev() {
            let mut extent = swept.clone();
            if extent.hit_limit && budget > 0 && self.has_room() && !self.draft.taken.contains(&(party, rule))
            {
                let purpose = Purpose::for_rule(party, rule);
                let guide = Guide::new(Goal::new(network, &purpose));
                match self.generator.plan(&guide, &limits.at_most(AIMED_STATES)) {
                    Ok(run) => self.add_transition(run, rule),
                    Err(searched) => extent = searched,
                }
                budget = budget.saturating_sub(guide.visits() + self.draft.covered.rule_count / 8);
            }
            reasons.push((
                party,
                rule,
                if self.has_room() {
                    reason(&extent)
                } else if self.steps < MAX_STEPS {
                    "memory ran short"
                } else {
                    "the suite has reached its limit of steps"
                },
            ));
        }
        reasons.retain(|(party, rule, _)| !self.draft.taken.contains(&(*party, *rule)));
        reasons.into_iter().rev().for_each(|(party, rule, reason)| self.draft.give_up(party, rule, reason));
    }

    fn has_room(&self) -> bool {
        self.steps < MAX_STEPS && !self.generator.network.memory.is_short()
    }

    /// `run` ends with the transition.
    fn add_transition(&mut self, run: Vec<Move>, rule: RuleId) {
        let (generator, network, last) = (self.generator, self.generator.network, run[run.len() - 1]);
        let run = network.causal_past(&run, (0..run.len()).map(|index| index + 1 == run.len()).collect());
        let (mut schedule, mut focus) = self.finish(run);
        if !schedule.judges(focus) {
            let purpose = Purpose::for_rule(last.party(), rule);
            if let Some(run) =
                generator.plan_carefully(&Guide::new(Goal::new(network, &purpose)), &[last.party()])
            {
                (schedule, focus) = self.finish(run);
            }
        }
        self.add("take", schedule, focus);
    }

    /// Lets the system answer the run's last move, and gives that move's index in the schedule.
    fn finish(&self, mut run: Vec<Move>) -> (Schedule, usize) {
        let network = self.generator.network;
        let (length, party) = (run.len(), run[run.len() - 1].party());
        let (mut configuration, mut taken) = (network.end_of(&run), HashSet::new());
        while let Some(step) =
            network.moves(&configuration, Freedom::Due).into_iter().find(|step| taken.insert(*step))
        {
            network.apply(&mut configuration, &step);
            run.push(step);
        }
        let speaks = run[length - 1..].iter().any(|step| step.party() == party && step.is_output());
        if !speaks && network.explains_silence(&configuration, party) {
            run.push(network.silence(network.state(&configuration, party)));
        }
        let schedule = self.generator.schedule(&run);
        // Scheduling adds waits only before stimuli, and there are none after the move.
        let focus = schedule.run.len() - (run.len() - length) - 1;
        (schedule, focus)
    }

    fn add_unless_known(&mut self, kind: &str, schedule: Schedule, focus: usize) {
        if !self
            .schedules
            .iter()
            .any(|known| known.run.starts_with(&schedule.run) && known.race >= schedule.race)
        {
            self.add(kind, schedule, focus);
        }
    }

    fn add(&mut self, kind: &str, schedule: Schedule, focus: usize) {
        let memory = &self.generator.network.memory;
        memory.charge(schedule.run.len());
        memory.reserve(schedule.run.len() * SAVED_STEP_BYTES);
        if memory.is_short() {
            return;
        }
        self.draft.add(kind, &schedule, focus);
        self.steps += schedule.run.len();
        self.schedules.push(schedule);
    }

    /// Covers each message that arrives while its party is still busy, and each pair of stimuli to two parties.
    fn arrivals_and_races(&mut self, with_races: bool) {
        let network = self.generator.network;
        let mut search = Search::new(network, &self.generator.limits.at_most(PLAIN_STATES));
        let (mut arrivals, mut races) = (HashSet::new(), HashSet::new());
        search.start(&Configuration::default(), 0);
        while let Some((node, configuration, _)) = search.pop() {
            let moves = network.moves(&configuration, Freedom::Specified);
            for step in &moves {
                let next = network.after(&configuration, step);
                search.offer(node, *step, &next, 0);
                let run = |more: &[Move]| {
                    let run = [&search.path(node), &[*step][..], more].concat();
                    let receiver =
                        network.event(step.event).reception.map(|input| network.event(input).party);
                    let involved = |other: &Move| {
                        Some(other.party()) == receiver
                            || more.iter().chain([step]).any(|own| own.party == other.party)
                    };
                    network.causal_past(&run, run.iter().map(involved).collect())
                };
                if let Some(input) = network.event(step.event).reception {
                    let state = network.state(&next, network.event(input).party);
                    if !network.is_stable(state)
                        && arrivals.len() < MAX_EXTRA_TESTS
                        && arrivals.insert((state, input))
                    {
                        let (schedule, focus) = self.finish(run(&[]));
                        self.add_unless_known("arrive", schedule, focus);
                    }
                }
                let is_stimulus = |step: &&Move| with_races && step.action == Action::Stimulus;
                for other in moves
                    .iter()
                    .filter(is_stimulus)
                    .filter(|other| is_stimulus(&step) && other.party != step.party)
                {
                    if races.len() < MAX_EXTRA_TESTS && races.insert((*step, *other)) {
                        let (schedule, focus) = self.finish(run(&[*other]));
                        self.add_unless_known("race", Schedule { race: true, ..schedule }, focus);
                    }
                }
            }
        }
        if search.extent().hit_limit || arrivals.len().max(races.len()) >= MAX_EXTRA_TESTS {
            let note = format!(
                "arrivals and races were taken from the first {} states, at most {MAX_EXTRA_TESTS} of each",
                search.count()
            );
            self.draft.covered.notes.push(note);
        }
    }
}

fn reason(extent: &Extent) -> &'static str {
    if extent.is_complete() {
        "it cannot occur in interaction"
    } else if extent.hit_limit {
        "no run that takes it was found before the search's limit"
    } else {
        "no run within the bound takes it"
    }
}
