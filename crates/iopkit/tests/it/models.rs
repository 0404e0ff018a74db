//! `compare`, `reduce`, `compose`, `convert` and `draw`.

use serde_json::{Value, json};

use crate::support::Folder;

const MACHINE: &str = "des (0, 3, 2)\n(0, \"?coin\", 1)\n(1, \"!tea\", 0)\n(1, \"!coffee\", 0)\n";
const STINGY: &str = "des (0, 4, 4)\n(0, ?coin, 1)\n(1, !tea, 2)\n(2, ?coin, 3)\n(3, i, 3)\n";
const VENDOR: &str = "message coin, tea, coffee
role Vendor {
  upper user
  machine Serving { Idle -> Paid: user?coin; Paid -> Idle: user!tea must; Paid -> Idle: user!coffee must }
}
system shop { party vendor: Vendor }
";

fn folder() -> Folder {
    Folder::with(&[("machine.aut", MACHINE), ("stingy.aut", STINGY), ("shop.iop", VENDOR)])
}

/// The exit status and the JSON answer of a command line with no spaces in its arguments.
fn answer(folder: &Folder, line: &str) -> (i32, Value) {
    let ran = folder.run(&line.split(' ').chain(["--format", "json"]).collect::<Vec<_>>());
    (ran.status, serde_json::from_str(&ran.stdout).unwrap())
}

fn status(folder: &Folder, line: &str) -> i32 {
    answer(folder, line).0
}

fn text(folder: &Folder, name: &str) -> String {
    std::fs::read_to_string(folder.0.path().join(name)).unwrap()
}

#[test]
fn a_livelock_is_silence_that_ioco_sees_and_traces_do_not() {
    let folder = folder();
    let (code, found) = answer(&folder, "compare --relation ioco stingy.aut machine.aut");
    assert_eq!((code, &found["holds"]), (1, &json!(false)));
    assert_eq!(found["trace"], json!(["?coin", "!tea", "?coin", "delta"]));
    assert_eq!(found["allowed"], json!(["!coffee", "!tea"]));
    assert_eq!(status(&folder, "compare --relation traces stingy.aut machine.aut"), 0);
    let (_, found) = answer(&folder, "compare --relation weak-bisim stingy.aut machine.aut");
    assert_eq!((&found["trace"], &found["trace_of"]), (&json!(["?coin", "!coffee"]), &json!("B")));
    assert_eq!(found["results"][0]["locations"][0]["line"], 4);
}

#[test]
fn inconsistent_states_are_the_files_own_numbers() {
    let folder = Folder::with(&[
        ("a.aut", "des (70000, 3, 4)\n(70000, !go, 10)\n(70000, !go, 9)\n(10, ?x, 1)\n(9, ?x, 1)"),
        ("b.aut", "des (start, 2, 3)\n(start, !go, waiting)\n(waiting, ?y, done)"),
    ]);
    let (code, found) = answer(&folder, "compare --relation reco a.aut b.aut");
    assert_eq!((code, &found["inconsistent_states"]), (1, &json!([[9, 10], ["waiting"]])));
    assert_eq!(status(&folder, "compare --relation psteq a.aut b.aut"), 0);
}

#[test]
fn other_spellings_compare_as_the_clean_file() {
    let cadp =
        "\u{feff}des (0, 3, 2)\r\n(0, \"PAY !1\", 1)\r\n(1, \"GET !TEA\", 0)\r\n(1, \"GET !COFFEE\", 0)";
    let folder = Folder::with(&[
        ("machine.aut", MACHINE),
        ("CADP.AUT", cadp),
        ("cadp.io", "input\nPAY.*\n"),
        ("names.txt", "PAY * -> coin\nGET !TEA -> tea\nGET !COFFEE -> coffee\n"),
        ("learned.DOT", "digraph { s -> s [label=\"coin / tea\"]; __start0 -> s }"),
    ]);
    let (code, found) = answer(&folder, "compare --relation ioco CADP.AUT machine.aut");
    assert!(code == 2 && found["error"].as_str().unwrap().starts_with("CADP.AUT:2: in `PAY !1`"), "{found}");
    assert_eq!(
        status(
            &folder,
            "compare --relation strong-bisim CADP.AUT machine.aut --io cadp.io --label-map names.txt"
        ),
        0
    );
    assert_eq!(status(&folder, "compare --relation ioco learned.DOT machine.aut"), 0);
    let (_, found) = answer(&folder, "compare --relation ioco CADP.AUT machine.aut --io cadp.io");
    assert!(found["notes"][0].as_str().unwrap().contains("never takes 1 input"), "{found}");
}

#[test]
fn a_party_of_a_specification_is_a_model_too() {
    let folder = folder();
    std::fs::write(folder.0.path().join("ports.txt"), "[machine]\n* -> user*").unwrap();
    assert_eq!(
        status(&folder, "compare --relation weak-bisim shop.iop:vendor machine.aut --label-map ports.txt"),
        0
    );
    assert_eq!(answer(&folder, "convert shop.iop -o vendor.dot").1["transitions"], 3);
    assert_eq!(status(&folder, "convert shop.iop:nobody"), 2);
    assert_eq!(status(&folder, "compare --relation traces mqtt:broker machine.aut"), 2);
    assert_eq!(status(&folder, "convert shop.iop --max-states 1 -o never.aut"), 3);
    assert!(!folder.0.path().join("never.aut").exists());
}

#[test]
fn reducing_keeps_a_livelock_unless_told_not_to() {
    let folder = Folder::with(&[(
        "m.aut",
        "des (0, 5, 4)\n(0, U?a, 1)\n(1, l!m, 2)\n(2, l?n, 1)\n(2, U!x, 3)\n(3, U?a, 1)",
    )]);
    let reduced = |flags: &str| {
        answer(&folder, &format!("reduce m.aut --project U{flags}")).1["document"]
            .as_str()
            .unwrap()
            .lines()
            .skip(1)
            .collect::<String>()
    };
    assert_eq!(reduced(""), r#"(0, "U?a", 1)(1, "tau", 1)(1, "U!x", 0)"#);
    assert_eq!(reduced(" --ignore-divergence"), r#"(0, "U?a", 1)(1, "U!x", 0)"#);
    assert_eq!(reduced(" --relation traces --quiescence").matches("delta").count(), 1);
    assert_eq!(status(&folder, "reduce m.aut --project V"), 2);
}

#[test]
fn composing_hides_what_the_models_say_to_each_other() {
    let folder = folder();
    std::fs::write(folder.0.path().join("payer.aut"), "des (0, 1, 2)\n(0, !coin, 1)").unwrap();
    assert_eq!(status(&folder, "compose machine.aut payer.aut -o out/both.aut"), 0);
    assert!(
        text(&folder, "out/both.aut").ends_with("(0, \"tau\", 1)\n(1, \"!tea\", 2)\n(1, \"!coffee\", 2)\n")
    );
}

#[test]
fn model_output_is_replaced_unless_the_command_is_refused() {
    let folder = folder();
    for output in ["out.aut", "out.dot", "out.mmd"] {
        assert_eq!(status(&folder, &format!("convert stingy.aut -o {output}")), 0);
        assert_eq!(status(&folder, &format!("convert machine.aut -o {output}")), 0);
        assert!(text(&folder, output).contains("!coffee"));
    }
    assert_eq!(status(&folder, "compare --relation strong-bisim out.dot machine.aut"), 0);
    assert_eq!(status(&folder, "convert machine.aut --to dot -o stingy.aut"), 2);
    assert_eq!(status(&folder, "reduce out.aut -o ./out.aut"), 2);
    assert_eq!(status(&folder, "convert missing.aut -o out.aut"), 2);
    assert_eq!(text(&folder, "stingy.aut"), STINGY);
    assert!(text(&folder, "out.aut").contains("!coffee"));
}

#[test]
fn draw_takes_specifications_models_and_generated_tests() {
    let folder = folder();
    let drawing = |line: &str| answer(&folder, line).1["document"].as_str().unwrap().to_owned();
    assert!(drawing("draw shop.iop").contains(">vendor: Serving<"));
    assert!(drawing("draw machine.aut").contains(">!coffee<"));
    assert_eq!(status(&folder, "gen machine.aut --purpose !tea -o suite"), 0);
    assert!(drawing("draw suite").contains(">PASS<"));
    let module = "module M { type port P message { inout charstring } type component C { port P p }
        testcase TC_ask() runs on C { p.send(\"question\"); p.receive(\"answer\"); setverdict(pass) } }";
    std::fs::write(folder.0.path().join("M.ttcn"), module).unwrap();
    assert!(drawing("draw M.ttcn --test TC_ask").contains("&quot;question&quot;"));
    assert_eq!(status(&folder, "draw M.ttcn"), 2);
    assert_eq!(status(&folder, "draw suite --test nothing"), 2);
    assert_eq!(status(&folder, "draw shop.iop --machine Nothing"), 2);
}
