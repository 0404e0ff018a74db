//! A condition compiled to a list of tests with jumps, which evaluates several times faster than its tree.
//!
//! The tests handle only known values of common types. Any other value falls back to the expression tree.
//!
//! A shortcut handles only known values of the usual types. At anything else it gives up, and the tree decides.

use super::{Environment, Expr, Operator, VariableScope};
use crate::value::{Value, is_same_text};

/// The jump targets that end the evaluation.
const EXIT_FALSE: u32 = u32::MAX - 1;
const EXIT_TRUE: u32 = u32::MAX;

#[derive(Clone, Debug, PartialEq)]
pub struct FlatCondition {
    /// Evaluation starts at the last step.
    steps: Vec<Step>,
    pub general: Expr,
}

#[derive(Clone, Debug, PartialEq)]
struct Step {
    check: Check,
    /// The jump targets if the check is false, and if it is true.
    next: [u32; 2],
}

#[derive(Clone, Debug, PartialEq)]
#[repr(u8)]
enum Check {
    /// Tests a slot or, if a key slot is given, the slot's map entry for that key.
    Simple(Slot, Option<Slot>, Predicate),
    Other(Expr),
}

/// Every predicate is false for `none`.
#[derive(Clone, Debug, PartialEq)]
#[repr(u8)]
enum Predicate {
    Is(bool),
    Between(i64, i64),
    IsText(Box<str>),
    HasByte(u8),
    HasKey(Slot),
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Slot(VariableScope, u32);

impl Expr {
    /// Compiles this condition to a [`FlatCondition`] if it has a simple check. Later passes treat the result
    /// as a leaf.
    pub fn flatten_condition(&mut self) {
        let mut steps = Vec::new();
        add_steps(self, [EXIT_FALSE, EXIT_TRUE], &mut steps);
        if steps.iter().any(|step| matches!(step.check, Check::Simple(..))) {
            *self = Self::FlatCondition(Box::new(FlatCondition {
                steps,
                general: std::mem::replace(self, Self::TRUE),
            }));
        }
    }
}

/// Appends the steps of `condition` and returns the index of its entry step, which is appended last.
fn add_steps(condition: &Expr, next @ [on_false, on_true]: [u32; 2], steps: &mut Vec<Step>) -> u32 {
    let check = match condition {
        Expr::Not(operand) => return add_steps(operand, [on_true, on_false], steps),
        Expr::Binary(Operator::And, operands) => {
            let second = add_steps(&operands[1], next, steps);
            return add_steps(&operands[0], [on_false, second], steps);
        }
        Expr::Binary(Operator::Or, operands) => {
            let second = add_steps(&operands[1], next, steps);
            return add_steps(&operands[0], [second, on_true], steps);
        }
        Expr::Binary(Operator::NotEqual, operands) => {
            let equal = Expr::Binary(Operator::Equal, operands.clone());
            return add_steps(&equal, [on_true, on_false], steps);
        }
        Expr::Binary(operator, operands) => Check::from_comparison(*operator, operands),
        _ => Check::from_predicate(condition, Predicate::Is(true)),
    };
    steps.push(Step { check: check.unwrap_or_else(|| Check::Other(condition.clone())), next });
    steps.len() as u32 - 1
}

impl FlatCondition {
    pub fn decide(&self, env: &Environment) -> Option<bool> {
        let mut index = self.steps.len() as u32 - 1;
        while let Some(step) = self.steps.get(index as usize) {
            let result = match &step.check {
                Check::Simple(slot, key, predicate) => {
                    slot.look_up(*key, env).and_then(|value| predicate.evaluate(value, env))
                }
                Check::Other(condition) => env.evaluate_condition_tree(condition),
            };
            match result {
                Some(false) => index = step.next[0],
                Some(true) => {
                    // Forces a branch instead of a conditional move, so the next step has no data dependency
                    // on this one.
                    std::hint::cold_path();
                    index = step.next[1];
                }
                None => return env.evaluate_condition_tree(&self.general),
            }
        }
        Some(index == EXIT_TRUE)
    }
}

impl Check {
    fn from_predicate(subject: &Expr, predicate: Predicate) -> Option<Self> {
        Some(match subject {
            Expr::Binary(Operator::Index, parts) => {
                Self::Simple(Slot::from_expr(&parts[0])?, Some(Slot::from_expr(&parts[1])?), predicate)
            }
            _ => Self::Simple(Slot::from_expr(subject)?, None, predicate),
        })
    }

    fn from_comparison(operator: Operator, [left, right]: &[Expr; 2]) -> Option<Self> {
        let predicate = match (operator, left, right) {
            (Operator::In, Expr::Const(Value::Text(part)), _) if part.len() == 1 => {
                Predicate::HasByte(part.as_bytes()[0])
            }
            (Operator::In, ..) => Predicate::HasKey(Slot::from_expr(left)?),
            (Operator::Equal, _, Expr::Const(Value::Bool(expected))) => Predicate::Is(*expected),
            (Operator::Equal, _, Expr::Const(Value::Text(text))) => Predicate::IsText(text.as_str().into()),
            (_, _, &Expr::Const(Value::Int(bound))) => match operator {
                Operator::Equal => Predicate::Between(bound, bound),
                Operator::Less => Predicate::Between(i64::MIN, bound.checked_sub(1)?),
                Operator::LessOrEqual => Predicate::Between(i64::MIN, bound),
                Operator::Greater => Predicate::Between(bound.checked_add(1)?, i64::MAX),
                Operator::GreaterOrEqual => Predicate::Between(bound, i64::MAX),
                _ => return None,
            },
            _ => return None,
        };
        Self::from_predicate(if operator == Operator::In { right } else { left }, predicate)
    }
}

impl Predicate {
    #[inline(always)]
    fn evaluate(&self, value: &Value, env: &Environment) -> Option<bool> {
        match (self, value) {
            (Self::Is(expected), Value::Bool(actual)) => Some(actual == expected),
            (Self::Between(low, high), Value::Int(number)) => Some((low..=high).contains(&number)),
            (Self::IsText(expected), Value::Text(text)) => Some(is_same_text(text, expected)),
            (Self::HasByte(byte), Value::Text(text)) => Some(text.as_bytes().contains(byte)),
            (Self::HasKey(key), Value::Map(entries)) => Some(entries.get(key.as_key(env)?).is_some()),
            (Self::HasKey(key), Value::Set(items)) => Some(items.get(key.as_key(env)?).is_some()),
            (Self::HasKey(key), Value::None) => key.as_key(env).map(|_| false),
            (_, Value::None) => Some(false),
            _ => None,
        }
    }
}

impl Slot {
    fn from_expr(expr: &Expr) -> Option<Self> {
        if let Expr::Slot(scope, index) = expr { Some(Self(*scope, *index as u32)) } else { None }
    }

    #[inline(always)]
    fn look_up<'a>(self, key: Option<Slot>, env: &Environment<'a>) -> Option<&'a Value> {
        let container = env.scope_values(self.0).get(self.1 as usize)?;
        let Some(key) = key else { return Some(container) };
        let key = key.as_key(env)?;
        match container {
            Value::Map(entries) => Some(entries.get(key).unwrap_or(&Value::None)),
            _ => (*container == Value::None).then_some(container),
        }
    }

    #[inline(always)]
    fn as_key<'a>(self, env: &Environment<'a>) -> Option<&'a Value> {
        env.scope_values(self.0)
            .get(self.1 as usize)
            .filter(|key| matches!(key, Value::Int(_) | Value::Text(_)))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::evaluator::Fuel;
    use crate::value::Record;

    const SCOPES: [VariableScope; 4] =
        [VariableScope::Role, VariableScope::Keys, VariableScope::Fields, VariableScope::Machine];

    fn generate_value(rng: &mut fastrand::Rng, depth: u8) -> Value {
        let inner = |rng: &mut fastrand::Rng| generate_value(rng, depth + 1);
        match rng.u8(..if depth < 2 { 11 } else { 7 }) {
            0 => Value::None,
            1 => Value::Unknown,
            2 => rng.bool().into(),
            3 | 4 => Value::Int(rng.choice([i64::MIN, 0, 1, 2, i64::MAX]).unwrap()),
            5 | 6 => Value::from_bytes(rng.choice([&b""[..], b"a", b"ab", b"\xff", b"a\xff"]).unwrap()),
            7 => (0..rng.u8(..3)).map(|_| inner(rng)).collect::<Vec<_>>().into(),
            8 => Value::Set(Arc::new((0..4).map(|_| (inner(rng), ())).collect())),
            9 => Record::from_iter(["a", "ab"].map(|name| (name.into(), inner(rng)))).into(),
            _ => Value::Map(Arc::new((0..4).map(|_| (inner(rng), inner(rng))).collect())),
        }
    }

    fn generate_operand(rng: &mut fastrand::Rng) -> Expr {
        let slot = |rng: &mut fastrand::Rng| Expr::Slot(rng.choice(SCOPES).unwrap(), rng.usize(..4));
        match rng.u8(..5) {
            0 | 1 => Expr::Const(generate_value(rng, 2)),
            2 => Expr::binary(Operator::Index, slot(rng), slot(rng)),
            _ => slot(rng),
        }
    }

    fn generate_condition(rng: &mut fastrand::Rng, depth: u8) -> Expr {
        use Operator::*;
        match rng.u8(..if depth < 3 { 6 } else { 3 }) {
            0 => generate_operand(rng),
            1 | 2 => {
                let operators = [Equal, Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual, In, In];
                Expr::binary(rng.choice(operators).unwrap(), generate_operand(rng), generate_operand(rng))
            }
            3 => Expr::Not(Box::new(generate_condition(rng, depth + 1))),
            _ => Expr::binary(
                rng.choice([And, Or]).unwrap(),
                generate_condition(rng, depth + 1),
                generate_condition(rng, depth + 1),
            ),
        }
    }

    #[test]
    fn flat_condition_equals_tree_evaluation() {
        let mut flattened_count = 0;
        for seed in 0..20_000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let scopes = SCOPES.map(|_| [(); 3].map(|()| generate_value(&mut rng, 0)));
            let fuel = Fuel::default();
            let env = SCOPES
                .iter()
                .zip(&scopes)
                .fold(Environment::new(&fuel, &[]), |env, (scope, values)| env.with(*scope, values));
            let tree = generate_condition(&mut rng, 0);
            let mut flattened = tree.clone();
            flattened.flatten_condition();
            flattened_count += usize::from(flattened != tree);
            assert_eq!(
                env.evaluate_condition(&flattened),
                env.evaluate_condition(&tree),
                "seed {seed}: {tree:?}"
            );
        }
        assert!(flattened_count > 5000, "only {flattened_count} conditions were flattened");
    }
}
