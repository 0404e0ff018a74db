//! The integer expressions of `#if` and `#elif`.

use super::lexer::Kind;

/// A token's kind and its text.
type Token<'a> = (Kind, &'a str);

const MAX_NESTING: usize = 100;
/// From the loosest to the tightest.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// Macros have been expanded, so that any name left counts as 0.
pub(super) fn holds(mut tokens: &[Token]) -> Option<bool> {
    let value = conditional(&mut tokens, 0)?;
    tokens.is_empty().then_some(value != 0)
}

fn conditional(tokens: &mut &[Token], nesting: usize) -> Option<i64> {
    let value = binary(tokens, 0, nesting)?;
    if take(tokens, &["?"]).is_none() {
        return Some(value);
    }
    let then = conditional(tokens, nesting + 1)?;
    take(tokens, &[":"])?;
    let otherwise = conditional(tokens, nesting + 1)?;
    Some(if value != 0 { then } else { otherwise })
}

fn binary(tokens: &mut &[Token], level: usize, nesting: usize) -> Option<i64> {
    let Some(operators) = LEVELS.get(level) else { return unary(tokens, nesting) };
    let mut left = binary(tokens, level + 1, nesting)?;
    while let Some(operator) = take(tokens, operators) {
        let right = binary(tokens, level + 1, nesting)?;
        left = match operator {
            "||" => (left != 0 || right != 0).into(),
            "&&" => (left != 0 && right != 0).into(),
            "|" => left | right,
            "^" => left ^ right,
            "&" => left & right,
            "==" => (left == right).into(),
            "!=" => (left != right).into(),
            "<" => (left < right).into(),
            ">" => (left > right).into(),
            "<=" => (left <= right).into(),
            ">=" => (left >= right).into(),
            "<<" => left.wrapping_shl(right as u32),
            ">>" => left.wrapping_shr(right as u32),
            "+" => left.wrapping_add(right),
            "-" => left.wrapping_sub(right),
            "*" => left.wrapping_mul(right),
            "/" => left.checked_div(right)?,
            _ => left.checked_rem(right)?,
        };
    }
    Some(left)
}

fn unary(tokens: &mut &[Token], nesting: usize) -> Option<i64> {
    let token = tokens.split_off_first().filter(|_| nesting < MAX_NESTING)?;
    match *token {
        (Kind::Word, _) => Some(0),
        (Kind::Number, text) => {
            let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
            let radix = if digits.starts_with('0') { 8 } else { 10 };
            digits
                .strip_prefix("0x")
                .map_or(i64::from_str_radix(digits, radix), |hex| i64::from_str_radix(hex, 16))
                .ok()
        }
        (_, "(") => conditional(tokens, nesting + 1).filter(|_| take(tokens, &[")"]).is_some()),
        (_, "!") => Some((unary(tokens, nesting + 1)? == 0).into()),
        (_, "~") => Some(!unary(tokens, nesting + 1)?),
        (_, "-") => Some(unary(tokens, nesting + 1)?.wrapping_neg()),
        (_, "+") => unary(tokens, nesting + 1),
        _ => None,
    }
}

fn take<'a>(tokens: &mut &[Token<'a>], texts: &[&str]) -> Option<&'a str> {
    tokens.first().filter(|token| texts.contains(&token.1))?;
    tokens.split_off_first().map(|token| token.1)
}
