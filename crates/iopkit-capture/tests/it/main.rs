//! Tests of decoding and judging captures.

mod bad_input;
mod detection;
mod frames;
mod incremental;
mod limits;
mod omissions;
mod selection;
mod sessions;
mod support;
mod tcp;
mod tshark;
