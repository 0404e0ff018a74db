//! A broker that misbehaves on purpose: rumqttd, but each PUBACK has the wrong packet identifier.
//! `careless HOST:PORT`

use std::error::Error;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

const PUBACK: u8 = 0x40;

fn read_packet(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut packet = vec![0; 2];
    stream.read_exact(&mut packet)?;
    while packet[packet.len() - 1] & 0x80 != 0 {
        let mut byte = [0];
        stream.read_exact(&mut byte)?;
        packet.extend(byte);
    }
    let length = packet[1..].iter().rev().fold(0, |length, byte| length << 7 | u64::from(byte & 0x7f));
    stream.take(length).read_to_end(&mut packet)?;
    Ok(packet)
}

fn serve(mut client: TcpStream, mut broker: TcpStream) -> io::Result<()> {
    let (mut requests, mut forwarded) = (client.try_clone()?, broker.try_clone()?);
    thread::spawn(move || {
        io::copy(&mut requests, &mut forwarded).ok();
        forwarded.shutdown(Shutdown::Write)
    });
    while let Ok(mut packet) = read_packet(&mut broker) {
        if let [PUBACK, _, high, _] = &mut packet[..] {
            *high ^= 0x40;
        }
        client.write_all(&packet)?;
    }
    client.shutdown(Shutdown::Both)
}

fn main() -> Result<(), Box<dyn Error>> {
    let address = std::env::args().nth(1).ok_or("usage: careless HOST:PORT")?;
    let inner = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let broker = thread::spawn(move || iopkit_mqtt_peers::run_rumqttd(&inner.to_string()).is_ok());
    while TcpStream::connect(inner).is_err() && !broker.is_finished() {
        thread::sleep(Duration::from_millis(2));
    }
    for client in TcpListener::bind(address)?.incoming() {
        let (client, broker) = (client?, TcpStream::connect(inner)?);
        thread::spawn(move || serve(client, broker));
    }
    Ok(())
}
