//! The reasons for which part of a test is not modelled.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub(crate) enum Limit {
    #[error("it is larger than the limit on evaluation")]
    Size,
    #[error("it recurses or nests deeper than the limit")]
    Recursion,
    #[error("a value is larger or deeper than the limit")]
    ValueSize,
    #[error("it needs a definition that does not parse")]
    SyntaxError,
    #[error("a string holds bytes that are not UTF-8")]
    Undecoded,
    #[error("it has a local template with parameters")]
    LocalTemplate,
    #[error("it has a call that does not fit its definition")]
    WrongCall,
    #[error("it has a jump to an unknown label")]
    UnknownLabel,
    #[error("it has a branch on its own name")]
    OwnName,
    #[error("it has a range-based loop")]
    RangeLoop,
    #[error("it has an interleaved altstep")]
    InterleavedAltstep,
    #[error("it uses a @lazy or @fuzzy value whose time of evaluation is unknown")]
    DeferredValue,
    #[error("the control part that may execute it is not evaluated to its end")]
    ControlPart,
}
