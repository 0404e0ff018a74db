//! Errors in converting an implementation's output to a response.

use crate::recipe::UndefinedVariable;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub(super) enum ResponseError {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("{0} is not a 64-bit integer")]
    InvalidInteger(String),
    #[error(transparent)]
    InvalidValue(#[from] iopkit_ir::JsonValueError),
    #[error(transparent)]
    Template(#[from] UndefinedVariable),
}
