//! Links between the ports of model files, written `P=Q` or `P=Q:FAULT,FAULT`.

use std::collections::HashSet;

use iopkit_ir::{Link, LinkFaults, Vocabulary};

use super::error::{LinkError, SystemError};

pub fn parse_links(texts: &[String], vocabulary: &Vocabulary) -> Result<Vec<Link>, SystemError> {
    let mut linked_ports = HashSet::new();
    let mut parse_new_link = |text: &str| {
        let link = parse_link(text, vocabulary)?;
        match link.ends.iter().find(|&end| !linked_ports.insert(end.clone())) {
            Some((_, port)) => Err(LinkError::DuplicatePort { port: port.to_string() }),
            None => Ok(link),
        }
    };
    texts
        .iter()
        .map(|text| {
            parse_new_link(text).map_err(|source| SystemError::InvalidLink { link: text.clone(), source })
        })
        .collect()
}

fn parse_link(text: &str, vocabulary: &Vocabulary) -> Result<Link, LinkError> {
    let (left, right) = text.split_once('=').ok_or(LinkError::Syntax)?;
    let (right, fault_names) =
        right.rsplit_once(':').filter(|_| vocabulary.port(right.trim()).is_err()).unwrap_or((right, ""));
    let mut faults = LinkFaults::default();
    for name in fault_names.split(',').map(str::trim).filter(|name| !name.is_empty()) {
        match name {
            "lossy" => faults.lossy = true,
            "duplicating" => faults.duplicating = true,
            "reordering" => faults.reordering = true,
            "udp" => (faults.lossy, faults.duplicating, faults.reordering) = (true, true, true),
            _ => return Err(LinkError::UnknownFault { name: name.to_owned() }),
        }
    }
    Ok(Link { ends: [vocabulary.port(left.trim())?, vocabulary.port(right.trim())?], faults })
}
