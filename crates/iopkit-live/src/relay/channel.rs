//! The relay's end of one connection with one party.

use std::io::Read;
use std::net::{Shutdown, SocketAddr, TcpStream, UdpSocket};
use std::sync::Arc;

use crate::process::poll::{PollSet, ReadySet, would_block, write_nonblocking};

pub(super) enum Channel {
    /// The party is simulated, or its connection is not open.
    Absent,
    Stream(Stream),
    Datagrams {
        socket: Arc<UdpSocket>,
        party: SocketAddr,
    },
}

pub(super) struct Stream {
    socket: TcpStream,
    unsent: Vec<u8>,
    /// Shut down the write half once `unsent` is empty.
    is_closing: bool,
    is_eof: bool,
    is_unacknowledged: bool,
}

impl Stream {
    pub fn new(socket: TcpStream) -> std::io::Result<Self> {
        socket.set_nonblocking(true)?;
        socket.set_nodelay(true)?;
        Ok(Self { socket, unsent: Vec::new(), is_closing: false, is_eof: false, is_unacknowledged: false })
    }

    pub fn register<'a>(&'a self, poll_set: &mut PollSet<'a>) {
        if !self.is_eof {
            poll_set.add_reader(&self.socket);
        }
        if !self.unsent.is_empty() {
            poll_set.add_writer(&self.socket);
        }
    }

    /// Returns the number of bytes read, or `None` if the read would block. Returns 0 once, for a FIN or a
    /// reset.
    pub fn read(&mut self, ready: &ReadySet, buffer: &mut [u8]) -> Option<usize> {
        ready.contains(&self.socket).then(|| self.flush())?;
        let length = match self.socket.read(buffer) {
            _ if self.is_eof => return None,
            Err(error) if would_block(&error) => return None,
            result => result.unwrap_or(0),
        };
        (self.is_eof, self.is_unacknowledged) = (length == 0, length > 0);
        Some(length)
    }

    pub fn acknowledge(&mut self) {
        if std::mem::take(&mut self.is_unacknowledged) {
            #[cfg(target_os = "linux")]
            let _ = std::os::linux::net::TcpStreamExt::set_quickack(&self.socket, true);
        }
    }

    fn flush(&mut self) {
        write_nonblocking(&self.socket, &mut self.unsent);
        if self.unsent.is_empty() && std::mem::take(&mut self.is_closing) {
            // It fails only if the party has closed already.
            let _ = self.socket.shutdown(Shutdown::Write);
        }
    }
}

impl Channel {
    pub fn send(&mut self, bytes: &[u8]) {
        match self {
            Self::Absent => {}
            Self::Stream(stream) => {
                stream.unsent.extend_from_slice(bytes);
                stream.flush();
            }
            // Send errors are ignored: a party's exit is detected from its process.
            Self::Datagrams { socket, party } => drop(socket.send_to(bytes, *party)),
        }
    }

    pub fn close(&mut self) {
        if let Self::Stream(stream) = self {
            stream.is_closing = true;
            stream.flush();
        }
    }
}
