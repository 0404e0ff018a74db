//! The built-in codecs.

mod coap;
mod lines;
mod mqtt;
pub mod process;
mod signature;
mod sip;
mod tshark;
mod unavailable;

use std::sync::Arc;

use crate::{CodecFactory, SettingError, Settings};

type Configure = fn(Settings) -> Result<Arc<dyn CodecFactory>, SettingError>;

pub const BUILTIN_CODECS: [(&str, Configure); 6] = [
    ("mqtt", |_| Ok(Arc::new(mqtt::MqttFactory))),
    ("coap", |_| Ok(Arc::new(coap::CoapFactory))),
    ("sip", |_| Ok(Arc::new(sip::SipFactory))),
    ("lines", |settings| Ok(Arc::new(lines::LinesFactory::from_settings(settings)?))),
    ("process", |settings| Ok(Arc::new(process::ProcessFactory::from_settings(settings)?))),
    ("tshark", |settings| Ok(Arc::new(tshark::TsharkFactory::from_settings(settings)?))),
];
