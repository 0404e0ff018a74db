//! Specifications in the `.iop` language, as machines and under the monitor.

mod bad_input;
mod expressions;
mod limits;
mod machines;
mod monitor;
mod mutation;
mod naive;
mod observation;
pub mod support;
