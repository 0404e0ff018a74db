//! Session events, packed for transfer to other threads.
//!
//! Writing to memory that another core has read is slow. So a batch consists of a few flat vectors that are
//! reused, and it stores the kind and the field names of similar messages once, as a layout.

use std::sync::Arc;
use std::time::Duration;

use iopkit_interop::monitor::Event;
use iopkit_ir::{ConnectionId, Endpoint, Message, Value};
use iopkit_wire::Side;
use iopkit_wire::session::{FrameStamp, SessionEvent};

/// Amortises the transfer between threads, and keeps a batch in the cache.
const MAX_ITEMS: usize = 1024;
/// Bounds the memory of the batches in flight if messages are long.
const MAX_STRING_BYTES: usize = 4 << 20;
const MAX_RETAINED_LAYOUTS: usize = 64;

#[derive(Default)]
pub struct Batch {
    items: Vec<StoredItem>,
    /// Messages without their values.
    layouts: Vec<Arc<Message>>,
    values: Vec<Value>,
    string_bytes: usize,
}

enum StoredItem {
    Message { connection: ConnectionId, stamp: FrameStamp, sender: Side, layout_index: u32 },
    Control(Box<SessionEvent>),
    AdvanceTime(Duration),
}

pub enum Item<'a> {
    Message {
        connection: ConnectionId,
        layout_index: usize,
        message: PackedMessage<'a>,
    },
    /// Any event but a message.
    Control(&'a SessionEvent),
    AdvanceTime(Duration),
}

#[derive(Clone, Copy)]
pub struct PackedMessage<'a> {
    pub stamp: FrameStamp,
    pub sender: Side,
    pub layout: &'a Arc<Message>,
    pub values: &'a [Value],
}

impl Batch {
    #[inline]
    pub fn push_event(&mut self, event: SessionEvent) {
        let SessionEvent::Message { connection, stamp, sender, mut message } = event else {
            return self.items.push(StoredItem::Control(Box::new(event)));
        };
        let layout_index =
            self.layouts.iter().position(|layout| has_layout(&message, layout)).unwrap_or_else(|| {
                let fields = message.fields.iter().map(|(name, _)| (name.clone(), Value::None)).collect();
                self.layouts.push(Arc::new(Message { kind: message.kind.clone(), fields }));
                self.layouts.len() - 1
            });
        self.items.push(StoredItem::Message { connection, stamp, sender, layout_index: layout_index as u32 });
        self.string_bytes +=
            message.fields.iter().filter_map(|(_, value)| value.as_bytes()).map(<[u8]>::len).sum::<usize>();
        self.values.extend(message.fields.iter_mut().map(|(_, value)| std::mem::take(value)));
    }

    pub fn push_time(&mut self, now: Duration) {
        self.items.push(StoredItem::AdvanceTime(now));
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.items.len() >= MAX_ITEMS || self.string_bytes >= MAX_STRING_BYTES
    }

    /// Moves all items to `target`, whose memory other cores have read. A bulk copy hides the latency of that.
    pub fn drain_into(&mut self, mut target: Self) -> Self {
        target.items.clear();
        target.items.append(&mut self.items);
        target.values.clear();
        target.values.append(&mut self.values);
        target.layouts.clone_from(&self.layouts);
        // Layouts are retained so that the sessions' histories share them.
        if self.layouts.len() > MAX_RETAINED_LAYOUTS {
            self.layouts.clear();
        }
        self.string_bytes = 0;
        target
    }

    pub fn iter(&self) -> impl Iterator<Item = Item<'_>> {
        let mut rest = &self.values[..];
        self.items.iter().map(move |item| match *item {
            StoredItem::Message { connection, stamp, sender, layout_index } => {
                let layout_index = layout_index as usize;
                let layout = &self.layouts[layout_index];
                let values;
                (values, rest) = rest.split_at(layout.fields.len());
                Item::Message {
                    connection,
                    layout_index,
                    message: PackedMessage { stamp, sender, layout, values },
                }
            }
            StoredItem::Control(ref event) => Item::Control(event),
            StoredItem::AdvanceTime(now) => Item::AdvanceTime(now),
        })
    }

    pub fn layout_count(&self) -> usize {
        self.layouts.len()
    }
}

#[inline]
fn has_layout(message: &Message, layout: &Message) -> bool {
    // Most names are constants of the codec, so their addresses are equal.
    let is_equal = |left: &str, right: &str| std::ptr::eq(left, right) || left == right;
    message.fields.len() == layout.fields.len()
        && is_equal(message.name(), layout.name())
        && message.fields.iter().zip(&layout.fields).all(|((left, _), (right, _))| is_equal(left, right))
}

impl PackedMessage<'_> {
    /// `endpoints` is indexed by side.
    pub fn to_event(self, endpoints: &[Endpoint; 2]) -> Event {
        let [sender, receiver] =
            [self.sender, self.sender.other()].map(|side| Some(endpoints[side as usize]));
        let message = self.layout.with_values(self.values);
        Event { time: self.stamp.time, position: self.stamp.frame, sender, receiver, message }
    }
}
