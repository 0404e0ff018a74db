//! The manual's examples do what it says.

use std::path::{Path, PathBuf};

use crate::support::Folder;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each fenced block's info line and text.
fn blocks(page: &str) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(root().join(page)).unwrap();
    let fenced = text.split("\n```").skip(1).step_by(2);
    fenced
        .map(|block| block.split_once('\n').unwrap())
        .map(|(info, body)| (info.to_owned(), format!("{body}\n")))
        .collect()
}

/// The shown lines must come in order, with any others between them. `…` stands for any text.
fn assert_shows(printed: &str, shown: &str, command: &str) {
    let mut lines = printed.lines();
    for expected in shown.lines().filter(|line| !line.is_empty()) {
        let pattern =
            regex::Regex::new(&format!("^{}$", regex::escape(expected).replace('…', ".*"))).unwrap();
        assert!(
            lines.any(|line| pattern.is_match(line)),
            "`{command}` does not print\n{expected}\nin its place in\n{printed}"
        );
    }
}

#[test]
fn the_tutorial_runs_as_shown() {
    let folder = Folder::with(&[]);
    let mut commands = 0;
    for (info, body) in blocks("docs/tutorial.md") {
        let file = info.split('"').nth(1).map(|name| folder.0.path().join(name));
        match file {
            Some(file) if info.starts_with("diff") => {
                let without = |sign| {
                    body.lines()
                        .filter(|line| !line.starts_with(sign))
                        .map(|line| format!("{}\n", &line[1..]))
                        .collect::<String>()
                };
                let text = std::fs::read_to_string(&file).unwrap();
                std::fs::write(file, text.replace(&without('+'), &without('-'))).unwrap();
            }
            Some(file) => std::fs::write(file, body).unwrap(),
            None => {
                for (command, shown) in
                    body.split("$ iopkit ").skip(1).map(|step| step.split_once('\n').unwrap())
                {
                    let words = shlex::split(command).unwrap();
                    let ran = folder.run(&words.iter().map(String::as_str).collect::<Vec<_>>());
                    assert_shows(&(ran.stderr + &ran.stdout), shown, command);
                    commands += 1;
                }
            }
        }
    }
    assert_eq!(commands, 8);
}

#[test]
fn the_language_references_examples_compile() {
    let examples: Vec<_> = blocks("docs/language.md").into_iter().filter(|(info, _)| info == "iop").collect();
    assert!(!examples.is_empty());
    for (_, text) in examples {
        iopkit_spec::Spec::from_text("example.iop", &text).unwrap_or_else(|errors| panic!("{errors}"));
    }
}

#[test]
fn the_smtp_example_checks_clean_and_passes_on_its_own_models() {
    let (folder, spec) = (Folder::with(&[]), root().join("examples/smtp/smtp.iop"));
    let spec = spec.to_str().unwrap();
    for command in
        [&["check", spec][..], &["gen", spec, "--cover", "transitions", "-o", "suite"], &["run", "suite"]]
    {
        let ran = folder.run(command);
        assert_eq!((ran.status, ran.stderr.as_str()), (0, ""), "{}", ran.stdout);
    }
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let pages = std::fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let link = regex::Regex::new(r"\]\(([^)#:]+)[)#]").unwrap();
    let mut broken = Vec::new();
    for page in pages
        .filter(|page| page.extension() == Some("md".as_ref()))
        .chain(["README.md", "ARCHITECTURE.md"].map(|name| root().join(name)))
    {
        let text = std::fs::read_to_string(&page).unwrap();
        let targets = link.captures_iter(&text).map(|found| page.with_file_name(&found[1]));
        broken.extend(
            targets
                .filter(|target| !target.exists())
                .map(|target| format!("{}: {}", page.display(), target.display())),
        );
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
