//! Tests of the codecs.

mod bad_input;
mod coap;
mod limits;
mod lines;
mod mqtt;
mod process;
mod registry;
mod sip;
mod support;
