//! The relay socket that a party uses as its peer's address.

use std::net::{IpAddr, SocketAddr, TcpListener, UdpSocket};
use std::sync::Arc;

use iopkit_wire::Transport;

use crate::error::{IoContext, Result};

/// Lives as long as the party's process, which receives the address only at startup.
#[derive(Clone)]
pub(crate) struct Listener {
    pub(super) socket: Socket,
    address: SocketAddr,
}

#[derive(Clone)]
pub(super) enum Socket {
    Listener(Arc<TcpListener>),
    Datagram(Arc<UdpSocket>),
}

impl Listener {
    pub fn open(transport: Transport, host: IpAddr) -> Result<Self> {
        let (address, socket) = match transport {
            Transport::Tcp => {
                let listener = TcpListener::bind((host, 0)).context(describe_bind(host))?;
                listener.set_nonblocking(true).context(describe_bind(host))?;
                (listener.local_addr(), Socket::Listener(listener.into()))
            }
            Transport::Udp => {
                let socket = bind_udp_socket(host)?;
                (socket.local_addr(), Socket::Datagram(socket))
            }
        };
        Ok(Self { socket, address: address.context(describe_bind(host))? })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Discards the connections or datagrams left queued by an earlier test.
    pub(crate) fn drain(&self) {
        (0..1024).all(|_| match &self.socket {
            Socket::Listener(listener) => listener.accept().is_ok(),
            Socket::Datagram(socket) => socket.recv(&mut [0]).is_ok(),
        });
    }
}

pub(super) fn bind_udp_socket(host: IpAddr) -> Result<Arc<UdpSocket>> {
    let socket = UdpSocket::bind((host, 0)).context(describe_bind(host))?;
    socket.set_nonblocking(true).context(describe_bind(host))?;
    Ok(socket.into())
}

fn describe_bind(host: IpAddr) -> String {
    format!("open the relay on {host}")
}
