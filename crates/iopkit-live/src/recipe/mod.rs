//! Recipes, which describe implementations, and the templates in them.

mod definition;
mod template;

pub(crate) use self::definition::{AdapterKind, ResponseRule};
pub use self::definition::{Recipe, SIMULATED_NAME};
pub(crate) use self::template::{UndefinedVariable, Variables};
