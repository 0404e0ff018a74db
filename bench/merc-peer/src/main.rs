//! `merc-peer RELATION A.aut B.aut` exits with 0 if the relation holds, 1 if not, and 2 on an error.

use std::fs::File;
use std::process::ExitCode;

use merc_lts::read_mcrl2_aut;
use merc_reduction::{Equivalence, compare_lts};
use merc_refinement::{ExplorationStrategy, RefinementType, refines};
use merc_utilities::{MercError, Timing};

fn holds(arguments: &[String]) -> Result<bool, MercError> {
    let [relation, left, right] = arguments else { return Err("usage: merc-peer RELATION A B".into()) };
    let (left, right) = (read_mcrl2_aut(File::open(left)?)?, read_mcrl2_aut(File::open(right)?)?);
    let timing = &mut Timing::new();
    let equivalence = match relation.as_str() {
        "strong-bisim" => Equivalence::StrongBisim,
        "branching-bisim" => Equivalence::BranchingBisim,
        // merc 2.0's `WeakBisim` panics on these inputs when it reduces them first.
        "weak-bisim" => Equivalence::WeakBisimSigref,
        "traces" => {
            let (relation, strategy) = (RefinementType::Weaktrace, ExplorationStrategy::BFS);
            return Ok(refines(left, right, relation, strategy, true, false, timing).0);
        }
        _ => return Err(format!("unknown relation {relation}").into()),
    };
    Ok(compare_lts(equivalence, left, right, true, timing))
}

fn main() -> ExitCode {
    match holds(&std::env::args().skip(1).collect::<Vec<_>>()) {
        Ok(holds) => ExitCode::from(u8::from(!holds)),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
