//! Reads TTCN-3 test suites into test models, and writes tests as TTCN-3.
//!
//! ```
//! use iopkit_audit::{Rule, audit};
//! use iopkit_ttcn3::{Options, Program, Source};
//!
//! let text = "module M {
//!     type component C { port P p }
//!     function greet(charstring name := \"world\") runs on C { p.send(name); p.receive; setverdict(pass) }
//!     testcase A() runs on C { greet() }
//!     testcase B() runs on C { greet(name := \"wor\" & \"ld\") }
//! }";
//! let program = Program::parse(vec![Source { path: "M.ttcn".into(), text: text.into(), is_library: false }], &[]);
//! let audits = program.map_suites(&Options::default(), |_| true, |suite| audit(&suite, &[Rule::Duplicate]));
//! assert_eq!(audits[0].findings[0].tests, ["M.A", "M.B"]);
//! ```

mod export;
mod extract;
mod limit;
mod program;
mod sources;
mod syntax;
mod terms;
mod threads;
mod vocabulary;

pub use export::{Export, ExportedStep, ExportedTest, Others};
pub use extract::Options;
pub(crate) use limit::Limit;
pub use program::Program;
pub use sources::{Source, SyntaxError, syntax_errors};
