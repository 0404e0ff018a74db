//! The search for one joint run that meets a purpose, without building the composition.

mod belief_cache;
mod guide;

use hashbrown::HashSet;

pub(crate) use self::belief_cache::{BeliefCache, BeliefId};
pub(crate) use self::guide::Guide;
use iopkit_ir::PurposeStateId;

use crate::configuration::{Configuration, Slot};
use crate::network::{Freedom, Moves, Network};
use crate::parties::Move;
use crate::search::Search;
use crate::{Extent, Limits};

/// Of more moves than this, those that the purpose wants are tried before the others are even stored.
const FEW_MOVES: usize = 32;

/// Where a configuration keeps how far the purpose has come.
#[derive(Clone, Copy)]
pub(crate) struct PurposeSlots<'a>(pub &'a Network);

impl PurposeSlots<'_> {
    pub fn stage(self, configuration: &Configuration) -> PurposeStateId {
        configuration.get(self.0.extra_slot(0))
    }

    /// The sorted list of later stages whose events have happened already.
    pub fn early_slot(self) -> Slot {
        self.0.extra_slot(1)
    }

    /// The slots that are left for other uses.
    pub fn free_slot(self, index: usize) -> Slot {
        self.0.extra_slot(2 + index)
    }

    pub fn enter(self, mut configuration: Configuration, mut stage: PurposeStateId) -> Configuration {
        let (mut early, mut lists) = (configuration.get(self.early_slot()), self.0.lists.borrow_mut());
        while lists.first(early) == Some(stage) {
            (early, stage) = (lists.without_first(early), stage + 1);
        }
        configuration.set(self.early_slot(), early);
        configuration.with(self.0.extra_slot(0), stage)
    }
}

/// Who may do what in a plan.
#[derive(Clone, Copy)]
pub(crate) struct PlanPermissions<'a> {
    /// The parties whose optional outputs and violations the tester controls.
    pub played: &'a [usize],
    pub link_faults: bool,
}

impl PlanPermissions<'_> {
    pub fn allows(&self, network: &Network, step: &Move) -> bool {
        (self.link_faults || !step.is_link_fault())
            && (self.played.contains(&step.party()) || !network.needs_player(step))
    }
}

pub(crate) struct Planner<'a> {
    pub guide: &'a Guide<'a>,
    pub permissions: PlanPermissions<'a>,
    /// With these, only runs in which none of the parties is excused count.
    pub tracked: Option<(&'a BeliefCache<'a>, &'a [usize])>,
}

impl Planner<'_> {
    pub fn plan(&self, starts: &[Configuration], limits: &Limits) -> Result<Vec<Move>, Extent> {
        let goal = &self.guide.goal;
        let (network, progress) = (goal.network, PurposeSlots(goal.network));
        let (mut search, mut moves) = (Search::new(network, limits), Moves::default());
        for start in starts {
            if let Some(priority) = self.priority(start, 0) {
                search.start(start, priority);
            }
        }
        let waits = self.tracked.is_some() || goal.speaks_of_silence();
        let mut begun = HashSet::new();
        while let Some((node, configuration, priority)) = search.pop() {
            let stage = progress.stage(&configuration);
            if goal.accepts(stage) {
                return Ok(search.path(node));
            }
            network.list_moves(&configuration, Freedom::All, &mut moves);
            moves.enabled.retain(|step| self.permissions.allows(network, step));
            if waits {
                moves.enabled.extend(network.silences(&configuration));
            }
            let can_advance = moves.enabled.iter().any(|step| goal.is_wanted(stage, step));
            if can_advance && moves.enabled.len() > FEW_MOVES && begun.insert(node) {
                moves.enabled.retain(|step| goal.is_wanted(stage, step));
                search.come_back(node, priority);
            }
            let reduces = !waits && !can_advance;
            let ample = network.ample_party(&configuration, &moves, |step| {
                reduces && !goal.sees(step) && !step.is_link_fault()
            });
            search.expand(&moves, ample, |search, step| {
                let next = self.track_beliefs(network.after(&configuration, step), step)?;
                let offered = goal.after(stage, step).into_iter().filter_map(|stage| {
                    let next = progress.enter(next.clone(), stage);
                    let priority = self.priority(&next, search.depth(node) + 1)?;
                    Some(search.offer(node, *step, &next, priority))
                });
                offered.max()
            });
        }
        Err(search.extent())
    }

    fn track_beliefs(&self, mut configuration: Configuration, step: &Move) -> Option<Configuration> {
        let Some((beliefs, parties)) = self.tracked else { return Some(configuration) };
        for &party in parties {
            let (slot, first) = (PurposeSlots(self.guide.goal.network).free_slot(party), party as u32);
            let monitor = beliefs
                .follow(configuration.get(slot) ^ first, party, step)
                .filter(|&next| !beliefs.is_unconstrained(next))?;
            configuration.set(slot, monitor ^ first);
        }
        Some(configuration)
    }

    /// Fewest events to come, then the local distances, then the estimated length of the run.
    fn priority(&self, configuration: &Configuration, depth: u32) -> Option<u64> {
        const WIDEST: u32 = (1 << 21) - 1;
        let progress = PurposeSlots(self.guide.goal.network);
        let stage = progress.stage(configuration);
        let is_in_order = configuration.get(progress.early_slot()) == 0;
        let local = if is_in_order { self.guide.local_distance(configuration, stage)? } else { 0 };
        let length = depth + self.guide.causal_distance(configuration, stage).unwrap_or(WIDEST / 2);
        let parts = [self.guide.goal.distance(stage)?, local, length];
        Some(parts.into_iter().fold(0, |priority, part| priority << 21 | u64::from(part.min(WIDEST))))
    }
}
