use crate::support::Folder;

#[test]
fn an_unknown_command_is_bad_usage() {
    let ran = Folder::with(&[]).run(&["frobnicate"]);
    assert_eq!((ran.status, ran.stdout.as_str()), (2, ""));
    assert!(ran.stderr.contains("frobnicate"), "{}", ran.stderr);
}

#[test]
fn a_file_past_the_limit_or_without_end_is_refused_unread() {
    let folder = Folder::with(&[("a.iop", "import \"huge.json\""), ("b.iop", "import \"/dev/zero\"")]);
    std::fs::File::create(folder.path("huge.json")).unwrap().set_len(3 << 30).unwrap();
    for (line, cause) in [
        ("merge huge.json", "limit of 2 GiB"),
        ("merge /dev/zero", "it is not text"),
        ("check a.iop", "limit of 16 MiB"),
        ("check b.iop", "it is not text"),
    ] {
        let ran = folder.run_line(line);
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{}", ran.stderr);
    }
}

#[test]
fn bad_usage_is_a_json_object_too() {
    let ran = Folder::with(&[]).run(&["check", "--format", "json", "--frobnicate"]);
    let object: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert!(ran.status == 2 && object["error"].as_str().unwrap().contains("--frobnicate"), "{object}");
}
