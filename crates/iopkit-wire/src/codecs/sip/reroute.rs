//! Keeps SIP on the relay: responses follow Via, and later requests follow Contact and Record-Route.

use std::net::SocketAddr;

use super::head::{self, name_and_value};

const ROUTING_HEADERS: [&str; 4] = ["Via", "Contact", "Record-Route", "Route"];

pub fn message(bytes: &[u8], replacements: &[(SocketAddr, SocketAddr)]) -> Option<Vec<u8>> {
    let (head, body) = bytes.split_at(head::length(bytes)?);
    let mut pairs = Vec::new();
    for (old, new) in replacements {
        pairs.push((old.to_string(), new.to_string()));
        pairs.push((format!("rport={}", old.port()), format!("rport={}", new.port())));
        if old.ip() != new.ip() {
            pairs.push((format!("received={}", old.ip()), format!("received={}", new.ip())));
        }
    }
    let is_routing_header = |row: &[u8]| {
        name_and_value(&String::from_utf8_lossy(row))
            .is_some_and(|(name, _)| ROUTING_HEADERS.iter().any(|header| header.eq_ignore_ascii_case(name)))
    };
    let (mut rerouted, mut rest) = (Vec::with_capacity(bytes.len()), head);
    while !rest.is_empty() {
        let row;
        (row, rest) = rest.split_at(head::measure_row(rest));
        let is_start_line = rerouted.is_empty();
        if is_start_line || is_routing_header(row) {
            replace_pairs(row, &pairs, &mut rerouted);
        } else {
            rerouted.extend(row);
        }
    }
    (rerouted != head).then(|| [&rerouted, body].concat())
}

/// Replaces all `pairs` in one pass, and never a part of a longer number.
fn replace_pairs(mut rest: &[u8], pairs: &[(String, String)], output: &mut Vec<u8>) {
    let is_digit = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_digit);
    while let [first, tail @ ..] = rest {
        let found = pairs.iter().find_map(|(old, new)| Some((rest.strip_prefix(old.as_bytes())?, new)));
        match found.filter(|(after, _)| !is_digit(after.first()) && !is_digit(output.last())) {
            Some((after, new)) => {
                output.extend(new.as_bytes());
                rest = after;
            }
            None => {
                output.push(*first);
                rest = tail;
            }
        }
    }
}
