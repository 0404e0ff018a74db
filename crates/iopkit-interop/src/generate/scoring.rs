//! Scoring a suite on mutants of the specifications, and tests that kill the survivors.
//!
//! State identification is done here in interaction. For each wrong target of each transition, a search
//! finds what the tester and the peers can do to make the difference show.

use std::sync::Arc;

use hashbrown::HashMap;
use iopkit_ir::{EventLabel, PartyId};

use super::schedule::Schedule;
use super::{Generator, Mutants};
use crate::configuration::Configuration;
use crate::drivers::{Kill, MutationScore};
use crate::network::{Freedom, Moves, Network};
use crate::parties::Move;
use crate::planner::BeliefId;
use crate::search::Search;
use crate::suite::Action;

/// With more mutants than this, or more work, a seeded sample of them is tried.
const MAX_MUTANTS: usize = 50_000;
const SCORING_WORK: usize = 500_000;
const KILLING_WORK: usize = 20_000_000;

/// The states of the search for a run that kills one mutant.
const KILLING_STATES: usize = 20_000;

/// Predicts which mutants the `schedules` kill, and leaves it to the caller to have the tester confirm each kill. With
/// `add`, it tries to give each survivor a test, with the index of its faulty move.
pub(super) fn score(
    generator: &Generator,
    schedules: &mut Vec<Schedule>,
    mut add: Option<&mut impl FnMut(&Schedule, usize)>,
) -> (MutationScore, Vec<Kill>) {
    let (network, mutants) = (generator.network, Mutants::of(&generator.network.wiring));
    let mut random = fastrand::Rng::with_seed(0);
    let mut numbers: Vec<usize> = (0..mutants.count().min(MAX_MUTANTS)).collect();
    random.shuffle(&mut numbers);
    if mutants.count() > MAX_MUTANTS {
        numbers.fill_with(|| random.usize(..mutants.count()));
    }
    let mut score = MutationScore { total: mutants.count(), ..MutationScore::default() };
    let mut kills = Vec::new();
    let (mut takers, mut indexed) = (HashMap::<_, Vec<usize>>::new(), 0);
    // Each mutant's states are learnt anew, which is costly where they have many steps.
    let shared_work = || generator.beliefs.work() + network.questions() / 4;
    let (mut work, limit) = (0, shared_work() + if add.is_some() { KILLING_WORK } else { SCORING_WORK });
    for number in numbers {
        if work + shared_work() > limit || network.memory.is_short() {
            break;
        }
        for (index, schedule) in schedules.iter().enumerate().skip(indexed) {
            for step in &schedule.run {
                let tests = takers.entry((step.party(), network.rules(step).first().copied())).or_default();
                tests.extend((tests.last() != Some(&index)).then_some(index));
            }
        }
        indexed = schedules.len();
        let mutant = mutants.get(number);
        let (party, rule) = (mutant.party, mutant.rule);
        let duel = Duel {
            generator,
            party,
            mutant: generator.beliefs.starting_in(network.add_machine(party, Arc::new(mutant), true)),
        };
        let mut tests = takers.get(&(party, Some(rule))).into_iter().flatten();
        score.tried += 1;

        if let Some(kill) = tests.find_map(|&test| duel.find_kill(test, &schedules[test], &mut work)) {
            kills.push(kill);
        } else if let Some(add) = &mut add {
            match duel.search(&mut work) {
                Ok((schedule, step_count, label)) => {
                    let is_faulty =
                        |step: &Move| step.party() == party && network.rules(step).contains(&rule);
                    add(
                        &schedule,
                        schedule.run.iter().rposition(is_faulty).unwrap_or(schedule.run.len() - 1),
                    );
                    kills.push(Kill {
                        test: schedules.len(),
                        step_count,
                        party: PartyId::from_index(party),
                        label,
                    });
                    schedules.push(schedule);
                }
                Err(hit_limit) => score.unkillable += usize::from(!hit_limit),
            }
        }
    }
    (score, kills)
}

/// A party's specification against one mutant of it. Both are followed by a monitor.
struct Duel<'a> {
    generator: &'a Generator<'a>,
    party: usize,
    mutant: BeliefId,
}

impl Duel<'_> {
    fn network(&self) -> &Network {
        self.generator.network
    }

    /// Both monitors after a move, while the mutant can make it and the party is not excused.
    fn after(&self, [specification, mutant]: [BeliefId; 2], step: &Move) -> Option<[BeliefId; 2]> {
        let beliefs = &self.generator.beliefs;
        let specification = beliefs
            .follow(specification, self.party, step)
            .filter(|&next| !beliefs.is_unconstrained(next))?;
        Some([specification, beliefs.follow(mutant, self.party, step)?])
    }

    /// Returns an event that the mutant can give now and the specification cannot. Quiescence counts only if `is_awaited`.
    fn find_difference(
        &self,
        [specification, mutant]: [BeliefId; 2],
        is_awaited: bool,
    ) -> Option<EventLabel> {
        let (beliefs, network) = (&self.generator.beliefs, self.network());
        let (behaviour, mutant) = (&beliefs.behaviour, beliefs.get(mutant));
        let is_illegal = |event| beliefs.after(specification, event).is_none();
        let can_be_silent = || {
            mutant.pairs().iter().any(|pair| {
                let mut configuration = Configuration::default();
                network.set_state(&mut configuration, self.party, pair.state);
                pair.pending.iter().for_each(|&input| network.enqueue(&mut configuration, input));
                network.is_silent(&configuration, self.party)
            })
        };
        let output = behaviour
            .outputs(&mutant)
            .into_iter()
            .find(|&output| is_illegal(output))
            .map(|output| network.label(output));
        output.or_else(|| {
            (is_awaited && is_illegal(network.event_id(self.party, &EventLabel::Delta)) && can_be_silent())
                .then_some(EventLabel::Delta)
        })
    }

    fn find_kill(&self, test: usize, schedule: &Schedule, work: &mut usize) -> Option<Kill> {
        let mut beliefs = [self.party as BeliefId, self.mutant];
        for (step_count, step) in schedule
            .run
            .iter()
            .take_while(|step| !step.is_link_fault())
            .filter(|step| step.is_observable())
            .enumerate()
        {
            *work += 1;
            if step.action != Action::Stimulus
                && let Some(label) = self.find_difference(beliefs, step.party() == self.party)
            {
                return Some(Kill { test, step_count, party: PartyId::from_index(self.party), label });
            }
            let [specification, mutant] =
                beliefs.map(|monitor| self.generator.beliefs.observe(monitor, self.party, step));
            let Some(next) =
                specification.filter(|&next| !self.generator.beliefs.is_unconstrained(next)).zip(mutant)
            else {
                break;
            };
            beliefs = next.into();
        }
        None
    }

    /// Returns a test that kills the mutant, with the number of visible steps before the difference and the difference.
    /// The error is whether the search stopped at its limit.
    fn search(&self, work: &mut usize) -> Result<(Schedule, usize, EventLabel), bool> {
        let network = self.network();
        let slots = [0, 1].map(|index| network.extra_slot(index));
        let holding = |configuration: Configuration, [first, second]: [BeliefId; 2]| {
            configuration.with(slots[0], first).with(slots[1], second)
        };
        let (mut search, mut moves) =
            (Search::new(network, &self.generator.limits.at_most(KILLING_STATES)), Moves::default());
        search.start(&holding(Configuration::default(), [self.party as BeliefId, self.mutant]), 0);
        while let Some((node, configuration, _)) = search.pop() {
            let beliefs = slots.map(|slot| configuration.get(slot));
            if let Some(label) = self.find_difference(beliefs, true)
                && let Some(answer) = self.answer(&configuration)
            {
                let path: Vec<Move> = search.path(node);
                let step_count = path.iter().filter(|step| step.is_observable()).count();
                return Ok((
                    Schedule::without_waits(network, &self.generator.beliefs, [path, answer].concat()),
                    step_count,
                    label,
                ));
            }
            network.list_moves(&configuration, Freedom::Specified, &mut moves);
            moves.enabled.retain(|step| !step.is_link_fault());
            moves.enabled.extend(network.silences(&configuration).filter(|step| step.party() == self.party));
            *work += moves.enabled.len();
            // The other parties are not followed by monitors, so the usual reduction holds for their moves that this party does not see.
            let is_unseen = |step: &Move| {
                step.party() != self.party
                    && network
                        .event(step.event)
                        .reception
                        .is_none_or(|input| network.event(input).party != self.party)
            };
            let ample = network.ample_party(&configuration, &moves, is_unseen);
            search.expand(&moves, ample, |search, step| {
                Some(search.offer(
                    node,
                    *step,
                    &holding(network.after(&configuration, step), self.after(beliefs, step)?),
                    0,
                ))
            });
        }
        Err(search.extent().hit_limit)
    }

    /// The party's own moves up to its next output or silence.
    fn answer(&self, start: &Configuration) -> Option<Vec<Move>> {
        let network = self.network();
        let (mut search, mut moves) =
            (Search::new(network, &self.generator.limits.at_most(KILLING_STATES)), Moves::default());
        search.start(start, 0);
        while let Some((node, configuration, _)) = search.pop() {
            moves.clear();
            network.add_moves(&configuration, self.party, Freedom::Due, &mut moves);
            let silence = network.silences(&configuration).find(|step| step.party() == self.party);
            if let Some(last) =
                moves.enabled.iter().chain(&moves.held).copied().find(Move::is_output).or(silence)
            {
                return Some([search.path(node), vec![last]].concat());
            }
            for step in &moves.enabled {
                search.offer(node, *step, &network.after(&configuration, step), 0);
            }
        }
        None
    }
}
