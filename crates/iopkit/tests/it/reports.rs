//! What every command shares: report files, colour, pipes and help.

use std::process::{Command, Stdio};

use clap::CommandFactory;
use iopkit::cli::Cli;

use crate::support::Folder;

const FAILING: [&str; 5] = ["compare", "--relation", "traces", "a.aut", "b.aut"];

fn folder() -> Folder {
    Folder::with(&[
        ("a.aut", "des (0, 1, 2)\n(0, \"!\u{1b}[2Jx\", 1)"),
        ("b.aut", "des (0, 0, 1)"),
        ("mine.txt", "<p>mine"),
    ])
}

fn failing(folder: &Folder) -> Command {
    let mut command = folder.command(&FAILING);
    command.env_clear();
    command
}

#[test]
fn every_command_has_an_example_and_no_clashing_flags() {
    Cli::command().debug_assert();
    for command in Cli::command().get_subcommands_mut() {
        let (name, help) = (command.get_name().to_owned(), command.render_long_help().to_string());
        let examples = help.split_once("Example").map_or("", |(_, rest)| rest);
        assert!(examples.contains(&format!("iopkit {name}")), "{name} has no example");
    }
}

#[test]
fn one_run_writes_every_report_and_a_second_run_replaces_them() {
    let folder = folder();
    let flags = ["--html", "out/r.html", "--junit", "r.xml", "--sarif", "r.sarif", "--markdown", "r.md"];
    for _ in 0..2 {
        let ran = folder.run(&[&FAILING[..], &flags].concat());
        assert_eq!((ran.status, ran.stderr.as_str()), (1, ""));
    }
    for name in flags.iter().skip(1).step_by(2) {
        assert!(
            std::fs::read_to_string(folder.0.path().join(name)).unwrap().contains("a traces b"),
            "{name}"
        );
    }
}

#[test]
fn a_report_never_replaces_another_kind_of_file_or_another_report() {
    let folder = folder();
    for flags in [
        &["--html", "mine.txt"][..],
        &["--html", "r", "--junit", "./r"],
        &["--sarif", "."],
        &["--junit", "a.aut/r"],
    ] {
        let ran = folder.run(&[&FAILING[..], flags].concat());
        assert_eq!((ran.status, ran.stdout.as_str()), (2, ""), "{flags:?}");
    }
    assert_eq!(std::fs::read_to_string(folder.0.path().join("mine.txt")).unwrap(), "<p>mine");
}

#[test]
fn colour_follows_the_usual_conventions() {
    let folder = folder();
    let is_coloured = |command: &mut Command| command.output().unwrap().stdout.contains(&0x1b);
    assert!(!is_coloured(&mut failing(&folder)));
    assert!(is_coloured(failing(&folder).args(["--color", "always"]).env("NO_COLOR", "1")));
    assert!(is_coloured(failing(&folder).env("CLICOLOR_FORCE", "1")));
    assert!(!is_coloured(failing(&folder).env("CLICOLOR_FORCE", "1").env("NO_COLOR", "1")));
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let folder = folder();
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    let output = failing(&folder).stdout(closed()).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(1), &[][..]));
    let status = failing(&folder).args(["--html", "mine.txt"]).stderr(closed()).status().unwrap();
    assert_eq!(status.code(), Some(2));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_that_costs_no_other_output() {
    let folder = folder();
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let output = failing(&folder).args(["--junit", "r.xml"]).stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("cannot write to standard output"));
    assert!(folder.0.path().join("r.xml").exists());
    let ran = folder.run(&[&FAILING[..], &["--html", "/dev/full"]].concat());
    assert!(ran.status == 2 && ran.stdout.contains("FAIL"), "{}", ran.stdout);
}

#[test]
fn completions_know_the_commands_and_their_values() {
    let ran = Folder::with(&[]).run(&["completions", "bash"]);
    assert!(ran.status == 0 && ran.stdout.contains("--relation") && ran.stdout.contains("branching-bisim"));
}
