//! The typed operations, for what the library guide's examples and the command line's tests do not cover.

use std::sync::{Arc, Mutex};

use iopkit::inputs::{LinkError, ModelImplementation, SystemError, SystemOptions, TestSourceOptions};
use iopkit::interop::generate::Refusal;
use iopkit::interop::{FaultKind, Interoperability};
use iopkit::operations::*;
use iopkit::{Document, Event, InputError, ModelFormat, Observer, Report, Verdict};

use crate::support::Folder;

const ECHO: &str = "des (0, 2, 2)\n(0, \"?ping\", 1)\n(1, \"!pong\", 0)\n";
const FAULTY_ECHO: &str = "des (0, 2, 2)\n(0, \"?ping\", 1)\n(1, \"!bang\", 0)\n";
const UNROLLED_ECHO: &str =
    "des (0, 4, 4)\n(0, \"?ping\", 1)\n(1, \"!pong\", 2)\n(2, \"?ping\", 3)\n(3, \"!pong\", 0)\n";
/// The recipe `faulty` maps the reply to the wrong output.
const MANIFEST: &str = r#"
spec = "echo.aut"

[[implementation]]
name = "correct"
parties = ["echo"]
command = ["cat"]
stimulus = [{ on = "ping", type = "hello" }]
response = [{ match = "^hello$", event = "pong" }]

[[implementation]]
name = "faulty"
parties = ["echo"]
command = ["cat"]
stimulus = [{ on = "ping", type = "hello" }]
response = [{ match = "^hello$", event = "bang" }]
"#;

fn create_models() -> Folder {
    Folder::with(&[("echo.aut", ECHO), ("faulty.aut", FAULTY_ECHO), ("unrolled.aut", UNROLLED_ECHO)])
}

fn create_generate_options(directory: &Folder) -> GenerateOptions {
    GenerateOptions::new(SystemOptions::new([directory.path("echo.aut")]), directory.path("suite"))
}

fn select_recipe(name: &str) -> ImplementationNames {
    [("echo".to_owned(), vec![name.to_owned()])].into()
}

#[test]
fn live_failure_is_the_same_in_the_run_its_merge_and_its_replay() {
    let specification =
        "des (0, 4, 3)\n(0, \"?ping\", 1)\n(1, \"!pong\", 0)\n(0, \"?fire\", 2)\n(2, \"!bang\", 0)\n";
    let directory = Folder::with(&[("echo.aut", specification), ("iopkit.toml", MANIFEST)]);
    let mut options = create_generate_options(&directory);
    options.purposes = vec!["?ping . !pong".into()];
    generate_suite(&options).unwrap();

    let mut options = LiveRunOptions::new(directory.path("suite"), select_recipe("faulty"));
    options.project_directory = Some(directory.path(""));
    let run = run_live(&options).unwrap();
    let results_directory = run.results_directory.clone().unwrap();
    let merged = merge_results(&MergeOptions::new([&results_directory])).unwrap();
    let replay_path = run.entries()[0].replay.last().unwrap();
    let mut options = ReplayOptions::new(replay_path);
    let replayed = replay_fault(&options).unwrap();
    for result in [&run, &merged, &replayed] {
        assert_eq!((result.verdict, &result.verdicts[..]), (Verdict::Fail, &[Verdict::Fail][..]));
        let [failure] = &result.failures[..] else { panic!("{result}") };
        assert_eq!((failure.party.as_str(), failure.implementation.as_deref()), ("echo", Some("faulty")));
        assert!(result.to_string().contains("faulty"), "{result}");
    }

    options.implementations = select_recipe("correct");
    assert_eq!(replay_fault(&options).unwrap().verdicts, [Verdict::Pass]);
    options.implementations = select_recipe("other");
    let Err(LiveError::UnknownImplementation { name, available, .. }) = replay_fault(&options) else {
        panic!()
    };
    assert_eq!((name.as_str(), available.join(" ").as_str()), ("other", "correct faulty played"));
}

#[test]
fn specification_faults_stop_a_project_before_any_run() {
    let specification = "message a, b
        role Sender { lower net; machine Sending { Idle -> Done: net!a } }
        role Receiver { lower net; machine Receiving { Idle -> Done: net?b } }
        protocol { codec: \"lines\", client_lines: [\"a = a\", \"b = b\"], server_lines: [] }";
    let directory = Folder::with(&[("pair.iop", specification), ("iopkit.toml", "spec = \"pair.iop\"")]);
    let result = test_project(&TestOptions::new(directory.path(""))).unwrap();
    assert_eq!((result.verdict, result.failures.len(), &result.results_directory), (Verdict::Fail, 0, &None));
    assert_eq!(result.specification_faults[0].kind, FaultKind::UnspecifiedReception);
}

#[test]
fn interoperability_result_holds_the_violation() {
    let directory = create_models();
    let implementation = ModelImplementation::new("echo", directory.path("faulty.aut"));
    let options = InteropOptions::new(SystemOptions::new([directory.path("echo.aut")]), [implementation]);
    let result = check_interoperability(&options).unwrap();
    let Interoperability::Violated(violation) = &result.outcome else { panic!("{result:?}") };
    assert_eq!((result.verdict, violation.seen.to_string().as_str()), (Verdict::Fail, "!bang"));
}

#[test]
fn generation_writes_nothing_without_a_feasible_target() {
    let directory = create_models();
    let mut options = create_generate_options(&directory);
    assert!(matches!(generate_suite(&options), Err(GenerateError::NoTarget)));

    options.purposes = vec!["!pong avoid ?ping".into()];
    let result = generate_suite(&options).unwrap();
    assert!(matches!(result.rejected_purposes[..], [RejectedPurpose { reason: Refusal::Infeasible(_), .. }]));
    assert_eq!(result.verdict, Verdict::Fail);
    assert!(!directory.path("suite").exists());
}

#[test]
fn errors_carry_their_values() {
    let directory = create_models();
    let mut system = SystemOptions::new([directory.path("missing.aut")]);
    let error = check_specification(&CheckOptions::new(system.clone())).unwrap_err();
    let SystemError::Input(InputError::Io { path, source }) = error else { panic!("{error:?}") };
    assert_eq!((path, source.kind()), (directory.path("missing.aut"), std::io::ErrorKind::NotFound));

    (system.paths, system.links) = (vec![directory.path("echo.aut")], vec!["a=b:slow".into()]);
    let error = check_specification(&CheckOptions::new(system)).unwrap_err();
    let SystemError::InvalidLink { link, source: LinkError::UnknownFault { name } } = error else {
        panic!("{error:?}")
    };
    assert_eq!([link, name], ["a=b:slow", "slow"]);
}

#[test]
fn model_is_returned_as_text_or_written_to_the_output_file() {
    let directory = create_models();
    let mut options = ReduceOptions::new(directory.path("unrolled.aut"));
    options.output.format = Some(ModelFormat::Dot);
    let result = reduce_model(&options).unwrap();
    assert_eq!(result.model.lts().state_count(), 2);
    let Document::Text(text) = result.document else { panic!("{result:?}") };

    options.output.path = Some(directory.path("reduced.dot"));
    assert_eq!(reduce_model(&options).unwrap().document, Document::File(directory.path("reduced.dot")));
    assert_eq!(std::fs::read_to_string(directory.path("reduced.dot")).unwrap(), text);
}

#[test]
fn state_limit_is_distinct_from_bad_input() {
    let directory = create_models();
    let mut options = ComposeOptions::new([directory.path("unrolled.aut"), directory.path("echo.aut")]);
    options.operands.limits.max_states = Some(1);
    let Err(GraphError::Limit(limit)) = compose_models(&options) else { panic!("the limit was not reached") };
    assert_eq!(limit.to_report("compose").verdict, Verdict::Inconclusive);
}

/// An estimate for the few states that precede the first measurement is far below 1 MiB, and the process is far above.
#[test]
fn memory_limit_applies_to_the_measured_size_of_the_process() {
    let mut options = CheckOptions::new(SystemOptions::new(["mqtt"]));
    options.limits.max_memory_bytes = Some(1 << 20);
    let extent = &check_specification(&options).unwrap().systems[0].extent;
    assert!(extent.hit_limit && extent.states < 1000, "{extent:?}");

    let budget = iopkit::create_process_budget(None);
    assert!((1 << 20..=4 << 30).contains(&budget.bytes), "{budget:?}");
    assert!(budget.probe.unwrap()().unwrap().resident_bytes > 1 << 20);
}

#[test]
fn observer_receives_warnings_and_tasks_that_do_not_overlap() {
    let directory =
        Folder::with(&[("Broken.ttcn", "module Broken { testcase }"), ("a.aut", ECHO), ("b.aut", ECHO)]);
    let events = Arc::new(Mutex::new(Vec::new()));
    let mut options = SelectOptions::new(TestSourceOptions::new([directory.path("")]));
    options.observer = Observer::new({
        let events = events.clone();
        move |event| match event {
            Event::TaskStarted { name, .. } => events.lock().unwrap().push(name.to_owned()),
            Event::TaskEnded => events.lock().unwrap().push("end".to_owned()),
            Event::Warning(text) if text.contains("Broken.ttcn") => {
                events.lock().unwrap().push("warning".to_owned())
            }
            _ => {}
        }
    });
    let result = select_tests(&options).unwrap();
    assert_eq!(*events.lock().unwrap(), ["reading", "end", "warning", "modelling tests", "end"]);
    assert_eq!([&result.dropped[0].test, &result.dropped[0].covered_by], ["b", "a"]);
    assert_eq!(Report::from(result).verdict, Verdict::Inconclusive);
}
