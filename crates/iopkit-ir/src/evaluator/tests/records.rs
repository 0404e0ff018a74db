//! Records: comparison, indexing, and the propagation of unknown fields.

use super::{apply_operator, assign, call_builtin};
use crate::evaluator::{Builtin, Fuel, Operator, Update};
use crate::value::{Record, Value};

fn build_record<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Record::from_iter(fields.map(|(name, value)| (name.into(), value))).into()
}

fn build_item(id: i64, data: impl Into<Value>) -> Value {
    build_record([("id", id.into()), ("data", data.into())])
}

/// Records with `id` 1 and an unknown value in `data`: directly, in a list and in a nested record.
fn list_uncertain_items() -> [Value; 3] {
    [Value::Unknown, vec![Value::Unknown].into(), build_item(2, Value::Unknown)]
        .map(|data| build_item(1, data))
}

#[test]
fn equality_ignores_field_order_and_none_fields() {
    let reordered = build_record([("data", "x".into()), ("extra", Value::None), ("id", 1.into())]);
    assert_eq!(apply_operator(&build_item(1, "x"), Operator::Equal, &reordered), true.into());
    for other in [build_item(2, "x"), build_item(1, "y"), build_item(1, Value::None), Value::None] {
        assert_eq!(apply_operator(&reordered, Operator::Equal, &other), false.into(), "{other}");
    }
    assert_eq!(apply_operator(&build_item(1, "x"), Operator::Less, &build_item(2, "x")), true.into());
}

#[test]
fn indexing_returns_one_field_regardless_of_unknown_siblings() {
    let record = build_item(1, Value::Unknown);
    for (name, expected) in [("id", Value::Int(1)), ("data", Value::Unknown), ("missing", Value::None)] {
        assert_eq!(apply_operator(&record, Operator::Index, &name.into()), expected, "{name}");
    }
    assert_eq!(apply_operator(&record, Operator::Index, &Value::Unknown), Value::Unknown);
}

#[test]
fn records_are_map_keys() {
    let mut map = Value::None;
    for id in 0..20 {
        assign(&mut map, Some(&build_item(id, "x")), Update::Set, id.into());
        for key in 0..20 {
            assert_eq!(
                apply_operator(&map, Operator::Index, &build_item(key, "x")),
                (key <= id).then_some(key).into()
            );
        }
    }
}

#[test]
fn comparison_with_an_unknown_field_is_unknown() {
    let known = build_item(1, "x");
    for uncertain in list_uncertain_items() {
        for operator in [Operator::Equal, Operator::NotEqual, Operator::Less, Operator::GreaterOrEqual] {
            for (left, right) in [(&known, &uncertain), (&uncertain, &known), (&uncertain, &uncertain)] {
                assert_eq!(
                    apply_operator(left, operator, right),
                    Value::Unknown,
                    "{left} {operator:?} {right}"
                );
            }
        }
        let list = |items: &[&Value]| Value::from(items.iter().copied().cloned().collect::<Vec<_>>());
        assert_eq!(apply_operator(&uncertain, Operator::In, &list(&[&known])), Value::Unknown);
        assert_eq!(apply_operator(&known, Operator::In, &list(&[&uncertain])), Value::Unknown);
        assert_eq!(apply_operator(&known, Operator::In, &list(&[&uncertain, &known])), true.into());
    }
}

#[test]
fn key_with_an_unknown_field_makes_reads_and_updates_unknown() {
    let mut map = Value::None;
    assign(&mut map, Some(&build_item(1, "x")), Update::Set, 1.into());
    for uncertain in list_uncertain_items() {
        assert_eq!(apply_operator(&map, Operator::Index, &uncertain), Value::Unknown);
        for (mut variable, key, update, value) in [
            (map.clone(), Some(&uncertain), Update::Set, 2.into()),
            (map.clone(), None, Update::Remove, uncertain.clone()),
            (Value::None, None, Update::Insert, uncertain.clone()),
            (vec![uncertain.clone()].into(), None, Update::Remove, build_item(1, "x")),
        ] {
            assign(&mut variable, key, update, value);
            assert_eq!(variable, Value::Unknown, "{update:?} with {uncertain}");
        }
    }
}

#[test]
fn min_and_max_with_an_unknown_part_are_unknown() {
    let pairs = list_uncertain_items().map(|uncertain| [build_item(1, "x"), uncertain]);
    let tuples = [Value::Int(2), Value::Unknown].map(|second| vec![1.into(), second].into());
    for [known, uncertain] in pairs.into_iter().chain([tuples]) {
        for builtin in [Builtin::Min, Builtin::Max] {
            assert_eq!(call_builtin(builtin, &[&known, &known]), known);
            assert_eq!(call_builtin(builtin, &[&known, &uncertain]), Value::Unknown, "{uncertain}");
            assert_eq!(
                call_builtin(builtin, &[&vec![known.clone(), uncertain.clone()].into()]),
                Value::Unknown
            );
        }
    }
}

#[test]
fn text_with_an_unknown_part_is_unknown() {
    assert_eq!(call_builtin(Builtin::Text, &[&build_item(1, "x")]), r#"{data: "x", id: 1}"#.into());
    for uncertain in list_uncertain_items().into_iter().chain([vec![Value::Unknown].into()]) {
        assert_eq!(call_builtin(Builtin::Text, &[&uncertain]), Value::Unknown, "{uncertain}");
    }
}

#[test]
fn fuel_is_charged_for_the_fields_of_a_record() {
    let [small, large] = [1, 1000].map(|length| build_item(1, vec![Value::Int(0); length]));
    assert_eq!(Fuel::from_steps(10).charge_value(small.clone()), small);
    assert!(matches!(Fuel::from_steps(10).charge_value(large), Value::Unknown));
}
