//! Finds the hierarchical filters that match a name, such as the subscriptions for a topic.
//!
//! The keys of a table are sorted, so they already form a trie. The search follows only the prefixes that some key
//! has, and its cost does not grow with the number of filters that do not match.

use super::Fuel;
use super::operations::find_offsets;
use crate::value::{Table, Value};

/// The separator of levels, the wildcard for one level, and the wildcard for all remaining levels, if any.
pub type FilterSyntax<'a> = [&'a [u8]; 3];

/// Returns the keys of `table` that match `name`, in key order.
pub fn find_matching_keys<V>(table: &Table<V>, name: &[u8], syntax: FilterSyntax, fuel: &Fuel) -> Vec<Value> {
    let [separator, one_level, all_levels] = syntax;
    let (mut matches, mut prefix) = (Vec::new(), Vec::new());
    // The length of the filter's prefix, its next level, and the part of `name` after that level.
    let mut stack = Vec::new();
    let push_levels = |stack: &mut Vec<_>, length: usize, rest: Option<std::ops::RangeFrom<usize>>| {
        stack.push((length, all_levels, None));
        let Some(rest) = rest else { return };
        let end = find_offsets(&name[rest.clone()], separator).next().map(|offset| rest.start + offset);
        let level = &name[rest.start..end.unwrap_or(name.len())];
        let after = end.map(|end| end + separator.len()..);
        stack.push((length, one_level, after.clone()));
        if level != one_level && level != all_levels {
            stack.push((length, level, after));
        }
    };
    push_levels(&mut stack, 0, Some(0..));
    while let Some((length, level, rest)) = stack.pop().filter(|_| fuel.charge_step()) {
        prefix.truncate(length);
        prefix.extend_from_slice(level);
        let Some(key) = table.find_first_key_with_prefix(&prefix) else { continue };
        if rest.is_none() && key.as_bytes().is_some_and(|key| key.len() == prefix.len()) {
            matches.push(key.clone());
        }
        if level != all_levels {
            prefix.extend_from_slice(separator);
            push_levels(&mut stack, prefix.len(), rest);
        }
    }
    matches.sort_unstable();
    matches
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches_naively(filter: &[&str], name: &[&str]) -> bool {
        match (filter, name) {
            (["#"], _) | ([], []) => true,
            ([level, filter @ ..], [first, name @ ..]) => {
                (*level == "+" || level == first) && matches_naively(filter, name)
            }
            _ => false,
        }
    }

    #[test]
    fn index_equals_naive_matching() {
        let mut match_count = 0;
        for seed in 0..2000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let filter_count = rng.usize(..30);
            let mut generate_name = |levels: &[&'static str]| -> Vec<&str> {
                (0..rng.usize(1..4)).map(|_| levels[rng.usize(..levels.len())]).collect()
            };
            let table: Table<()> = (0..filter_count)
                .map(|_| (generate_name(&["", "a", "ab", "+", "#"]).join("/").as_str().into(), ()))
                .collect();
            let name = generate_name(&["", "a", "ab"]);
            let is_match =
                |key: &&Value| matches_naively(&key.as_text().unwrap().split('/').collect::<Vec<_>>(), &name);
            let expected: Vec<Value> = table.keys().filter(is_match).cloned().collect();
            let actual =
                find_matching_keys(&table, name.join("/").as_bytes(), [b"/", b"+", b"#"], &Fuel::default());
            assert_eq!(actual, expected, "seed {seed}");
            match_count += expected.len();
        }
        assert!(match_count > 2000, "only {match_count} filters matched");
    }
}
