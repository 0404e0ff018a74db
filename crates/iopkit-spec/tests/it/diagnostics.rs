use std::io;

use iopkit_spec::Spec;

/// Each diagnostic as `text at its span: message (help)`.
fn diagnose(text: &str) -> Vec<String> {
    let spec = Spec::analyse("a.iop", &|_| Ok(text.to_owned()));
    let brief = |item: &iopkit_spec::Diagnostic| {
        let help = item.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
        format!("{}: {}{help}", &text[item.span.range()], item.message)
    };
    spec.diagnostics().items.iter().map(brief).collect()
}

fn machine(body: &str) -> Vec<String> {
    diagnose(&format!(
        "message PING, PONG {{ id: int, name: text }}\nrole R {{ lower net; var seen: int\n machine M per id {{\n{body}\n}} }}"
    ))
}

#[test]
fn an_error_shows_its_line_and_a_suggestion() {
    let errors =
        Spec::from_text("a.iop", "message PING\nrole R {\n  lower net\n  machine M { A: net?PNIG }\n}\n")
            .unwrap_err();
    let expected = "\
error: unknown message `PNIG`
 --> a.iop:4:22
  |
4 |   machine M { A: net?PNIG }
  |                      ^^^^
  |
  = help: did you mean `PING`?";
    assert_eq!(errors.to_string(), expected);
}

#[test]
fn one_run_reports_every_kind_of_misspelt_name() {
    let found = machine("A -> B: nte?PING\nB -> A: net!PONG { nmae: \"x\" } when lne(name) > sene\nfinal BB");
    assert_eq!(
        found,
        [
            "nte: unknown port `nte` (did you mean `net`?)",
            "nmae: `PONG` has no field `nmae` (did you mean `name`?)",
            "lne: unknown function `lne` (did you mean `len`?)",
            "sene: unknown name `sene` in a rule on `PONG` (did you mean `seen`?)",
            "BB: unknown state `BB` (did you mean `B`?)",
        ]
    );
}

#[test]
fn parsing_goes_on_after_a_syntax_error() {
    let found = diagnose(
        "mesage A\nrole R {\n  lower net\n  machine M {\n    A -> : net?A\n    A: net!A mutst\n  }\n}\ntype T = 3..",
    );
    assert_eq!(found.len(), 4, "{found:#?}");
    assert!(found[0].ends_with("found `mesage` (did you mean `message`?)"), "{found:#?}");
    assert!(found[2].ends_with("(did you mean `must`?)"), "{found:#?}");
}

#[test]
fn mistakes_in_a_transition_name_their_cause() {
    for (line, expected) in [
        ("B -> A: net!PONG when id == \"1\"", "\"1\": expected `int`, found `text`"),
        (
            "B -> A: net!PONG within 5",
            "5: expected `duration`, found `int` (give it a unit, as in `2s` or `500ms`)",
        ),
        ("B -> A: net!PONG when id = 1", "=: this is not an operator (write `==`)"),
        ("B -> A: net!PONG may within 1s", "may: only a `must` or `should` output has a deadline"),
        ("B -> A: net?PONG must", "must: only an output can be required, optional or forbidden"),
        (
            "B: net!PONG do seen = 1",
            "seen: a machine cannot write `seen`, which belongs to the role (write it in an `on` handler)",
        ),
        (
            "var name: text\nB: net!PONG when name == \"\"",
            "name: `name` is both a field and a variable (write `msg.name` or `self.name`)",
        ),
        ("B: net!PONG \"a\" \"b\"", "\"b\": the transition already has a part of this kind"),
        ("B: net!PONG when name == “x”", "“: strings take straight double quotes"),
    ] {
        assert_eq!(machine(&format!("A -> B: net?PING\n{line}"))[0], expected);
    }
}

#[test]
fn unreachable_states_and_unused_messages_are_warnings() {
    let text = "message GO, UNUSED\nrole R { lower net\n machine M { Idle -> Wiating: net?GO\n Waiting -> Idle: net!GO } }";
    assert_eq!(
        diagnose(text),
        [
            "UNUSED: no role sends or receives `UNUSED`",
            "Waiting: state `Waiting` cannot be reached from `Idle` (did you mean `Wiating`?)"
        ]
    );
    assert!(Spec::from_text("a.iop", text).is_ok());
}

#[test]
fn a_link_to_nowhere_is_an_error() {
    let found = diagnose("role R { lower net }\nsystem s { party left: R\n link left.nte = lfet.net }");
    assert_eq!(
        found,
        [
            "nte: `left` has no lower port `nte` (did you mean `net`?)",
            "lfet: unknown party `lfet` (did you mean `left`?)"
        ]
    );
}

#[test]
fn a_purpose_is_checked_against_its_system() {
    let text = "message GO { n: int }\nrole R { lower net\n machine M { A: net!GO may } }\nsystem s { party r: R\n purpose p = net!GO . net!OG }";
    assert!(diagnose(text)[0].starts_with("net!GO . net!OG: "), "{:?}", diagnose(text));
}

#[test]
fn imports_are_relative_and_read_once_even_in_a_cycle() {
    let read = |path: &str| match path {
        "specs/main.iop" => Ok(
            "import \"parts/a.iop\"\nimport \"./parts/b.iop\"\nrole R { lower net\n machine M { S: net?A } }"
                .to_owned(),
        ),
        "specs/parts/a.iop" => {
            Ok("import \"../parts/b.iop\"\nimport \"../main.iop\"\nmessage A { x: B }".to_owned())
        }
        "specs/parts/b.iop" => Ok("type B = int".to_owned()),
        "broken.iop" => Ok("\nimport \"gone.iop\"".to_owned()),
        _ => Err(io::ErrorKind::NotFound.into()),
    };
    assert_eq!(Spec::compile("specs/main.iop", &read).unwrap().sources().len(), 3);
    let missing = Spec::compile("broken.iop", &read).unwrap_err().to_string();
    assert!(missing.contains("cannot read gone.iop") && missing.contains("broken.iop:2"), "{missing}");
}
