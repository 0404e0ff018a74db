//! Implementations of the shop protocol. The recipes start this test binary again to get them.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::sync::mpsc;
use std::thread;

use rustix::process::{Signal, getpid, kill_process};

#[test]
#[ignore = "a peer that other tests start"]
fn serve() {
    let Ok(peer) = std::env::var("SHOP_PEER") else { return };
    // The harness has left its line open.
    println!();
    match peer.split(' ').collect::<Vec<_>>()[..] {
        ["client", name, "tcp", address] => client(name, address),
        ["server", "unbound", ..] => {
            println!("listening");
            thread::park();
        }
        ["server", name, "tcp", address] => stream_server(name, address),
        ["server", name, "udp", address] => datagram_server(name, address),
        _ => panic!("there is no peer `{peer}`"),
    }
}

pub fn answer(name: &str, line: &str) -> Option<String> {
    println!("got {line}");
    let id: u32 = line.strip_prefix("ORDER ")?.parse().unwrap();
    match name {
        "mute" => None,
        // Only the first of its kind is killed.
        "killed" | "killed_then_wrong" if std::fs::File::create_new("../../was-killed").is_ok() => {
            kill_process(getpid(), Signal::KILL).ok().and(None)
        }
        "wrong" | "killed_then_wrong" => Some(format!("DONE {}\r\n", id + 1)),
        "tls" => Some("\x15\x03\x03\x00\x02\x02\x46".into()),
        "crashing" => {
            print!("out of stock");
            std::io::stdout().flush().unwrap();
            std::process::exit(7)
        }
        _ => Some(format!("DONE {id}\r\n")),
    }
}

fn stream_server(name: &str, address: &str) {
    let listener = TcpListener::bind(address).unwrap();
    println!("listening as process {}", std::process::id());
    if name == "flooding" {
        thread::spawn(|| while std::io::stderr().write_all(&[b'x'; 4096]).is_ok() {});
    }
    for stream in listener.incoming() {
        let stream = stream.unwrap();
        if name == "refusing" {
            continue;
        }
        for line in BufReader::new(&stream).lines().map_while(Result::ok) {
            let Some(answer) = answer(name, &line) else { continue };
            let flood = match name {
                "babbling" => answer.repeat(5000),
                "endless" => "x".repeat(1 << 16),
                _ => String::new(),
            };
            while !flood.is_empty() && (&stream).write_all(flood.as_bytes()).is_ok() {}
            (&stream).write_all(answer.as_bytes()).unwrap();
        }
    }
}

fn datagram_server(name: &str, address: &str) {
    let socket = UdpSocket::bind(address).unwrap();
    println!("listening");
    let mut buffer = [0; 100];
    while let Ok((length, source)) = socket.recv_from(&mut buffer) {
        if let Some(answer) = answer(name, String::from_utf8_lossy(&buffer[..length]).trim_end()) {
            socket.send_to(answer.as_bytes(), source).unwrap();
        }
    }
}

/// The forgetful one asks for no refund when DONE crosses its CANCEL, and calls the order done.
fn client(name: &str, address: &str) {
    let mut stream = TcpStream::connect(address).unwrap();
    let (sender, lines) = mpsc::channel();
    let sources: [Box<dyn std::io::Read + Send>; 2] =
        [Box::new(std::io::stdin()), Box::new(stream.try_clone().unwrap())];
    for source in sources {
        let sender = sender.clone();
        thread::spawn(move || {
            BufReader::new(source).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
    }
    drop(sender);
    println!(r#"{{"control": "ready"}}"#);
    let mut state = "idle";
    for line in lines {
        let stimulus: serde_json::Value = serde_json::from_str(&line).unwrap_or_default();
        if name == "restless" {
            std::mem::forget(Vec::from_iter((0..300).map(|_| TcpStream::connect(address))));
        }
        let mut send = |verb: &str| stream.write_all(format!("{verb} 4711\r\n").as_bytes()).unwrap();
        state = match (state, stimulus["event"].as_str().unwrap_or(&line)) {
            ("idle", "order") => {
                send("ORDER");
                "waiting"
            }
            ("waiting", "cancel") => {
                send("CANCEL");
                "cancelled"
            }
            ("cancelled", "DONE 4711") if name != "forgetful" => {
                send("REFUND");
                "over"
            }
            ("waiting" | "cancelled", "DONE 4711") => {
                println!(r#"{{"event": "done"}}"#);
                "over"
            }
            _ => state,
        };
    }
}
