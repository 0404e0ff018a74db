//! Expressions, statements and their evaluation. The logic is three-valued, since a variable may be
//! unobserved.

mod analysis;
mod builtin;
mod environment;
mod execute;
mod expression;
mod filter_index;
mod flat_condition;
mod fold;
mod fuel;
mod operations;
#[cfg(test)]
mod tests;

pub use self::analysis::ReadSet;
pub use self::builtin::{BUILTINS, Builtin};
pub use self::environment::Environment;
pub use self::execute::SignalQueue;
pub(crate) use self::execute::VariableStore;
pub use self::expression::{Expr, Operator, SharedBody, Statement, Update, VariableScope};
pub use self::flat_condition::FlatCondition;
pub(crate) use self::fold::fold_statements;
pub use self::fuel::{Fuel, MAX_STEPS};
pub use self::operations::{elements, is_uncertain};
