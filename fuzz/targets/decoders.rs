//! Whole capture files, and each codec on its own with what it decodes given to its pack's monitor.
#![no_main]

use std::time::Duration;

use iopkit_fuzz::PACKS;
use iopkit_interop::monitor::{Monitor, Observation};
use iopkit_wire::{Side, Transport};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // The last byte picks the pack, so that a file stays a file.
    let Some((&choice, bytes)) = input.split_last() else { return };
    let pack = &PACKS[usize::from(choice) % PACKS.len()];
    if matches!(bytes, [0x0A, 0x0D, ..] | [_, _, 0xB2, 0xA1, ..]) {
        return pack.judge_capture(input);
    }
    let mut connection =
        pack.protocol.connection(if choice & 4 == 0 { Transport::Tcp } else { Transport::Udp }, 1);
    let mut monitor = Monitor::new(&pack.system, Observation::Capture);
    monitor.mark_gap(iopkit_ir::ConnectionId(1));
    // The sides take turns at each 0xFE, a second apart. Long inputs would only slow the search.
    for (second, piece) in (0..).zip(bytes[..bytes.len().min(600)].split(|&byte| byte == 0xFE)) {
        let from = if second % 2 == 0 { Side::Client } else { Side::Server };
        let observe = |_: &[u8], message: Option<_>| {
            if let Some(message) = message {
                pack.observe_message(&mut monitor, from, Duration::from_secs(second), message);
            }
        };
        connection.feed(from, piece, observe).unwrap();
    }
    monitor.finish(Duration::from_secs(1000));
});
