//! Generates tests for purposes, or a suite that covers a specification.

use std::path::{Path, PathBuf};

use iopkit_interop::drivers::{MutationScore, score_role_mutants};
use iopkit_interop::generate::{CoverOptions, Covered, Method, Refusal, cover, for_purpose};
use iopkit_interop::suite::{Suite, Test};
use iopkit_interop::tester::TestError;
use iopkit_interop::{Limits, Purpose, PurposeError, Vocabulary};
use iopkit_report::Verdict;

use crate::files::has_extension;
use crate::files::input::{InputError, read_text};
use crate::inputs::saved_suite::{SavedSuite, SuiteError};
use crate::inputs::{Coverage, LoadedSystem, SystemError, SystemOptions};
use crate::runtime::{Observer, SearchLimits};

/// At least one of `purposes` and `coverage` must be set.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GenerateOptions {
    pub system: SystemOptions,
    /// The directory to write. It must be missing, be empty, or hold only an earlier suite.
    pub output_directory: PathBuf,
    /// Each is the text of a purpose, the name of a declared purpose, or the path of a TGV `.aut` file.
    pub purposes: Vec<String>,
    pub coverage: Option<Coverage>,
    /// Whether to score the suite of an `.iop` specification on its mutants. That of model files is always scored.
    pub score_mutants: bool,
    /// The search method for `purposes`.
    pub method: Method,
    pub limits: SearchLimits,
    pub observer: Observer,
}

impl GenerateOptions {
    pub fn new(system: SystemOptions, output_directory: impl Into<PathBuf>) -> Self {
        Self { system, output_directory: output_directory.into(), ..Self::default() }
    }
}

#[derive(Debug)]
pub struct GenerateResult {
    pub verdict: Verdict,
    /// The saved suite. If it has no tests, nothing was written.
    pub suite: Suite,
    pub output_directory: PathBuf,
    /// The test for each requested purpose.
    pub purpose_tests: Vec<Test>,
    /// The requested purposes that have no test. If there are any, nothing was written.
    pub rejected_purposes: Vec<RejectedPurpose>,
    /// Present if the options request coverage.
    pub coverage: Option<CoverageSummary>,
    pub(super) system: LoadedSystem,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RejectedPurpose {
    pub purpose: String,
    pub reason: Refusal,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CoverageSummary {
    /// The transitions that were targets. The suite's `uncovered` lists those that no test takes.
    pub transition_count: usize,
    pub mutation_score: Option<MutationScore>,
    /// The omitted targets, other than transitions.
    pub notes: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GenerateError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    System(#[from] SystemError),
    #[error(transparent)]
    Suite(#[from] SuiteError),
    #[error("the options set neither `purposes` nor `coverage`")]
    NoTarget,
    #[error("--method global needs a --purpose")]
    GlobalMethodWithoutPurpose,
    #[error("--purpose `{text:.80}`")]
    InvalidPurpose { text: String, source: PurposeError },
    #[error(transparent)]
    InvalidPurposeFile(PurposeError),
    #[error("a generated test cannot run")]
    InvalidTest(#[from] TestError),
}

/// Generates a suite and saves it with a copy of the specification, as `iopkit gen` does.
pub fn generate_suite(options: &GenerateOptions) -> Result<GenerateResult, GenerateError> {
    let GenerateOptions { output_directory, observer, .. } = options;
    SavedSuite::ensure_writable(output_directory)?;
    let (source, system) = options.system.load(observer)?.into_saved(observer)?;
    if options.purposes.is_empty() && options.coverage.is_none() {
        return Err(GenerateError::NoTarget);
    }
    if options.purposes.is_empty() && options.method == Method::Global {
        return Err(GenerateError::GlobalMethodWithoutPurpose);
    }
    let limits = options.limits.into_engine_limits(observer.start_task("generating", None));
    let mut result = GenerateResult {
        verdict: Verdict::Pass,
        suite: Suite::default(),
        output_directory: output_directory.clone(),
        purpose_tests: Vec::new(),
        rejected_purposes: Vec::new(),
        coverage: None,
        system,
    };
    for (name, purpose) in read_purposes(&options.purposes, &result.system, output_directory)? {
        match for_purpose(&result.system.wiring, &name, &purpose, options.method, &limits) {
            Ok(test) => result.purpose_tests.push(test),
            Err(reason) => {
                let rejected = RejectedPurpose { purpose: purpose.to_string(), reason };
                result.verdict = result.verdict.max(rejected.verdict());
                result.rejected_purposes.push(rejected);
            }
        }
    }
    if !result.rejected_purposes.is_empty() {
        return Ok(result);
    }
    let mut suite = Suite::default();
    if let Some(coverage) = options.coverage {
        let covered = generate_covering_suite(&result.system, coverage, limits)?;
        let mutation_score = match &result.system.declared {
            Some((_, system)) if options.score_mutants => {
                Some(score_role_mutants(system, &covered.suite.tests)?)
            }
            _ => covered.score,
        };
        result.verdict = if covered.is_cut_short { Verdict::Inconclusive } else { Verdict::Pass };
        result.coverage = Some(CoverageSummary {
            transition_count: covered.rule_count,
            mutation_score,
            notes: covered.notes,
        });
        suite = covered.suite;
    }
    let is_new = |test: &&Test| suite.tests.iter().all(|other| other.name != test.name);
    let new_tests: Vec<Test> = result.purpose_tests.iter().filter(is_new).cloned().collect();
    suite.tests.splice(..0, new_tests);
    let saved = SavedSuite { system: source, suite };
    if !saved.suite.tests.is_empty() {
        saved.save(output_directory)?;
    } else if result.verdict == Verdict::Pass {
        result.verdict = Verdict::Fail;
    }
    Ok(GenerateResult { suite: saved.suite, ..result })
}

impl RejectedPurpose {
    pub(super) fn verdict(&self) -> Verdict {
        match self.reason {
            Refusal::Infeasible(_) => Verdict::Fail,
            Refusal::Undecided(_) => Verdict::Inconclusive,
        }
    }
}

/// Generates a suite with `coverage`, and a test for each purpose that the specification declares.
pub fn generate_covering_suite(
    system: &LoadedSystem,
    coverage: Coverage,
    limits: Limits,
) -> Result<Covered, SystemError> {
    Ok(cover(
        &system.wiring,
        &CoverOptions { strength: coverage.into(), purposes: system.parse_purposes()?, limits },
    ))
}

fn read_purposes(
    texts: &[String],
    system: &LoadedSystem,
    output_directory: &Path,
) -> Result<Vec<(String, Purpose)>, GenerateError> {
    // Unlike the specification, a purpose file is not copied into the new suite, so it must not be part of the old one.
    let _registration = SavedSuite::register_files(output_directory)?;
    let (vocabulary, declared) = (Vocabulary::from_wiring(&system.wiring), system.parse_purposes()?);
    let read_purpose = |(index, text): (usize, &String)| {
        if let Some(named) = declared.iter().find(|(name, _)| name == text) {
            return Ok(named.clone());
        }
        let purpose = if has_extension(Path::new(text), "aut") {
            Purpose::from_tgv(text, &read_text(Path::new(text))?, &vocabulary)
                .map_err(GenerateError::InvalidPurposeFile)
        } else {
            Purpose::parse_with(text, &vocabulary)
                .map_err(|source| GenerateError::InvalidPurpose { text: text.clone(), source })
        };
        Ok((format!("purpose_{}", index + 1), purpose?))
    };
    texts
        .iter()
        .enumerate()
        .filter(|(index, text)| !texts[..*index].contains(text))
        .map(read_purpose)
        .collect()
}
