//! What holds for every command that searches: it stays within its memory, and threads change no result.

use std::fmt::Write;
use std::process::Command;

use crate::support::{Folder, Ran};

fn aut(transitions: impl IntoIterator<Item = (usize, String, usize)>) -> String {
    let (mut rows, mut count) = (String::new(), 0);
    for (source, label, target) in transitions {
        writeln!(rows, "({source}, {label}, {target})").unwrap();
        count += 1;
    }
    format!("des (0, {count}, {count})\n{rows}")
}

/// Each state has a label of its own, and a long one.
fn counter() -> String {
    format!(
        "message tick, never
         message COUNT {{ n: int, padding: text = \"{}\" }}
         role Counter {{ upper user; lower net
           var total: int = 0
           on net!COUNT {{ total = total + 1 }}
           machine Counting {{
             Idle -> Due: user?tick
             Due -> Idle: net!COUNT {{ n: total }} must
             Idle -> Idle: user!never when total < 0 must }} }}
         role Sink {{ lower net
           machine Taking {{ Idle: net?COUNT }} }}
         system counting {{ party counter: Counter; party sink: Sink; link counter.net = sink.net }}",
        "x".repeat(8000)
    )
}

/// Its sets of states are all different, and each has 300 more members that make it large.
fn guesser() -> String {
    let mut steps = vec![(0, "?a".to_owned(), 1), (40, "!x".to_owned(), 0)];
    for input in ["?a", "?b"] {
        steps.extend((1..40).map(|state| (state, input.to_owned(), state + 1)));
        steps.extend((100..400).chain([0]).map(|state| (0, input.to_owned(), state)));
    }
    aut(steps.into_iter().chain((100..400).map(|state| (state, format!("!y{state}"), 400))))
}

fn exploding() -> Folder {
    let ring = aut((0..40).map(|state| (state, format!("!m{state}"), (state + 1) % 40)));
    Folder::with(&[("counter.iop", &counter()), ("guesser.aut", &guesser()), ("ring.aut", &ring)])
}

fn run_capped(folder: &Folder, cap: &str, line: &str) -> Ran {
    let script = format!("ulimit {cap} && exec \"$0\" {line}");
    let mut command = Command::new("sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_iopkit")]).env("RAYON_NUM_THREADS", "1");
    Ran::of(command.current_dir(&folder.0))
}

#[test]
#[cfg(target_os = "linux")]
fn every_search_stops_at_max_memory() {
    let (folder, rings) = (exploding(), "ring.aut ".repeat(100));
    let lines = [
        "check counter.iop",
        "interop counter.iop --impl sink=counter.iop",
        "gen counter.iop --purpose user!never -o none",
        "gen counter.iop --purpose user!never --method global -o none",
        "convert counter.iop:counter -o none.aut",
        "compare --relation traces counter.iop:counter ring.aut",
        "reduce guesser.aut --relation traces -o none.aut",
        &format!("compose {rings} -o none.aut"),
    ];
    for line in lines {
        // iopkit does not look at this cap, so it would abort.
        let ran = run_capped(&folder, "-d 150000", &format!("{line} --max-memory 64"));
        assert!(ran.status == 3 && ran.stdout.contains("memory"), "{line}: {}{}", ran.stdout, ran.stderr);
    }
    assert!(!folder.path("none").exists() && !folder.path("none.aut").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn the_default_limits_fit_a_small_address_space() {
    let folder = exploding();
    for line in ["check counter.iop".to_owned(), format!("compose {}", "ring.aut ".repeat(100))] {
        assert_eq!(run_capped(&folder, "-v 300000", &line).status, 3, "{line}");
    }
}

#[test]
fn a_run_or_a_suite_that_is_short_of_memory_is_inconclusive() {
    let long = |last: &str| {
        aut((0..200).map(|state| (state, if state < 199 { "p!x" } else { last }.to_owned(), state + 1)))
    };
    let folder = Folder::with(&[("long.aut", &long("p!x")), ("wrong.aut", &long("p!y"))]);
    assert_eq!(folder.run_line("gen long.aut --cover transitions -o tests").status, 0);
    for line in ["run tests", "run tests --all-runs", "interop long.aut"] {
        let status = |flag: &str| folder.run_line(&format!("{line} --impl long=wrong.aut{flag}")).status;
        assert_eq!(["", " --max-memory 1"].map(status), [1, 3], "{line}");
    }
    for system in ["long.aut", "mqtt"] {
        let ran = folder.run_line(&format!("gen {system} --cover transitions --max-memory 1 -o few"));
        assert!(ran.status == 3 && ran.stdout.contains("memory ran short"), "{}", ran.stdout);
    }
}

#[test]
fn results_are_the_same_for_any_number_of_threads() {
    // Large enough for the refinement to share its work out, and for several groups of tests.
    let mut random = fastrand::Rng::with_seed(1);
    let labels = ["tau", "p?a", "p?b", "p!x", "p!y"];
    let large: Vec<_> = (0..20_000)
        .map(|edge| (edge / 2, labels[random.usize(..5)].to_owned(), random.usize(..10_000)))
        .collect();
    let mutant = large.iter().cloned().chain((9_000..9_020).map(|state| (state, "p!wrong".to_owned(), 0)));
    let echo = |modulus| {
        aut((1..100)
            .flat_map(|kind| [(0, format!("p?m{kind}"), kind), (kind, format!("p!m{}", kind % modulus), 0)]))
    };
    let files = [
        ("mutant.aut", aut(mutant)),
        ("large.aut", aut(large)),
        ("echo.aut", echo(100)),
        ("poor.aut", echo(90)),
    ];
    let folder = Folder::with(&files.each_ref().map(|(name, text)| (*name, text.as_str())));
    let lines = [
        "reduce large.aut",
        "compare --relation ioco mutant.aut large.aut",
        "gen echo.aut --cover transitions -o tests",
        "run tests --impl echo=poor.aut --seed 3",
        "run tests --impl echo=poor.aut --all-runs",
    ];
    let results = ["1", "2", "7"].map(|threads| {
        let run = |line: &str| {
            let words: Vec<&str> = line.split(' ').chain(["--format", "json"]).collect();
            let ran = Ran::of(folder.command(&words).env("RAYON_NUM_THREADS", threads));
            (ran.status, ran.stdout)
        };
        (lines.map(run), folder.contents())
    });
    assert_eq!(results[0].0.each_ref().map(|(status, _)| *status), [0, 1, 0, 1, 1]);
    assert!(results[0] == results[1] && results[0] == results[2]);
}
