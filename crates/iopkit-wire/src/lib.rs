//! Codecs, which convert between a protocol's bytes and the messages of its specification.
//!
//! A [`CodecRegistry`] maps the `codec` setting of a `protocol` block to a [`CodecFactory`], which holds that codec's
//! parsed configuration. A [`Protocol`] creates a [`Connection`], with its own [`Codec`], for each connection.

mod codec;
mod codecs;
mod connection;
pub mod dissector;
mod error;
mod factory;
mod fields;
mod protocol;
mod recorder;
mod registry;
pub mod session;
mod settings;
mod transport;

pub use self::codec::{Codec, Decoded, ProbeConfidence};
pub use self::connection::Connection;
pub use self::error::{CodecError, DecoderProblem, SettingError};
pub use self::factory::{CodecFactory, CodecMode};
pub use self::protocol::Protocol;
pub use self::recorder::Recorder;
pub use self::registry::CodecRegistry;
pub use self::settings::Settings;
pub use self::transport::{Addresses, Side, Transport};
