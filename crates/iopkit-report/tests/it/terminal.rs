use iopkit_report::terminal::{Options, render};
use iopkit_report::{Entry, Outcome, Report, Verdict, counted};

use crate::samples;

#[test]
fn a_failure_reads_as_a_chart_with_its_facts() {
    let expected = "\
PASS qos1 (ash + oak)

FAIL qos1 (ash + yew)
  broker sent PUBREC

               tester   client   broker
     #9 0.009s    ├───────►│        │  publish
    #10 0.010s    │        ├───────►│  PUBLISH {qos: 1, id: 7}
    #11 0.011s    │        ●        │  silence
  ✗ #12 0.012s    │        │◄───────┤  PUBREC

   allowed  net!PUBACK
            net!close
  at fault  broker
    clause  MQTT-4.3.2-2
       -->  my spec.iop:12
        11 │ Idle -> Owed: net?PUBLISH
        12 ▶ Owed -> Idle: net!PUBACK
    replay  iopkit replay 'my results' --only=qos1

INCONCLUSIVE ping (elm + yew)
  out of reach

  client \\ broker  oak       yew
  ash              PASS 1/1  FAIL 1/1
  elm              not run   FAIL 1/2

note: 1 transition is not covered
clauses: 1 passed, 1 failed, 1 not exercised
FAIL: 2 of 4 runs failed
";
    assert_eq!(render(&samples::matrix_run(), Options::default()), expected);
}

fn with_chart(events: impl Iterator<Item = (String, String)>, offending: usize) -> Report {
    let mut chart: Vec<_> = events
        .enumerate()
        .map(|(n, (from, to))| samples::event(Some(&from), Some(&to), &format!("m{n}.")))
        .collect();
    chart[offending].offending = true;
    let entry = Entry { outcome: Outcome::Fail, chart, ..Entry::default() };
    Report { results: vec![entry], ..Report::new("judge", Verdict::Fail, "") }
}

#[test]
fn a_long_chart_is_cut_around_the_offending_event_unless_verbose() {
    let report = with_chart((0..100).map(|_| ("a".into(), "b".into())), 60);
    let short = render(&report, Options::default());
    assert!(short.contains("46 earlier events") && short.contains("36 later events"), "{short}");
    assert!(short.lines().any(|line| line.contains('✗') && line.ends_with("m60.")), "{short}");
    assert_eq!(render(&report, Options { verbose: true, colour: false }).matches('►').count(), 100);
}

#[test]
fn many_parties_are_named_on_each_line() {
    let report = with_chart((0..9).map(|n| (format!("relay{n}"), format!("relay{}", n + 1))), 8);
    assert!(render(&report, Options::default()).contains("✗ relay8 → relay9: m8."));
}

#[test]
fn only_our_own_escape_sequences_reach_the_terminal() {
    for verbose in [false, true] {
        let plain = render(&samples::hostile(), Options { colour: false, verbose });
        assert!(plain.contains("\\u{1b}[2J\\u{202e}\\u{0}"));
        assert!(!plain.contains(['\u{1b}', '\u{202e}', '\0']));
        assert!(!plain.lines().any(|line| line.starts_with('#')), "users' text began a line");
        let coloured = render(&samples::hostile(), Options { colour: true, verbose });
        assert!(coloured.contains("\u{1b}[31m") && !coloured.contains("\u{1b}[2J"));
    }
}

#[test]
fn counts_have_separators_and_plurals() {
    let texts = [0, 1, 999, 1000, 1_234_567].map(|count| counted(count, "test"));
    assert_eq!(texts, ["0 tests", "1 test", "999 tests", "1,000 tests", "1,234,567 tests"]);
}
