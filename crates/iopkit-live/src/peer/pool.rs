//! Idle peers that are reused between tests, since starting an interpreter takes longer than a test.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::instance::{PartyBinding, Peer};
use crate::error::{Error, Result};
use crate::mutex::lock;
use crate::process::interrupt::Interrupt;
use crate::recipe::Recipe;

pub(crate) struct PeerPool {
    /// Least recently used first.
    idle: Mutex<VecDeque<Peer>>,
    capacity: usize,
}

impl PeerPool {
    pub fn new(capacity: usize) -> Self {
        Self { idle: Mutex::default(), capacity }
    }

    /// Returns a ready peer for each `Some` in `requests`. The peers start concurrently.
    pub fn acquire<'a>(
        &self,
        requests: impl IntoIterator<Item = Option<(&'a Arc<Recipe>, PartyBinding)>>,
        must_be_new: bool,
        interrupt: &Interrupt,
    ) -> Result<Vec<Option<Peer>>> {
        interrupt.check()?;
        let peers = requests.into_iter().map(|request| {
            request.map(|(recipe, binding)| self.find_or_start(recipe, &binding, must_be_new)).transpose()
        });
        let mut peers = peers.collect::<Result<Vec<_>>>()?;
        for slot in &mut peers {
            // Restart once: a reset can fail, and another program can bind the allocated port first.
            if let Some(peer) = slot
                && let Err(error) = peer.wait_until_ready(interrupt)
            {
                let (Error::Start { .. }, recipe, binding) =
                    (&error, peer.recipe.clone(), peer.binding.clone())
                else {
                    return Err(error);
                };
                *slot = None;
                slot.insert(Peer::start(&recipe, &binding)?).wait_until_ready(interrupt)?;
            }
        }
        Ok(peers)
    }

    /// Returns `peer` to the pool if it supports reset, and terminates it otherwise.
    pub fn release(&self, mut peer: Peer) {
        if peer.reset() {
            let mut idle = lock(&self.idle);
            idle.push_back(peer);
            let evicted = if idle.len() > self.capacity { idle.pop_front() } else { None };
            drop(idle);
            drop(evicted);
        }
    }

    fn find_or_start(&self, recipe: &Arc<Recipe>, binding: &PartyBinding, must_be_new: bool) -> Result<Peer> {
        let mut idle = lock(&self.idle);
        let is_match = |peer: &Peer| Arc::ptr_eq(&peer.recipe, recipe) && peer.binding == *binding;
        let found =
            idle.iter().position(is_match).filter(|_| !must_be_new).and_then(|index| idle.remove(index));
        drop(idle);
        found.map_or_else(|| Peer::start(recipe, binding), Ok)
    }
}
