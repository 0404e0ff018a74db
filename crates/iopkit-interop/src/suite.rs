//! Generated tests, as they are saved and run.

pub use iopkit_ir::Action;
use iopkit_ir::{EventLabel, RuleId, StepKind, Text};
use serde::ser::SerializeSeq;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suite {
    pub tests: Vec<Test>,
    /// What generation aimed at and no test reaches.
    #[serde(default)]
    pub uncovered: Vec<Uncovered>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Test {
    /// Unique in its suite, and made of ASCII letters, digits and `_`.
    pub name: String,
    /// The text of a purpose that the plan meets.
    pub purpose: String,
    /// The purpose from each party's point of view.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub derived: Vec<DerivedPurpose>,
    /// The rules that the test is in the suite for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aims: Vec<Aim>,
    /// The parties that the tester must play, since the plan needs an output that they do not owe.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub played: Vec<Text>,
    /// Stimuli are sent where the plan has them, even if a party might then be excused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub race: bool,
    /// One run of the specifications that meets the purpose.
    #[serde(serialize_with = "one_per_line")]
    pub plan: Vec<PlanStep>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DerivedPurpose {
    pub party: Text,
    pub purpose: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Aim {
    pub party: Text,
    pub rule: RuleId,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clause: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uncovered {
    #[serde(flatten)]
    pub aim: Aim,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanStep {
    pub party: Text,
    pub action: Action,
    /// As the party names it.
    #[serde(with = "label_text")]
    pub label: EventLabel,
    #[serde(
        with = "StepKindName",
        rename = "initiative",
        default = "ordinary",
        skip_serializing_if = "is_ordinary"
    )]
    pub step_kind: StepKind,
    /// Indices into the party's [`rules`](iopkit_ir::Machine::rules).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<RuleId>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "StepKind", rename_all = "lowercase")]
enum StepKindName {
    Ordinary,
    Optional,
    Timeout,
    Violation,
}

fn ordinary() -> StepKind {
    StepKind::Ordinary
}

fn is_ordinary(step_kind: &StepKind) -> bool {
    *step_kind == StepKind::Ordinary
}

/// Keeps a plan readable in indented JSON.
fn one_per_line<S: serde::Serializer>(plan: &[PlanStep], serializer: S) -> Result<S::Ok, S::Error> {
    let mut lines = serializer.serialize_seq(Some(plan.len()))?;
    for step in plan {
        lines
            .serialize_element(&serde_json::value::to_raw_value(step).map_err(serde::ser::Error::custom)?)?;
    }
    lines.end()
}

mod label_text {
    use iopkit_ir::EventLabel;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(label: &EventLabel, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(label)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<EventLabel, D::Error> {
        String::deserialize(deserializer).map(|text| EventLabel::parse(&text))
    }
}
