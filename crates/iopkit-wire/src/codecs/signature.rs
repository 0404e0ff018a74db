//! Finds the signature of a protocol in the bytes of another.

/// Whether `bytes` start an HTTP request that offers a WebSocket subprotocol whose name contains `subprotocol`.
pub fn offers_websocket(bytes: &[u8], subprotocol: &str) -> bool {
    bytes.starts_with(b"GET ")
        && String::from_utf8_lossy(bytes).to_ascii_lowercase().lines().any(|line| {
            line.strip_prefix("sec-websocket-protocol:").is_some_and(|names| names.contains(subprotocol))
        })
}

pub fn contains_bytes(bytes: &[u8], needle: &[u8]) -> bool {
    memchr::memmem::find(bytes, needle).is_some()
}
