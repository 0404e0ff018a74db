//! The packs against real implementations.

use super::{failures, report};
use crate::support::Folder;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/mqtt");

fn project(pack: &str) -> Folder {
    let folder = Folder::with(&[]);
    report(&folder, &["init", pack], 0);
    folder
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

/// The generated tests find the fault, and its replay is short and shows it again.
#[track_caller]
fn assert_finds(pack: &str, arguments: &[&str], fault: [&str; 3]) {
    let folder = project(pack);
    let found = report(&folder, &[&["test"], arguments].concat(), 1);
    let index = failures(&found).iter().position(|failure| *failure == fault);
    let failure = &found["failures"][index.unwrap_or_else(|| panic!("{:?}", failures(&found)))];
    assert!(failure["stimuli"].as_u64().unwrap() <= 10, "{failure}");
    assert!(
        failures(&report(&folder, &["replay", failure["replay"][2].as_str().unwrap()], 1)).contains(&fault)
    );
}

#[test]
#[ignore = "needs mosquitto, and builds the example peers"]
fn the_example_pair_passes_and_a_careless_broker_is_blamed() {
    let folder = Folder::with(&[]);
    let run =
        |broker, status| report(&folder, &["test", EXAMPLE, "--results", ".", "--impl", broker], status);
    assert_eq!(run("broker=rumqttd,mosquitto", 0)["summary"], "14 runs: 14 passed");
    assert_eq!(failures(&run("broker=careless", 1)), [["careless", "broker", "MQTT-2.3.1-6"]]);
}

#[test]
#[ignore = "needs the MQTT peers"]
fn every_mqtt_pair_passes_an_everyday_exchange() {
    let passed = report(&project("mqtt"), &words("test --only granted_qos1"), 0);
    assert_eq!(passed["summary"], "15 runs: 15 passed");
}

#[test]
#[ignore = "needs the MQTT peers"]
fn the_mqtt_suite_finds_known_faults() {
    let amqtt = words("--impl client=paho --impl broker=amqtt --only published_below_granted");
    assert_finds("mqtt", &amqtt, ["amqtt", "broker", "MQTT-3.8.4-6"]);
    let aedes = words("--impl client=paho --impl broker=aedes --only redeliver_qos1");
    assert_finds("mqtt", &aedes, ["aedes", "broker", "MQTT-3.3.1-1"]);
    let played = words("--impl client=played --impl broker=amqtt --cover transitions --only MQTT-4.3.3-2");
    assert_finds("mqtt", &played, ["amqtt", "broker", "MQTT-4.3.3-2"]);
}

#[test]
#[ignore = "needs the CoAP peers"]
fn every_coap_pair_passes_an_everyday_exchange() {
    let passed = report(&project("coap"), &words("test --only piggybacked_response"), 0);
    assert_eq!(passed["summary"], "15 runs: 15 passed");
}

#[test]
#[ignore = "needs the CoAP peers"]
fn the_coap_suite_finds_a_known_fault() {
    let arguments =
        words("--impl client=played --impl server=node-coap --cover transitions --only ping --only");
    assert_finds(
        "coap",
        &[&arguments[..], &["RFC 7252 4.2"]].concat(),
        ["node-coap", "server", "RFC 7252 4.2"],
    );
}

#[test]
#[ignore = "needs the SIP peers and network namespaces"]
fn every_sip_pair_passes_a_call_with_and_without_a_proxy() {
    let real = "--impl caller=baresip,linphone --impl callee=baresip,linphone --impl proxy=kamailio";
    let passed = report(&project("sip"), &words(&format!("test {real} --only call --only proxied_call")), 0);
    assert_eq!(passed["summary"], "8 runs: 8 passed");
}

#[test]
#[ignore = "needs the SIP peers and network namespaces"]
fn the_sip_suite_finds_a_known_fault() {
    let arguments =
        words("--system direct --impl caller=linphone --impl callee=baresip --only cancel_crosses_answer");
    assert_finds("sip", &arguments, ["linphone", "caller", "RFC 3261 13.2.2.4"]);
}
