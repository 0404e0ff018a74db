//! Waivers by fault id and by clause.

use super::{SHOP, report, shop};

fn format_waiver(implementation: &str, key: &str, value: &str) -> String {
    format!("[[waiver]]\nimplementation = '{implementation}'\n{key} = '{value}'\nreason = 'known'\n")
}

#[test]
fn a_waiver_by_id_covers_one_fault_and_a_waiver_by_clause_lists_its_faults() {
    let arguments = ["test", "--impl", "server=wrong", "--no-shrink"];
    let failed = report(&shop(SHOP, ""), &arguments, 1);
    let id = failed["failures"][0]["id"].as_str().unwrap();
    // The id depends on no line number.
    report(&shop(&format!("\n\n{SHOP}"), &format_waiver("wrong", "fault", id)), &arguments, 0);
    let by_clause = report(&shop(SHOP, &format_waiver("wrong", "clause", "shop 2")), &arguments, 0);
    assert!(by_clause["notes"].to_string().contains(&format!("covers 1 fault: {id}")), "{by_clause}");

    let project = shop(SHOP, &format_waiver("mute", "fault", id));
    let other = report(&project, &["test", "--impl", "server=mute", "--no-shrink"], 1);
    assert_eq!(other["failures"][0]["clause"], failed["failures"][0]["clause"]);
}

#[test]
fn runs_that_a_waived_crash_cuts_short_verify_nothing() {
    let project = shop(SHOP, &format_waiver("crashing", "clause", "crash"));
    for servers in ["server=crashing", "server=good,crashing"] {
        let result = report(&project, &["test", "--impl", servers], 3);
        assert!(result["results"].to_string().contains("crashing (server) was not verified"), "{result}");
    }
}

#[test]
fn an_unknown_clause_is_an_error_and_an_unmatched_waiver_is_a_warning() {
    let unknown = report(&shop(SHOP, &format_waiver("good", "clause", "shop 9")), &["test"], 2);
    assert!(unknown["error"].to_string().contains("`shop 9`, which is no clause"), "{unknown}");

    let project = shop(
        SHOP,
        &(format_waiver("good", "clause", "shop 2") + &format_waiver("wrong", "clause", "shop 2")),
    );
    let count_warnings = |arguments: &[&str]| {
        report(&project, arguments, 0)["results"].to_string().matches("matched no fault").count()
    };
    assert_eq!(count_warnings(&["test"]), 1);
    assert_eq!(count_warnings(&["test", "--only", "shop 2"]), 0);
    assert_eq!(count_warnings(&["test", "--shard", "1/2"]), 0);
}
