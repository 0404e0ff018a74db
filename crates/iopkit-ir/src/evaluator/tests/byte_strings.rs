//! Compares the string operations with naive implementations, on valid and invalid UTF-8.

use std::collections::BTreeMap;

use super::{apply_operator, assign, call_builtin};
use crate::evaluator::{Builtin, Operator, Update, elements};
use crate::value::Value;

/// Characters of each length, and fragments that concatenation can complete to a character.
const FRAGMENTS: [&[u8]; 12] = [
    b"a",
    b"B",
    b"/",
    b"/",
    "É".as_bytes(),
    "€".as_bytes(),
    "😀".as_bytes(),
    b"\xff",
    b"\xc3",
    b"\x89",
    b"\xe2\x82",
    b"\xac",
];

fn generate_string(rng: &mut fastrand::Rng, max_fragment_count: usize) -> Vec<u8> {
    (0..rng.usize(..=max_fragment_count)).flat_map(|_| rng.choice(FRAGMENTS).unwrap()).copied().collect()
}

/// Calls `check` with seeded pairs of a string and a shorter one, which is often a substring.
fn check_pairs(check: impl Fn(&[u8], &[u8])) {
    let mut invalid_count = 0;
    for seed in 0..2000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let string = generate_string(&mut rng, 6);
        let start = rng.usize(..=string.len());
        let substring = string[start..rng.usize(start..=string.len())].to_vec();
        let part = if rng.bool() { substring } else { generate_string(&mut rng, 2) };
        invalid_count += usize::from(str::from_utf8(&string).is_err());
        check(&string, &part);
    }
    assert!((500..1500).contains(&invalid_count), "{invalid_count} of 2000 strings are invalid UTF-8");
}

/// Splits `string` into UTF-8 characters and single invalid bytes.
fn split_characters(mut string: &[u8]) -> Vec<&[u8]> {
    let mut characters = Vec::new();
    while !string.is_empty() {
        let length = (1..=string.len()).find(|&length| str::from_utf8(&string[..length]).is_ok());
        characters.push(string.split_off(..length.unwrap_or(1)).unwrap());
    }
    characters
}

fn split_naively(string: &[u8], separator: &[u8]) -> Vec<Vec<u8>> {
    if separator.is_empty() {
        let characters = split_characters(string).into_iter().map(<[u8]>::to_vec);
        return [Vec::new()].into_iter().chain(characters).chain([Vec::new()]).collect();
    }
    let (mut parts, mut current) = (Vec::new(), Vec::new());
    for &byte in string {
        current.push(byte);
        if let Some(part) = current.strip_suffix(separator) {
            parts.push(part.to_vec());
            current.clear();
        }
    }
    parts.push(current);
    parts
}

fn to_list(strings: &[Vec<u8>]) -> Value {
    strings.iter().map(|string| Value::from_bytes(string)).collect::<Vec<_>>().into()
}

/// Compares the debug forms, because `==` does not detect a `Bytes` that should be a `Text`.
#[track_caller]
fn assert_identical(actual: Value, expected: impl Into<Value>, inputs: [&[u8]; 2]) {
    assert_eq!(format!("{actual:?}"), format!("{:?}", expected.into()), "inputs {inputs:x?}");
}

#[test]
fn len_and_slice_count_an_invalid_byte_as_one_character() {
    check_pairs(|string, _| {
        let (value, characters) = (Value::from_bytes(string), split_characters(string));
        assert_identical(call_builtin(Builtin::Len, &[&value]), characters.len() as i64, [string, b""]);
        for (start, end) in [(0, 1), (1, 3), (2, 100), (-1, 2), (3, 1), (100, 200), (1, -1)] {
            let selected = (0..).zip(&characters).filter(|(index, _)| (start..end).contains(index));
            let expected: Vec<u8> = selected.flat_map(|(_, character)| character.to_vec()).collect();
            let actual = call_builtin(Builtin::Slice, &[&value, &Value::Int(start), &Value::Int(end)]);
            assert_identical(actual, Value::from_bytes(&expected), [string, b""]);
        }
    });
}

#[test]
fn split_join_and_prefixes_equal_naive_implementations() {
    check_pairs(|string, separator| {
        let inputs = [string, separator];
        let [left, right] = inputs.map(Value::from_bytes);
        let parts = split_naively(string, separator);
        assert_identical(call_builtin(Builtin::Split, &[&left, &right]), to_list(&parts), inputs);
        assert_identical(call_builtin(Builtin::Join, &[&to_list(&parts), &right]), left.clone(), inputs);
        let joined = (1..=parts.len()).map(|count| parts[..count].join(separator));
        let prefixes: Vec<_> =
            [Vec::new()].into_iter().chain(joined.filter(|prefix| !prefix.is_empty())).collect();
        assert_identical(call_builtin(Builtin::Prefixes, &[&left, &right]), to_list(&prefixes), inputs);
    });
}

#[test]
fn search_and_concatenation_operate_on_bytes() {
    check_pairs(|string, part| {
        let inputs = [string, part];
        let [left, right] = inputs.map(Value::from_bytes);
        let is_substring = (0..=string.len()).any(|start| string[start..].starts_with(part));
        assert_identical(apply_operator(&right, Operator::In, &left), is_substring, inputs);
        assert_identical(
            call_builtin(Builtin::StartsWith, &[&left, &right]),
            string.starts_with(part),
            inputs,
        );
        assert_identical(call_builtin(Builtin::EndsWith, &[&left, &right]), string.ends_with(part), inputs);
        assert_identical(
            apply_operator(&left, Operator::Add, &right),
            Value::from_bytes(&inputs.concat()),
            inputs,
        );
    });
}

#[test]
fn lower_preserves_invalid_bytes() {
    check_pairs(|string, _| {
        let lowercase = split_characters(string).into_iter().flat_map(|character| {
            str::from_utf8(character).map_or(character.to_vec(), |text| text.to_lowercase().into_bytes())
        });
        let expected = Value::from_bytes(&lowercase.collect::<Vec<_>>());
        assert_identical(
            call_builtin(Builtin::Lower, &[&Value::from_bytes(string)]),
            expected,
            [string, b""],
        );
    });
}

#[test]
fn ordering_is_lexicographic_on_bytes() {
    check_pairs(|first, second| {
        let inputs = [first, second];
        let [left, right] = inputs.map(Value::from_bytes);
        for (operator, expected) in [
            (Operator::Equal, first == second),
            (Operator::NotEqual, first != second),
            (Operator::Less, first < second),
            (Operator::LessOrEqual, first <= second),
            (Operator::Greater, first > second),
            (Operator::GreaterOrEqual, first >= second),
        ] {
            assert_identical(apply_operator(&left, operator, &right), expected, inputs);
        }
        assert_identical(
            call_builtin(Builtin::Max, &[&left, &right]),
            Value::from_bytes(first.max(second)),
            inputs,
        );
    });
}

#[test]
fn map_with_string_keys_equals_btree_map() {
    for seed in 0..50 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut map, mut expected) = (Value::None, BTreeMap::new());
        for number in 0..100 {
            let bytes = generate_string(&mut rng, 2);
            // Concatenation may turn two invalid halves into text, which must find the same entry.
            let (head, tail) = bytes.split_at(rng.usize(..=bytes.len()));
            let key = apply_operator(&Value::from_bytes(head), Operator::Add, &Value::from_bytes(tail));
            assert_eq!(apply_operator(&map, Operator::Index, &key), expected.get(&bytes).copied().into());
            assert_eq!(apply_operator(&key, Operator::In, &map), expected.contains_key(&bytes).into());
            if rng.u8(..4) == 0 {
                assign(&mut map, None, Update::Remove, key);
                expected.remove(&bytes);
            } else {
                assign(&mut map, Some(&key), Update::Set, Value::Int(number));
                expected.insert(bytes, number);
            }
            let keys = elements(&map).map(|key| key.as_bytes().unwrap());
            assert!(keys.eq(expected.keys().map(Vec::as_slice)), "seed {seed}");
        }
    }
}
