//! Runs tshark to decode a capture, and converts its output to session events.

mod messages;
mod packet;
mod sessions;
mod types;

use std::io::{BufReader, Read};
use std::process::{Command, Stdio};

use iopkit_wire::dissector::DissectorMapping;

use self::packet::read_packets;
use self::sessions::SessionTable;
pub use self::types::{FieldTypes, collect_field_types};
use crate::error::{CaptureError, FileDamage};
use crate::flow::Context;

const MAX_ERROR_WORDS: usize = 40;

/// Returns why tshark could not read `input` to its end, if it could not. All sessions end with `input`.
pub fn decode_stream(
    mut input: impl Read + Send,
    mapping: &DissectorMapping,
    types: &FieldTypes,
    context: &mut Context,
) -> Result<Option<FileDamage>, CaptureError> {
    let mut child = build_command(mapping, context).spawn().map_err(CaptureError::TsharkSpawn)?;
    let (Some(mut stdin), Some(stdout), Some(mut stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three streams are piped");
    };
    let start = context.now();
    let (mut sessions, mut error_output) = (SessionTable::new(mapping, types, start), Vec::new());
    let (parse_result, copy_result) = std::thread::scope(|scope| {
        let copier = scope.spawn(move || std::io::copy(&mut input, &mut stdin));
        scope.spawn(|| stderr.read_to_end(&mut error_output));
        let mut output = BufReader::new(stdout);
        let parse_result =
            read_packets(&mut output, mapping, |layers| _ = sessions.add_packet(context, layers));
        // After a parse error, tshark must still be able to write, or it would never exit.
        let drain_result = std::io::copy(&mut output, &mut std::io::sink());
        (
            parse_result,
            drain_result.and(copier.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
        )
    });
    sessions.finish(context);
    if child.wait()?.success() {
        copy_result?;
        return Ok(parse_result
            .err()
            .map(|error| FileDamage::Other(format!("invalid output of tshark: {error}"))));
    }
    let error_output = String::from_utf8_lossy(&error_output);
    let message = error_output.find("tshark:").map_or(&*error_output, |start| &error_output[start..]);
    let message = message.split_whitespace().take(MAX_ERROR_WORDS).collect::<Vec<_>>().join(" ");
    if context.now() == start {
        Err(CaptureError::TsharkFailed { message })
    } else {
        Ok(Some(FileDamage::Other(message)))
    }
}

fn build_command(mapping: &DissectorMapping, context: &Context) -> Command {
    let detector = &context.state.detector;
    let mut command = Command::new("tshark");
    // A relative entry of PATH must not resolve in the current directory.
    command.current_dir("/");
    command.args(["-n", "-r", "-", "-T", "pdml", "-o", "tcp.reassemble_out_of_order:TRUE", "-Y"]);
    // This filter passes every frame, and makes tshark reject an unknown field name.
    command.arg(["frame"].into_iter().chain(mapping.iter_fields()).collect::<Vec<_>>().join(" || "));
    for transport in detector.protocol.transports() {
        for port in detector.selected_ports.iter().chain(detector.protocol.ports()) {
            command.arg("-d").arg(format!("{}.port=={port},{}", transport.name(), mapping.dissector));
        }
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}
