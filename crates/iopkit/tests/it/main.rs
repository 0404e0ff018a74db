//! Tests of the command line, as users run it.

mod audit;
mod captures;
mod docs;
mod inert;
mod library;
mod live;
mod lsp;
mod models;
mod observation;
mod outputs;
mod packs;
mod released;
mod reports;
mod searches;
mod support;
mod systems;
mod usage;
