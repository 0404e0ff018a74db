//! Port allocation for child processes, and a probe for listening ports.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use iopkit_wire::Transport;

/// Below the ephemeral range, so that no outgoing connection takes a port before the child binds it.
const PORTS: Range<usize> = 12_000..32_000;

/// Starts at a random offset, so that concurrent iopkit processes rarely collide.
static NEXT_OFFSET: LazyLock<AtomicUsize> =
    LazyLock::new(|| AtomicUsize::new(fastrand::usize(..PORTS.len()) & !1));

/// Returns a port that is free for both TCP and UDP. Odd ports are skipped, because some programs bind the
/// next port for TLS.
pub(crate) fn allocate_port() -> io::Result<u16> {
    let next = || (PORTS.start + NEXT_OFFSET.fetch_add(2, Ordering::Relaxed) % PORTS.len()) as u16;
    let is_free = |&port: &u16| {
        let address = (Ipv4Addr::LOCALHOST, port);
        TcpListener::bind(address).is_ok() && UdpSocket::bind(address).is_ok()
    };
    std::iter::repeat_with(next).take(PORTS.len() / 2).find(is_free).ok_or(ErrorKind::AddrNotAvailable.into())
}

/// Whether a socket listens at `address`. The probe bypasses the relay, so the monitor does not observe it.
pub(crate) fn is_open(transport: Transport, from: IpAddr, address: SocketAddr) -> bool {
    match transport {
        Transport::Tcp => TcpStream::connect_timeout(&address, Duration::from_millis(500)).is_ok(),
        // A closed port refuses an empty datagram, and an open one ignores it.
        Transport::Udp => {
            let probe_result = UdpSocket::bind((from, 0)).and_then(|socket| {
                socket.connect(address)?;
                socket.set_read_timeout(Some(Duration::from_millis(5)))?;
                socket.send(&[])?;
                socket.recv(&mut [0])
            });
            probe_result.map_or_else(|error| error.kind() == ErrorKind::WouldBlock, |_| true)
        }
    }
}
