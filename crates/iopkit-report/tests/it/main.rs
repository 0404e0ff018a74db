//! Each output format, on one report that uses every part of the result type.

mod browser;
mod ci_formats;
mod drawings;
mod page;
mod samples;
mod terminal;
