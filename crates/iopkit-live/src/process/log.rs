//! The input and output of one party during one test.

use std::collections::VecDeque;
use std::time::Instant;

use iopkit_ir::Redactor;
use iopkit_report::printable_lines;

/// The oldest lines are dropped beyond this size.
const MAX_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub(crate) struct Log {
    start_time: Instant,
    lines: VecDeque<String>,
    byte_count: usize,
    dropped_line_count: usize,
}

impl Default for Log {
    fn default() -> Self {
        Self { start_time: Instant::now(), lines: VecDeque::new(), byte_count: 0, dropped_line_count: 0 }
    }
}

impl Log {
    /// `marker` is `$` for a command, `<` for input, `>` for standard output and `!` for standard error.
    pub fn append(&mut self, marker: char, text: &str) {
        let line = format!("{:7.3} {marker} {text:.4096}", self.start_time.elapsed().as_secs_f64());
        self.byte_count += line.len();
        self.lines.push_back(line);
        while let Some(oldest) = self.lines.pop_front_if(|_| self.byte_count > MAX_BYTES) {
            self.byte_count -= oldest.len();
            self.dropped_line_count += 1;
        }
    }

    pub fn redact_secrets(&mut self, redactor: &Redactor) {
        for line in self.lines.iter_mut().filter(|_| !redactor.is_empty()) {
            // The time and the marker precede the text.
            let text_offset = line.find(['$', '<', '>', '!']).map_or(0, |offset| offset + 2);
            let redacted = redactor.redact_log_line(&line[text_offset..]);
            self.byte_count = self.byte_count + redacted.len() - (line.len() - text_offset);
            line.replace_range(text_offset.., &redacted);
        }
    }

    pub fn last_lines(&self) -> Vec<String> {
        let last = self.lines.iter().skip(self.lines.len().saturating_sub(8));
        last.map(|line| format!("{:.300}", line.trim_start())).collect()
    }

    pub fn text(&self) -> String {
        let dropped_line_count = (self.dropped_line_count > 0)
            .then(|| format!("({} earlier lines left out)", self.dropped_line_count));
        dropped_line_count
            .iter()
            .chain(&self.lines)
            .flat_map(|line| [printable_lines(line), "\n".into()])
            .collect()
    }
}
