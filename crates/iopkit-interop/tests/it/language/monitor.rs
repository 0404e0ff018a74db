use iopkit_interop::monitor::Event;
use iopkit_interop::monitor::Observation::{Capture, Live, LowerTrace, Trace};
use iopkit_ir::EventLabel;

use super::support::{CLEAN, findings, judge, system};

const ECHO: &str = r#"
    message ASK, ANSWER, CANCEL { conn: int, id: int }
    message NOTE { conn: int, level: 0..2 }
    role Server {
      lower net
      machine Answering per (conn, id) "unasked" {
        Idle -> Owed: net?ASK
        /// Every question is answered.
        Owed -> Idle: net!ANSWER must within 2s "answer"
        Owed -> Idle: net?CANCEL
        Owed: net?ASK
      }
      machine Noting { Any: net!NOTE allowed }
      net!NOTE { level: 2 } should not "loud"
    }
    role Client { lower net }
"#;

fn echo(link: &str, more: &str) -> iopkit_ir::System {
    system(&format!(
        "{ECHO} system s {{ party s: Server; party c: Client\n link s.net = c.net {link}\n {more} }}"
    ))
}

#[test]
fn replies_may_come_in_any_order_but_only_when_asked() {
    let script = "0 net?ASK{conn: 1, id: 1}\n0 net?ASK{conn: 1, id: 2}\n0 net!ANSWER{conn: 1, id: 2}\n0 net!ANSWER{conn: 1, id: 1}";
    assert_eq!(judge(&echo("", ""), Live, script), CLEAN);
    assert_eq!(
        judge(&echo("", ""), Live, &format!("{script}\n0 net!ANSWER{{conn: 1, id: 1}}")),
        ["Fail unasked@5"]
    );
}

#[test]
fn an_output_may_cross_an_input_but_not_long_after_it() {
    let crossing = |at: u32| {
        format!(
            "0 net?ASK{{conn: 1, id: 1}}\n0 net?CANCEL{{conn: 1, id: 1}}\n{at} net!ANSWER{{conn: 1, id: 1}}"
        )
    };
    assert_eq!(judge(&echo("", ""), Live, &crossing(1)), CLEAN);
    assert_eq!(judge(&echo("", ""), Live, &crossing(9)), ["Fail unasked@3"]);
}

#[test]
fn a_deadline_has_its_tolerance_and_an_open_one_is_inconclusive() {
    let ask = "10 net?ASK{conn: 1, id: 1}";
    assert_eq!(judge(&echo("", ""), Live, &format!("{ask}\n12.4 net!ANSWER{{conn: 1, id: 1}}")), CLEAN);
    assert_eq!(
        judge(&echo("", ""), Live, &format!("{ask}\n12.6 net!ANSWER{{conn: 1, id: 1}}")),
        ["Fail answer@1"]
    );
    assert_eq!(judge(&echo("", ""), Capture, &format!("{ask}\n12 wait")), ["Inconclusive answer@1"]);
    assert_eq!(
        judge(&echo("", ""), Capture, &format!("{ask}\n11 ended 1\n99 wait")),
        ["Inconclusive answer@1"]
    );
    assert_eq!(judge(&echo("", ""), Trace, &format!("{ask}\n99 wait")), CLEAN);
    assert_eq!(judge(&echo("", ""), Trace, &format!("{ask}\n10 delta")), ["Fail answer@2"]);
}

#[test]
fn a_finding_says_what_was_allowed_and_where_the_rule_is() {
    let finding = &findings(&echo("", ""), Live, "0 net?ASK{conn: 1, id: 7}\n5 wait")[0];
    assert_eq!(finding.message, "did not send ANSWER within 2 s");
    assert_eq!(finding.state.as_deref(), Some("Answering(conn: 1, id: 7) in Owed"));
    assert_eq!(finding.explanation.as_deref(), Some("Every question is answered."));
    assert_eq!(
        (&finding.allowed[..], finding.source.clone()),
        (&["net!ANSWER{conn: 1, id: 7}".to_owned()][..], Some(("test.iop".into(), 9)))
    );
}

#[test]
fn a_should_is_a_warning_an_illegal_value_a_failure_and_a_waiver_neither() {
    assert_eq!(judge(&echo("", ""), Live, "0 net!NOTE{conn: 1, level: 2}"), ["Warning loud@1"]);
    assert_eq!(judge(&echo("", ""), Live, "0 net!NOTE{conn: 1, level: 3}"), ["Fail @1"]);
    assert_eq!(judge(&echo("", ""), Live, "0 net!UNHEARD_OF"), ["Fail @1"]);
    assert_eq!(
        judge(&echo("", "waive \"unasked\""), Live, "0 net!ANSWER{conn: 1, id: 1}"),
        ["Waived unasked@1"]
    );
}

#[test]
fn an_unspecified_input_excuses_only_its_own_instance() {
    let script = "0 net?CANCEL{conn: 1, id: 1}\n0 net!ANSWER{conn: 1, id: 1}\n0 net!ANSWER{conn: 1, id: 2}";
    assert_eq!(judge(&echo("", ""), Live, script), ["Inconclusive unasked@2", "Fail unasked@3"]);
}

#[test]
fn what_a_capture_may_have_missed_is_no_failure() {
    assert_eq!(judge(&echo("", ""), Capture, "0 joined 1\n0 net!ANSWER{conn: 1, id: 1}"), CLEAN);
    assert_eq!(judge(&echo("", ""), Capture, "0 joined 1\n0 net!ANSWER{conn: 2, id: 1}"), ["Fail unasked@2"]);
    assert_eq!(judge(&echo("", ""), Capture, "0 net?ASK{conn: 1, id: 1}\n1 joined 1\n60 wait"), CLEAN);
    assert_eq!(
        judge(&echo("", ""), Capture, "0 joined 1\n0 net?ASK{conn: 1, id: 1}\n60 wait"),
        ["Fail answer@2"]
    );
}

#[test]
fn silence_on_a_lossy_link_convicts_only_a_live_party_that_was_asked_three_times() {
    let ask = |at: u32| format!("{at} net?ASK{{conn: 1, id: 1}}\n");
    let alive = "9 net!NOTE{conn: 1, level: 0}\n";
    let verdict = |script: String| judge(&echo("lossy", ""), Capture, &(script + "40 wait"));
    assert_eq!(verdict(ask(0) + alive), ["Inconclusive answer@1"]);
    assert_eq!(verdict(ask(0) + &ask(4) + &ask(8)), ["Inconclusive answer@1"]);
    assert_eq!(verdict(ask(0) + &ask(4) + &ask(8) + alive), ["Fail answer@1"]);
    assert_eq!(verdict(ask(0) + &ask(4) + &ask(8) + alive + "20 net!ANSWER{conn: 1, id: 1}\n"), CLEAN);
    // The cancellation may have been lost after the point of capture.
    assert_eq!(verdict(ask(0) + "1 net?CANCEL{conn: 1, id: 1}\n20 net!ANSWER{conn: 1, id: 1}\n"), CLEAN);
}

const RETRYING: &str = r#"
    message DATA, ACK { id: int }
    role Sender {
      lower net
      machine Retry per id "early" {
        Idle -> Sent: net!DATA allowed
        Sent -> Again: after 2s .. 3s
        Again -> Sent: net!DATA must within 0s "retry"
        Sent, Again -> Idle: net?ACK
      }
    }
"#;

#[test]
fn a_timer_neither_fires_early_nor_stays_off() {
    let sender = system(RETRYING);
    let resent = |at: f64| {
        judge(
            &sender,
            Live,
            &format!("0 net!DATA{{id: 1}}\n{at} net!DATA{{id: 1}}\n{at} net?ACK{{id: 1}}\n60 wait"),
        )
    };
    assert_eq!(resent(1.0), ["Fail early@2"]);
    assert_eq!(resent(1.6), CLEAN);
    assert_eq!(resent(3.4), CLEAN);
    assert_eq!(resent(3.6), ["Fail retry@1"]);
}

const RELAY: &str = r#"
    message put, DATA { value: int }
    message sent
    role Sender {
      lower net
      upper app
      machine Passing "order" {
        var value: int
        Idle -> Full: app?put do keep value
        Full -> Telling: net!DATA { value }
        Telling -> Idle: app!sent
      }
    }
"#;

#[test]
fn order_across_ports_is_trusted_in_a_trace_and_not_in_a_live_run() {
    let swapped = "0 app?put{value: 1}\n0 app!sent\n0.1 net!DATA{value: 1}\n9 wait";
    assert_eq!(judge(&system(RELAY), Live, swapped), CLEAN);
    assert_eq!(judge(&system(RELAY), Trace, swapped), ["Fail order@2"]);
    assert_eq!(
        judge(&system(RELAY), Live, "0 app?put{value: 1}\n0 net!DATA{value: 2}\n0 app!sent\n9 wait").len(),
        1
    );
    assert_eq!(judge(&system(RELAY), Live, "0 app!sent\n9 wait"), ["Fail order@1"]);
}

#[test]
fn unseen_upper_events_carry_any_value() {
    for observation in [Capture, LowerTrace] {
        assert_eq!(
            judge(&system(RELAY), observation, "0 net!DATA{value: 5}\n1 net!DATA{value: 6}\n90 wait"),
            CLEAN
        );
    }
    assert_eq!(judge(&system(RELAY), Trace, "0 net!DATA{value: 5}"), ["Fail order@1"]);
}

#[test]
fn a_deferred_input_waits_for_its_state_without_excusing_the_party() {
    let door = system(
        r#"message KNOCK, WAKE, OPEN, SLAM
        role Door { lower net
          machine Door "door" {
            Asleep -> Awake: net?WAKE
            Asleep: defer net?KNOCK
            Awake -> Opening: net?KNOCK
            Opening -> Awake: net!OPEN
            Opening: net!SLAM allowed
        } }"#,
    );
    assert_eq!(judge(&door, Trace, "0 net?KNOCK\n0 delta\n0 net?WAKE\n0 net!OPEN\n0 delta"), CLEAN);
    assert_eq!(judge(&door, Trace, "0 net?KNOCK\n0 net?WAKE\n0 delta"), ["Fail door@3"]);
    assert_eq!(judge(&door, Trace, "0 net?KNOCK\n0 net!SLAM"), ["Fail door@2"]);
}

#[test]
fn a_guard_sees_the_role_variables_as_they_were_when_its_input_was_seen() {
    let counter = system(
        r#"message HIT, FIRST, LATER, TICK
        role Counter { lower net
          var hits: int
          on net?HIT { hits += 1 }
          machine Answer "answer" {
            Idle -> First: net?HIT when hits == 0
            Idle -> Later: net?HIT when hits > 0
            First -> Idle: net!FIRST
            Later -> Idle: net!LATER
            Idle: net!TICK allowed
        } }"#,
    );
    assert_eq!(
        judge(&counter, Trace, "0 net?HIT\n0 net?HIT\n0 net!TICK\n0 net!FIRST\n0 net!LATER\n0 delta"),
        CLEAN
    );
    assert_eq!(judge(&counter, Trace, "0 net?HIT\n0 net?HIT\n0 net!TICK\n0 net!LATER"), ["Fail answer@4"]);
}

#[test]
fn a_purpose_is_met_by_its_events_in_order_with_their_fields() {
    let system = echo(
        "",
        "purpose answered = s.net?ASK . s.net!ANSWER{id: 2}\n purpose calm = s.net!ANSWER avoid s.net?CANCEL",
    );
    let met = |events: &[&str]| {
        let mut watch = iopkit_interop::PurposeMatcher::for_system(&system);
        for event in events {
            let EventLabel::Event { port, direction, message } = EventLabel::parse(event) else {
                panic!("{event}")
            };
            let endpoint = system.find_port(iopkit_ir::PartyId(0), &port);
            let (sender, receiver) =
                if direction == iopkit_ir::Direction::Output { (endpoint, None) } else { (None, endpoint) };
            watch.observe(
                &system,
                &Event { sender, receiver, message: iopkit_ir::Message::clone(&message), ..Event::default() },
            );
        }
        watch.met().to_vec()
    };
    assert_eq!(met(&["net!ANSWER{id: 2}", "net?ASK", "net!ANSWER{id: 1}"]), [false, true]);
    assert_eq!(met(&["net?ASK", "net?CANCEL", "net!ANSWER{id: 2}", "net?ASK"]), [true, false]);
}
