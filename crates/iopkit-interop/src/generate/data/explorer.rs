//! A search by novelty, for systems far too large to enumerate.
//!
//! It makes one free choice at a time and lets the system answer as real programs do: each party gives what
//! is due at once, while the links may hold messages back. It goes on first from where it has seen a new
//! feature, then from a new pair of features, and it tries first the choices that it has not yet made beside
//! one of those features. So it gets a dozen choices deep on a few thousand trials.

use hashbrown::HashSet;
use iopkit_ir::{PurposeStateId, RuleId, StepKind};
use iopkit_lts::SliceSet;

use super::atoms::{Atom, Atoms, Situation};
use super::novelty::{Agenda, Context, Novelty, Occasion, Promise};
use crate::Limits;
use crate::configuration::Configuration;
use crate::network::{Freedom, Moves, Network};
use crate::parties::Move;
use crate::purpose::Goal;
use crate::search::{NodeId, Search};
use crate::suite::Action;

/// A lost feature is remembered for this many further choices.
const MEMORY: u32 = 2;

/// What a test pays for each of these, and one for each feature whenever it comes to rest. So of two runs
/// of one length the plainer wins, in which fewer faults can hide the one that it is meant for.
pub(super) const CHOICE_COST: u32 = 64;
const RACE_COST: u32 = 48;
const TIMEOUT_COST: u32 = 160;
const MOVE_COST: u32 = 4;

/// A feature that a choice took away. A faulty implementation may still have it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Loss {
    pub feature: Atom,
    /// The kind of the choice.
    pub cause: Atom,
    age: u32,
}

/// How a node was reached.
#[derive(Clone, Copy, Default)]
pub(super) struct Trail {
    /// About the time that a test takes to get here, and the ways in which it can go astray.
    pub cost: u32,
    /// The party that must be played.
    pub played: Option<u32>,
    has_violation: bool,
    /// The last choice was made where a feature was new.
    follows_novelty: bool,
    stage: PurposeStateId,
    pub is_at_rest: bool,
    /// The last situation in which nothing was due, and the losses up to then.
    pub rest: Situation,
    pub losses: u32,
}

impl Trail {
    fn context(&self) -> Context {
        Context {
            stage: self.stage,
            is_at_rest: self.is_at_rest,
            is_played: self.played.is_some(),
            has_violation: self.has_violation,
        }
    }
}

/// One choice, with the system's answer.
pub(super) struct Trial {
    pub from: NodeId,
    pub moves: Vec<Move>,
    pub before: Trail,
    pub after: Trail,
}

#[derive(Clone, Copy)]
enum Work {
    List(NodeId),
    Try(NodeId, Move),
}

pub(super) struct Explorer<'a> {
    pub network: &'a Network,
    pub atoms: Atoms<'a>,
    pub losses: SliceSet<Loss>,
    pub trials: Vec<Trial>,
    goal: Option<&'a Goal<'a>>,
    /// Whether a choice is also worth trying beside each loss.
    pub follows_losses: bool,
    search: Search<'a>,
    trails: Vec<Trail>,
    agenda: Agenda<Work>,
    novelty: Novelty,
    /// The nodes at rest with a new feature.
    novel: HashSet<NodeId>,
    sorts: SliceSet<u32>,
    moves_made: usize,
    /// Each party with a list of rules that it has taken in a trial, and whether it was real then.
    taken: HashSet<(u32, u32, bool)>,
}

/// The move that real programs make next: an output or internal step that is due, or else a reception.
pub(super) fn eagerly(moves: &[Move]) -> Option<Move> {
    moves.iter().find(|step| step.action != Action::Receive).or(moves.first()).copied()
}

impl<'a> Explorer<'a> {
    /// With a goal, it looks for novelty anew at each stage.
    pub fn new(network: &'a Network, goal: Option<&'a Goal<'a>>) -> Self {
        let (mut losses, mut atoms, initial) =
            (SliceSet::default(), Atoms::new(network), Configuration::default());
        let is_at_rest = network.moves(&initial, Freedom::Due).is_empty();
        let trails = vec![Trail {
            losses: losses.intern(&[]),
            rest: atoms.situation(&initial),
            is_at_rest,
            ..Trail::default()
        }];
        let (mut search, agenda) = (Search::new(network, &Limits::default()), Agenda::new());
        let root = search.start(&initial, 0);
        let (follows_losses, trials, novelty, novel, sorts, moves_made, taken) = Default::default();
        let mut explorer = Self {
            network,
            atoms,
            losses,
            trials,
            goal,
            follows_losses,
            search,
            trails,
            agenda,
            novelty,
            novel,
            sorts,
            moves_made,
            taken,
        };
        explorer.consider(root, &initial);
        explorer.answer(root, None);
        explorer
    }

    /// A measure of the time spent that is the same on every run.
    fn effort(&self) -> usize {
        self.network.questions() + self.moves_made / 2
    }

    /// Works until `effort` is spent, nothing is left, or a trial meets the goal. Gives that trial.
    pub fn explore(&mut self, effort: usize) -> Option<&Trial> {
        let limit = self.effort() + effort;
        while self.effort() < limit && !self.has_met_goal() && !self.network.memory.is_short() {
            let ((lane, work), start) = (self.agenda.pop(self.follows_losses)?, self.effort());
            match work {
                Work::List(node) => self.list(node, lane.0),
                Work::Try(node, choice)
                    if self.is_untried(node, &choice) || lane.0 >= Promise::Repetition =>
                {
                    self.answer(node, Some(choice))
                }
                Work::Try(node, choice) => {
                    let promise = if self.trails[node as usize].is_at_rest {
                        Promise::Repetition
                    } else {
                        Promise::Nothing
                    };
                    self.push(promise, self.trail_after(node, &choice), work);
                }
            }
            self.moves_made += 1;
            self.agenda.charge(lane, self.effort() - start);
        }
        self.trials.last().filter(|_| self.has_met_goal())
    }

    fn has_met_goal(&self) -> bool {
        self.goal.zip(self.trials.last()).is_some_and(|(goal, trial)| goal.accepts(trial.after.stage))
    }

    pub fn is_exhausted(&self) -> bool {
        self.agenda.is_empty()
    }

    /// The rules that trials have taken, each with whether a real party took it.
    pub fn rules_taken(&self) -> HashSet<(usize, RuleId, bool)> {
        let rules = |&(party, rules, is_real): &(u32, u32, bool)| {
            self.network
                .rule_list(rules)
                .iter()
                .map(|&rule| (party as usize, rule, is_real))
                .collect::<Vec<_>>()
        };
        self.taken.iter().flat_map(rules).collect()
    }

    pub fn configuration(&self, node: NodeId) -> Configuration {
        self.search.configuration(node)
    }

    pub fn run(&self, trial: &Trial) -> Vec<Move> {
        [&self.search.path(trial.from), &trial.moves[..]].concat()
    }

    fn push(&mut self, promise: Promise, trail: Trail, work: Work) {
        let distance = self.goal.and_then(|goal| goal.distance(trail.stage)).unwrap_or_default();
        self.agenda.push(
            (promise, trail.played.is_some()),
            u64::from(distance) << 32 | u64::from(trail.cost),
            work,
        );
    }

    fn trail_after(&self, node: NodeId, choice: &Move) -> Trail {
        let mut trail = self.trails[node as usize];
        trail.cost += CHOICE_COST
            + u32::from(!trail.is_at_rest) * RACE_COST
            + u32::from(choice.step_kind == StepKind::Timeout) * TIMEOUT_COST;
        trail.played = trail.played.or(self.network.needs_player(choice).then_some(choice.party));
        trail.has_violation |= choice.step_kind == StepKind::Violation;
        Trail { is_at_rest: false, follows_novelty: self.novel.contains(&node), ..trail }
    }

    /// Queues what can be chosen at a node, other than the move that comes by itself.
    fn list(&mut self, node: NodeId, promise: Promise) {
        let (network, configuration, trail) =
            (self.network, self.search.configuration(node), self.trails[node as usize]);
        let (next, mut moves) = (eagerly(&network.moves(&configuration, Freedom::Due)), Moves::default());
        let freedom = if trail.has_violation { Freedom::Specified } else { Freedom::All };
        // Nobody can step in while a party acts, unless the tester plays that party.
        let actor = next.filter(|next| next.action != Action::Receive).map(|next| next.party());
        match actor {
            Some(actor) => network.add_moves(&configuration, actor, freedom, &mut moves),
            None => network.list_moves(&configuration, freedom, &mut moves),
        }
        let senders: Vec<usize> = network
            .busy_ports(&configuration)
            .filter_map(|port| Some(network.ports[network.ports[port as usize].peer? as usize].party))
            .collect();
        for choice in moves.enabled {
            // A party that acts again while only its own messages are under way may as well wait until they are read.
            if actor.is_none()
                && next.is_some()
                && !choice.is_link_fault()
                && senders.iter().all(|&sender| sender == choice.party())
            {
                continue;
            }
            let overtakes = choice.action == Action::Receive
                && next.is_some_and(|next| next.party == choice.party && next != choice);
            let is_possible = match network.needs_player(&choice) {
                true => network.count() > 1 && trail.played.is_none_or(|played| played == choice.party),
                false => actor.is_none() && (choice.is_choice() || overtakes),
            };
            if is_possible {
                self.push(promise, self.trail_after(node, &choice), Work::Try(node, choice));
            }
        }
    }

    /// Whether the choice is new beside some feature or loss of the node. It counts as tried from now on.
    fn is_untried(&mut self, node: NodeId, choice: &Move) -> bool {
        let (configuration, trail) = (self.search.configuration(node), self.trails[node as usize]);
        let (shape, situation) = (self.atoms.shape(choice), self.atoms.situation(&configuration));
        // In the middle of an exchange, which stimulus comes matters more than its values.
        let kind =
            if choice.action == Action::Stimulus && !trail.is_at_rest { shape.name } else { shape.kind };
        let sort = self.sorts.intern(&[kind, shape.connection, choice.action as u32, choice.rules]);
        // A violation ends the conversation much the same way wherever it comes.
        let features = if trail.is_at_rest || choice.step_kind != StepKind::Violation {
            self.atoms.members(situation)
        } else {
            &[]
        };
        let mut is_untried = self.novelty.note(Occasion::Tried(sort), features, trail.context());
        for loss in self
            .losses
            .get(trail.losses)
            .iter()
            .filter(|_| self.follows_losses && trail.is_at_rest && !self.network.needs_player(choice))
        {
            is_untried |= self.novelty.note(
                Occasion::TriedAfterLoss(sort, loss.cause),
                &[loss.feature],
                trail.context(),
            );
        }
        is_untried
    }

    /// Makes the choice, lets the system come to rest, and records the trial.
    fn answer(&mut self, from: NodeId, choice: Option<Move>) {
        let (network, before) = (self.network, self.trails[from as usize]);
        let mut configuration = self.search.configuration(from);
        let mut moves = Vec::from_iter(choice);
        let mut end =
            choice.map_or_else(|| configuration.clone(), |choice| network.after(&configuration, &choice));
        moves.extend(network.settle(&mut end, eagerly));
        let (mut trail, mut node) = (choice.map_or(before, |choice| self.trail_after(from, &choice)), from);
        for (index, step) in moves.iter().enumerate() {
            if let Some(goal) = self.goal.filter(|goal| !goal.accepts(trail.stage)) {
                let Some(stage) =
                    goal.after(trail.stage, step).into_iter().min_by_key(|&stage| goal.distance(stage))
                else {
                    break;
                };
                trail.stage = stage;
            }
            trail.cost += MOVE_COST;
            if index + 1 == moves.len() {
                self.come_to_rest(&mut trail, &end, &moves[0]);
            }
            network.apply(&mut configuration, step);
            let marks = [
                trail.played.map_or(0, |party| party + 1),
                trail.has_violation.into(),
                trail.stage,
                trail.losses,
            ];
            marks
                .into_iter()
                .enumerate()
                .for_each(|(index, mark)| configuration.set(network.extra_slot(index), mark));
            node = self.search.record(node, *step, &configuration);
            if node as usize == self.trails.len() {
                self.trails.push(trail);
                self.consider(node, &configuration);
            }
        }
        self.moves_made += moves.len();
        self.taken
            .extend(moves.iter().map(|step| (step.party, step.rules, trail.played != Some(step.party))));
        self.trials.push(Trial { from, moves, before, after: trail });
    }

    fn come_to_rest(&mut self, trail: &mut Trail, configuration: &Configuration, choice: &Move) {
        let (situation, cause) = (self.atoms.situation(configuration), self.atoms.shape(choice).kind);
        let older = self
            .losses
            .get(trail.losses)
            .iter()
            .filter(|loss| loss.age < MEMORY)
            .map(|loss| Loss { age: loss.age + 1, ..*loss });
        let newer = self.atoms.members(trail.rest).iter().map(|&feature| Loss { feature, cause, age: 0 });
        let is_lost = |loss: &Loss| self.atoms.members(situation).binary_search(&loss.feature).is_err();
        let losses: Vec<Loss> = older
            .chain(newer)
            .filter(|_| self.goal.is_none() && trail.played.is_none())
            .filter(is_lost)
            .collect();
        trail.cost += self.atoms.members(situation).len() as u32;
        (trail.rest, trail.losses, trail.is_at_rest) = (situation, self.losses.intern(&losses), true);
    }

    /// Queues the work that a new node offers.
    fn consider(&mut self, node: NodeId, configuration: &Configuration) {
        let (trail, due) = (self.trails[node as usize], self.network.moves(configuration, Freedom::Due));
        let (context, next) = (trail.context(), eagerly(&due));
        let coming = next.map(|next| self.atoms.shape(&next).kind);
        let is_new_move = coming.is_some_and(|kind| self.novelty.note(Occasion::Coming(kind), &[], context));
        let promise = match next {
            Some(next) if next.action != Action::Receive => {
                for other in
                    due.iter().filter(|other| other.party == next.party && other.action != Action::Receive)
                {
                    if self.novelty.note(Occasion::Course(other.party, other.rules), &[], context)
                        && *other != next
                    {
                        self.push(
                            Promise::NewFeature,
                            self.trail_after(node, other),
                            Work::Try(node, *other),
                        );
                    }
                }
                Promise::Nothing
            }
            _ => self.promise(node, configuration, coming),
        };
        let promise = if is_new_move { Promise::NewFeature } else { promise };
        self.push(
            if trail.has_violation { promise.max(Promise::Repetition) } else { promise },
            trail,
            Work::List(node),
        );
    }

    fn promise(&mut self, node: NodeId, configuration: &Configuration, coming: Option<Atom>) -> Promise {
        let (trail, situation) = (self.trails[node as usize], self.atoms.situation(configuration));
        let (features, context) = (self.atoms.members(situation), trail.context());
        let mut note = |occasion, features: &[Atom]| self.novelty.note(occasion, features, context);
        let has_new_feature = note(Occasion::Any, features);
        let has_new_pair = match coming {
            Some(kind) => note(Occasion::Coming(kind), features),
            None => {
                (1..features.len())
                    .filter(|&last| note(Occasion::Feature(features[last]), &features[..last]))
                    .count()
                    > 0
            }
        };
        let losses = self.losses.get(trail.losses).iter().filter(|_| trail.is_at_rest);
        let has_new_loss =
            losses.filter(|loss| note(Occasion::Lost(loss.cause, loss.age == 0), &[loss.feature])).count()
                > 0;
        self.novel.extend((has_new_feature && trail.is_at_rest).then_some(node));
        let promises = [
            (has_new_feature, Promise::NewFeature),
            (has_new_pair && trail.follows_novelty && trail.is_at_rest, Promise::NextToNewFeature),
            (has_new_loss && (self.follows_losses || !has_new_pair), Promise::NewLoss),
            (has_new_pair, Promise::NewPair),
        ];
        promises.into_iter().find(|(holds, _)| *holds).map_or(Promise::Nothing, |(_, promise)| promise)
    }
}
