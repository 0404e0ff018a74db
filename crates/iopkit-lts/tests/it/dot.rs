use std::ops::Add;

use fastrand::Rng;
use iopkit_lts::formats::{ReadError, Spelling, aut, dot, mermaid};
use iopkit_lts::{Bisimulation, Label, Model};

use crate::aut::rules;
use crate::{naive, random};

const CLEAN: &str = "des (0, 6, 4)\n(0,?a,1)\n(0,?b,1)\n(1,!x,2)\n(2,!y/z,3)\n(3,?a,0)\n(3,?b,0)";

const LEARNED: &str = r#"digraph g {
  // A comment
  __start0 [label="" shape="none"];
  s0 [shape="circle" label="s0"]; s1 [shape=circle, label="é"];
  s0 -> s1 [label="a / Empty"];
  s0 -> s1 [label="b/TIMEOUT"]
  s1 -> s0 [label=<a | b<br />x__y/z>];
  __start0 -> s1;
}"#;

fn read(text: &str) -> Result<Model, ReadError> {
    Ok(dot::parse("m.dot", text, None)?.into_model(&Spelling::default()))
}

#[test]
fn every_mealy_dialect_reads_as_the_clean_file() {
    let clean = aut::read("m.aut", CLEAN).unwrap();
    let with_label = |label: &str| LEARNED.replace("<a | b<br />x__y/z>", label);
    let dialects = [
        LEARNED.to_owned(),
        LEARNED.replace('\n', "\r\n"),
        LEARNED.replace("__start0 -> s1;", "s1 [color=\"red\"]"),
        LEARNED.replace("__start0", "entry"),
        LEARNED.replace("a / Empty", "a /"),
        LEARNED.replace("a / Empty", "?a\\n/ Empty"),
        LEARNED.replace(
            "digraph g {",
            "/* x */ strict DiGraph \"g\" { rankdir=LR; node [shape=box] subgraph { s0 }",
        ),
        with_label(r#""a / x & y/z\nb / x__Empty__y/z""#),
        with_label(r#""?a / !x & !y/z\l" + "?b / !x & !y/z\l""#),
        with_label(
            "<<table border=\"0\"><tr><td>a | <b>b</b></td><td>/</td><td>x &amp; y&#47;z</td></tr></table>>",
        ),
        with_label(
            "<<TABLE>\n<TR><TD>a</TD><TD> / </TD><TD>x__y/z</TD></TR><TR><TD>b</TD><TD>/</TD><TD>x__y/z</TD></TR></TABLE>>",
        ),
    ];
    for text in dialects {
        assert!(
            naive::are_bisimilar(read(&text).unwrap().lts(), clean.lts(), Bisimulation::Strong),
            "{text}"
        );
    }
}

#[test]
fn a_slash_inside_one_event_makes_no_mealy_machine() {
    let model =
        read(r#"digraph { __start0 -> a; a -> b -> c [label="net!PUB{topic: \"x / y\"}"] }"#).unwrap();
    assert_eq!(model.lts().state_count(), 3, "the arrow's tail is no state");
    assert_eq!(rules(&model), ["a -> b: net!PUB{topic: \"x / y\"}", "b -> c: net!PUB{topic: \"x / y\"}"]);
}

#[test]
fn a_missing_start_is_asked_for_and_never_guessed() {
    let text = "digraph { s0 -> s1 [label=\"a/x\"] }";
    assert!(read(text).unwrap_err().cause.contains("--initial"));
    let raw = dot::parse("m.dot", text, Some("s1")).unwrap();
    assert_eq!(raw.state_names[raw.initial as usize], "s1");
    assert!(dot::parse("m.dot", text, Some("s9")).unwrap_err().cause.contains("no state `s9`"));
}

#[test]
fn faults_name_their_line_and_cause() {
    let faults = [
        ("graph { a -- b }".to_owned(), 1, "expected `digraph`"),
        (LEARNED.replace('}', ""), 9, "the file ends"),
        (LEARNED.replace("[label=\"b/TIMEOUT\"]", ""), 6, "no label"),
        (LEARNED.replace("b/TIMEOUT", "b"), 6, "input / output"),
        (LEARNED.replace("b/TIMEOUT", "/x"), 6, "an input before"),
        (LEARNED.replace("y/z>", "y/z<"), 7, "no closing `>`"),
        (LEARNED.replace('}', "__start1 -> s0 }"), 9, "both `s1` and `s0`"),
        (LEARNED.replace("b/TIMEOUT", "b").replace('\n', "\r"), 6, "input / output"),
        (
            LEARNED.replace("a | b<br />", &format!("{}b<br />{}", "a|".repeat(1200), "x__".repeat(1200))),
            7,
            "a million",
        ),
        (
            LEARNED.replace("s1 -> s0", &"s1 -> ".repeat(1200).add("s0")).replace("a | ", &"a|".repeat(1200)),
            7,
            "a million",
        ),
        (format!("digraph {}", "{".repeat(100_000)), 1, "the file ends"),
    ];
    for (text, line, cause) in faults {
        let error = read(&text).unwrap_err();
        assert!(error.line == line && error.cause.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn written_labels_stay_text() {
    let hostile =
        "des (0, 3, 2)\n(0, \"?a\"]; x -> y [z=\"\\\", 1)\n(1, !<b>&amp;\\n`|#1;%%, 0)\n(1, a / b, 1)";
    let model = aut::read("m.aut", hostile).unwrap();
    let (mut as_dot, mut as_mermaid) = (Vec::new(), Vec::new());
    dot::write(&model, &mut as_dot).unwrap();
    assert_eq!(rules(&read(&String::from_utf8(as_dot).unwrap()).unwrap()), rules(&model));
    mermaid::write(&model, &mut as_mermaid).unwrap();
    let expected = r#"  s1 -->|"!#60;b#62;#38;amp#59;#92;n#96;#124;#35;1#59;#37;#37;"| s0"#;
    assert!(String::from_utf8(as_mermaid).unwrap().lines().any(|line| line == expected));
}

#[test]
fn any_label_is_written_so_that_it_reads_back() {
    let pieces = [
        "\"",
        "\\",
        "\n",
        "\r",
        "\0",
        "\u{85}",
        ", 1) (1, ",
        "(",
        ")",
        ",",
        " ",
        "/",
        "&amp;",
        "<",
        "?",
        "é",
    ];
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let text: String = (0..rng.usize(..6)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        let model = Model::from(random::build(&vec![(0, Label::parse(&format!("p?a{text}z")), 1)], 0));
        let spelled = text
            .replace('\n', "\\n")
            .replace('\r', "\\r")
            .replace('\0', "\\u{0}")
            .replace('\u{85}', "\\u{85}");
        let (mut as_aut, mut as_dot) = (Vec::new(), Vec::new());
        aut::write(model.lts(), &mut as_aut).and_then(|()| dot::write(&model, &mut as_dot)).unwrap();
        let [as_aut, as_dot] = [as_aut, as_dot].map(|bytes| String::from_utf8(bytes).unwrap());
        for again in [aut::read("m.aut", &as_aut), read(&as_dot)] {
            assert_eq!(
                again.map(|model| rules(&model)),
                Ok(vec![format!("0 -> 1: p?a{spelled}z")]),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn no_damage_causes_a_panic() {
    let extras =
        ["\"", "<", ">", "\\", "é", "/*", "->", "-", "{", "}", "&#x110000;", "<tr><td/></tr>", "+", ":"];
    let read =
        (0..4000).filter(|&seed| read(&random::damaged(&mut Rng::with_seed(seed), LEARNED, &extras)).is_ok());
    assert!((100..3900).contains(&read.count()));
}
