//! Adapters: the protocols that send stimuli to an implementation and read its responses.

mod error;
mod interface;
mod json;
mod jtorx;
mod patterns;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use self::interface::{Adapter, Effect};
use crate::recipe::Variables;
use crate::recipe::{AdapterKind, Recipe};

pub(crate) fn create_adapter(
    recipe: &Arc<Recipe>,
    variables: &Variables,
    source_labels: &BTreeMap<String, String>,
) -> Box<dyn Adapter> {
    match recipe.adapter {
        AdapterKind::Json => Box::new(json::JsonLines),
        AdapterKind::Jtorx => Box::new(jtorx::Jtorx::new(source_labels.clone())),
        AdapterKind::Patterns => Box::new(patterns::Patterns::new(recipe.clone(), variables.clone())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::child::Stream;

    #[test]
    fn no_line_causes_a_panic() {
        let tokens = r#"{ } [ ] : , "event" "fields" "control" "ready" null 1e999 é ! ? A_OUTPUT A_INPUT event= {a: \ ""#;
        let tokens: Vec<_> =
            tokens.split(' ').chain([" ", "\t", r#"{"event":"a","fields":{"b":"#, "}}"]).collect();
        let (mut random, mut effects) = (fastrand::Rng::with_seed(1), 0);
        let mut adapters: [Box<dyn Adapter>; 2] =
            [Box::new(json::JsonLines), Box::new(jtorx::Jtorx::new(BTreeMap::new()))];
        for _ in 0..20_000 {
            let start = ["{", "A_OUTPUT\tevent=", ""][random.usize(..3)];
            let rest: String = (0..random.usize(..8)).map(|_| tokens[random.usize(..tokens.len())]).collect();
            for adapter in &mut adapters {
                effects += adapter.read(Stream::Output, &format!("{start}{rest}"), None).len();
            }
        }
        assert!(effects > 1000);
        let deep = format!(r#"{{"event":"a","fields":{{"b":{}"#, "[".repeat(1 << 20));
        assert!(matches!(adapters[0].read(Stream::Output, &deep, None)[..], [Effect::AdapterError(_)]));
    }
}
