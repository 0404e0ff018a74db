//! Every command that writes: which files it refuses to replace, and that it replaces the others atomically.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use rustix::process::Signal;

use crate::support::{Folder, Ran, signal, wait_until};

const MACHINE: &str = "des (0, 2, 2)\n(0, \"slot?coin\", 1)\n(1, \"slot!tea\", 0)\n";

/// Each ends with the flag that names its file.
const WRITERS: [(&str, &str); 11] = [
    ("convert machine.aut -o", "out.aut"),
    ("convert machine.aut -o", "out.dot"),
    ("convert machine.aut -o", "out.mmd"),
    ("reduce machine.aut -o", "out.aut"),
    ("compose machine.aut machine.aut -o", "out.aut"),
    ("draw machine.aut -o", "out.svg"),
    ("export suite -o", "Out.ttcn"),
    ("check machine.aut --html", "out.html"),
    ("check machine.aut --junit", "out.xml"),
    ("check machine.aut --sarif", "out.sarif"),
    ("check machine.aut --markdown", "out.md"),
];
const GEN: &str = "gen machine.aut --cover transitions -o";

fn folder() -> Folder {
    let folder = Folder::with(&[("machine.aut", MACHINE)]);
    assert_writes(&folder, &format!("{GEN} suite"));
    folder
}

#[track_caller]
fn assert_writes(folder: &Folder, line: &str) {
    let ran = folder.run_line(line);
    assert_eq!(ran.status, 0, "{line}\n{}", ran.stderr);
}

/// The command is refused for this cause, and changes nothing.
#[track_caller]
fn assert_refused(folder: &Folder, line: &str, cause: &str) {
    let (before, ran) = (folder.contents(), folder.run_line(line));
    assert!(ran.status == 2 && ran.stderr.contains(cause), "{line}: {}\n{}", ran.status, ran.stderr);
    assert_eq!(folder.contents(), before, "{line}");
}

fn edit(folder: &Folder, name: &str, change: impl Fn(String) -> String) {
    fs::write(folder.path(name), change(fs::read_to_string(folder.path(name)).unwrap())).unwrap();
}

#[test]
fn output_replaces_a_file_of_its_own_kind_only() {
    let directory = folder();
    for (command, name) in WRITERS {
        for name in [name, &name.to_uppercase(), "no_extension"] {
            fs::write(directory.path(name), "previous").unwrap();
            assert_writes(&directory, &format!("{command} {name}"));
            assert!(!fs::read_to_string(directory.path(name)).unwrap().contains("previous"), "{command}");
        }
    }
    fs::write(directory.path("call.pcap"), "capture").unwrap();
    for command in [
        "convert machine.aut --to aut -o",
        "draw machine.aut -o",
        "export suite -o",
        "audit machine.aut --write-baseline",
        "check machine.aut --html",
        "check machine.aut --junit",
        "check machine.aut --sarif",
        "check machine.aut --markdown",
    ] {
        assert_refused(&directory, &format!("{command} call.pcap"), "has extension .pcap");
        assert_refused(&directory, &format!("{command} missing/../call.pcap"), "has extension .pcap");
        fs::write(directory.path("tmp.x1y2"), "").unwrap();
        assert_writes(&directory, &format!("{command} tmp.x1y2"));
    }
}

#[test]
fn no_output_has_whitespace_errors() {
    let directory = folder();
    WRITERS.iter().for_each(|(command, name)| assert_writes(&directory, &format!("{command} {name}")));
    assert_writes(&directory, "audit machine.aut --write-baseline known.json");
    assert_writes(&directory, "convert machine.aut -o copy.aut --markdown no_notes.md");
    for (path, bytes) in directory.contents() {
        let text = String::from_utf8(bytes).unwrap();
        let has_error = |line: &str| line.ends_with([' ', '\t']) || line.starts_with(" \t");
        assert!(!text.lines().any(has_error) && !text.ends_with("\n\n"), "{path:?}");
    }
    assert_eq!(fs::read_to_string(directory.path("copy.aut")).unwrap(), MACHINE);
}

#[test]
fn output_never_replaces_an_input_or_another_output() {
    const CAUSE: &str = "both an input and an output";
    let directory = folder();
    symlink("machine.aut", directory.path("soft.aut")).unwrap();
    fs::hard_link(directory.path("machine.aut"), directory.path("hard.aut")).unwrap();
    for name in ["machine.aut", "suite/../machine.aut", "missing/../machine.aut", "soft.aut", "hard.aut"] {
        assert_refused(&directory, &format!("reduce machine.aut -o {name}"), CAUSE);
    }
    fs::write(directory.path("imported"), "message PING").unwrap();
    fs::write(directory.path("main.iop"), "import \"imported\"").unwrap();
    fs::write(directory.path("capture"), "capture").unwrap();
    assert_writes(&directory, "audit machine.aut --write-baseline known.json");
    for line in [
        "check main.iop --html imported",
        "judge --protocol mqtt --capture capture --junit capture",
        "audit machine.aut --baseline known.json --sarif known.json",
        "run suite --sarif suite/suite.json",
        "gen machine.aut --purpose suite/spec/machine.aut -o suite",
    ] {
        assert_refused(&directory, line, CAUSE);
    }
    assert_refused(&directory, "draw machine.aut -o new --html suite/../new", "two outputs");
    assert_refused(&directory, &format!("{GEN} new --sarif new/suite.json"), "two outputs");
}

#[test]
fn links_folders_and_permissions_are_respected() {
    let folder = folder();
    symlink("nowhere", folder.path("dangling")).unwrap();
    symlink("machine.aut", folder.path("theirs")).unwrap();
    symlink("loop", folder.path("loop")).unwrap();
    let causes = [
        ("dangling", "dangling symbolic link"),
        ("dangling/r", "dangling symbolic link"),
        ("theirs", "has extension .aut"),
        ("loop", "cannot write loop"),
        ("suite", "names a directory"),
        ("new/", "names a directory"),
        ("machine.aut/r", "is not a directory"),
    ];
    for (name, cause) in causes {
        assert_refused(&folder, &format!("export suite -o {name}"), cause);
        assert_refused(&folder, &format!("check machine.aut --junit {name}"), cause);
    }
    fs::write(folder.path("target"), "").unwrap();
    symlink("target", folder.path("link")).unwrap();
    let set_mode =
        |mode| fs::set_permissions(folder.path("target"), PermissionsExt::from_mode(mode)).unwrap();
    set_mode(0o600);
    assert_writes(&folder, "export suite -o link");
    let target = folder.path("target").metadata().unwrap();
    assert!(folder.path("link").is_symlink() && target.len() > 0 && target.mode() & 0o777 == 0o600);
    set_mode(0o400);
    assert_refused(&folder, "export suite -o link", "read-only");
}

#[test]
fn suite_is_replaced_only_if_its_directory_has_no_other_files() {
    let again = &format!("{GEN} suite");
    let changed = |change: &dyn Fn(&Folder)| {
        let folder = folder();
        change(&folder);
        folder
    };
    let read_only = changed(&|directory| {
        fs::set_permissions(directory.path("suite/suite.json"), PermissionsExt::from_mode(0o444)).unwrap()
    });
    assert_refused(&read_only, again, "read-only");
    let added = changed(&|folder| fs::write(folder.path("suite/spec/Machine.aut"), "mine").unwrap());
    assert_refused(&added, again, "suite/spec/");
    let linked = changed(&|folder| {
        fs::rename(folder.path("suite/spec"), folder.path("elsewhere")).unwrap();
        symlink("../elsewhere", folder.path("suite/spec")).unwrap();
    });
    assert_refused(&linked, again, "no part of a generated suite");

    let edited =
        changed(&|folder| edit(folder, "suite/spec/machine.aut", |text| text.replace("tea", "soup")));
    assert_refused(&edited, &format!("{GEN} machine.aut"), "is not a directory");
    assert_refused(&edited, &format!("{GEN} ."), "no part of a generated suite");
    assert_writes(&edited, "gen suite/spec/machine.aut --cover transitions -o suite");
    assert!(fs::read_to_string(edited.path("suite/spec/machine.aut")).unwrap().contains("soup"));

    // A shell may stand in it, and a container may have it mounted.
    let identity = || edited.path("suite").metadata().unwrap().ino();
    let before = identity();
    assert_writes(&edited, again);
    assert_eq!(identity(), before);
}

#[test]
fn init_stops_at_whatever_is_in_its_way() {
    let folder =
        Folder::with(&[("file/adapters", "mine"), ("folder/mqtt.iop/notes", "mine"), ("link/x", "")]);
    symlink("../outside", folder.path("link/iopkit.toml")).unwrap();
    assert_refused(&folder, "init mqtt --copy file", "cannot write");
    assert_refused(&folder, "init mqtt --copy folder", "exists already");
    assert_refused(&folder, "init mqtt --copy link", "exists already");
    assert_refused(&folder, "init mqtt --copy file/adapters", "cannot write");
}

#[test]
fn a_full_disk_leaves_what_was_there() {
    let folder = folder();
    let files = WRITERS.map(|(command, name)| format!("{command} {name}"));
    files.iter().for_each(|line| assert_writes(&folder, line));
    let others = [
        format!("{GEN} suite"),
        format!("{GEN} new/suite"),
        "audit machine.aut --write-baseline new/known".into(),
    ];
    // `init` fails only after its first few files.
    for (line, blocks) in
        files.iter().chain(&others).map(|line| (&**line, 0)).chain([("init mqtt --copy new/project", 16)])
    {
        let before = folder.contents();
        let mut limited = Command::new("sh");
        limited.args([
            "-c",
            &format!("ulimit -f {blocks}; exec \"$0\" {line}"),
            env!("CARGO_BIN_EXE_iopkit"),
        ]);
        let ran = Ran::of(limited.current_dir(&folder.0));
        assert!(ran.status == 2 && ran.stderr.contains("File too large"), "{line}\n{}", ran.stderr);
        assert_eq!(folder.contents(), before, "{line}");
    }
}

#[test]
fn a_signal_in_the_middle_of_writing_leaves_no_temporary_file() {
    let label = "x".repeat(2000);
    let transitions: String =
        (0..4000).map(|state| format!("({state}, \"!{label}\", {})\n", state + 1)).collect();
    let folder = Folder::with(&[("long.aut", &format!("des (0, 4000, 4001)\n{transitions}"))]);
    let mut command = folder.command(&["convert", "long.aut", "-o", "new/out.aut"]);
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| folder.path("new").exists());
    signal(&child, Signal::TERM);
    let status = child.wait().unwrap();
    // On a busy machine it may be done first.
    match fs::read_to_string(folder.path("new/out.aut")) {
        Ok(text) => assert_eq!((text.lines().count(), folder.contents().len()), (4001, 3)),
        Err(_) => assert_eq!((status.signal(), folder.contents().len()), (Some(15), 1)),
    }
}
