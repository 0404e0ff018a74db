use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use super::{SHOP, read, report, shop};
use crate::support::{Folder, Ran};

const ABSENT: &str = "spec = 'shop.iop'\n\n[[implementation]]\nname = 'absent'\nparties = ['server']\n\
                      install = 'get absent'\ncommand = ['iopkit-has-no-such-program']\n";

#[test]
fn init_writes_a_project_and_never_replaces_a_file() {
    let folder = Folder::with(&[("my project/mqtt.iop", "mine")]);
    let refused = folder.run(&["init", "mqtt", "--copy", "my project"]);
    assert!(refused.status == 2 && refused.stderr.contains("mqtt.iop exists"), "{}", refused.stderr);
    assert_eq!(folder.0.path().join("my project").read_dir().unwrap().count(), 1);
    assert_eq!(read(&folder, "my project/mqtt.iop"), "mine");

    report(&folder, &["init", "mqtt", "--copy", "new"], 0);
    assert!(read(&folder, "new/iopkit.toml").contains("mosquitto"));
    assert!(read(&folder, "new/adapters/iopkit_adapter.py").contains("def serve"));
    let schema: serde_json::Value = serde_json::from_str(&read(&folder, "new/iopkit.schema.json")).unwrap();
    assert_eq!(schema["definitions"]["Recipe"]["required"], serde_json::json!(["name", "parties"]));
    assert!(folder.run(&["init", "smtp"]).stderr.contains("coap, mqtt, sip"));
}

#[test]
fn init_refers_to_the_built_in_pack_by_default() {
    let directory = Folder::with(&[]);
    for pack in ["coap", "mqtt", "sip"] {
        let files = &report(&directory, &["init", pack, pack], 0)["files"];
        assert_eq!(*files, serde_json::json!(["iopkit.schema.json", "iopkit.toml"]));
        let manifest: toml::Table = read(&directory, &format!("{pack}/iopkit.toml")).parse().unwrap();
        assert_eq!(manifest.to_string(), format!("pack = \"{pack}\"\nversion = 1\n"));
    }
}

#[test]
fn init_and_judge_run_no_code_from_the_current_directory() {
    let directory = Folder::with(&[("node_modules/coap/index.js", "")]);
    let marker = directory.path("executed");
    let script = format!("#!/bin/sh\n: > {marker:?}\n");
    let python = format!("open({marker:?}, 'w')");
    let javascript = format!("require('fs').writeFileSync({marker:?}, '')");
    let programs = ["python3", "node", "npm", "which", "tshark"].map(|name| (name, &script));
    for (name, text) in
        [("aiocoap.py", &python), ("node_modules/coap/index.js", &javascript)].iter().chain(&programs)
    {
        std::fs::write(directory.path(name), text).unwrap();
        std::fs::set_permissions(directory.path(name), Permissions::from_mode(0o755)).unwrap();
    }
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/dns-tshark");
    let (specification, capture) = (format!("{example}/dns.iop"), format!("{example}/session.pcapng"));
    let search_path = format!(".::{}", std::env::var("PATH").unwrap());
    let run = |arguments: &[&str]| {
        let ran = Ran::of(directory.command(arguments).env("PATH", &search_path).env("PYTHONPATH", "."));
        assert!(!marker.exists(), "{arguments:?}");
        ran.status
    };
    for arguments in [&["init", "coap"][..], &["init", "sip"], &["init", "coap", "--copy"]] {
        assert_eq!(run(arguments), 0);
        std::fs::remove_file(directory.path("iopkit.toml")).unwrap();
    }
    run(&["judge", "--protocol", &specification, "--capture", &capture]);
}

#[test]
fn only_an_unedited_copy_of_a_released_pack_gets_the_switching_instructions() {
    let directory = Folder::copy_of(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/mqtt-pack-0.2.0"));
    std::fs::write(directory.path("iopkit.toml"), "spec = 'mqtt.iop'").unwrap();
    std::fs::write(directory.path("empty.trace"), "").unwrap();
    let has_instructions = || {
        let ran = directory.run(&["judge", "--trace", "empty.trace"]);
        assert_ne!(ran.status, 2, "{}", ran.stderr);
        ran.stderr.contains("with `pack = \"mqtt\"`")
    };
    assert!(has_instructions());
    std::fs::write(directory.path("peer.iop"), read(&directory, "peer.iop") + "// edited\n").unwrap();
    assert!(!has_instructions());
}

#[test]
fn with_nothing_installed_the_models_run_and_the_report_says_so() {
    let folder = Folder::with(&[("iopkit.toml", ABSENT), ("shop.iop", SHOP)]);
    let passed = report(&folder, &["test"], 3);
    assert!(passed["summary"].as_str().unwrap().contains("no real implementation was tested"), "{passed}");
    assert!(passed["notes"].to_string().contains("to install it: get absent"));
    let named = folder.run(&["test", "--impl", "server=absent"]);
    assert!(named.status == 2 && named.stderr.contains("get absent"), "{}", named.stderr);
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let manifest = format!("\u{feff}# café\n\n\t{}", ABSENT.trim_end()).replace('\n', "\r\n");
    report(&Folder::with(&[("iopkit.toml", &manifest), ("shop.iop", SHOP)]), &["test"], 3);
}

#[test]
fn mistakes_are_named_with_their_place() {
    let cases = [
        (ABSENT.replace("install", "instal"), "iopkit.toml:6: unknown field `instal`"),
        (format!("{ABSENT}ready = '('"), "iopkit.toml:8: regex parse error"),
        (
            format!("{ABSENT}files.'../x' = ''"),
            "iopkit.toml:3: in the recipe for absent: each of `files` must lie inside",
        ),
        (ABSENT.replace("'server'", "'sever'"), "iopkit.toml:3: the specification has no party `sever`"),
        (
            ABSENT.replace("'iopkit-has-no-such-program'", "'sh', '${prot}'"),
            "iopkit.toml:3: in the recipe for absent: `${prot}`",
        ),
        (ABSENT.replace("shop.iop", "shoe.iop"), "shoe.iop"),
        (format!("version = 2\n{ABSENT}"), "reads up to version 1"),
        (String::new(), "names no specification"),
    ];
    for (manifest, expected) in cases {
        let ran = Folder::with(&[("iopkit.toml", &manifest), ("shop.iop", SHOP)]).run(&["test"]);
        assert!(ran.status == 2 && ran.stderr.contains(expected), "{expected}\n{}", ran.stderr);
    }
    let folder = shop(SHOP, "");
    for (wish, expected) in
        [("sever=good", "the parties are client, server"), ("server=god", "it has good, wrong")]
    {
        let ran = folder.run(&["test", "--impl", wish]);
        assert!(ran.status == 2 && ran.stderr.contains(expected), "{}", ran.stderr);
    }
}

#[test]
fn a_project_past_a_limit_is_refused() {
    let long = Folder::with(&[("iopkit.toml", &"# padding\n".repeat(110_000))]).run(&["test"]);
    assert!(long.status == 2 && long.stderr.contains("limit of 1 MiB"), "{}", long.stderr);
    let deep = Folder::with(&[("iopkit.toml", &format!("only = {}", "[".repeat(100_000)))]).run(&["test"]);
    assert!(deep.status == 2 && deep.stderr.contains("iopkit.toml:1: "), "{}", deep.stderr);

    let recipe = |n| {
        format!("[[implementation]]\nname = 'r{n}'\nparties = ['client', 'server']\ncommand = ['true']\n")
    };
    let manifest = format!("spec = 'shop.iop'\n{}", (0..101).map(recipe).collect::<String>());
    let wide = Folder::with(&[("iopkit.toml", &manifest), ("shop.iop", SHOP)]).run(&["test"]);
    assert!(wide.status == 2 && wide.stderr.contains("more than 10,000 ways"), "{}", wide.stderr);
}

#[test]
fn a_suite_with_no_test_is_no_pass() {
    let folder = Folder::with(&[("iopkit.toml", "spec = 'idle.aut'"), ("idle.aut", "des (0, 0, 1)")]);
    report(&folder, &["test"], 3);
}
