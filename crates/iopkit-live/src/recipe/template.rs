//! Templates with `${name}` placeholders. Values are substituted literally, and no shell parses the result.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use iopkit_ir::Value;
use regex::{Captures, Regex};

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\$\{|\$\{(?<name>[\w.]+)\}").expect("a valid pattern"));

/// A placeholder names a variable that is not defined.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`${{{name}}}` is not defined; the defined variables are: {}", .defined.join(", "))]
#[non_exhaustive]
pub(crate) struct UndefinedVariable {
    name: String,
    defined: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Variables(BTreeMap<String, Value>);

impl Variables {
    pub fn set(&mut self, name: impl ToString, value: impl Into<Value>) {
        self.0.insert(name.to_string(), value.into());
    }

    /// Substitutes every placeholder. `$${` is an escape for `${`.
    pub fn expand(&self, template: &str) -> Result<String, UndefinedVariable> {
        let mut problem = None;
        let text =
            PLACEHOLDER.replace_all(template, |placeholder: &Captures| match self.look_up(placeholder) {
                Ok(Value::Text(text)) => text.to_string(),
                Ok(Value::None) => String::new(),
                Ok(value) => value.to_string(),
                Err(error) => {
                    problem = Some(error);
                    String::new()
                }
            });
        problem.map_or(Ok(text.into_owned()), Err)
    }

    pub fn expand_all(&self, templates: &[String]) -> Result<Vec<String>, UndefinedVariable> {
        templates.iter().map(|template| self.expand(template)).collect()
    }

    /// Like [`expand`](Self::expand), but a template that is a single placeholder keeps its value's type.
    pub fn expand_value(&self, template: &str) -> Result<Value, UndefinedVariable> {
        match PLACEHOLDER.captures(template).filter(|placeholder| &placeholder[0] == template) {
            Some(placeholder) => self.look_up(&placeholder),
            None => self.expand(template).map(|text| text.as_str().into()),
        }
    }

    fn look_up(&self, placeholder: &Captures) -> Result<Value, UndefinedVariable> {
        let Some(name) = placeholder.name("name") else { return Ok("${".into()) };
        self.0.get(name.as_str()).cloned().ok_or_else(|| UndefinedVariable {
            name: name.as_str().into(),
            defined: self.0.keys().cloned().collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_substituted_once() {
        let mut variables = Variables::default();
        variables.set("payload", "${port}; rm x");
        variables.set("port", 80);
        variables.set("digits", "12");
        assert_eq!(
            variables.expand("-e ${payload} :${port} $${port}").unwrap(),
            "-e ${port}; rm x :80 ${port}"
        );
        assert_eq!(variables.expand_value("${port}"), Ok(Value::Int(80)));
        assert_eq!(variables.expand_value("${digits}"), Ok("12".into()));
        assert!(variables.expand("${prot}").unwrap_err().to_string().contains("digits, payload, port"));
    }
}
