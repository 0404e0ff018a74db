//! A ring buffer of the last messages of a session.

use std::sync::Arc;

use iopkit_ir::{Message, Value};
use iopkit_wire::Side;
use iopkit_wire::session::FrameStamp;

use super::batch::PackedMessage;

pub struct History {
    slots: Vec<Slot>,
    /// The index of the oldest slot, once the buffer is full.
    oldest_index: usize,
    capacity: usize,
}

struct Slot {
    stamp: FrameStamp,
    sender: Side,
    layout: Arc<Message>,
    values: Vec<Value>,
}

impl History {
    pub fn new(capacity: usize) -> Self {
        Self { slots: Vec::new(), oldest_index: 0, capacity }
    }

    #[inline]
    pub fn push(&mut self, PackedMessage { stamp, sender, layout, values }: PackedMessage) {
        if self.slots.len() < self.capacity {
            return self.slots.push(Slot { stamp, sender, layout: layout.clone(), values: values.to_vec() });
        }
        let slot = &mut self.slots[self.oldest_index];
        self.oldest_index = if self.oldest_index + 1 == self.capacity { 0 } else { self.oldest_index + 1 };
        (slot.stamp, slot.sender) = (stamp, sender);
        if !Arc::ptr_eq(&slot.layout, layout) {
            slot.layout = layout.clone();
        }
        values.clone_into(&mut slot.values);
    }

    /// Iterates from the oldest message.
    pub fn iter(&self) -> impl Iterator<Item = PackedMessage<'_>> {
        let (later, earlier) = self.slots.split_at(self.oldest_index);
        earlier.iter().chain(later).map(|slot| PackedMessage {
            stamp: slot.stamp,
            sender: slot.sender,
            layout: &slot.layout,
            values: &slot.values,
        })
    }
}
