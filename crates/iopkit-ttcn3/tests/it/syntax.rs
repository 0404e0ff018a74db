use iopkit_ttcn3::Options;

use crate::{module, parse, run_of, suites};

pub const TOUR: &str = include_str!("tour.ttcnpp");

#[test]
fn the_tour_is_modelled_alike_however_it_is_saved() {
    let clean = suites(&[("Tour.ttcnpp", TOUR)]).remove(0);
    assert_eq!(
        clean.tests.iter().map(|test| (&*test.name, &test.partial)).collect::<Vec<_>>(),
        [("Tour.TC_first", &None), ("Tour.TC_second", &None)]
    );
    assert!(
        run_of(&clean).contains(
            &"p!enc({flags := {'01'B}, state := DOWN, timestamp := 1}) to all component".to_owned()
        )
    );
    let saved = format!(
        "\u{feff}{}",
        TOUR.replace('\n', "\r\n").replace("  ", "\t").replace("habits", "h\u{fffd}bits").trim_end()
    );
    assert_eq!(run_of(&suites(&[("a b/TOUR.TTCNPP", &saved)])[0]), run_of(&clean));
}

#[test]
fn a_broken_definition_is_reported_and_the_rest_is_kept() {
    let text = "module M {\n function f() {\n var integer x := ;\n }\n testcase A() { f() }\n testcase B() { if (true { } }\n testcase C() { action(1) }\n}";
    let program = parse(&[("M.ttcn", text)], &[]);
    let errors: Vec<String> = program.syntax_errors().iter().map(ToString::to_string).collect();
    assert_eq!(errors, ["M.ttcn:3: expected a value, found `;`", "M.ttcn:6: expected `)`, found `{`"]);
    let tests = program.map_suites(&Options::default(), |_| true, |suite| suite.tests).remove(0);
    assert_eq!(tests.iter().map(|test| test.partial.is_some()).collect::<Vec<_>>(), [true, true, false]);
}

#[test]
fn unfinished_text_names_its_line() {
    for (text, line, cause) in [
        ("module M {\n/* open", 2, "comment never ends"),
        ("module M {\nconst charstring c := \"open }", 2, "string never ends"),
        ("module M {\nconst integer c := 1;", 2, "file ends"),
        ("module M {\n#ifdef X\n}", 2, "no `#endif`"),
        ("// nothing", 1, "no module"),
        ("\u{fffd}\u{fffd}m\0o\0", 1, "not UTF-8"),
        ("hello", 1, "expected `module`"),
    ] {
        let program = parse(&[("M.ttcn", text)], &[]);
        let error = &program.syntax_errors()[0];
        assert!(error.line == line && error.message.contains(cause), "{error}");
    }
}

#[test]
fn the_preprocessor_follows_c() {
    let header = "#define TWICE(x) ((x) * 2)\n#define TEXT(x) #x\n#define CALL(f, a, rest...) f(a, ##rest)\n";
    let body = "\n#if LEVEL >= 2 && !defined QUIET\n p.send(TWICE(TWICE(LEVEL)));\n#elif defined(QUIET)\n p.send(TEXT(a b));\n#else\n CALL(p.send, 0);\n#endif\n";
    let text = format!("#include \"macros.ttcnin\"\n{}", module("", &[body]));
    for (defines, sent) in [(&["LEVEL=3"][..], "p!12"), (&["QUIET"], "p!\"a b\""), (&[], "p!0")] {
        let program = parse(&[("M.ttcnpp", &text), ("include/macros.ttcnin", header)], defines);
        assert_eq!(program.map_suites(&Options::default(), |_| true, |suite| run_of(&suite)), [[sent]]);
    }
}
