//! Live runs, against small peers that need nothing but cargo.

mod adapters;
mod exit_status;
mod packs;
mod peers;
mod processes;
mod projects;
mod secrets;
mod verdicts;
mod virtual_time;
mod waivers;

use serde_json::Value;

use crate::support::Folder;

const SHOP: &str = include_str!("../../fixtures/live/shop.iop");

/// A project for the shop protocol, with a recipe for each behaviour in [`peers`].
fn shop(spec: &str, more: &str) -> Folder {
    let program = serde_json::json!(std::env::current_exe().unwrap());
    let recipe = |party: &str, name: &str| {
        let (adapter, address) = match party {
            "client" => ("adapter = 'json'", "${peer_host}:${peer_port}"),
            _ => ("ready = 'listening'", "${host}:${port}"),
        };
        let transport = if spec.contains("\"udp\"") { "udp" } else { "tcp" };
        format!(
            "[[implementation]]\nname = '{name}'\nparties = ['{party}']\n{adapter}\n\
             command = [{program}, '--exact', 'live::peers::serve', '--ignored', '--nocapture']\n\
             environment.SHOP_PEER = '{party} {name} {transport} {address}'\n"
        )
    };
    let clients = ["good", "forgetful", "restless"].map(|name| recipe("client", name)).concat();
    let servers =
        "good wrong mute crashing flooding babbling endless killed killed_then_wrong refusing tls unbound";
    let servers: String = servers.split(' ').map(|name| recipe("server", name)).collect();
    let manifest = format!(
        "spec = 'shop.iop'\ndefault = {{ client = ['good'], server = ['good'] }}\n{clients}{servers}{more}"
    );
    Folder::with(&[("iopkit.toml", &manifest), ("shop.iop", spec)])
}

/// Runs a command, checks its exit status, and gives its report.
#[track_caller]
fn report(folder: &Folder, args: &[&str], status: i32) -> Value {
    let ran = folder.run(&[args, &["--format", "json"]].concat());
    assert_eq!(ran.status, status, "{args:?}\n{}\n{}", ran.stderr, ran.stdout);
    serde_json::from_str(&ran.stdout).unwrap()
}

/// Each fault's implementation, party and clause.
fn failures(report: &Value) -> Vec<[&str; 3]> {
    let failures = report["failures"].as_array().unwrap().iter();
    failures
        .map(|failure| {
            ["implementation", "party", "clause"].map(|field| failure[field].as_str().unwrap_or(""))
        })
        .collect()
}

fn read(folder: &Folder, path: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(folder.0.path().join(path)).unwrap()).into_owned()
}
