//! The live instances of one machine, grouped by their first key.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;
use iopkit_ir::evaluator::is_uncertain;
use iopkit_ir::role::{Keys, is_selected};
use iopkit_ir::{LocalityHasher, Value};

use super::instance::InstanceMonitor;
use super::observation::Micros;

/// Empty groups are removed once they outnumber the instances by this many.
const SPARE_GROUPS: usize = 16_384;

/// The number of instances that are added between two passes of eviction, at least.
const MIN_EVICTION_INTERVAL: usize = 1024;
/// Above this many evictable instances of one machine, the less recently used half is evicted.
const MAX_EVICTABLE_INSTANCES: usize = 100_000;

/// Which instances a table has evicted. After an eviction, a missing instance is unknown and not initial.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Eviction {
    #[default]
    None,
    /// Only those whose lifetime had ended.
    Expired,
    Live,
}

#[derive(Default)]
pub struct InstanceTable {
    pub eviction: Eviction,
    count_after_eviction: usize,
    groups: HashTable<Group>,
    count: usize,
    /// The allocation of the last instance that ended, for reuse.
    spare: Option<Box<Entry>>,
}

struct Group {
    first_key: Value,
    /// Most groups have one instance at a time, which needs no second table.
    inline: Option<Box<Entry>>,
    others: HashTable<Box<Entry>>,
}

struct Entry {
    keys: Keys,
    monitor: InstanceMonitor,
}

fn first_key(keys: &[Value]) -> &Value {
    keys.first().unwrap_or(&Value::None)
}

#[inline(always)]
fn hash(key: &Value) -> u64 {
    hash_keys(std::slice::from_ref(key))
}

#[inline(always)]
fn hash_keys(keys: &[Value]) -> u64 {
    let mut hasher = LocalityHasher::default();
    for key in keys {
        key.hash(&mut hasher);
    }
    hasher.finish()
}

impl InstanceTable {
    /// Runs `update` on the instance with these keys, or on a new one, and keeps it if `update` returns true.
    #[inline]
    pub fn update(
        &mut self,
        keys: &[Value],
        new: impl FnOnce() -> InstanceMonitor,
        update: impl FnOnce(&mut InstanceMonitor) -> bool,
    ) {
        let key = first_key(keys);
        let group = match self.groups.find_mut(hash(key), |group| group.first_key == *key) {
            Some(group) => group,
            None => Self::add_group(&mut self.groups, self.count, key),
        };
        let has_keys = |entry: &Entry| keys.len() < 2 || entry.keys[1..] == keys[1..];
        let known = group.inline.take_if(|entry| has_keys(entry)).or_else(|| {
            let others = Some(&mut group.others).filter(|others| !others.is_empty())?;
            Some(others.find_entry(hash_keys(keys), |entry| has_keys(entry)).ok()?.remove().0)
        });
        self.count -= usize::from(known.is_some());
        let mut entry = known.unwrap_or_else(|| match self.spare.take() {
            Some(mut entry) => {
                entry.keys.clone_from_slice(keys);
                entry.monitor = new();
                entry
            }
            None => Box::new(Entry { keys: keys.into(), monitor: new() }),
        });
        if !update(&mut entry.monitor) {
            self.spare = Some(entry);
            return;
        }
        self.count += 1;
        if group.inline.is_none() {
            group.inline = Some(entry);
        } else {
            group.others.insert_unique(hash_keys(keys), entry, |entry| hash_keys(&entry.keys));
        }
    }

    /// An emptied group stays for its next instance, until there are too many.
    #[inline(never)]
    fn add_group<'g>(groups: &'g mut HashTable<Group>, instances: usize, key: &Value) -> &'g mut Group {
        if groups.len() > 2 * instances + SPARE_GROUPS {
            groups.retain(|group| group.len() > 0);
        }
        let group = Group { first_key: key.clone(), inline: None, others: HashTable::new() };
        groups.insert_unique(hash(key), group, |group| hash(&group.first_key)).into_mut()
    }

    /// Runs `update` on each live instance that `selected` matches, and keeps those for which it returns true.
    pub fn retain(
        &mut self,
        selected: &[Value],
        mut update: impl FnMut(&[Value], &mut InstanceMonitor) -> bool,
    ) {
        let mut retain = |group: &mut Group| {
            let before = group.len();
            let mut is_kept = |entry: &mut Box<Entry>| {
                !is_selected(&entry.keys, selected) || update(&entry.keys, &mut entry.monitor)
            };
            group.inline.take_if(|entry| !is_kept(entry));
            group.others.retain(is_kept);
            self.count -= before - group.len();
            if group.others.len() * 4 < group.others.capacity() {
                group.others.shrink_to_fit(|entry| hash_keys(&entry.keys));
            }
            group.len() > 0
        };
        match selected.first().filter(|key| !is_uncertain(key)) {
            Some(key) => {
                if let Ok(mut group) = self.groups.find_entry(hash(key), |group| group.first_key == *key)
                    && !retain(group.get_mut())
                {
                    group.remove();
                }
            }
            None => {
                self.groups.retain(retain);
                if self.groups.len() * 4 < self.groups.capacity() {
                    self.groups.shrink_to_fit(|group| hash(&group.first_key));
                }
            }
        }
    }

    /// Eviction is a pass over all instances, so it waits until their number has doubled.
    #[inline(always)]
    pub fn is_eviction_due(&self) -> bool {
        self.count > 2 * self.count_after_eviction + MIN_EVICTION_INTERVAL
    }

    /// Removes the evictable instances that have expired and, if too many remain, the less recently used half.
    #[cold]
    pub fn evict(&mut self, now: Micros, lifetime: Micros) {
        let instances = self.iter().map(|(_, instance)| instance);
        let live =
            instances.filter(|instance| instance.is_evictable() && !instance.is_expired(now, lifetime));
        let mut event_times: Vec<Micros> = live.map(|instance| instance.last_event_time).collect();
        let median_index = event_times.len() / 2;
        let oldest_kept = if event_times.len() > MAX_EVICTABLE_INSTANCES {
            self.eviction = Eviction::Live;
            *event_times.select_nth_unstable(median_index).1
        } else {
            now.saturating_sub(lifetime)
        };
        let previous_count = self.count;
        if oldest_kept > 0 {
            self.retain(&[], |_, instance| {
                instance.last_event_time >= oldest_kept || !instance.is_evictable()
            });
        }
        if self.count < previous_count {
            self.eviction = self.eviction.max(Eviction::Expired);
        }
        self.count_after_eviction = self.count;
    }

    /// Returns the cost of a pass over all instances.
    pub fn size(&self) -> usize {
        self.count + self.groups.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[Value], &InstanceMonitor)> {
        let entries = self.groups.iter().flat_map(|group| group.inline.iter().chain(&group.others));
        entries.map(|entry| (&entry.keys[..], &entry.monitor))
    }
}

impl Group {
    fn len(&self) -> usize {
        usize::from(self.inline.is_some()) + self.others.len()
    }
}
