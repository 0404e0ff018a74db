//! The delay that a live run adds to a round trip, monitor included, beside socat's.
//!
//! Run it with `cargo bench -p iopkit --bench relay`. This program is also the client and the server.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

const ROUND_TRIPS: usize = 400;
const REPEATS: usize = 15;

const SPEC: &str = r#"
protocol { codec: "lines", client_lines: ["PING = PING {id:int}"], server_lines: ["PONG = PONG {id:int}"] }
message PING, PONG { id: int }
message start, finished
role Client {
  lower net
  upper app
  machine Timing { Idle -> Busy: app?start; Busy -> Idle: app!finished must within 5s }
  machine Asking per id { Idle -> Waiting: net!PING may; Waiting -> Idle: net?PONG }
}
role Server {
  lower net
  machine Answering per id { Idle -> Owed: net?PING; Owed -> Idle: net!PONG must }
}
system echo { party client: Client; party server: Server; link client.net = server.net }
"#;

fn serve(listener: TcpListener) -> Result<()> {
    for stream in listener.incoming() {
        let stream = stream?;
        stream.set_nodelay(true)?;
        for line in BufReader::new(&stream).lines() {
            (&stream).write_all(format!("{}\r\n", line?.replace("PING", "PONG")).as_bytes())?;
        }
    }
    Ok(())
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// The median round trip in microseconds.
fn measure(address: &str) -> Result<f64> {
    let stream = TcpStream::connect(address)?;
    stream.set_nodelay(true)?;
    let mut answers = BufReader::new(&stream).lines();
    let round_trip = |id| {
        let sent = Instant::now();
        (&stream).write_all(format!("PING {id}\r\n").as_bytes())?;
        ensure!(answers.next().context("no answer")?? == format!("PONG {id}"), "a wrong answer");
        Ok(sent.elapsed().as_secs_f64() * 1e6)
    };
    (0..ROUND_TRIPS).map(round_trip).collect::<Result<_>>().map(median)
}

fn write_project(folder: &Path) -> Result<()> {
    let program = json!(std::env::current_exe()?);
    let manifest = format!(
        "spec = 'echo.iop'
        [[implementation]]
        name = 'timer'
        parties = ['client']
        stimulus = [{{ on = 'start', run = [{program}, 'client', '${{peer_host}}:${{peer_port}}', '${{project}}/median'] }}]
        response = [{{ match = 'finished', event = 'finished' }}]
        [[implementation]]
        name = 'echo'
        parties = ['server']
        command = [{program}, 'server', '${{host}}:${{port}}']"
    );
    let replay = json!({
        "format": "iopkit-replay", "version": 1, "system": "echo", "cast": [["client", "timer"], ["server", "echo"]],
        "fault": { "implementation": "", "party": "", "clause": "", "is_warning": false },
        "test": { "name": "echo", "purpose": "", "plan": [{ "party": "client", "action": "stimulus", "label": "app?start" }] },
    });
    for (name, text) in
        [("iopkit.toml", manifest), ("echo.iop", SPEC.into()), ("echo.json", replay.to_string())]
    {
        std::fs::write(folder.join(name), text)?;
    }
    Ok(())
}

fn through_iopkit(folder: &Path) -> Result<f64> {
    let ran = Command::new(env!("CARGO_BIN_EXE_iopkit"))
        .args(["replay", "echo.json"])
        .current_dir(folder)
        .output()?;
    ensure!(ran.status.success(), "{}", String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()));
    Ok(std::fs::read_to_string(folder.join("median"))?.parse()?)
}

fn through_socat(server: &str) -> Result<f64> {
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let ends = [format!("TCP4-LISTEN:{port},bind=127.0.0.1,nodelay"), format!("TCP4:{server},nodelay")];
    let mut socat =
        Command::new("socat").args(ends).stdin(Stdio::null()).spawn().context("cannot run socat")?;
    std::thread::sleep(Duration::from_millis(200));
    let time = measure(&format!("127.0.0.1:{port}"));
    socat.kill()?;
    socat.wait()?;
    time
}

fn compare() -> Result<()> {
    let folder = tempfile::tempdir()?;
    write_project(folder.path())?;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let server = listener.local_addr()?.to_string();
    std::thread::spawn(|| serve(listener));
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..REPEATS {
        let round = [measure(&server)?, through_socat(&server)?, through_iopkit(folder.path())?];
        times.iter_mut().zip(round).for_each(|(times, time)| times.push(time));
    }
    let [direct, socat, iopkit] = times.map(median);
    println!("median round trip: direct {direct:.1} µs, socat {socat:.1} µs, iopkit {iopkit:.1} µs");
    println!("iopkit adds {:.2} times the delay that socat adds", (iopkit - direct) / (socat - direct));
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["server", address] => serve(TcpListener::bind(address)?),
        ["client", address, file] => {
            std::fs::write(file, measure(address)?.to_string())?;
            println!("finished");
            Ok(())
        }
        _ => compare(),
    }
}
