use iopkit_ir::{Message, Value};

use super::head::{Head, Start, parameter, split_unquoted, uri};
use super::{BAD_SEQUENCE, MAGIC_COOKIE, NAMED_METHODS};
use crate::fields::create_message;

/// RFC 3261, 8.1.1. A response needs all but the last.
const MANDATORY: [&str; 6] = ["Via", "From", "To", "Call-ID", "CSeq", "Max-Forwards"];

pub fn message(head: &Head, body: &[u8], flaw: Option<&str>) -> Message {
    let sequence = head.sequence();
    let number = |header| head.value(header).and_then(|value| value.parse::<u32>().ok()).map(i64::from);
    let has = |header| head.value(header).is_some();
    let list =
        |header| Some(head.items(header).collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty());
    let (message, version, mandatory) = match head.start {
        Start::Request { method, version, .. } => {
            let name = NAMED_METHODS.into_iter().find(|name| *name == method).unwrap_or("OTHER");
            (create_message(name, 27).with("method", method), version, &MANDATORY[..])
        }
        Start::Response { code, version } => {
            let message = create_message("RESPONSE", 23).with("code", i64::from(code));
            (message.with("method", sequence.map(|(_, method)| method)), version, &MANDATORY[..5])
        }
    };
    let mut branches = head.items("Via").map(|via| transaction(via, sequence));
    let media_type = head.value("Content-Type").and_then(|value| split_unquoted(value, b';').next());
    let media_type = (!body.trim_ascii().is_empty()).then(|| media_type.unwrap_or("").to_ascii_lowercase());
    let message = message
        .with("seq", sequence.map(|(number, _)| i64::from(number)))
        .with("branch", branches.next())
        .with("previous", branches.next())
        .with("call", head.value("Call-ID"))
        .with("from_tag", head.tag("From"))
        .with("to_tag", head.tag("To"))
        .with("vias", head.items("Via").count() as i64)
        .with("from", head.value("From").map(address))
        .with("to", head.value("To").map(address))
        .with("contact", has("Contact"))
        .with("record_routes", head.items("Record-Route").count() as i64)
        .with("body", media_type.as_deref())
        .with("version", version)
        .with("missing", mandatory.iter().copied().find(|header| !has(header)))
        .with("flaw", flaw.or((has("CSeq") && sequence.is_none()).then_some(BAD_SEQUENCE)));
    let Start::Request { method, uri, .. } = head.start else {
        return message
            .with("allow", has("Allow"))
            .with("accept", has("Accept") || has("Accept-Encoding") || has("Accept-Language"))
            .with("unsupported", list("Unsupported").as_deref())
            .with("challenge", has("WWW-Authenticate") || has("Proxy-Authenticate"))
            .with("retry_after", has("Retry-After"));
    };
    let message = message
        .with("uri", uri)
        .with("scheme", uri.split(':').next().unwrap_or(uri).to_ascii_lowercase().as_str())
        .with("seq_method", sequence.map(|(_, method)| method).filter(|named| *named != method))
        .with("cookie", head.branch().is_some_and(|branch| after_cookie(branch).is_some()))
        .with("hops", number("Max-Forwards"))
        .with("routes", head.items("Route").count() as i64)
        .with("require", list("Require").as_deref())
        .with("proxy_require", list("Proxy-Require").as_deref())
        .with("expires", number("Expires"));
    let digests = list_digest_responses(head);
    if digests.is_empty() { message } else { message.with("digest_responses", Value::List(digests.into())) }
}

/// Returns the `response` parameter of each set of credentials (RFC 3261, 25.1).
fn list_digest_responses(head: &Head) -> Vec<Value> {
    let parameters = head.items("Authorization").chain(head.items("Proxy-Authorization"));
    let responses = parameters.filter_map(|parameter| {
        let (name, value) = parameter.split_once('=')?;
        // The scheme precedes the first parameter.
        let is_response = name.split_ascii_whitespace().next_back()?.eq_ignore_ascii_case("response");
        is_response.then(|| value.trim_ascii().trim_matches('"').into())
    });
    responses.collect()
}

pub fn after_cookie(branch: &str) -> Option<&str> {
    let (cookie, rest) = branch.split_at_checked(MAGIC_COOKIE.len())?;
    cookie.eq_ignore_ascii_case(MAGIC_COOKIE).then_some(rest)
}

/// What tells a transaction from the others of its call. An RFC 2543 branch does not do so by itself.
fn transaction(via: &str, sequence: Option<(u32, &str)>) -> Value {
    let branch = parameter(via, "branch").unwrap_or("");
    match after_cookie(branch).filter(|unique| !unique.is_empty()) {
        Some(unique) => unique.into(),
        None => format!("{branch}/{}", sequence.map_or(0, |(number, _)| number)).as_str().into(),
    }
}

/// The user and host of a From or To value. Equal URIs may spell their parameters differently.
fn address(value: &str) -> Value {
    let uri = uri(value);
    uri.split([';', '?']).next().unwrap_or(uri).to_ascii_lowercase().as_str().into()
}
