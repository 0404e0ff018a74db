//! Peers that crash, flood, fork or never start, full disks and signals. None may leave a process or a scratch file.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::adapters::machine;
use super::{SHOP, failures, read, report, shop};
use crate::support::{Folder, Ran, signal, wait_until};

/// Ignores SIGTERM, starts a child, and notes both their ids in the project.
const STUBBORN: &str = "trap '' TERM\nsleep 600 &\necho $! $$ >> \"$1\"\n";

fn is_running(process: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", process.trim()]).output().unwrap().stdout;
    // An orphan is a zombie until the system gets round to it.
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

/// A project whose server `script` has these keys, in which `SCRIPT` is a [`STUBBORN`] command.
fn with_script(keys: &str, script: &str) -> Folder {
    let keys = keys.replace("SCRIPT", "['sh', '${project}/server.sh', '${project}/processes']");
    let folder = shop(SHOP, &format!("[[implementation]]\nname = 'script'\nparties = ['server']\n{keys}"));
    std::fs::write(folder.path("server.sh"), format!("{STUBBORN}{script}")).unwrap();
    // With a pack, there are more scratch files to remove.
    std::fs::write(
        folder.path("iopkit.toml"),
        read(&folder, "iopkit.toml").replacen("spec", "pack = 'coap'\nspec", 1),
    )
    .unwrap();
    folder
}

/// Runs `iopkit ARGUMENTS` after the shell commands in `setting`, with its scratch files in `tmp`.
fn command(folder: &Folder, setting: &str, arguments: &str) -> Command {
    std::fs::create_dir_all(folder.path("tmp")).unwrap();
    let mut command = Command::new("sh");
    command.args([
        "-c",
        &format!("{setting}\nexec \"$0\" {arguments} --format json"),
        env!("CARGO_BIN_EXE_iopkit"),
    ]);
    command
        .current_dir(&folder.0)
        .env("TMPDIR", folder.path("tmp"))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

#[track_caller]
fn outcome(folder: &Folder, setting: &str, arguments: &str, statuses: &[i32]) -> Value {
    let ran = Ran::of(&mut command(folder, setting, arguments));
    assert!(
        statuses.contains(&ran.status),
        "{arguments}: {}\n{}\n{:.4000}",
        ran.status,
        ran.stderr,
        ran.stdout
    );
    assert_nothing_is_left(folder);
    serde_json::from_str(&ran.stdout).unwrap()
}

/// Gives iopkit once the script has started.
fn started(folder: &Folder, setting: &str, arguments: &str) -> Child {
    let child = command(folder, setting, arguments).spawn().unwrap();
    wait_until(|| std::fs::read(folder.path("processes")).is_ok_and(|noted| !noted.is_empty()));
    child
}

#[track_caller]
fn assert_nothing_is_left(folder: &Folder) {
    let names = folder.contents().into_keys().map(|name| name.display().to_string());
    let scratch: Vec<_> = names.filter(|name| name.starts_with("tmp/") || name.contains("/.tmp")).collect();
    assert_eq!(scratch, [""; 0]);
    let processes = std::fs::read_to_string(folder.path("processes")).unwrap_or_default();
    wait_until(|| !processes.split_whitespace().any(is_running));
}

#[test]
fn a_crash_is_reported_as_one_with_its_last_output() {
    let failed = report(&shop(SHOP, ""), &["test", "--impl", "server=crashing"], 1);
    assert_eq!(failures(&failed), [["crashing", "server", ""]]);
    let fault = &failed["results"][0];
    assert_eq!(
        (&fault["rule"], &fault["message"]),
        (&"crash".into(), &"the server exited with status 7 during the test".into())
    );
    assert!(fault["details"].to_string().contains("out of stock"), "{fault}");
}

#[test]
fn a_flood_of_output_changes_no_verdict_and_fills_no_disk() {
    let folder = shop(SHOP, "");
    let passed = report(&folder, &["test", "--impl", "server=flooding", "--only", "shop 2", "-j", "1"], 0);
    let log = format!(
        "iopkit-results/001/good+flooding/{}.server.log",
        passed["results"][0]["name"].as_str().unwrap()
    );
    assert!(read(&folder, &log).len() < 2 << 20);
}

#[test]
fn a_peer_that_is_killed_once_is_neither_failed_nor_passed() {
    let open = outcome(&shop(SHOP, ""), "", "test --impl server=killed -j 1", &[3]);
    assert!(open["results"][0]["message"].as_str().unwrap().contains("signal 9"), "{open}");
}

#[test]
fn a_fault_in_the_reruns_of_a_single_crash_is_reported() {
    let project = shop(SHOP, "");
    let failed = report(&project, &["test", "--impl", "server=wrong", "--no-shrink"], 1);
    let replay = failed["failures"][0]["replay"][2].as_str().unwrap();
    let replayed = outcome(&project, "", &format!("replay {replay} --impl server=killed_then_wrong"), &[1]);
    assert_eq!(failures(&replayed), [["killed_then_wrong", "server", "shop 2"]]);
    assert!(replayed["results"].to_string().contains("signal 9"), "{replayed}");
}

#[test]
fn a_flood_on_the_socket_ends_the_run_and_is_no_pass() {
    let folder = shop(&SHOP.replace("must \"shop 1\"", "must within 9s \"shop 1\""), "");
    let run = |cast: &str, statuses| {
        outcome(&folder, "", &format!("test --only 'shop 2' --no-shrink {cast}"), statuses)
    };
    // Each breaks the specification, unless a limit of the run is reached first.
    for server in ["babbling", "endless"] {
        let flooded = run(&format!("--impl server={server}"), &[1, 3]);
        assert!(failures(&flooded).iter().all(|[name, ..]| *name == server), "{flooded}");
    }
    let restless = run("--impl client=restless --impl server=played", &[3]);
    assert!(restless["results"].to_string().contains("more than 256 connections"), "{restless}");
}

#[test]
fn a_peer_that_does_not_start_is_bad_input() {
    let folder = with_script("ready = 'up'\ncommand = SCRIPT", "echo 'no licence' >&2; exit 3");
    let error = outcome(&folder, "", "test --impl server=script", &[2])["error"].to_string();
    let line = read(&folder, "iopkit.toml").lines().position(|line| line == "name = 'script'").unwrap();
    let expected = format!("iopkit.toml:{line}: script did not start: it exited with status 3");
    assert!(error.contains(&expected) && error.contains("no licence"), "{error}");
    assert!(!folder.path("iopkit-results").exists());

    let error = outcome(&folder, "", "test --impl server=good,script -j 1", &[2])["error"].to_string();
    assert!(error.contains("the results so far, from iopkit-results/001/results.json"), "{error}");
    assert!(
        report(&folder, &["merge", "iopkit-results/001"], 3)["summary"]
            .to_string()
            .contains("passed; interrupted")
    );
}

#[test]
#[cfg(target_os = "linux")]
fn children_that_leave_their_group_or_their_parent_are_ended_too() {
    let script = r#"setsid sh -c 'echo $$ >> "$0"; touch child; exec sleep 600' "$1" &
        setsid -f sh -c 'sleep 600 & echo $! $$ >> "$0"; touch daemon; wait' "$1"
        until [ -e child ] && [ -e daemon ]; do sleep 0.01; done
        echo up; wait"#;
    let folder = with_script("ready = 'up'\ncommand = SCRIPT", script);
    // The script does not listen, which is exit status 2.
    outcome(&folder, "", "test --impl server=script --only 'shop 2' --longest-wait 0.1 --no-shrink", &[2]);
    assert!(read(&folder, "processes").split_whitespace().count() >= 5);
}

#[test]
fn a_signal_during_the_runs_keeps_the_results_so_far() {
    for sent in [Signal::INT, Signal::TERM] {
        // The script never gets ready, so the run stands still once the good server has had its turn.
        let folder = with_script("ready = 'up'\ncommand = SCRIPT", "wait");
        let run = started(&folder, "", "test --impl server=good,script -j 1");
        signal(&run, sent);
        let output = run.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(3));
        let partial: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(partial["verdicts"], json!(["pass", "inconclusive"]));
        assert_eq!(report(&folder, &["merge", "iopkit-results/001"], 3)["summary"], partial["summary"]);
        assert_nothing_is_left(&folder);
    }
}

#[test]
fn a_signal_during_a_probe_or_a_build_ends_them_and_then_iopkit() {
    for key in ["probe", "build"] {
        let folder = with_script(&format!("command = ['true']\n{key} = SCRIPT"), "wait");
        let mut run = started(&folder, "", "test --impl server=script");
        signal(&run, Signal::TERM);
        assert_eq!(run.wait().unwrap().signal(), Some(Signal::TERM.as_raw()), "{key}");
        assert_nothing_is_left(&folder);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn under_nohup_a_hang_up_changes_nothing() {
    let script = "until [ -e \"$1.go\" ]; do sleep 0.01; done; exit 5";
    let folder = with_script("command = ['true']\nbuild = SCRIPT", script);
    let run = started(&folder, "trap '' HUP", "test --impl server=script");
    signal(&run, Signal::HUP);
    std::fs::write(folder.path("processes.go"), "").unwrap();
    let printed = String::from_utf8(run.wait_with_output().unwrap().stdout).unwrap();
    assert!(printed.contains("script was not built") && printed.contains("status 5"), "{printed}");
    assert_nothing_is_left(&folder);
}

#[test]
fn closed_pipes_stop_neither_a_build_nor_a_run() {
    let folder = shop(SHOP, "");
    let manifest = read(&folder, "iopkit.toml").replace("ready =", "build = ['echo', 'built']\nready =");
    std::fs::write(folder.path("iopkit.toml"), manifest).unwrap();
    let closed = || std::io::pipe().unwrap().1;
    let mut run = command(&folder, "", "test --only 'shop 2' --junit /dev/stdout");
    assert_eq!(run.stdout(closed()).stderr(closed()).status().unwrap().code(), Some(0));
    assert_nothing_is_left(&folder);
}

#[test]
fn a_full_disk_is_never_a_peers_fault() {
    let error = outcome(&shop(SHOP, ""), "ulimit -f 1", "test", &[2]);
    assert!(error["error"].as_str().unwrap().contains("File too large"), "{error}");

    let recipe = "command = ['sh', '${project}/machine.sh']\nstimulus = [{ on = 'coin', type = 'coin' }]";
    let folder = machine(recipe, "read -r coin; exec cat /dev/zero > log");
    let open = outcome(&folder, "ulimit -c 0; ulimit -f 500", "test", &[3]);
    assert!(open["results"].to_string().contains("no room for its files"), "{open}");
}

#[test]
fn fewer_runs_go_on_at_once_than_would_use_up_the_descriptors() {
    outcome(&shop(SHOP, ""), "ulimit -n 64", "test --jobs 1000000", &[0]);
}
