//! The one result type that every command returns, and a renderer for each output format.
//!
//! Names, labels and source lines come from users' files and from the wire. Every renderer keeps
//! them as text.

mod chart;
mod escape;
pub mod html;
pub mod json;
pub mod junit;
pub mod markdown;
mod report;
pub mod sarif;
pub mod svg;
pub mod terminal;

pub use escape::{printable, printable_lines};
pub use report::*;

/// The comment that names iopkit as the generator of a file.
pub const SIGNATURE: &str = "Written by iopkit";

/// Such as "12,000".
pub fn grouped(count: usize) -> String {
    let mut digits = count.to_string();
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

/// A number with its noun, such as "1 test" or "12,000 tests".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}
