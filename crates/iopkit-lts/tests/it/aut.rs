use fastrand::Rng;
use iopkit_lts::formats::aut;
use iopkit_lts::{Edge, Model};

use crate::random;

const CLEAN: &str = "des (0, 3, 3)\n(0, \"p?put(1, [2, 3])\", 1)\n(1, \"tau\", 2)\n(2, \"p!café\", 0)\n";

pub fn rules(model: &Model) -> Vec<String> {
    let describe_transition = |(source, edge): (u32, Edge)| {
        format!(
            "{} -> {}: {}",
            model.state_name(source),
            model.state_name(edge.target),
            model.lts().labels()[edge.label]
        )
    };
    model.lts().transitions().map(describe_transition).collect()
}

#[test]
fn every_dialect_reads_as_the_clean_file() {
    let expected = ["0 -> 1: p?put(1, [2, 3])", "1 -> 2: tau", "2 -> 0: p!café"];
    let dialects = [
        CLEAN.to_owned(),
        CLEAN.replace('"', ""),
        CLEAN.replace("\"tau\"", "i"),
        CLEAN.replace('\n', "\r\n\r\n"),
        CLEAN.replace(")\n", "),\n"),
        CLEAN.replace(")\n", ",)\n"),
        CLEAN.replace("\n(", "   \n\t( ").replace("des ", "\n DES"),
        CLEAN.replace("3, 3", "7, 99999999999999"),
        CLEAN.replace("(1, \"tau", "(001, \"tau"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().to_owned(),
    ];
    for text in dialects {
        assert_eq!(rules(&aut::read("m.aut", &text).unwrap()), expected, "{text:?}");
    }
}

#[test]
fn states_keep_their_names_and_transitions_their_lines() {
    let model = aut::read(
        "m.aut",
        "des (idle, 3, 2)\n\n(\"a, b\", !x, idle)\n(idle, ?a, \"a, b\")\n(idle, ?a, \"a, b\")",
    )
    .unwrap();
    assert_eq!(rules(&model), ["idle -> a, b: ?a", "a, b -> idle: !x"]);
    assert_eq!([0, 1].map(|edge| model.line(edge)), [Some(4), Some(3)]);
}

#[test]
fn a_huge_state_number_costs_no_memory() {
    let model = aut::read("m.aut", "des (7, 1, 4000000001)\n(7, ?a, 4000000000)").unwrap();
    assert_eq!((model.lts().state_count(), rules(&model)), (2, vec!["7 -> 4000000000: ?a".to_owned()]));
}

#[test]
fn a_wrong_count_or_a_stray_initial_state_is_a_warning() {
    let warnings = aut::parse("m.aut", "des (5, 2, 9)\n(0, ?a, 1)").unwrap().warnings;
    assert_eq!(
        warnings,
        [
            "m.aut:1: no transition mentions the initial state `5`",
            "m.aut:1: the header announces 2 transitions, but the file has 1"
        ]
    );
}

#[test]
fn faults_name_their_line_and_cause() {
    let faults = [
        ("", 1, "empty"),
        ("\n(0, a, 1)", 2, "expected `des"),
        ("des (0, 1)", 1, "expected `des"),
        ("des (0, 1, 2)\n(0, a, 1", 2, "expected `(from"),
        ("des (0, 1, 2)\n(0, a)", 2, "expected `(from"),
        ("des (0, 1, 2)\n(0, \"a,1)", 2, "closing quote"),
        ("des (0, 1, 2)\n\n(0, \"\", 1)", 3, "empty"),
        ("des (0, 1, 2)\n(0, f(a, b))", 2, "number or name"),
        ("des (0, 2, 2)\n(0, \"a\", 1) (1, \"b\", 0)", 2, "one transition a line"),
    ];
    for (text, line, cause) in faults {
        let error = aut::parse("m.aut", text).unwrap_err();
        assert!(error.line == line && error.cause.contains(cause), "{text:?}: {error}");
    }
}

#[test]
fn written_model_reads_back_and_has_no_trailing_whitespace() {
    for field in ["a), (b", "a, 1) (1, b", ", 1) (1, ", r#"}\", 1) (1, \""#] {
        let model =
            aut::read("m.aut", &format!("des (0, 1, 2)\n(0, \"p!say{{text: \"{field}\"}}\", 1)")).unwrap();
        let mut text = Vec::new();
        aut::write(model.lts(), &mut text).unwrap();
        let text = String::from_utf8(text).unwrap();
        assert_eq!(rules(&aut::read("m.aut", &text).unwrap()), rules(&model));
        assert!(text.lines().all(|line| line.ends_with(')')), "{text:?}");
    }
}

#[test]
fn no_damage_causes_a_panic() {
    let extras = ["\"", ",", "(", ")", "é", "\n", "\r", "4294967295", "-1", "\0", "des"];
    let read = (0..5000).filter(|&seed| {
        aut::read("m.aut", &random::damaged(&mut Rng::with_seed(seed), CLEAN, &extras)).is_ok()
    });
    assert!((100..4900).contains(&read.count()));
}
