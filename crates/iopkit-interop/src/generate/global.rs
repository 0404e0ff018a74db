//! The classical method: build the whole composition, then search its product with the purpose.

use hashbrown::HashMap;

use crate::configuration::Configuration;
use crate::network::{Freedom, Moves};
use crate::parties::Move;
use crate::purpose::Goal;
use crate::search::{NodeId, Search};
use crate::{Extent, Limits};

pub(super) struct Composition {
    offsets: Vec<usize>,
    /// An index into `moves`, and the target.
    edges: Vec<(u32, NodeId)>,
    moves: Vec<Move>,
    extent: Extent,
}

impl Composition {
    pub fn build(goal: &Goal, limits: &Limits) -> Self {
        let network = goal.network;
        let (mut offsets, mut edges, mut distinct, mut indices) =
            (vec![0], Vec::new(), Vec::new(), HashMap::new());
        let (mut search, mut moves, waits) =
            (Search::new(network, limits), Moves::default(), goal.speaks_of_silence());
        search.start(&Configuration::default(), 0);
        // With one priority, nodes come in the order of their ids.
        while let Some((node, configuration, _)) = search.pop() {
            network.list_moves(&configuration, Freedom::Specified, &mut moves);
            if waits {
                moves.enabled.extend(network.silences(&configuration));
            }
            search.expand(&moves, None, |search, step| {
                let index = *indices.entry(*step).or_insert(distinct.len());
                distinct.extend((index == distinct.len()).then_some(*step));
                edges.push((index as u32, search.offer(node, (), &network.after(&configuration, step), 0)));
                None
            });
            offsets.push(edges.len());
        }
        offsets.resize(search.count() + 1, edges.len());
        Self { offsets, edges, moves: distinct, extent: search.extent() }
    }

    /// A shortest run that meets the purpose.
    pub fn plan(&self, goal: &Goal, limits: &Limits) -> Result<Vec<Move>, Extent> {
        let slots = [0, 1].map(|index| goal.network.extra_slot(index));
        let mut search = Search::new(goal.network, limits);
        search.start(&Configuration::default(), 0);
        while let Some((node, pair, _)) = search.pop() {
            let [state, stage] = slots.map(|slot| pair.get(slot));
            if goal.accepts(stage) {
                return Ok(search.path(node));
            }
            for &(index, target) in
                &self.edges[self.offsets[state as usize]..self.offsets[state as usize + 1]]
            {
                let step = self.moves[index as usize];
                for stage in goal.after(stage, &step) {
                    search.offer(
                        node,
                        step,
                        &Configuration::default().with(slots[0], target).with(slots[1], stage),
                        0,
                    );
                }
            }
        }
        Err(Extent { hit_limit: self.extent.hit_limit || search.extent().hit_limit, ..self.extent.clone() })
    }
}
