//! Purposes in the files of TGV and TESTOR: an `.aut` whose labels are regular expressions.

use iopkit_lts::formats::{aut, from_basic_regex};
use regex::Regex;

use super::{LabelMatcher, Pattern, Purpose, PurposeError, PurposeState, Vocabulary};
use crate::message::EventLabel;

impl Purpose {
    /// Reads the text of a purpose file, in which `*` is "otherwise" and `ACCEPT` and `REFUSE` mark states.
    pub fn from_tgv(file: &str, text: &str, vocabulary: &Vocabulary) -> Result<Self, PurposeError> {
        let model = aut::parse(file, text).map_err(|error| PurposeError(error.to_string()))?;
        let normalize_label = |label: u32| {
            let text = model.labels[label as usize].text.to_ascii_uppercase();
            text.trim().trim_start_matches("TESTOR_").to_owned()
        };
        let mut patterns = Vec::new();
        let mut patterns_by_label = Vec::new();
        for (index, label) in (0..).zip(&model.labels) {
            let first = patterns.len();
            if !["*", "OTHERWISE", "ACCEPT", "REFUSE"].contains(&normalize_label(index).as_str()) {
                let matcher = LabelMatcher::Text(
                    label.text.to_string(),
                    Regex::new(&format!("^(?:{})$", from_basic_regex(&label.text))).ok(),
                );
                let constraint = LabelMatcher::Label(EventLabel::parse(&label.text));
                for (party, (name, alphabet)) in
                    vocabulary.names.iter().zip(&vocabulary.alphabets).enumerate()
                {
                    let iter_labels = || alphabet.iter().chain(&[EventLabel::Delta, EventLabel::Internal]);
                    let applicable = [&constraint, &matcher]
                        .into_iter()
                        .find(|matcher| iter_labels().any(|label| matcher.matches(name, label)));
                    patterns.extend(applicable.map(|matcher| Pattern {
                        party,
                        matcher: matcher.clone(),
                        rule: None,
                    }));
                }
                if patterns.len() == first {
                    return Err(PurposeError(format!(
                        "{file}:{}: `{}` matches no event of the system",
                        label.line, label.text
                    )));
                }
            }
            patterns_by_label.push(first..patterns.len());
        }
        // Swap the ids of the initial state and state 0.
        let renumber_state = |state: u32| {
            if state == model.initial {
                0
            } else if state == 0 {
                model.initial
            } else {
                state
            }
        };
        let mut states = vec![PurposeState::default(); model.state_count.max(1)];
        let mut refuse_states = Vec::new();
        for transition in &model.transitions {
            let (source, target) = (renumber_state(transition.source), renumber_state(transition.target));
            match normalize_label(transition.label).as_str() {
                "ACCEPT" => states[source as usize].accepts = true,
                "REFUSE" => refuse_states.push(source),
                "*" | "OTHERWISE" => states[source as usize].otherwise = (source != target).then_some(target),
                _ => {
                    let edges = patterns_by_label[transition.label as usize]
                        .clone()
                        .map(|pattern| (pattern, Some(target)));
                    states[source as usize].edges.extend(edges);
                }
            }
        }
        refuse_states.into_iter().for_each(|state| states[state as usize] = PurposeState::default());
        if !states.iter().any(|state| state.accepts) {
            return Err(PurposeError(format!("{file}: no state has a transition labelled ACCEPT")));
        }
        Ok(Self { text: text.trim().to_owned(), patterns, states, avoided: 0..0, is_sequence: false })
    }
}
