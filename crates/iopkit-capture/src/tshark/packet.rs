//! Reads the packets of tshark's PDML output, which shows the protocol layer that each field belongs to.

use std::io::BufRead;
use std::net::SocketAddr;

use hashbrown::HashSet;
use iopkit_wire::dissector::DissectorMapping;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

/// The fields and protocols that are kept besides the mapped ones.
const FIXED_FIELDS: [&str; 18] = [
    "frame.number",
    "frame.time_relative",
    "icmp",
    "icmpv6",
    "ip.src",
    "ipv6.src",
    "ip.dst",
    "ipv6.dst",
    "tcp.srcport",
    "udp.srcport",
    "tcp.dstport",
    "udp.dstport",
    "tcp.flags",
    "tcp.analysis.lost_segment",
    "tcp.analysis.ack_lost_segment",
    "data.data",
    "_ws.short",
    "_ws.malformed",
];

/// A top-level protocol of a frame. A protocol with several messages in one frame has a layer for each.
pub struct Layer {
    pub name: String,
    /// The name and the value of each field that is kept, including the layer itself and its nested protocols.
    fields: Vec<(String, String)>,
}

pub fn list_occurrences<'a>(layers: &'a [Layer], field: &str) -> Vec<&'a str> {
    let fields = layers.iter().flat_map(|layer| &layer.fields);
    fields.filter(|(name, _)| name == field).map(|(_, value)| value.as_str()).collect()
}

pub fn has_field(layers: &[Layer], field: &str) -> bool {
    !list_occurrences(layers, field).is_empty()
}

/// Parses the innermost occurrence of the first of `fields` that is present.
pub fn parse_field<T: std::str::FromStr>(layers: &[Layer], fields: &[&str]) -> Option<T> {
    fields.iter().find_map(|field| list_occurrences(layers, field).pop())?.parse().ok()
}

/// Returns the source and the destination.
pub fn parse_addresses(layers: &[Layer]) -> Option<[SocketAddr; 2]> {
    let parse_address = |ip: [&str; 2], port: [&str; 2]| {
        Some(SocketAddr::new(parse_field(layers, &ip)?, parse_field(layers, &port)?))
    };
    let source = parse_address(["ip.src", "ipv6.src"], ["tcp.srcport", "udp.srcport"])?;
    Some([source, parse_address(["ip.dst", "ipv6.dst"], ["tcp.dstport", "udp.dstport"])?])
}

/// Calls `emit` with the layers of each packet in `input`.
pub fn read_packets(
    input: impl BufRead,
    mapping: &DissectorMapping,
    mut emit: impl FnMut(&[Layer]),
) -> Result<(), quick_xml::Error> {
    let kept_fields: HashSet<_> = mapping.iter_fields().chain(FIXED_FIELDS).collect();
    let (mut reader, mut buffer) = (Reader::from_reader(input), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    let (mut layers, mut depth) = (Vec::new(), 0);
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer)? {
            Event::Start(element) => {
                depth += 1;
                let Some(name) = element.try_get_attribute("name")? else { continue };
                // The elements `pdml` and `packet` enclose each layer.
                if depth == 3 {
                    layers.push(Layer { name: name.value.to_string(), fields: Vec::new() });
                }
                if let Some(layer) = layers.last_mut().filter(|_| kept_fields.contains(&*name.value)) {
                    layer.fields.push((name.value.into_owned(), read_value(&element)?));
                }
            }
            Event::End(_) => {
                depth -= 1;
                if depth == 1 {
                    emit(&std::mem::take(&mut layers));
                }
            }
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

/// Returns a field's value as `tshark -T fields` prints it.
fn read_value(element: &BytesStart) -> Result<String, quick_xml::Error> {
    let read_attribute = |name: &str| -> Result<String, quick_xml::Error> {
        let Some(attribute) = element.try_get_attribute(name)? else { return Ok(String::new()) };
        Ok(attribute.normalized_value(XmlVersion::Implicit1_0)?.into_owned())
    };
    let (shown, hex) = (read_attribute("show")?, read_attribute("value")?);
    // PDML separates the bytes of a byte string with colons. The label of a hardware address has them too.
    let is_byte_string = shown.replace(':', "") == hex && !read_attribute("showname")?.contains(&shown);
    Ok(if is_byte_string { hex } else { shown })
}
