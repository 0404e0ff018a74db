use iopkit_interop::monitor::Observation;
use iopkit_spec::Spec;

use super::support::{findings, system};

#[test]
fn expressions_have_their_documented_values() {
    let functions =
        "fn twice(x: int) -> int { let y = x; x + y }\nfn less(a: int, b: int) -> int { twice(a) - b }";
    for (expression, expected) in [
        ("1 + 2 * 3 - -4 % 3", "5"),
        ("not 1 == 2 and (false or 2 not in [1, 3])", "true"),
        ("less(5, twice(2))", "6"),
        ("[less(x, x) for x in [1, 2, 3] if x != 2]", "[1, 3]"),
        ("[[less(x, y) for y in [1, 2]] for x in [10]]", "[[19, 18]]"),
        ("[1, 2][5] ?? 9", "9"),
        ("(none < 1, none == [], 1 / 0, 2s * 3 / 2)", "[false, true, none, 3000]"),
        ("(\"a\" + \"b\", \"b\" in \"abc\", [1] + [2], len(\"é\"))", "[\"ab\", true, [1, 2], 1]"),
        (
            "(prefixes(\"a/b\", \"/\"), split(\"a//b\", \"/\"))",
            "[[\"\", \"a\", \"a/b\"], [\"a\", \"\", \"b\"]]",
        ),
        (
            "(join([\"a\", \"b\"], \"-\"), slice(\"héllo\", 1, 3), lower(\"AB\"), text(0x10))",
            "[\"a-b\", \"él\", \"ab\", \"16\"]",
        ),
        (
            "(int(\" 12\"), int(\"x\"), max(none, 1), min([3, 2]), first([]), last([1, 2]))",
            "[12, none, 1, 2, none, 2]",
        ),
        ("(all([]), any([]), indices([7, 8]), if 1 > 2 then 3 else 4)", "[true, false, [0, 1], 4]"),
        (
            "(flatten([[1], none, [2, 3]]), split(\"a--b\", \"--\"), none + [1])",
            "[[1, 2, 3], [\"a\", \"b\"], [1]]",
        ),
        ("9223372036854775807 + 1", "_"),
    ] {
        let spec =
            Spec::from_text("a.iop", &format!("{functions}\nprotocol {{ value: {expression} }}")).unwrap();
        assert_eq!(spec.protocol().get("value").to_string(), expected, "{expression}");
    }
}

#[test]
fn statements_keep_collections_in_one_form() {
    let after = |statements: &str| {
        let text = format!(
            "message GO, STOP {{ n: int }}
            role R {{ lower net
              machine M {{
                var table: map<int, map<text, int>>
                var members: set<int>
                var queue: list<int>
                A -> B: net?GO do {{ {statements} }}
                any: net!STOP must not
            }} }}"
        );
        let mut found = findings(&system(&text), Observation::Trace, "0 net?GO{n: 2}\n0 net!STOP");
        found.remove(0).state.unwrap().replace("M in B", "")
    };
    assert_eq!(
        after("table[n][\"a\"] += 5; members += 3; members += 3"),
        "(table: {2: {\"a\": 5}}, members: {3}, queue: none)"
    );
    assert_eq!(
        after("for x in [1, 2, 1] { queue += x * n }; queue -= 2"),
        "(table: none, members: none, queue: [4, 2])"
    );
    assert_eq!(
        after("table[1][\"a\"] = 1; let key = \"a\"; if n == 2 { table[1] -= key } else { members += 1 }"),
        ""
    );
}
