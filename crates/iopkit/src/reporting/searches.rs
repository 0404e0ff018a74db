//! Notes on the extent of a search.

use iopkit_interop::{Extent, Wiring};
use iopkit_report::counted;

const MAX_LISTED_PORTS: usize = 8;

/// Returns a note for each limit that the search reached, with the flag that raises it.
pub fn describe_limits(extent: &Extent, wiring: &Wiring) -> Vec<String> {
    let mut notes = Vec::new();
    if !extent.cut_by_bound.is_empty() {
        let ports: Vec<&str> =
            extent.cut_by_bound.iter().map(String::as_str).take(MAX_LISTED_PORTS).collect();
        notes.push(format!(
            "not covered: runs with more than {} waiting from {}; raise --bound",
            counted(wiring.bound, "message"),
            ports.join(", ")
        ));
    }
    if extent.hit_limit {
        notes.push(format!(
            "not covered: what lies beyond the first {}; raise --max-states or --max-memory",
            counted(extent.states, "state")
        ));
    }
    notes
}

/// Returns a suffix such as " with up to 3 free choices", if the system has a scope.
pub fn describe_scope(wiring: &Wiring) -> Option<String> {
    let choices = counted(wiring.scope? as usize, "free choice");
    Some(format!(" with up to {choices} (stimuli, optional outputs, timeouts and link faults)"))
}
