//! An existing program's own input and output, through templates and regular expressions.

use std::sync::Arc;

use iopkit_ir::{Message, MessageLabel, Value};

use super::error::ResponseError;
use super::interface::{Adapter, Effect};
use super::json::convert_field;
use crate::process::child::Stream;
use crate::recipe::Variables;
use crate::recipe::{Recipe, ResponseRule};

pub(super) struct Patterns {
    recipe: Arc<Recipe>,
    /// The addresses, and the latest value of each field of a stimulus.
    variables: Variables,
}

impl Patterns {
    pub fn new(recipe: Arc<Recipe>, variables: Variables) -> Self {
        Self { recipe, variables }
    }
}

fn parse_response(
    rule: &ResponseRule,
    line: &str,
    mut variables: Variables,
) -> Result<Message, ResponseError> {
    let groups = rule.pattern.0.captures(line);
    for name in rule.pattern.0.capture_names().flatten() {
        variables.set(name, groups.as_ref().and_then(|groups| groups.name(name)).map(|group| group.as_str()));
    }
    let fields = rule.fields.iter().map(|(field, value)| {
        let mut value =
            value.as_str().map_or_else(|| convert_field(value), |text| Ok(variables.expand_value(text)?))?;
        if let Some(digits) = value.as_text().filter(|_| rule.numbers.contains(field)) {
            value =
                Value::Int(digits.parse().map_err(|_| ResponseError::InvalidInteger(format!("{digits:?}")))?);
        }
        Ok((field.into(), value))
    });
    Ok(Message {
        kind: iopkit_ir::MessageKind::from_name(rule.event.as_str()),
        fields: fields.collect::<Result<_, ResponseError>>()?,
    })
}

impl Adapter for Patterns {
    fn reports_readiness(&self) -> bool {
        false
    }

    fn send_stimulus(&mut self, _: &str, stimulus: &MessageLabel) -> Vec<Effect> {
        let Some(rule) = self.recipe.stimuli.iter().find(|rule| rule.on.matches(stimulus)) else {
            return vec![Effect::Unsupported(format!("its recipe has no rule for {stimulus}"))];
        };
        stimulus.fields.iter().for_each(|(field, value)| self.variables.set(field, value.clone()));
        let Some(template) = &rule.line else {
            return vec![Effect::Run(rule.run.clone(), self.variables.clone())];
        };
        let count_line_breaks = |text: &str| text.matches(['\n', '\r']).count();
        vec![match self.variables.expand(template) {
            Ok(line) if count_line_breaks(&line) == count_line_breaks(template) => Effect::WriteLine(line),
            Ok(_) => Effect::Unsupported("a value with a line break would be read as a command".into()),
            Err(problem) => Effect::AdapterError(problem.to_string()),
        }]
    }

    fn read(&mut self, _: Stream, line: &str, variables: Option<&Variables>) -> Vec<Effect> {
        let rule = self.recipe.responses.iter().find(|rule| rule.pattern.0.is_match(line));
        let message =
            rule.map(|rule| parse_response(rule, line, variables.unwrap_or(&self.variables).clone()));
        Vec::from_iter(message.map(|message| {
            message.map_or_else(
                |error| Effect::AdapterError(error.to_string()),
                |found| Effect::Response(None, found),
            )
        }))
    }
}
