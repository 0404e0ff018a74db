//! Makes whole messages from the few fields that a specification gives and from earlier messages.

use iopkit_ir::{Message, Value};

use super::decode::after_cookie;
use super::head::{Head, Start, split_unquoted, uri};
use super::{BAD_LENGTH, BAD_SEQUENCE, MAGIC_COOKIE, NAMED_METHODS, SHORT_BODY};
use crate::fields::Fields;
use crate::{Addresses, CodecError, Transport};

const SDP: &str = "application/sdp";
const ALLOWED_METHODS: &str = "INVITE, ACK, CANCEL, BYE, OPTIONS";

/// `earlier` holds the connection's messages, latest first, each with whether the simulated party sent it.
pub fn message<'a>(
    message: &Message,
    earlier: impl Iterator<Item = (bool, Head<'a>)>,
    at: Addresses,
    transport: Transport,
) -> Result<String, CodecError> {
    let fields = Fields(message);
    let breaks_line =
        |value: &Value| value.as_bytes().is_some_and(|bytes| memchr::memchr2(b'\r', b'\n', bytes).is_some());
    if message.fields.iter().any(|(_, value)| breaks_line(value)) {
        return Err(fields.error("a header cannot hold a line break"));
    }
    let call = fields.text("call");
    let earlier =
        earlier.filter(|(_, head)| head.value("Call-ID").is_none_or(|id| Some(id) == call.as_deref()));
    let by_name = NAMED_METHODS.contains(&message.name()).then(|| message.name().to_string());
    let method = by_name.or(fields.text("method")).ok_or_else(|| fields.error("it needs a `method`"))?;
    let mut builder = MessageBuilder { fields, earlier: earlier.collect(), at, transport, rows: Vec::new() };
    let start =
        if message.name() == "RESPONSE" { builder.response(&method)? } else { builder.request(&method)? };
    Ok(builder.finish(start, &method))
}

struct MessageBuilder<'a, 'b> {
    fields: Fields<'a>,
    earlier: Vec<(bool, Head<'b>)>,
    at: Addresses,
    transport: Transport,
    rows: Vec<(&'static str, String)>,
}

/// Where a request goes, and between whom.
struct Addressing {
    target: String,
    routes: Vec<String>,
    from: String,
    to: String,
}

impl<'b> MessageBuilder<'_, 'b> {
    fn request(&mut self, method: &str) -> Result<String, CodecError> {
        let fields = self.fields;
        let Addressing { mut target, routes, from, to } = self.addressing(method);
        if let Some((scheme, (_, rest))) = fields.text("scheme").zip(target.split_once(':')) {
            target = format!("{scheme}:{rest}");
        }
        self.own_vias(self.at.local)?;
        self.add("Max-Forwards", fields.number("hops", 16, 70)?);
        routes.into_iter().for_each(|route| self.add("Route", route));
        self.identify(&from, &to, fields.text("seq_method").as_deref().unwrap_or(method))?;
        for (field, header) in
            [("require", "Require"), ("proxy_require", "Proxy-Require"), ("expires", "Expires")]
        {
            self.rows.extend(fields.text(field).map(|value| (header, value)));
        }
        if method == "INVITE" {
            self.add("Allow", ALLOWED_METHODS);
        }
        Ok(format!("{method} {} {}", fields.text("uri").unwrap_or(target), self.version()))
    }

    fn addressing(&self, method: &str) -> Addressing {
        let value = |head: &Head, header| head.value(header).unwrap_or("").to_owned();
        // A CANCEL, the ACK of a refusal and a retransmission go where the transaction's first request went.
        let first =
            self.transaction(true, if matches!(method, "CANCEL" | "ACK") { "INVITE" } else { method });
        if let Some(head @ Head { start: Start::Request { uri, .. }, .. }) = first {
            let routes = head.items("Route").map(str::to_owned).collect();
            return Addressing {
                target: (*uri).to_owned(),
                routes,
                from: value(head, "From"),
                to: value(head, "To"),
            };
        }
        let remote_tag = self.fields.text("to_tag");
        let mut dialog = self.earlier.iter().filter(|(own, _)| !own).filter_map(|(_, head)| {
            let (local, remote) = match head.start {
                Start::Request { method: "INVITE", .. } => ("To", "From"),
                Start::Response { code: 101..300, .. } if head.sequence()?.1 == "INVITE" => ("From", "To"),
                _ => return None,
            };
            (head.tag(remote)? == remote_tag.as_deref()?).then_some((head, local, remote))
        });
        let default_target = format!("sip:callee@{}", self.at.peer);
        let contact = dialog.clone().find_map(|(head, ..)| head.items("Contact").next());
        let routed = dialog.clone().rfind(|(head, ..)| head.value("Record-Route").is_some());
        let Some((head, local, remote)) = routed.or(dialog.next_back()) else {
            let from = format!("<sip:caller@{}>", self.at.local);
            return Addressing {
                to: format!("<{default_target}>"),
                target: default_target,
                routes: Vec::new(),
                from,
            };
        };
        let mut routes: Vec<_> = head.items("Record-Route").map(str::to_owned).collect();
        if local == "From" {
            routes.reverse();
        }
        let target = contact.map_or(default_target, |contact| uri(contact).to_owned());
        Addressing { target, routes, from: value(head, local), to: value(head, remote) }
    }

    fn response(&mut self, method: &str) -> Result<String, CodecError> {
        let fields = self.fields;
        let code = fields.number("code", 10, 200)?;
        let request = self.transaction(false, method);
        let copied = |header| -> Vec<_> {
            request.iter().flat_map(|head| head.items(header)).map(|item| (header, item.to_owned())).collect()
        };
        let (vias, record_routes) = (copied("Via"), copied("Record-Route"));
        let party =
            |header, default| request.and_then(|head| head.value(header)).map_or(default, str::to_owned);
        let from = party("From", format!("<sip:caller@{}>", self.at.peer));
        let to = party("To", format!("<sip:callee@{}>", self.at.local));
        if vias.is_empty() {
            self.own_vias(self.at.peer)?;
        }
        self.rows.extend(vias);
        if (101..300).contains(&code) {
            self.rows.extend(record_routes);
        }
        self.identify(&from, &to, method)?;
        self.rows.extend(fields.text("unsupported").map(|tags| ("Unsupported", tags)));
        let challenge = if code == 407 { "Proxy-Authenticate" } else { "WWW-Authenticate" };
        let flagged = [
            ("allow", "Allow", ALLOWED_METHODS),
            ("accept", "Accept", SDP),
            ("retry_after", "Retry-After", "1"),
            ("challenge", challenge, "Digest realm=\"iopkit\", nonce=\"0123456789abcdef\""),
        ];
        for (_, header, value) in flagged.into_iter().filter(|(field, ..)| fields.flag(field)) {
            self.add(header, value);
        }
        Ok(format!("{} {code} {}", self.version(), reason_phrase(code)))
    }

    /// The request with the message's branch and this method, which the simulated party sent or received.
    fn transaction(&self, sent: bool, method: &str) -> Option<&Head<'b>> {
        let branch = self.fields.text("branch");
        let found = self.earlier.iter().find(|(own, head)| {
            *own == sent
                && matches!(head.start, Start::Request { method: earlier, .. } if earlier == method)
                && head.branch().and_then(after_cookie) == branch.as_deref()
        });
        found.map(|(_, head)| head)
    }

    fn own_vias(&mut self, sent_by: std::net::SocketAddr) -> Result<(), CodecError> {
        let branch =
            self.fields.text("branch").ok_or_else(|| self.fields.error("a message needs a `branch`"))?;
        let cookie = if *self.fields.0.get("cookie") == Value::Bool(false) { "" } else { MAGIC_COOKIE };
        let transport = self.transport.name().to_ascii_uppercase();
        for branch in std::iter::once(branch).chain(self.fields.text("previous")) {
            self.add("Via", format!("SIP/2.0/{transport} {sent_by};branch={cookie}{branch}"));
        }
        Ok(())
    }

    fn identify(&mut self, from: &str, to: &str, method: &str) -> Result<(), CodecError> {
        let fields = self.fields;
        for (header, value, field) in [("From", from, "from_tag"), ("To", to, "to_tag")] {
            let is_tag = |part: &&str| {
                part.split('=').next().is_some_and(|key| key.trim().eq_ignore_ascii_case("tag"))
            };
            let mut parts: Vec<_> =
                split_unquoted(value, b';').filter(|part| !is_tag(part)).map(str::to_owned).collect();
            parts.extend(fields.text(field).map(|tag| format!("tag={tag}")));
            self.add(header, parts.join(";"));
        }
        self.rows.extend(fields.text("call").map(|call| ("Call-ID", call)));
        match fields.text("flaw").as_deref() {
            Some(BAD_SEQUENCE) => self.add("CSeq", method),
            _ => self.add("CSeq", format!("{} {method}", fields.number("seq", 32, 1)?)),
        }
        Ok(())
    }

    fn version(&self) -> String {
        format!("SIP/{}", self.fields.text("version").as_deref().unwrap_or("2.0"))
    }

    fn add(&mut self, header: &'static str, value: impl ToString) {
        self.rows.push((header, value.to_string()));
    }

    fn finish(mut self, start: String, method: &str) -> String {
        let fields = self.fields;
        let makes_dialog =
            method == "INVITE" && fields.0.get("code").as_int().is_none_or(|code| (101..300).contains(&code));
        if fields.0.get("contact").as_bool().unwrap_or(makes_dialog) {
            let parameters = if self.transport == Transport::Tcp { ";transport=tcp" } else { "" };
            self.add("Contact", format!("<sip:iopkit@{}{parameters}>", self.at.local));
        }
        let media_type = fields.text("body");
        let body = match media_type.as_deref() {
            None => String::new(),
            Some(SDP) => self.session_description(),
            Some(_) => "iopkit\r\n".to_owned(),
        };
        self.rows.extend(media_type.filter(|name| !name.is_empty()).map(|name| ("Content-Type", name)));
        match fields.text("flaw").as_deref() {
            Some(SHORT_BODY) => self.add("Content-Length", body.len() + 100),
            Some(BAD_LENGTH) => self.add("Content-Length", "-1"),
            _ => self.add("Content-Length", body.len()),
        }
        let missing = fields.text("missing");
        let rows = self.rows.iter().filter(|(header, _)| Some(*header) != missing.as_deref());
        let rows: String = rows.map(|(header, value)| format!("{header}: {value}\r\n")).collect();
        format!("{start}\r\n{rows}\r\n{body}")
    }

    /// PCMU on the discard port. The answer to a re-INVITE is inactive, which fits whichever direction a
    /// call on hold offers.
    fn session_description(&self) -> String {
        let answers_again = self.transaction(false, "INVITE").is_some_and(|head| head.tag("To").is_some());
        let direction = if answers_again { "inactive" } else { "sendrecv" };
        let ip = self.at.local.ip();
        let address = format!("IN IP{} {ip}", if ip.is_ipv4() { 4 } else { 6 });
        format!(
            "v=0\r\no=iopkit 1 1 {address}\r\ns=-\r\nc={address}\r\nt=0 0\r\n\
             m=audio 9 RTP/AVP 0\r\na=rtpmap:0 PCMU/8000\r\na={direction}\r\n"
        )
    }
}

fn reason_phrase(code: u32) -> &'static str {
    match code {
        100 => "Trying",
        180 => "Ringing",
        481 => "Call/Transaction Does Not Exist",
        486 => "Busy Here",
        487 => "Request Terminated",
        491 => "Request Pending",
        0..200 => "Progress",
        200..300 => "OK",
        300..400 => "Moved",
        _ => "Refused",
    }
}
