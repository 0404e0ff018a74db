use serde_json::json;

use super::{SHOP, failures, read, report, shop};
use crate::support::Folder;

#[test]
fn a_conforming_pair_passes_and_leaves_captures_that_pass_too() {
    let folder = shop(SHOP, "");
    let passed =
        report(&folder, &["test", "--impl", "client=good,played", "--impl", "server=good,played"], 0);
    assert_eq!(passed["verdicts"], json!(["pass"]));
    assert_eq!(passed["matrix"]["rows"], json!(["good", "played"]));
    assert!(passed["clauses"].as_array().unwrap().iter().all(|clause| clause["outcome"] == "pass"));
    let test = passed["results"][0]["name"].as_str().unwrap();
    assert!(
        read(&folder, &format!("iopkit-results/001/good+good/{test}.server.log")).contains("got ORDER 4711")
    );
    let capture = format!("iopkit-results/001/good+good/{test}.pcapng");
    assert_eq!(
        report(&folder, &["judge", "--protocol", "shop.iop", "--capture", &capture], 0)["verdict"],
        "pass"
    );
}

#[test]
fn a_server_that_misbehaves_is_blamed_once_and_the_replay_shows_it_again() {
    let folder = shop(SHOP, "");
    let failed = report(&folder, &["test", "--impl", "client=good,played", "--impl", "server=wrong"], 1);
    assert_eq!(failures(&failed), [["wrong", "server", "shop 2"]]);
    assert_eq!(failed["failures"][0]["stimuli"], 1);
    let replay = failed["failures"][0]["replay"][2].as_str().unwrap();
    assert_eq!(failures(&report(&folder, &["replay", replay], 1)), failures(&failed));
    report(&folder, &["replay", replay, "--impl", "server=good"], 0);
}

#[test]
fn a_fault_that_needs_crossing_messages_is_found() {
    let failed = report(&shop(SHOP, ""), &["test", "--impl", "client=forgetful", "--no-shrink"], 1);
    assert!(matches!(failures(&failed)[..], [["forgetful", "client", _]]), "{failed}");
}

#[test]
fn random_walks_find_a_fault_and_pass_a_conforming_pair() {
    let folder = shop(SHOP, "");
    let failed = report(&folder, &["test", "--online", "0.5", "--impl", "server=wrong", "-j", "2"], 1);
    assert_eq!(failures(&failed), [["wrong", "server", "shop 2"]]);
    report(&folder, &["test", "--online", "0.5", "-j", "2"], 0);
}

#[test]
fn a_waiver_covers_only_its_own_implementation_and_clause() {
    let waiver = |name, clause| {
        format!("[[waiver]]\nimplementation = '{name}'\nclause = '{clause}'\nreason = 'known'\n")
    };
    let others = waiver("good", "shop 2") + &waiver("wrong", "shop 1");
    report(&shop(SHOP, &others), &["test", "--impl", "server=wrong"], 1);
    let waived = report(&shop(SHOP, &waiver("wrong", "shop 2")), &["test", "--impl", "server=wrong"], 0);
    assert_eq!(waived["results"][0]["outcome"], "waived");
}

#[test]
fn a_waiver_by_place_holds_from_any_folder() {
    let spec = SHOP.replace(" \"shop 2\"", "");
    let failed = report(&shop(&spec, ""), &["test", "--impl", "server=wrong", "--no-shrink"], 1);
    let line = &failed["results"][0]["locations"][0]["line"];
    let folder = shop(
        &spec,
        &format!("[[waiver]]\nimplementation = 'wrong'\nclause = 'shop.iop:{line}'\nreason = ''"),
    );
    report(&folder, &["test", folder.0.path().to_str().unwrap(), "--impl", "server=wrong"], 0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_peer_that_is_kept_from_running_does_not_fail() {
    let spec = "message coin, tea\nrole Machine { upper slot; machine Pouring {\n\
                Idle -> Paid: slot?coin; Paid -> Idle: slot!tea must within 150ms } }\n\
                system kiosk { party machine: Machine; tolerance 0ms; purpose served = slot!tea }";
    // It shares one processor with a loop that has some seventy times its weight.
    let script = "taskset -cp $(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/$$/status) $$\n\
                  while :; do :; done &\nrenice -n 19 -p $$; echo up\n\
                  while read -r coin; do i=0; while [ $i -lt 8000 ]; do i=$((i + 1)); done; echo tea; done";
    let manifest = "spec = 'kiosk.iop'\n[[implementation]]\nname = 'starved'\nparties = ['machine']\n\
                    command = ['sh', '${project}/machine.sh']\nready = '^up'\n\
                    stimulus = [{ on = 'coin', type = 'coin' }]\nresponse = [{ match = '^tea', event = 'tea' }]";
    let folder = Folder::with(&[("kiosk.iop", spec), ("machine.sh", script), ("iopkit.toml", manifest)]);
    let ran = folder.run_line("test --only served");
    assert!(
        ran.status == 0 || (ran.status == 3 && ran.stdout.contains("too slow")),
        "{}{}",
        ran.stdout,
        ran.stderr
    );
}

#[test]
fn the_relay_drops_and_repeats_only_where_the_link_allows() {
    let datagrams = SHOP.replace("\"tcp\"", "\"udp\"");
    let faulty = datagrams.replace("= server.net", "= server.net lossy duplicating");
    for (spec, expected) in [(faulty, (2, 0)), (datagrams, (1, 1))] {
        let folder = shop(&spec, "");
        std::fs::write(folder.0.path().join("saved.json"), include_str!("../../fixtures/live/replay-1.json"))
            .unwrap();
        report(&folder, &["replay", "saved.json"], 0);
        let log = read(&folder, "iopkit-results/001/played+good/link_faults.server.log");
        assert_eq!((log.matches("got ORDER").count(), log.matches("got CANCEL").count()), expected, "{log}");
    }
}

#[test]
fn merged_shards_give_the_whole_and_a_missing_one_is_no_pass() {
    let folder = shop(SHOP, "");
    let run = |more: &[&str]| report(&folder, &[&["test", "--impl", "server=good,played"], more].concat(), 0);
    let whole = run(&[]);
    run(&["--shard", "1/2"]);
    run(&["--shard", "2/2"]);
    let merged = report(&folder, &["merge", "iopkit-results/002", "iopkit-results/003/results.json"], 0);
    assert_eq!((&merged["summary"], &merged["matrix"]), (&whole["summary"], &whole["matrix"]));
    report(&folder, &["merge", "iopkit-results/002"], 3);
    report(&folder, &["merge", "iopkit-results/002", "iopkit-results/002"], 2);
}

#[test]
fn results_of_version_1_still_open() {
    let folder = Folder::with(&[("results.json", include_str!("../../fixtures/live/results-1.json"))]);
    assert_eq!(failures(&report(&folder, &["merge", "."], 1)), [["wrong", "server", "shop 2"]]);
}

#[test]
fn a_saved_suite_runs_on_named_implementations() {
    let folder = shop(SHOP, "");
    report(&folder, &["gen", "--purpose", "client.net!REFUND", "-o", "suite"], 0);
    report(&folder, &["run", "suite", "--impl", "client=good", "--impl", "server=good"], 0);
    let failed = report(&folder, &["run", "suite", "--impl", "client=good", "--impl", "server=wrong"], 1);
    std::fs::write(folder.0.path().join("shop.iop"), "the replay needs only the suite's own copy").unwrap();
    report(&folder, &["replay", failed["failures"][0]["replay"][2].as_str().unwrap()], 1);
}
