use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Folder, Ran};

const LAMP: &str = include_str!("../../../../examples/ttcn3-audit/Lamp.ttcn");
const BASELINE: &str = include_str!("../fixtures/audit/baseline-v1.json");
const CLIENT: &str = "des (0,6,5)\n(0,\"U1?ask\",1)\n(1,\"l1!req\",2)\n(2,\"l1?yes\",3)\n(2,\"l1?no\",4)\n(3,\"U1!d\u{e9}j\u{e0} \\\\\",0)\n(4,\"U1!refused\",0)\n";
const SERVER: &str = "des (0,3,2)\n(0,\"l2?req\",1)\n(1,\"l2!yes\",0)\n(1,\"l2!no\",0)\n";

fn json_of(folder: &Folder, args: &[&str]) -> (i32, Value) {
    let ran = folder.run(&[args, &["--format", "json"]].concat());
    (ran.status, serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr)))
}

fn rules(answer: &Value) -> Vec<&str> {
    answer["findings"].as_array().unwrap().iter().map(|finding| finding["rule"].as_str().unwrap()).collect()
}

#[test]
fn a_finding_shows_both_tests_and_their_shared_stimuli() {
    let (status, answer) = json_of(&Folder::with(&[("my suite/Lamp.TTCN", LAMP)]), &["audit", "."]);
    assert_eq!((status, rules(&answer)), (1, vec!["contradiction", "duplicate"]));
    assert_eq!(answer["findings"][0]["tests"], json!(["Lamp.TC_unknown_lamp", "Lamp.TC_lamp_out_of_range"]));
    assert_eq!((&answer["tests"]["total"], &answer["tests"]["complete"]), (&json!(4), &json!(4)));
    let entry = &answer["results"][0];
    assert_eq!(entry["chart"][0]["message"], "remote!Command");
    assert_eq!([0, 1, 2].map(|at| entry["locations"][at]["line"].as_u64().unwrap()), [35, 39, 18]);
}

#[test]
fn line_ends_make_no_difference() {
    for end in ["\r\n", "\r"] {
        let answer = json_of(&Folder::with(&[("Lamp.ttcn", &LAMP.replace('\n', end))]), &["audit", "."]).1;
        assert_eq!(answer["results"][0]["locations"][0]["line"], 35);
    }
}

#[test]
fn files_give_the_same_findings_however_they_are_saved() {
    let files = [
        ("my tests/Lamp.TTCN", &*format!("// caf\u{e9}\n{LAMP}")),
        ("my tests/iopkit-audit.toml", "# caf\u{e9}\nbaseline = \"known.json\"\nenable = [\"subsumed\"]\n"),
        ("my tests/known.json", BASELINE),
    ];
    let saved = files
        .map(|(_, text)| format!("\u{feff}{}", text.replace('\n', " \r\n").replace("  ", "\t").trim_end()));
    let [clean, untidy] = [files, [0, 1, 2].map(|at| (files[at].0, &*saved[at]))]
        .map(|files| json_of(&Folder::with(&files), &["audit", "my tests"]).1);
    assert_eq!((rules(&clean), &clean["findings"]), (vec!["contradiction"], &untidy["findings"]));
}

#[test]
fn the_number_of_threads_makes_no_difference() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut files: Vec<(String, String)> = (0..9)
        .map(|at| (format!("s{}/L{at}.ttcn", at % 4), LAMP.replace("Lamp", &format!("L{at}"))))
        .collect();
    files.extend((0..300).map(|at| {
        let steps = (0..6)
            .map(|step| format!("({step},\"p{}{}\",{})\n", ["!", "?"][step % 2], random.u8(..3), step + 1));
        (format!("models/t{at}.aut"), format!("des (0,6,7)\n{}", steps.collect::<String>()))
    }));
    let folder = Folder::with(&files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>());
    let [one, two, seven] = ["1", "2", "7"].map(|threads| {
        let arguments =
            ["audit", ".", "--pairs", "--enable", "subsumed,response-inconsistency", "--format", "json"];
        Ran::of(folder.command(&arguments).env("RAYON_NUM_THREADS", threads)).stdout
    });
    assert!(one.contains("contradiction") && one == two && one == seven);
}

#[test]
fn a_file_that_is_named_twice_is_one_test() {
    let folder = Folder::with(&[("t.aut", "des (0,2,3)\n(0,\"!a\",1)\n(1,\"?b\",2)\n"), ("Lamp.ttcn", LAMP)]);
    let answer = json_of(&folder, &["audit", "t.aut", "./t.aut", "Lamp.ttcn", "./Lamp.ttcn"]).1;
    assert_eq!((&answer["tests"]["total"], rules(&answer).len()), (&json!(5), 2));
}

#[test]
fn a_source_past_the_limit_on_size_is_refused() {
    let folder = Folder::with(&[]);
    std::fs::File::create(folder.path("Huge.ttcn")).unwrap().set_len((256 << 20) + 1).unwrap();
    let ran = folder.run(&["audit", "."]);
    assert!(ran.status == 2 && ran.stderr.contains("limit of 256 MiB"), "{}", ran.stderr);
}

#[test]
fn a_baseline_leaves_only_new_findings() {
    let folder = Folder::with(&[("Lamp.ttcn", LAMP), ("v1.json", BASELINE), ("notes.json", "{}")]);
    assert_eq!(rules(&json_of(&folder, &["audit", ".", "--baseline", "v1.json"]).1), ["contradiction"]);
    assert_eq!(folder.run(&["audit", ".", "--write-baseline", "v1.json"]).status, 0);
    assert_eq!(folder.run(&["audit", ".", "--baseline", "v1.json"]).status, 0);
    assert_eq!(folder.run(&["audit", ".", "--baseline", "notes.json"]).status, 2);
    assert_eq!(folder.run(&["audit", ".", "--write-baseline", "Lamp.ttcn"]).status, 2);
}

#[test]
fn settings_come_from_the_audited_folder_and_flags_win() {
    let folder = Folder::with(&[
        ("s/Lamp.ttcn", LAMP),
        ("s/iopkit-audit.toml", "disable = [\"duplicate\"]"),
        ("bad.toml", "\nignor = []"),
    ]);
    assert_eq!(rules(&json_of(&folder, &["audit", "s"]).1), ["contradiction"]);
    assert_eq!(
        rules(&json_of(&folder, &["audit", "s", "--enable", "duplicate", "--disable", "contradiction"]).1),
        ["duplicate"]
    );
    let ran = folder.run(&["audit", "s", "--config", "bad.toml"]);
    assert!(
        ran.status == 2 && ran.stderr.contains("line 2") && ran.stderr.contains("ignor"),
        "{}",
        ran.stderr
    );
}

#[test]
fn a_settings_file_applies_only_to_its_own_tree_and_is_named() {
    let directory = Folder::with(&[
        ("a/Lamp.ttcn", LAMP),
        ("a/iopkit-audit.toml", "disable = [\"duplicate\", \"contradiction\"]"),
        ("b/Lamp.ttcn", LAMP),
    ]);
    for paths in [["a", "b"], ["b", "a"]] {
        let answer = json_of(&directory, &["audit", paths[0], paths[1]]).1;
        assert_eq!(
            (rules(&answer), &answer["tests"]["total"]),
            (vec!["contradiction", "duplicate"], &json!(8))
        );
        assert_eq!(answer["settings_files"], json!(["a/iopkit-audit.toml"]));
    }
    let run_in_a = |path| Ran::of(directory.command(&["audit", path]).current_dir(directory.path("a")));
    assert_eq!([run_in_a("Lamp.ttcn").status, run_in_a("../b").status], [0, 1]);
    assert!(run_in_a("Lamp.ttcn").stdout.contains("settings are read from iopkit-audit.toml"));
}

#[test]
fn a_baseline_excuses_only_the_partial_tests_that_it_lists() {
    let module = |name| {
        format!(
            "module {name} {{ testcase T() runs on C {{ template integer t(integer x) := x; p.send(t(1)); p.receive }} }}"
        )
    };
    let directory = Folder::with(&[("known/A.ttcn", &module("A")), ("new/B.ttcn", &module("B"))]);
    assert_eq!(directory.run(&["audit", "known", "--write-baseline", "known.json"]).status, 0);
    assert_eq!(
        ["known", "."].map(|path| directory.run(&["audit", path, "--baseline", "known.json"]).status),
        [0, 3]
    );
}

#[test]
fn an_audit_of_no_tests_is_inconclusive() {
    assert_eq!(Folder::with(&[("M.ttcn", "module M {}")]).run(&["audit", "."]).status, 3);
}

#[test]
fn a_file_that_does_not_parse_is_named_and_the_rest_is_audited() {
    let folder =
        Folder::with(&[("Lamp.ttcn", LAMP), ("Broken.ttcn", "module Broken {\n const integer := 1\n}")]);
    let (status, answer) = json_of(&folder, &["audit", "."]);
    assert_eq!((status, rules(&answer).len(), &answer["syntax_errors"][0]["line"]), (1, 2, &json!(2)));
    assert_eq!(folder.run(&["audit", "Broken.ttcn"]).status, 3);
}

#[test]
fn bad_input_gets_status_2() {
    let folder = Folder::with(&[("empty/readme.txt", ""), ("models/t.aut", "des (0,1,2)\n(0,\"p!a\"\n")]);
    for (path, cause) in [("empty", "holds no"), ("absent", "cannot read absent"), ("models", "t.aut:2")] {
        let ran = folder.run(&["audit", path]);
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{}", ran.stderr);
    }
}

#[test]
fn pairs_lists_the_response_inconsistent_model_files() {
    let test = |responses: &str| format!("des (0,3,3)\n(0,\"!a\",1)\n(1,\"?b\",2)\n{responses}");
    let folder = Folder::with(&[("t1.aut", &test("(1,\"?c\",2)")), ("t2.aut", &test("(2,\"pass\",2)"))]);
    let (status, answer) = json_of(&folder, &["audit", ".", "--pairs"]);
    assert_eq!((status, &answer["pairs"], rules(&answer).len()), (1, &json!([{ "tests": ["t1", "t2"] }]), 0));
}

#[test]
fn select_and_show_work_on_the_same_models() {
    let folder = Folder::with(&[("Lamp.ttcn", LAMP)]);
    assert_eq!(folder.run(&["select", ".", "--dropped"]).stdout, "Lamp.TC_on_twice\tLamp.TC_on\n");
    let shown = folder.run(&["show", "TC_on", ".", "--calls"]).stdout;
    assert!(
        shown.contains(
            "remote!Command:{lamp := 1, lit := true}  // Lamp.TC_on Lamp.ttcn:27 > f_switch Lamp.ttcn:14"
        ),
        "{shown}"
    );
    assert!(folder.run(&["show", "twice", "."]).stderr.contains("there is Lamp.TC_on_twice"));
}

fn exported() -> Folder {
    let folder = Folder::with(&[("client.aut", CLIENT), ("server.aut", SERVER)]);
    let generate = ["gen", "client.aut", "server.aut", "--link", "l1=l2", "--purpose"];
    for (purpose, name) in [("l2!yes . l1!req", "Yes"), ("U1!refused", "No")] {
        assert_eq!(folder.run(&[&generate[..], &[purpose, "-o", name]].concat()).status, 0);
        assert_eq!(folder.run(&["export", name, "-o", &format!("out/{name}.ttcn")]).status, 0);
    }
    folder
}

#[test]
fn an_exported_suite_gives_back_its_models_and_no_contradiction() {
    let folder = exported();
    let (status, answer) = json_of(&folder, &["audit", "out"]);
    assert_eq!((status, &answer["tests"]["complete"]), (0, &json!(2)), "{answer}");
    let text = std::fs::read_to_string(folder.0.path().join("out/No.ttcn")).unwrap();
    let name = text.split("testcase ").nth(1).unwrap().split('(').next().unwrap();
    let graph = &json_of(&folder, &["show", name, "out/No.ttcn"]).1["graphs"][0];
    let leading_to = |verdicts: &[&str]| -> Vec<String> {
        let edges = graph["edges"].as_array().unwrap().iter().filter(|edge| {
            let state = graph["states"][edge["target"].as_u64().unwrap() as usize].as_str().unwrap();
            verdicts.contains(&if state.parse::<u32>().is_ok() { "" } else { state })
        });
        let labels = edges.map(|edge| {
            edge["label"].as_str().unwrap().split(" ->").next().unwrap().replace("universal charstring:", "")
        });
        labels.filter(|label| !label.starts_with("map")).collect()
    };
    assert_eq!(
        leading_to(&["", "pass"]),
        ["p_client_U1!\"ask\"", "p_client_l1?\"req\"", "p_server_l2?\"no\"", "p_client_U1?\"refused\""]
    );
    assert_eq!(leading_to(&["inconc"]), ["p_server_l2?\"yes\""]);
    assert_eq!(leading_to(&["fail"]).len(), 6);
}

#[test]
#[ignore = "needs Debian's eclipse-titan"]
fn titan_accepts_exported_suites() {
    let folder = exported();
    for args in [
        &["gen", "coap", "--cover", "transitions", "-o", "coap"][..],
        &["export", "coap", "-o", "out/Coap.ttcn"],
    ] {
        assert_eq!(folder.run(args).status, 0);
    }
    assert!(!rules(&json_of(&folder, &["audit", "out/Coap.ttcn"]).1).contains(&"contradiction"));
    let compiled = Command::new("compiler")
        .args(["-s", "Yes.ttcn", "No.ttcn", "Coap.ttcn"])
        .current_dir(folder.0.path().join("out"))
        .output()
        .unwrap();
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
}
