//! The JSON file of an audit's baseline.

use std::io::{self, Write};

use iopkit_audit::Baseline;
use iopkit_report::SIGNATURE;
use iopkit_report::json::SavedFormat;
use serde::Serialize;

const FORMAT: SavedFormat = SavedFormat { format: "iopkit-audit-baseline", version: 1 };

#[derive(Serialize)]
struct BaselineFile<'a> {
    comment: &'a str,
    #[serde(flatten)]
    baseline: &'a Baseline,
}

pub fn parse_baseline(text: &str) -> serde_json::Result<Baseline> {
    FORMAT.read(text)
}

pub fn write_baseline(baseline: &Baseline, out: &mut dyn Write) -> io::Result<()> {
    FORMAT.write(&BaselineFile { comment: SIGNATURE, baseline }, out)
}
