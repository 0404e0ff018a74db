//! One module per subcommand. Each has its arguments, and a `run` that converts them to options and calls the operation.

mod audit;
mod check;
mod compare;
mod completions;
mod compose;
mod context;
mod convert;
mod draw;
mod export;
mod generate;
mod graph_result;
mod init;
mod interop;
mod judge;
mod lsp;
mod merge;
mod reduce;
mod replay;
mod run;
mod select;
mod show;
mod test;

use anyhow::Result;
use clap::Subcommand;
use iopkit_report::Report;

pub use self::context::Context;

#[derive(Subcommand)]
pub enum Command {
    Audit(audit::Args),
    Check(check::Args),
    Compare(compare::Args),
    Completions(completions::Args),
    Compose(compose::Args),
    Convert(convert::Args),
    Draw(draw::Args),
    Export(export::Args),
    Gen(generate::Args),
    Init(init::Args),
    Interop(interop::Args),
    Judge(judge::Args),
    Lsp(lsp::Args),
    Merge(merge::Args),
    Reduce(reduce::Args),
    Replay(replay::Args),
    Run(run::Args),
    Select(select::Args),
    Show(show::Args),
    Test(test::Args),
}

impl Command {
    pub fn run(self, context: Context) -> Result<Report> {
        match self {
            Self::Audit(args) => audit::run(args, context),
            Self::Check(args) => check::run(args, context),
            Self::Compare(args) => compare::run(args, context),
            Self::Completions(args) => completions::run(args, context),
            Self::Compose(args) => compose::run(args, context),
            Self::Convert(args) => convert::run(args, context),
            Self::Draw(args) => draw::run(args, context),
            Self::Export(args) => export::run(args, context),
            Self::Gen(args) => generate::run(args, context),
            Self::Init(args) => init::run(args, context),
            Self::Interop(args) => interop::run(args, context),
            Self::Judge(args) => judge::run(args, context),
            Self::Lsp(args) => lsp::run(args, context),
            Self::Merge(args) => merge::run(args, context),
            Self::Reduce(args) => reduce::run(args, context),
            Self::Replay(args) => replay::run(args, context),
            Self::Run(args) => run::run(args, context),
            Self::Select(args) => select::run(args, context),
            Self::Show(args) => show::run(args, context),
            Self::Test(args) => test::run(args, context),
        }
    }
}
