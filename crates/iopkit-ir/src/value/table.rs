//! The sets and maps that a [`Value`] holds.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{LocalityMap, Value};

/// Up to this many entries, a linear scan is faster than hashing.
const MAX_SCAN_LENGTH: usize = 8;

/// A map that iterates in key order. A set is a `Table<()>`.
///
/// Small tables are sorted vectors, which searches clone cheaply. Large ones are hashed, since a monitor may
/// hold an entry per open connection.
///
/// Searches copy many tiny tables, and a monitor looks into a few with an entry for every open connection.
#[derive(Clone, Debug)]
pub struct Table<V>(Storage<V>);

#[derive(Clone, Debug)]
enum Storage<V> {
    Sorted(Vec<(Value, V)>),
    Hashed(Box<Hashed<V>>),
}

#[derive(Clone, Debug)]
struct Hashed<V> {
    entries: LocalityMap<Value, V>,
    order: BTreeSet<Value>,
}

impl<V> Default for Table<V> {
    fn default() -> Self {
        Self(Storage::Sorted(Vec::new()))
    }
}

impl<V> Table<V> {
    pub fn len(&self) -> usize {
        match &self.0 {
            Storage::Sorted(entries) => entries.len(),
            Storage::Hashed(hashed) => hashed.entries.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn get(&self, key: &Value) -> Option<&V> {
        match (&self.0, key) {
            (Storage::Sorted(entries), Value::Int(_)) => find_by_scan(entries, key),
            _ => self.get_slow(key),
        }
    }

    /// Not inlined, so that `get` stays small enough to inline its integer case.
    #[inline(never)]
    fn get_slow(&self, key: &Value) -> Option<&V> {
        match &self.0 {
            Storage::Sorted(entries) => find_by_scan(entries, key),
            Storage::Hashed(hashed) => hashed.entries.get(key),
        }
    }

    /// Returns the value for `key`, inserting the default if it is absent.
    pub fn entry(&mut self, key: &Value) -> &mut V
    where
        V: Default,
    {
        if let Storage::Sorted(entries) = &mut self.0
            && entries.len() > MAX_SCAN_LENGTH
        {
            let order = entries.iter().map(|(key, _)| key.clone()).collect();
            self.0 = Storage::Hashed(Box::new(Hashed { entries: entries.drain(..).collect(), order }));
        }
        match &mut self.0 {
            Storage::Sorted(entries) => {
                let search_result = entries.binary_search_by(|(entry_key, _)| entry_key.cmp(key));
                let (Ok(index) | Err(index)) = search_result;
                if search_result.is_err() {
                    entries.insert(index, (key.clone(), V::default()));
                }
                &mut entries[index].1
            }
            Storage::Hashed(hashed) => hashed.entries.entry(key.clone()).or_insert_with(|| {
                hashed.order.insert(key.clone());
                V::default()
            }),
        }
    }

    pub fn remove(&mut self, key: &Value) {
        match &mut self.0 {
            Storage::Sorted(entries) => entries.retain(|(entry_key, _)| entry_key != key),
            Storage::Hashed(hashed) => {
                if hashed.entries.remove(key).is_some() {
                    hashed.order.remove(key);
                }
            }
        }
    }

    /// Returns the least key that is a string and starts with `prefix`.
    pub fn find_first_key_with_prefix(&self, prefix: &[u8]) -> Option<&Value> {
        let has_prefix = |key: &&Value| key.as_bytes().is_some_and(|key| key.starts_with(prefix));
        match &self.0 {
            Storage::Sorted(entries) => entries.iter().map(|(key, _)| key).find(has_prefix),
            Storage::Hashed(hashed) => {
                hashed.order.range(Value::from_bytes(prefix)..).next().filter(has_prefix)
            }
        }
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &Value> {
        let (sorted, hashed) = self.split_storage();
        sorted.iter().map(|(key, _)| key).chain(hashed.into_iter().flat_map(|hashed| &hashed.order))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Value, &V)> {
        let (sorted, hashed) = self.split_storage();
        let hashed =
            hashed.into_iter().flat_map(|hashed| hashed.order.iter().map(|key| (key, &hashed.entries[key])));
        sorted.iter().map(|(key, value)| (key, value)).chain(hashed)
    }

    fn split_storage(&self) -> (&[(Value, V)], Option<&Hashed<V>>) {
        match &self.0 {
            Storage::Sorted(entries) => (entries, None),
            Storage::Hashed(hashed) => (&[], Some(hashed)),
        }
    }
}

#[inline(always)]
fn find_by_scan<'t, V>(entries: &'t [(Value, V)], key: &Value) -> Option<&'t V> {
    for (entry_key, value) in entries {
        if entry_key == key {
            return Some(value);
        }
    }
    None
}

impl<V: Default> FromIterator<(Value, V)> for Table<V> {
    fn from_iter<I: IntoIterator<Item = (Value, V)>>(entries: I) -> Self {
        let entries: Vec<_> = entries.into_iter().collect();
        if entries.len() <= MAX_SCAN_LENGTH && entries.is_sorted_by(|earlier, later| earlier.0 < later.0) {
            return Self(Storage::Sorted(entries));
        }
        let mut table = Self::default();
        entries.into_iter().for_each(|(key, value)| *table.entry(&key) = value);
        table
    }
}

impl<V: Serialize> Serialize for Table<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Storage::Sorted(entries) => entries.serialize(serializer),
            Storage::Hashed(_) => self.iter().collect::<Vec<_>>().serialize(serializer),
        }
    }
}

impl<'de, V: Default + Deserialize<'de>> Deserialize<'de> for Table<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from_iter)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn table_equals_btree_map_at_any_size() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut table, mut naive) = (Table::<u32>::default(), BTreeMap::<Value, u32>::new());
            let keys = rng.i64(1..40);
            for _ in 0..100 {
                let number = rng.i64(0..keys);
                let key =
                    if number % 3 == 0 { number.to_string().as_str().into() } else { Value::Int(number) };
                assert_eq!(table.get(&key), naive.get(&key));
                if rng.u8(..3) == 0 {
                    table.remove(&key);
                    naive.remove(&key);
                } else {
                    *table.entry(&key) += 1;
                    *naive.entry(key).or_default() += 1;
                }
                assert!(table.iter().eq(&naive) && table.keys().rev().eq(naive.keys().rev()), "seed {seed}");
                assert_eq!(table.len(), naive.len());
            }
            assert!(Table::from_iter(naive.clone().into_iter().rev()).iter().eq(&naive));
        }
    }
}
