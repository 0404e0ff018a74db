//! The `protocol` block of a specification: a configured codec, with its transports and ports.

use std::path::Path;
use std::sync::Arc;

use iopkit_ir::{ConnectionId, Message, Text};

use crate::codecs::process::ProcessFactory;
use crate::registry::format_alternatives;
use crate::{
    CodecError, CodecFactory, CodecMode, CodecRegistry, Connection, SettingError, Settings, Transport,
};

#[derive(Clone)]
pub struct Protocol {
    factory: Arc<dyn CodecFactory>,
    transports: Vec<Transport>,
    ports: Vec<u16>,
    version_systems: Vec<(Text, Text)>,
}

impl Protocol {
    /// Parses a `protocol` block that names a built-in codec.
    pub fn from_settings(block: &Message) -> Result<Self, SettingError> {
        Self::from_registry(&CodecRegistry::default(), block)
    }

    /// Parses a `protocol` block that names a codec of `registry`.
    pub fn from_registry(registry: &CodecRegistry, block: &Message) -> Result<Self, SettingError> {
        let settings = Settings::new(block);
        let factory = registry.create_factory(settings)?;
        Ok(Self {
            transports: parse_transports(settings, factory.transports())?,
            ports: settings
                .parse_list("ports", "a list of port numbers", |port| u16::try_from(port.as_int()?).ok())?,
            version_systems: parse_version_systems(settings, factory.versions())?,
            factory,
        })
    }

    pub fn factory(&self) -> &dyn CodecFactory {
        &*self.factory
    }

    /// The transport of live runs.
    pub fn transport(&self) -> Transport {
        self.transports[0]
    }

    /// The transports on which the protocol is detected in captures.
    pub fn transports(&self) -> &[Transport] {
        &self.transports
    }

    /// The servers' usual ports.
    pub fn ports(&self) -> &[u16] {
        &self.ports
    }

    /// Pairs of a system's name and a protocol version that it describes, other than the codec's default version.
    pub fn version_systems(&self) -> &[(Text, Text)] {
        &self.version_systems
    }

    /// The command that the specification suggests, if its codec is an external program. Only
    /// [`Protocol::start_decoder`] runs a command.
    pub fn declared_decoder(&self) -> Option<&[String]> {
        self.factory.declared_command()
    }

    /// Starts `command` in `directory`, and replaces the codec with that external decoder.
    pub fn start_decoder(&mut self, command: &[String], directory: &Path) -> Result<(), CodecError> {
        self.factory = Arc::new(ProcessFactory::start(command, directory)?);
        Ok(())
    }

    /// Creates a connection that decodes and encodes, whose messages get the [`ConnectionId`] `number`.
    pub fn connection(&self, transport: Transport, number: i64) -> Connection {
        Connection::new(
            self.factory.create_codec(transport, CodecMode::DecodeAndEncode),
            transport,
            ConnectionId(number),
        )
    }
}

fn parse_transports(settings: Settings, supported: &[Transport]) -> Result<Vec<Transport>, SettingError> {
    let mut transports = settings.parse_list("transport", r#""tcp", "udp" or a list of both"#, |value| {
        Transport::ALL.into_iter().find(|transport| value.as_text() == Some(transport.name()))
    })?;
    if transports.is_empty() {
        transports.extend(supported.first());
    }
    if transports.is_empty() || transports.iter().any(|transport| !supported.contains(transport)) {
        let names = format_alternatives(supported.iter().map(|transport| transport.name()));
        return Err(SettingError::new(
            "transport",
            format!("must be {names} for the codec {}", settings.get("codec")),
        ));
    }
    Ok(transports)
}

fn parse_version_systems(settings: Settings, supported: &[&str]) -> Result<Vec<(Text, Text)>, SettingError> {
    const SETTING: &str = "version_systems";
    let parse_entry = |(system, version): (&str, &[u8])| {
        let known = supported.iter().find(|known| known.as_bytes() == version).ok_or_else(|| {
            let (version, codec) = (String::from_utf8_lossy(version), settings.get("codec"));
            SettingError::new(
                SETTING,
                format!("names the version `{version}`, which the codec {codec} does not decode"),
            )
        })?;
        Ok((system.into(), Text::from(*known)))
    };
    settings.parse_definitions(SETTING)?.into_iter().map(parse_entry).collect()
}
