//! Decides a relation between two models.

use std::path::PathBuf;

use iopkit_lts::{
    Bisimulation, Comparison, Counterexample, Direction, Inclusion, Label, Lts, Model, StateId,
};
use iopkit_report::{Location, Verdict};
use serde::Serialize;

use super::error::{GraphError, LimitError};
use super::operands::{LabelRequirement, OperandOptions, OperandReader};
use crate::runtime::Observer;

/// A relation between the left model A and the right model B.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Relation {
    /// After each trace of B, A has no output or silence that B lacks
    Ioco,
    /// As ioco, following only the inputs that B is sure to take
    Uioco,
    /// Every observable trace of A is one of B
    Traces,
    /// They match each other step by step
    StrongBisim,
    /// They match but for internal steps that change nothing
    BranchingBisim,
    /// They match but for internal steps
    WeakBisim,
    /// Two tests expect the same responses after the same stimuli
    Reco,
    /// Two tests share stimuli, and receive the same responses on the way to them
    Psteq,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompareOptions {
    pub relation: Relation,
    /// For `Ioco`, `Uioco` and `Traces`, the implementation.
    pub left: PathBuf,
    /// For `Ioco`, `Uioco` and `Traces`, the specification.
    pub right: PathBuf,
    pub operands: OperandOptions,
    pub observer: Observer,
}

impl CompareOptions {
    pub fn new(relation: Relation, left: impl Into<PathBuf>, right: impl Into<PathBuf>) -> Self {
        let (operands, observer) = Default::default();
        Self { relation, left: left.into(), right: right.into(), operands, observer }
    }
}

#[derive(Debug)]
#[non_exhaustive]
pub struct CompareResult {
    pub verdict: Verdict,
    pub relation: Relation,
    /// The names of the left and the right model.
    pub names: [String; 2],
    pub outcome: CompareOutcome,
    /// For `Ioco` and `Uioco`, the inputs of the specification that the implementation lacks.
    /// No behaviour after them is compared.
    pub missing_inputs: Vec<Label>,
}

#[derive(Debug)]
#[non_exhaustive]
pub enum CompareOutcome {
    Holds,
    /// One model has a trace that the other lacks. The location is that of the trace's last step.
    Counterexample(Counterexample, Option<Location>),
    /// The models are not bisimilar, and no short trace distinguishes them.
    NotBisimilar,
    /// [`Relation::Reco`] does not hold.
    ResponseConflict(ResponseConflict),
    /// [`Relation::Psteq`] does not hold.
    NotStimuliEquivalent,
    Undecided(LimitError),
}

/// Each array has an item for the left and for the right test.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct ResponseConflict {
    /// A shortest sequence of stimuli after which the tests expect different responses.
    pub stimuli: Vec<String>,
    /// The responses that only this test expects after `stimuli`.
    pub responses: [Vec<String>; 2],
    /// The sorted states that expect a response which the other test lacks.
    pub inconsistent_states: [Vec<StateName>; 2],
}

/// A state as its file names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub enum StateName {
    Number(u64),
    Text(String),
}

/// Decides a relation between two models, as `iopkit compare` does. A limit gives [`CompareOutcome::Undecided`].
pub fn compare_models(options: &CompareOptions) -> Result<CompareResult, GraphError> {
    let mut names = [&options.left, &options.right].map(|path| path.display().to_string());
    let (outcome, missing_inputs) = match decide_relation(options, &mut names) {
        Err(GraphError::Limit(limit)) => (CompareOutcome::Undecided(limit), Vec::new()),
        result => result?,
    };
    let verdict = match outcome {
        CompareOutcome::Holds => Verdict::Pass,
        CompareOutcome::Undecided(_) => Verdict::Inconclusive,
        _ => Verdict::Fail,
    };
    Ok(CompareResult { verdict, relation: options.relation, names, outcome, missing_inputs })
}

/// Returns the outcome and the missing inputs. Replaces `names` with the operands' own names, if those differ.
fn decide_relation(
    options: &CompareOptions,
    names: &mut [String; 2],
) -> Result<(CompareOutcome, Vec<Label>), GraphError> {
    let requirement = match options.relation {
        Relation::Ioco | Relation::Uioco => LabelRequirement::Quiescence,
        Relation::Reco | Relation::Psteq => LabelRequirement::Directions,
        _ => LabelRequirement::None,
    };
    let reader = OperandReader::new(&options.operands, requirement, &options.observer)?;
    let _task = options.observer.start_task("comparing", None);
    let read = |path| reader.read_graph(path).map(|operand| (operand.to_lts(), operand));
    let (left, right) = rayon::join(|| read(&options.left), || read(&options.right));
    let ((left_lts, left), (right_lts, right)) = (left?, right?);
    if left.name != right.name {
        *names = [left.name.clone(), right.name.clone()];
    }
    let relation = match options.relation {
        Relation::Ioco => iopkit_lts::Relation::Inclusion(Inclusion::Ioco),
        Relation::Uioco => iopkit_lts::Relation::Inclusion(Inclusion::Uioco),
        Relation::Traces => iopkit_lts::Relation::Inclusion(Inclusion::Traces),
        Relation::StrongBisim => iopkit_lts::Relation::Bisimulation(Bisimulation::Strong),
        Relation::BranchingBisim => iopkit_lts::Relation::Bisimulation(Bisimulation::Branching),
        Relation::WeakBisim => iopkit_lts::Relation::Bisimulation(Bisimulation::Weak),
        Relation::Reco => {
            return Ok((compare_responses(&left.into_model(), &right.into_model())?, Vec::new()));
        }
        Relation::Psteq => {
            let holds = iopkit_audit::psteq(&left_lts, &right_lts).map_err(LimitError::from)?;
            return Ok((
                if holds { CompareOutcome::Holds } else { CompareOutcome::NotStimuliEquivalent },
                Vec::new(),
            ));
        }
    };
    let missing_inputs = if requirement == LabelRequirement::Quiescence {
        find_missing_inputs(&left_lts, &right_lts)
    } else {
        Vec::new()
    };
    let outcome = match iopkit_lts::compare(left_lts, right_lts, relation, reader.limit)? {
        Comparison::Holds => CompareOutcome::Holds,
        Comparison::Fails(None) => CompareOutcome::NotBisimilar,
        Comparison::Fails(Some(counterexample)) => {
            let owner = if counterexample.is_of_right { right } else { left };
            let location = locate_last_step(&owner.into_model(), &counterexample.trace);
            CompareOutcome::Counterexample(counterexample, location)
        }
    };
    Ok((outcome, missing_inputs))
}

fn find_missing_inputs(implementation: &Lts, specification: &Lts) -> Vec<Label> {
    let is_missing = |label: &&Label| {
        label.direction() == Some(Direction::Input) && implementation.labels().find(label).is_none()
    };
    specification.labels().iter().map(|(_, label)| label).filter(is_missing).cloned().collect()
}

fn locate_last_step(model: &Model, trace: &[Label]) -> Option<Location> {
    let (state, edge) = model.last_step(trace)?;
    let line = edge.and_then(|edge| model.line(edge)).unwrap_or(0);
    let label = format!("in state {}", model.state_name(state));
    (!model.file().is_empty()).then(|| Location {
        file: model.file().to_owned(),
        line,
        label,
        excerpt: Vec::new(),
    })
}

fn compare_responses(left: &Model, right: &Model) -> Result<CompareOutcome, LimitError> {
    let consistency = iopkit_audit::reco(left.lts(), right.lts())?;
    if consistency.holds() {
        return Ok(CompareOutcome::Holds);
    }
    let [left_states, right_states] = &consistency.inconsistent_states;
    Ok(CompareOutcome::ResponseConflict(ResponseConflict {
        inconsistent_states: [list_state_names(left, left_states), list_state_names(right, right_states)],
        stimuli: consistency.stimuli,
        responses: consistency.responses,
    }))
}

fn list_state_names(model: &Model, states: &[StateId]) -> Vec<StateName> {
    let names = states.iter().map(|&state| model.state_name(state));
    let mut names: Vec<_> = names
        .map(|name| name.parse().map_or_else(|_| StateName::Text(name.to_string()), StateName::Number))
        .collect();
    names.sort();
    names
}
