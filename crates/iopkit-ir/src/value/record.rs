//! Values with named fields.

use iopkit_lts::Text;
use serde::{Deserialize, Serialize};

use super::Value;

/// Named fields, sorted by name. A field that is `none` is absent, so equal contents are equal records.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Record(Vec<(Text, Value)>);

impl Record {
    /// Returns the value of the field `name`, or [`Value::None`] if the record lacks it.
    pub fn get(&self, name: &str) -> &Value {
        let index = self.0.binary_search_by(|(field, _)| field.as_str().cmp(name));
        index.map_or(&Value::None, |index| &self.0[index].1)
    }

    pub fn fields(&self) -> &[(Text, Value)] {
        &self.0
    }
}

impl FromIterator<(Text, Value)> for Record {
    /// Of several fields with one name, the first is kept.
    fn from_iter<I: IntoIterator<Item = (Text, Value)>>(fields: I) -> Self {
        let mut fields: Vec<_> = fields.into_iter().filter(|(_, value)| *value != Value::None).collect();
        fields.sort_by(|(left, _), (right, _)| left.cmp(right));
        fields.dedup_by(|(later, _), (earlier, _)| later == earlier);
        Self(fields)
    }
}
