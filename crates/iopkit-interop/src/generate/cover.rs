//! Suites that cover the specifications.

use hashbrown::HashSet;
use iopkit_ir::{Purpose, Rule, RuleId, Wiring};

use super::schedule::Schedule;
use super::{Generator, Method, data, for_purpose, graph_cover};
use crate::Limits;
use crate::drivers::MutationScore;
use crate::network::Network;
use crate::parties::Move;
use crate::suite::{Aim, Suite, Test, Uncovered};

/// What a suite covers. Each strength includes the ones before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// Every transition that can occur in interaction.
    #[default]
    Transitions,
    /// Every message arriving in every state in which it can.
    Receptions,
    /// Stimuli to two parties at once, in both orders.
    Races,
    /// After each transition, what tells its target from the other states.
    States,
}

#[derive(Clone, Default)]
pub struct CoverOptions {
    pub strength: Strength,
    /// Named purposes, each of which gets a test too.
    pub purposes: Vec<(String, Purpose)>,
    pub limits: Limits,
}

#[derive(Clone, Debug, Default)]
pub struct Covered {
    pub suite: Suite,
    /// The rules that generation aimed at.
    pub rule_count: usize,
    pub score: Option<MutationScore>,
    /// What was left out, apart from rules.
    pub notes: Vec<String>,
    /// Memory ran short, so the suite is smaller than it would have been.
    pub is_cut_short: bool,
}

pub fn cover(wiring: &Wiring, options: &CoverOptions) -> Covered {
    let network = Network::within(wiring, &options.limits);
    let generator = Generator::new(&network, &options.limits);
    let mut draft = Draft::new(&network);
    if network.are_graphs() {
        graph_cover::cover(&generator, options.strength, &mut draft);
        for (name, purpose) in &options.purposes {
            draft.add_purpose(
                name,
                for_purpose(wiring, name, purpose, Method::Bilateral, &options.limits).ok(),
            );
        }
    } else {
        data::cover(&generator, options.strength, &options.purposes, &mut draft);
    }
    let is_cut_short = network.memory.was_short();
    draft
        .covered
        .notes
        .extend(is_cut_short.then(|| "memory ran short, so the suite is incomplete".to_owned()));
    Covered { is_cut_short, ..draft.covered }
}

/// A suite in the making.
pub(super) struct Draft<'a> {
    network: &'a Network,
    pub rules: Vec<Vec<Rule>>,
    pub taken: HashSet<(usize, RuleId)>,
    pub covered: Covered,
}

impl<'a> Draft<'a> {
    fn new(network: &'a Network) -> Self {
        let rules: Vec<_> = (0..network.count()).map(|party| network.machine(party).rules()).collect();
        let rule_count = rules.iter().flatten().filter(|rule| rule.is_coverable).count();
        Self { network, rules, taken: HashSet::new(), covered: Covered { rule_count, ..Covered::default() } }
    }

    /// The coverable rules that no test takes yet.
    pub fn missing(&self) -> Vec<(usize, RuleId)> {
        let rules = self
            .rules
            .iter()
            .enumerate()
            .flat_map(|(party, rules)| RuleId::enumerate(rules).map(move |(id, rule)| (party, id, rule)));
        rules
            .filter(|&(party, id, rule)| rule.is_coverable && !self.taken.contains(&(party, id)))
            .map(|(party, id, _)| (party, id))
            .collect()
    }

    pub fn aim(&self, party: usize, rule: RuleId) -> Aim {
        let Rule { text, clause, .. } = self.rules[party][rule.index()].clone();
        Aim { party: self.network.name(party).clone(), rule, text, clause }
    }

    pub fn give_up(&mut self, party: usize, rule: RuleId, reason: &str) {
        self.covered
            .suite
            .uncovered
            .push(Uncovered { aim: self.aim(party, rule), reason: reason.to_owned() });
    }

    /// Adds a test for the move at index `focus`. It also gets credit for each new rule that it can judge.
    pub fn add(&mut self, kind: &str, schedule: &Schedule, focus: usize) {
        let (network, mut aims, mut marks) = (self.network, Vec::new(), vec![None; schedule.run.len()]);
        let played = schedule.played(network);
        let is_judged = |index: usize, step: &Move| {
            schedule.judges(index) && (!played.contains(&step.party()) || network.needs_player(step))
        };
        for (index, step) in
            schedule.run.iter().enumerate().filter(|(index, step)| *index == focus || is_judged(*index, step))
        {
            for &rule in network.rules(step).iter() {
                if self.taken.insert((step.party(), rule)) || index == focus {
                    aims.push(self.aim(step.party(), rule));
                    marks[index] = Some(rule);
                }
            }
        }
        let step = &schedule.run[focus];
        let subject =
            format!("{kind} {} {}", network.name(step.party()), network.label(step.event).message_name());
        let test =
            schedule.test(network, self.name(&subject), schedule.purpose(network, |index| marks[index]));
        self.covered.suite.tests.push(Test { aims, ..test });
    }

    pub fn add_purpose(&mut self, name: &str, test: Option<Test>) {
        match test {
            Some(test) => self.covered.suite.tests.push(test),
            None => self.covered.notes.push(format!("no run was found for the purpose {name}")),
        }
    }

    /// The next test's number, and the subject's words.
    fn name(&self, subject: &str) -> String {
        let words = subject.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        format!("t{:03}_{:.60}", self.covered.suite.tests.len() + 1, words.collect::<Vec<_>>().join("_"))
    }
}
