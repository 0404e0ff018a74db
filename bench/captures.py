"""Legal MQTT traffic of any length, as a pcap file."""

import struct
from collections.abc import Iterator
from pathlib import Path

PORT = 18831
SYN, ACK, PUSH = 0x02, 0x10, 0x08
CLIENT, BROKER = 0, 1
LOOPBACK = 0x7F000001


class Session:
    """One TCP connection, from a client address of its own."""

    def __init__(self, number: int) -> None:
        self.name = f"c{number}".encode()
        self.ends = [(LOOPBACK + 1 + number, 40000), (LOOPBACK, PORT)]
        self.sent = [0, 0]

    def frame(self, side: int, payload: bytes, flags: int = ACK | PUSH) -> bytes:
        (source, source_port), (target, target_port) = self.ends[side], self.ends[1 - side]
        tcp = struct.pack(
            "!HHIIBBHHH",
            source_port,
            target_port,
            self.sent[side],
            self.sent[1 - side],
            5 << 4,
            flags,
            65535,
            0,
            0,
        )
        ip = struct.pack("!BBHHHBBHII", 0x45, 0, 40 + len(payload), 0, 0x4000, 64, 6, 0, source, target)
        self.sent[side] += len(payload) + bool(flags & SYN)
        return bytes(12) + b"\x08\x00" + ip + tcp + payload

    def opening(self) -> list[bytes]:
        connect = b"\x00\x04MQTT\x04\x02\x00\x3c" + struct.pack("!H", len(self.name)) + self.name
        return [
            self.frame(CLIENT, b"", SYN),
            self.frame(BROKER, b"", SYN | ACK),
            self.frame(CLIENT, b"", ACK),
            self.frame(CLIENT, bytes([0x10, len(connect)]) + connect),
            self.frame(BROKER, b"\x20\x02\x00\x00"),
        ]

    def exchange(self, number: int) -> list[bytes]:
        """A PUBLISH at QoS 1 and its PUBACK."""
        packet_id = struct.pack("!H", number % 65535 + 1)
        publish = b"\x00\x07bench/t" + packet_id + b"%07d" % number
        return [
            self.frame(CLIENT, bytes([0x32, len(publish)]) + publish),
            self.frame(BROKER, b"\x40\x02" + packet_id),
        ]


def traffic(frames: int, session_count: int) -> Iterator[bytes]:
    """The sessions all open first, and then take turns."""
    sessions = [Session(number) for number in range(session_count)]
    for session in sessions:
        yield from session.opening()
    for turn in range((frames - 5 * session_count) // 2):
        yield from sessions[turn % session_count].exchange(turn // session_count)


def write(path: Path, frames: int, sessions: int) -> None:
    with path.open("wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))
        for number, frame in enumerate(traffic(frames, sessions)):
            file.write(struct.pack("<IIII", *divmod(20 * number, 1_000_000), len(frame), len(frame)) + frame)
