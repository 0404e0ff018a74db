//! From text to a syntax tree, with recovery after errors.

pub mod ast;
mod declarations;
mod expressions;
mod lexer;
mod parser;
mod roles;

pub use parser::parse;
