//! The masks that replace secret values in a saved capture. The mask of one of the specification's constants
//! identifies that constant, so a rule that compares a secret field with it gives the same verdict on the capture.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::message::{Message, MessageKind};
use crate::system::System;
use crate::value::Value;

/// A mask is a number in this base, padded to the length of its value with the first digit.
pub(super) const MASK_DIGITS: &[u8] = b"*0123456789abcdefghijklmnopqrstuvwxyz";

/// Returns the mask of `value`, which is one of `constants` or of `observed`. It encodes only a rank among the values
/// of the same length, in which the constants come first.
pub(super) fn create_mask(value: &[u8], constants: &[Vec<u8>], observed: &[Vec<u8>]) -> Vec<u8> {
    // The systems of one specification may declare their constants in different orders.
    let candidates = BTreeSet::from_iter(constants).into_iter();
    let candidates = candidates.chain(observed.iter().filter(|other| !constants.contains(other)));
    let mut rank =
        candidates.filter(|other| other.len() == value.len()).take_while(|other| *other != value).count();
    let mut mask = vec![0; value.len()];
    for byte in mask.iter_mut().rev() {
        *byte = MASK_DIGITS[rank % MASK_DIGITS.len()];
        rank /= MASK_DIGITS.len();
    }
    mask
}

/// Restores the specification's constants from their masks in secret fields.
#[derive(Clone, Debug)]
pub struct MaskResolver {
    fields: Vec<(MessageKind, String)>,
    /// Each mask, and its constant.
    constants: Vec<(Value, Value)>,
}

impl MaskResolver {
    pub fn new(system: &System) -> Self {
        let constants = system.list_secret_constants();
        let to_pair = |constant: &Vec<u8>| {
            (Value::from_bytes(&create_mask(constant, &constants, &[])), Value::from_bytes(constant))
        };
        Self {
            fields: system.list_secret_fields().into_iter().filter(|_| !constants.is_empty()).collect(),
            constants: constants.iter().map(to_pair).collect(),
        }
    }

    /// `values` are those of a message with the kind and the field names of `layout`.
    #[inline]
    pub fn resolve_masks<'a>(&self, layout: &Message, values: &'a [Value]) -> Cow<'a, [Value]> {
        let mut values = Cow::Borrowed(values);
        for (_, name) in self.fields.iter().filter(|(kind, _)| *kind == layout.kind) {
            if let Some(index) = layout.find_field(name)
                && let Some((_, constant)) = self.constants.iter().find(|(mask, _)| *mask == values[index])
            {
                values.to_mut()[index] = constant.clone();
            }
        }
        values
    }
}
