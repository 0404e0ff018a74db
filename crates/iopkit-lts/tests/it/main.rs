//! Each fast algorithm against a naive one on seeded random graphs, and the model file formats.

mod aut;
mod bisimulation;
mod constructions;
mod dot;
mod inclusion;
mod naive;
mod random;
mod spelling;
