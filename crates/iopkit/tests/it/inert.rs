//! What iopkit reads stays data: it runs no command, and steers no terminal.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Folder, Ran};

const SHOP: &str = include_str!("../fixtures/live/shop.iop");
const CAPTURE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/captures/mqtt_qos1_paho_amqtt.pcapng");

const MANIFEST: &str = "spec = 'shop.iop'\npack = 'mqtt'\n[[implementation]]\nname = 'x'\nparties = ['server']\n\
                        probe = ['./mark']\nbuild = ['./mark']\ncommand = ['./mark']\n";
const PREPROCESSED: &str = "#include \"|./mark\"\n#pragma exec ./mark\nmodule M { type component C {}\n\
                            testcase T() runs on C { action(\"./mark\"); setverdict(pass) } }";

#[test]
fn only_live_runs_and_a_named_decoder_run_anything() {
    let roles = &SHOP[SHOP.find("type Id").unwrap()..];
    let spec = format!("protocol {{ codec: \"process\", command: [\"./mark\"], ports: [18831] }}\n{roles}");
    let folder = Folder::with(&[
        ("iopkit.toml", MANIFEST),
        ("shop.iop", &spec),
        ("mark", "#!/bin/sh\n: > ran\n"),
        ("seen.txt", "app?order\n"),
        ("M.ttcnpp", PREPROCESSED),
        ("Makefile", "all:\n\t./mark\n"),
    ]);
    std::fs::set_permissions(folder.path("mark"), PermissionsExt::from_mode(0o755)).unwrap();
    let lines = [
        "check",
        "check shop.iop",
        "judge --trace seen.txt",
        "gen --cover transitions -o suite",
        "run suite",
    ];
    for line in lines.into_iter().chain(["export suite", "draw shop.iop"]) {
        // Nor do they need a place for temporary files.
        let ran = Ran::of(folder.command(&line.split(' ').collect::<Vec<_>>()).env("TMPDIR", "/nowhere"));
        assert_eq!(ran.status, 0, "{line}\n{}", ran.stderr);
    }
    assert!(folder.run_line("audit .").stdout.contains(" test"));
    let refused = folder.run(&["judge", "--capture", CAPTURE]);
    assert!(
        refused.status == 2 && refused.stderr.contains("runs none unless you name it"),
        "{}",
        refused.stderr
    );
    assert!(!folder.path("ran").exists());

    folder.run(&["judge", "--capture", CAPTURE, "--port", "18831", "--decoder", "./mark"]);
    assert!(folder.path("ran").exists());
}

/// Clears the screen, in its 7-bit and its 8-bit form, and turns the line round.
const STEERING: &str = "\u{1b}[2J\u{9b}2J\u{202e}";

#[test]
fn no_file_or_argument_steers_the_terminal() {
    let (model, broken) = (format!("a{STEERING}.aut"), format!("b{STEERING}.iop"));
    let folder = Folder::with(&[
        (&model, &format!("des (0, 2, 2)\n(0, \"p?in{STEERING}\", 1)\n(1, \"p!out{STEERING}\", 0)\n")),
        ("idle.aut", "des (0, 0, 1)\n"),
        (&broken, &format!("role {STEERING}")),
        ("seen.txt", &format!("p!out{STEERING}\n")),
        ("B.ttcn", &format!("module B {{ {STEERING} }}")),
        ("project/iopkit.toml", &format!("spec = '../idle.aut'\n{STEERING}")),
    ]);
    let flag = format!("--{STEERING}");
    let commands: [&[&str]; 10] = [
        &["compare", "--relation", "traces", &model, "idle.aut"],
        &["gen", &model, "--purpose", "p!*", "-o", &format!("suite{STEERING}")],
        &["gen", &model, "--cover", "states", "-o", "suite"],
        &["run", "suite"],
        &["judge", &model, "--trace", "seen.txt"],
        &["check", &broken],
        &["audit", "."],
        &["test", "project"],
        &["merge", &model],
        &["check", &flag],
    ];
    for command in commands {
        for format in ["text", "json"] {
            let ran =
                folder.run(&[command, &["--verbose", "--color", "always", "--format", format]].concat());
            let printed = ran.stdout + &ran.stderr;
            let steers = printed.contains("\u{1b}[2J") || printed.contains(['\u{9b}', '\u{202e}']);
            assert!(!printed.is_empty() && !steers, "{command:?}\n{printed:?}");
        }
    }
}
