//! A report as JUnit XML, in the dialect of Jenkins's `junit-10.xsd`.
//!
//! `quick-junit` always writes a `skipped` attribute on `testsuites`, which that schema rejects, so this module uses
//! `quick-xml` directly.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesComment, BytesDecl, BytesStart, BytesText, Event};

use crate::escape::{normalize_lines, printable, printable_lines};
use crate::terminal::plain_body;
use crate::{Entry, Outcome, Report, SIGNATURE};

/// Writes one suite for each pairing of implementations. INCONCLUSIVE is an `error`, so that a run
/// which settled nothing never shows green.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let title = format!("iopkit {}", report.command);
    let overall = Entry {
        name: title.clone(),
        outcome: report.verdict.outcome(),
        message: report.summary.clone(),
        details: report.notes.clone(),
        ..Entry::default()
    };
    let counted =
        report.results.iter().zip(report.counts()).filter_map(|(entry, counts)| counts.then_some(entry));
    let shows_verdict = counted.clone().any(|entry| entry.outcome >= overall.outcome);
    let entries: Vec<&Entry> = counted.chain((!shows_verdict).then_some(&overall)).collect();
    let mut suites: BTreeMap<String, Vec<&Entry>> = BTreeMap::new();
    for entry in &entries {
        suites.entry(entry.pairing().unwrap_or_else(|| title.clone())).or_default().push(entry);
    }
    let mut writer = Writer::new_with_indent(out, ' ', 2);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let comment = BytesComment::new(SIGNATURE).expect("SIGNATURE has no `--`");
    writer.write_event(Event::Comment(comment))?;
    let root = build_group_tag("testsuites", &title, &entries);
    writer.write_event(Event::Start(root.borrow()))?;
    let mut shared_bodies = HashMap::new();
    for (name, entries) in &suites {
        let skipped_count =
            count_outcome(entries, Outcome::Skipped) + count_outcome(entries, Outcome::Waived);
        let mut suite = build_group_tag("testsuite", name, entries);
        suite.push_attribute(("skipped", skipped_count.to_string().as_str()));
        writer.write_event(Event::Start(suite.borrow()))?;
        for entry in entries {
            match entry.same_as.and_then(|index| Some((index, report.results.get(index)?))) {
                Some((index, original)) => {
                    let body = shared_bodies.entry(index).or_insert_with(|| render_body(original));
                    write_case(entry, body, name, &mut writer)
                }
                None => write_case(entry, &render_body(entry), name, &mut writer),
            }?;
        }
        writer.write_event(Event::End(suite.to_end()))?;
    }
    writer.write_event(Event::End(root.to_end()))?;
    writeln!(writer.get_mut())
}

fn count_outcome(entries: &[&Entry], outcome: Outcome) -> usize {
    entries.iter().filter(|entry| entry.outcome == outcome).count()
}

/// A start tag with the attribute `name` and the totals of `entries`.
fn build_group_tag(tag: &'static str, name: &str, entries: &[&Entry]) -> BytesStart<'static> {
    let seconds = entries.iter().filter_map(|entry| entry.seconds).fold(0.0, |sum, seconds| sum + seconds);
    BytesStart::new(tag).with_attributes([
        ("name", &*printable(name)),
        ("tests", &entries.len().to_string()),
        ("failures", &count_outcome(entries, Outcome::Fail).to_string()),
        ("errors", &count_outcome(entries, Outcome::Inconclusive).to_string()),
        ("time", &format!("{seconds:.3}")),
    ])
}

fn render_body(entry: &Entry) -> String {
    let mut body = String::new();
    if entry.outcome != Outcome::Pass {
        normalize_lines(&printable_lines(&plain_body(entry))).for_each(|line| body.extend([&line, "\n"]));
    }
    body
}

fn write_case(
    entry: &Entry,
    body: &str,
    suite_name: &str,
    writer: &mut Writer<&mut dyn Write>,
) -> io::Result<()> {
    let case = writer.create_element("testcase").with_attributes([
        ("name", &*printable(&entry.name)),
        ("classname", &printable(suite_name)),
        ("time", &format!("{:.3}", entry.seconds.unwrap_or(0.0))),
    ]);
    let (word, message) = (entry.outcome.word(), printable_lines(&entry.message));
    let typed_message = [("type", word), ("message", &*message)];
    let (tag, attributes) = match entry.outcome {
        Outcome::Pass => return case.write_empty().map(drop),
        Outcome::Warning => ("system-out", &[][..]),
        Outcome::Skipped | Outcome::Waived => ("skipped", &typed_message[1..]),
        Outcome::Inconclusive => ("error", &typed_message[..]),
        Outcome::Fail => ("failure", &typed_message[..]),
    };
    let text = format!("{word}\n{body}");
    case.write_inner_content(|writer| {
        let element = writer.create_element(tag).with_attributes(attributes.iter().copied());
        element.write_text_content(BytesText::new(&text)).map(drop)
    })
    .map(drop)
}
