//! The state of a whole system: each party's state, each queue, and whatever a search adds.

use smallvec::SmallVec;

/// A place for one number in a [`Configuration`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Slot(pub u32);

/// Holds only the slots that are not zero, in order. Zero stands for an initial state or an empty queue,
/// so a thousand idle parties cost nothing.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Configuration(SmallVec<(Slot, u32), 12>);

impl Clone for Configuration {
    fn clone(&self) -> Self {
        Self(SmallVec::from(&self.0[..]))
    }
}

impl Configuration {
    pub fn from_entries(entries: &[(Slot, u32)]) -> Self {
        Self(SmallVec::from(entries))
    }

    pub fn entries(&self) -> &[(Slot, u32)] {
        &self.0
    }

    /// The entries of `slot` and of all later ones.
    pub fn entries_from(&self, slot: Slot) -> &[(Slot, u32)] {
        &self.0[self.0.partition_point(|entry| entry.0 < slot)..]
    }

    fn place(&self, slot: Slot) -> Result<usize, usize> {
        self.0.binary_search_by_key(&slot, |entry| entry.0)
    }

    pub fn get(&self, slot: Slot) -> u32 {
        self.place(slot).map_or(0, |place| self.0[place].1)
    }

    pub fn set(&mut self, slot: Slot, value: u32) {
        match (self.place(slot), value) {
            (Ok(place), 0) => _ = self.0.remove(place),
            (Ok(place), _) => self.0[place].1 = value,
            (Err(_), 0) => {}
            (Err(place), _) => self.0.insert(place, (slot, value)),
        }
    }

    pub fn with(mut self, slot: Slot, value: u32) -> Self {
        self.set(slot, value);
        self
    }

    /// Sets `slot` and every later one to zero.
    pub fn clear_from(&mut self, slot: Slot) {
        self.0.truncate(self.0.len() - self.entries_from(slot).len());
    }

    /// Appends the configuration with seven bits to a byte.
    pub fn pack(&self, bytes: &mut Vec<u8>) {
        let mut previous = 0;
        for &(Slot(slot), value) in &self.0 {
            for mut number in [slot - previous, value] {
                while number >= 0x80 {
                    bytes.push(number as u8 | 0x80);
                    number >>= 7;
                }
                bytes.push(number as u8);
            }
            previous = slot;
        }
    }

    pub fn unpack(bytes: &[u8]) -> Self {
        let (mut entries, mut slot) = (SmallVec::new(), 0);
        let (mut number, mut shift, mut is_value) = (0, 0, false);
        for byte in bytes {
            number |= u32::from(byte & 0x7f) << shift;
            shift += 7;
            if *byte < 0x80 {
                if is_value {
                    entries.push((Slot(slot), number))
                } else {
                    slot += number
                }
                (number, shift, is_value) = (0, 0, !is_value);
            }
        }
        Self(entries)
    }
}
