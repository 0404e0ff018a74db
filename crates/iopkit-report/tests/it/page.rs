use iopkit_report::{Entry, Outcome, Report, Verdict, html};
use serde_json::json;

use crate::browser::Page;
use crate::samples;

#[test]
fn the_data_cannot_leave_its_element() {
    let page = samples::rendered(&samples::hostile(), html::write);
    assert_eq!((page.matches("</script>").count(), page.matches("<img").count()), (2, 0));
}

#[test]
#[ignore = "needs chromium"]
fn a_cell_of_the_matrix_leads_to_its_failure() {
    let mut page = Page::of(&samples::matrix_run());
    assert_eq!(page.texts(".cell strong"), ["✓ pass", "✕ fail", "not run", "✕ fail"]);
    page.navigating(|page| page.click("tr:last-child a.cell"));
    assert_eq!(page.texts(".row .name"), ["qos1", "ping"]);
    assert_eq!(page.texts(".message"), ["broker sent PUBREC"]);
    assert_eq!(page.texts(".parties span"), ["tester", "client", "broker"]);
    assert_eq!(page.texts(".offending .arrow.left"), ["PUBREC"]);
    assert_eq!(page.texts(".fields > span"), ["qos: 1", "id: 7"]);
    assert_eq!(page.texts(".offending .when span"), ["#12", "0.012 s"]);
    assert_eq!(page.texts(".replay code"), ["iopkit replay 'my results' --only=qos1"]);
    page.navigating(|page| drop(page.value("history.back()")));
    assert_eq!(page.texts("nav [aria-current=true]"), ["Matrix"]);
    assert_eq!(page.incidents, [""; 0]);
}

#[test]
#[ignore = "needs chromium"]
fn the_keyboard_reaches_every_view_and_both_themes() {
    let mut page = Page::of(&samples::matrix_run());
    page.navigating(|page| page.press("2"));
    page.press("ArrowDown");
    assert_eq!(page.texts("h2"), ["ping"]);
    page.type_in("/pubrec");
    assert_eq!(page.texts(".status"), ["2 of 4 results"]);
    page.press("Enter");
    page.navigating(|page| page.press("3"));
    assert_eq!(page.texts("tbody .badge"), ["failed", "not exercised", "passed"]);
    page.value("document.querySelector('.chip.skipped').focus()");
    page.press("Enter");
    assert_eq!(page.texts("tbody code"), ["MQTT-3.3.1-1"]);
    page.navigating(|page| page.press("4"));
    assert_eq!(page.texts("svg text.uncovered"), ["○ net!PUBACK"]);

    let background = |page: &mut Page| page.value("getComputedStyle(document.body).backgroundColor");
    let [light, dark] = ["light", "dark"].map(|scheme| {
        page.call(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
        );
        background(&mut page)
    });
    assert_ne!(light, dark);
    page.press("t");
    assert_eq!(background(&mut page), light);
    assert_eq!(page.incidents, [""; 0]);
}

#[test]
#[ignore = "needs chromium"]
fn an_audit_shows_both_tests_side_by_side() {
    let mut page = Page::of(&samples::audit());
    assert_eq!(page.texts(".marked span"), ["p.receive(ok);", "p.receive(busy);"]);
    assert_eq!(page.texts(".arrow"), ["p!INVITE"]);
    let tops = page.value("[...document.querySelectorAll('.source')].map(node => node.offsetTop)");
    assert_eq!(tops[0], tops[1]);
    page.value("{ const rule = document.querySelector('select'); rule.value = 'duplicate'; rule.dispatchEvent(new Event('change')) }");
    assert_eq!(page.texts(".title .badge"), ["waived"]);
    assert_eq!(page.incidents, [""; 0]);
}

#[test]
#[ignore = "needs chromium"]
fn users_text_stays_text_in_every_view() {
    let mut page = Page::of(&samples::hostile());
    for view in ["1", "2", "3", "4", "5"] {
        page.navigating(|page| page.press(view));
        assert!(page.texts("main")[0].contains("</script><img"), "view {view}");
        assert_eq!(page.value("[document.images.length, 'ran' in window]"), json!([0, false]), "view {view}");
    }
    assert_eq!(page.incidents, [""; 0]);
}

#[test]
#[ignore = "needs chromium"]
fn ten_thousand_results_make_only_a_screenful_of_elements() {
    let failure = samples::matrix_run().results.swap_remove(1);
    let entry = |n| Entry {
        name: format!("test_{n}."),
        outcome: if n % 2 == 0 { Outcome::Fail } else { Outcome::Pass },
        ..failure.clone()
    };
    let mut page = Page::of(&Report {
        results: (0..10_000).map(entry).collect(),
        ..Report::new("run", Verdict::Fail, "")
    });
    page.press("End");
    assert_eq!(page.texts("[aria-selected=true] .name"), ["test_9999."]);
    assert!(page.value("document.querySelectorAll('*').length").as_u64().unwrap() < 1500);
    page.type_in("/test_777");
    assert_eq!(page.texts(".chip"), ["5 fail", "6 pass"]);
    assert_eq!(page.incidents, [""; 0]);
}
