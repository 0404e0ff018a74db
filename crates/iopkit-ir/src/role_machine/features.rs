//! State features, which generation uses to measure the novelty of a state.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use hashbrown::HashSet;

use super::{RoleMachine, RoleState};
use crate::evaluator::elements;
use crate::message::ValueSource;
use crate::role::Role;
use crate::value::Value;

/// Larger integers are treated as identifiers or counters, and produce no feature.
const MAX_FEATURE_INTEGER: i64 = 3;

pub(super) fn collect_sample_strings(role: &Role) -> HashSet<Value> {
    let sources = role.events.iter().flat_map(|kind| &kind.message.fields).map(|field| &field.source);
    let samples = sources
        .flat_map(|source| if let ValueSource::Samples(samples) = source { &samples[..] } else { &[] });
    samples.filter(|sample| sample.as_bytes().is_some()).cloned().collect()
}

fn hash_feature(parts: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(parts)
}

impl RoleMachine {
    pub(super) fn add_features(&self, state: &RoleState, features: &mut Vec<u64>) {
        let start = features.len();
        for ((machine, _), instance) in &state.instances {
            let control = hash_feature((machine, instance.state));
            features.push(if features[start..].contains(&control) {
                hash_feature((control, "several"))
            } else {
                control
            });
            for (index, value) in instance.vars.iter().flat_map(|vars| vars.iter().enumerate()) {
                self.add_value_features(hash_feature((control, index)), value, features);
            }
        }
        for (index, value) in state.role_variables.iter().enumerate() {
            self.add_value_features(hash_feature(index), value, features);
        }
        features.extend(Self::list_key_features(state));
        let mut new_features = features.split_off(start);
        new_features.sort_unstable();
        new_features.dedup();
        features.append(&mut new_features);
    }

    /// Returns one feature per string key, such as a session name, for the set of role variables that contain
    /// it, and one for that set combined with each instance that has the key. A key that is both subscribed
    /// and disconnected is thus novel, even if each property has already occurred for another key.
    fn list_key_features(state: &RoleState) -> impl Iterator<Item = u64> {
        let (mut key_hashes, mut instance_features) = (BTreeMap::<&[u8], u64>::new(), Vec::new());
        for (index, variable) in state.role_variables.iter().enumerate() {
            for key in elements(variable).filter_map(Value::as_bytes) {
                let key_hash = key_hashes.entry(key).or_default();
                *key_hash = hash_feature((*key_hash, index));
            }
        }
        for ((machine, keys), instance) in &state.instances {
            let is_small = |value: &&Value| matches!(value, Value::Int(0..=MAX_FEATURE_INTEGER));
            let numbers = instance.vars.iter().flat_map(|vars| vars.iter()).filter(is_small);
            let control = numbers
                .fold(hash_feature((machine, instance.state)), |hash, number| hash_feature((hash, number)));
            instance_features.extend(
                keys.iter()
                    .filter_map(|key| Some(hash_feature((key_hashes.get(key.as_bytes()?)?, control))))
                    .take(1),
            );
        }
        key_hashes.into_values().chain(instance_features)
    }

    fn add_value_features(&self, path_hash: u64, value: &Value, features: &mut Vec<u64>) {
        match value {
            Value::Bool(_) | Value::Int(0..=MAX_FEATURE_INTEGER) => {
                features.push(hash_feature((path_hash, value)))
            }
            Value::Text(_) | Value::Bytes(_) if self.sample_strings.contains(value) => {
                features.push(hash_feature((path_hash, value)))
            }
            Value::List(_) | Value::Set(_) | Value::Map(_) => {
                features.push(hash_feature((path_hash, elements(value).take(2).count())));
                for element in elements(value).filter(|element| element.as_int().is_none()) {
                    self.add_value_features(hash_feature((path_hash, "element")), element, features);
                }
                if let Value::Map(entries) = value {
                    entries.iter().for_each(|(_, entry)| {
                        self.add_value_features(hash_feature((path_hash, "entry")), entry, features)
                    });
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use iopkit_lts::Direction;

    use super::*;
    use crate::ids::PartyId;
    use crate::message::{Field, MessageKind, MessageSchema, ValueConstraint};

    #[test]
    fn byte_strings_produce_as_many_features_as_texts() {
        let count_features = |sample: Value| {
            let field = Field {
                name: "data".into(),
                default: Value::None,
                source: ValueSource::Samples([sample.clone()].into()),
                constraint: ValueConstraint::Any,
                is_secret: false,
            };
            let mut role = Role::default();
            let schema = MessageSchema { kind: MessageKind::default(), fields: vec![field] };
            role.add_event(None, Direction::Input, &Arc::new(schema));
            role.role_variables.push(("received".into(), vec![sample].into()));
            let (machine, mut features) = (RoleMachine::new(role.into(), PartyId(0), None), Vec::new());
            machine.add_features(&machine.create_initial_state(), &mut features);
            features.len()
        };
        // The list's length, its element, and that element as a key.
        assert_eq!([b"a", b"\xff"].map(|bytes| count_features(Value::from_bytes(bytes))), [3, 3]);
    }
}
