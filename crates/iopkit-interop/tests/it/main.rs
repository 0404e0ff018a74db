//! Each fast algorithm against a naive one, on seeded random systems.

mod check;
mod coverage;
mod criteria;
mod language;
mod naive;
mod purposes;
mod systems;
mod traces;
mod virtual_time;
