//! Exit status 2 for an implementation that cannot be tested, and the selection of tests by clause.

use super::{SHOP, read, report, shop};

#[test]
fn an_unreachable_server_is_an_error_with_its_cause_and_no_failure() {
    let (tcp, udp) = (SHOP.replace("must \"shop 2\"", "must within 300ms \"shop 2\""), "\"udp\"");
    for (specification, server, expected) in [
        (tcp.clone(), "unbound", "nothing listens on 127.0.0.1:"),
        (tcp.replace("\"tcp\"", udp), "unbound", "nothing listens on 127.0.0.1:"),
        (tcp.clone(), "refusing", "it refused every connection"),
        (tcp.clone(), "tls", "it sent a TLS record"),
    ] {
        let (project, binding) = (shop(&specification, ""), format!("server={server}"));
        let arguments = ["test", "--impl", "client=played", "--impl", &binding, "--junit", "junit.xml"];
        let error = report(&project, &arguments, 2)["error"].to_string();
        assert!(error.contains(&format!("{server} (server) could not be tested: {expected}")), "{error}");
        let junit = read(&project, "junit.xml");
        assert!(junit.contains(expected) && !junit.contains("<failure"), "{junit}");
    }
}

#[test]
fn a_failed_probe_of_a_named_implementation_is_an_error_with_its_output() {
    let recipe = "[[implementation]]\nname = 'probed'\nparties = ['server']\ncommand = ['true']\n\
                  probe = ['sh', '-c', 'echo no such module; exit 4']";
    let error = report(&shop(SHOP, recipe), &["test", "--impl", "server=probed"], 2)["error"].to_string();
    assert!(error.contains("exited with status 4") && error.contains("no such module"), "{error}");
}

#[test]
fn a_clause_selects_every_test_that_fails_it_in_the_whole_suite() {
    let project = shop(SHOP, "");
    let count_failed_runs = |filter: &[&str]| {
        let failed =
            report(&project, &[&["test", "--impl", "server=wrong", "--no-shrink"], filter].concat(), 1);
        failed["results"].as_array().unwrap().iter().filter(|entry| entry["outcome"] == "fail").count()
    };
    assert_eq!(count_failed_runs(&["--only", "shop 2"]), count_failed_runs(&[]));
}
