//! Executes steps when events have times and only their order within one channel is certain.
//!
//! The plan determines what to try, and never what is correct. Only the monitor judges, so an implementation may
//! leave the plan in any way that its specification allows.

mod admission;
mod departure;
mod extension;
mod links;
mod replanning;
mod steps;
mod transcript;
mod verdict;

use std::time::Duration;

use iopkit_ir::{ConnectionId, Endpoint, Message, MessageLabel, PartyId, PartySimulator, RuleId};

pub use self::admission::Admission;
use self::admission::ConnectionReplies;
use self::extension::DeadlineExtensions;
use self::links::HeldMessage;
pub use self::links::declares_opening;
use self::replanning::HistoryEvent;
use self::transcript::Transcript;
pub use self::transcript::{LinkNote, TranscriptEntry, TranscriptEvent};
pub use self::verdict::TimedRecord;
use super::execution::Execution;
use super::interface::TimedOptions;
use super::matching::{MatchScore, MessageMatcher};
use super::outcome::Departure;
use super::script::ScriptStep;
use crate::PurposeMatcher;
use crate::monitor::{Event, Finding, Monitor, Observation};
use crate::suite::{Action, PlanStep};

/// A link and a connection on it, or `None` for the upper interface.
type Channel = Option<(usize, ConnectionId)>;

struct PartyState {
    /// `None` if the driver runs the party.
    simulator: Option<PartySimulator>,
    is_quiescent: bool,
    /// The channel of an input that it may not have read yet.
    unread_channel: Option<Channel>,
}

/// An output that matched no step.
struct UnmatchedOutput {
    sender: Endpoint,
    message: MessageLabel,
    position: u64,
}

pub(super) struct TimedStrategy {
    options: TimedOptions,
    parties: Vec<PartyState>,
    now: Duration,
    last_event_time: Duration,
    /// The time at which the current step can proceed without an event.
    step_timeout: Option<Duration>,
    /// The current step's script and index, and when the tester reached it.
    step_start: ((usize, usize), Duration),
    /// When the wait for pending obligations at the end of the script is over.
    closing_time: Option<Duration>,

    /// Messages wait for their planned reception, and simulated parties for their planned outputs.
    is_holding: bool,
    /// In the order sent.
    held: Vec<HeldMessage>,
    cut_connections: Vec<(usize, ConnectionId)>,
    simulated_message_count: u32,
    extensions: DeadlineExtensions,
    replies: ConnectionReplies,

    matcher: MessageMatcher,
    unmatched: Vec<UnmatchedOutput>,
    /// The steps that were matched by an output with other values than the planned ones, each with that output if
    /// an implementation gave it.
    altered_steps: Vec<(usize, Option<MessageLabel>)>,
    history: Vec<HistoryEvent>,
    /// The steps that happened in the scripts that were replaced.
    earlier_steps: Vec<PlanStep>,
    replan_count: usize,
    first_departure: Option<Departure>,
    /// A planned output of a simulated party was skipped.
    has_skipped_input: bool,

    monitor: Monitor,
    /// Follows the purpose of a test that aims at no rule.
    purpose: PurposeMatcher,
    /// The monitor gets these after the pending deliveries, so that judging adds no delay to the link.
    unjudged: Vec<Event>,
    findings: Vec<Finding>,
    /// The party, connection and position of each output that was a FAIL and accounts for no missed deadline yet.
    illegal_outputs: Vec<(PartyId, Option<ConnectionId>, u64)>,
    transcript: Transcript,
}

impl TimedStrategy {
    pub fn new(execution: &mut Execution, options: TimedOptions) -> Self {
        let (system, test) = (execution.system(), execution.test);
        let create_party = |party| PartyState {
            simulator: options
                .simulated
                .contains(&party)
                .then(|| system.create_simulator(party, options.salt)),
            is_quiescent: false,
            unread_channel: None,
        };
        let purpose = test.test.aims.is_empty().then(|| test.parse_purpose().ok().cloned()).flatten();
        let mut strategy = Self {
            parties: system.party_ids().map(create_party).collect(),
            now: Duration::ZERO,
            last_event_time: Duration::ZERO,
            step_timeout: None,
            step_start: Default::default(),
            closing_time: None,
            is_holding: true,
            held: Vec::new(),
            cut_connections: Vec::new(),
            simulated_message_count: 0,
            extensions: DeadlineExtensions::default(),
            replies: ConnectionReplies::default(),
            matcher: MessageMatcher::new(system, options.uses_datagrams),
            unmatched: Vec::new(),
            altered_steps: Vec::new(),
            history: Vec::new(),
            earlier_steps: Vec::new(),
            replan_count: 0,
            first_departure: None,
            has_skipped_input: false,
            monitor: Monitor::new(system, Observation::Live),
            purpose: PurposeMatcher::new(purpose),
            unjudged: Vec::new(),
            findings: Vec::new(),
            illegal_outputs: Vec::new(),
            transcript: Transcript::default(),
            options,
        };
        strategy.open_implicit_connections(execution);
        strategy
    }

    pub fn set_time(&mut self, now: Duration) {
        self.now = self.now.max(now);
    }

    pub fn handle_timeout(&mut self, execution: &mut Execution, now: Duration) {
        self.set_time(now);
        self.judge_events(execution);
        self.monitor.advance_time(now);
        self.judge_events(execution);
        self.resolve_extensions(execution, now);
    }

    pub fn poll_timeout(&self) -> Option<Duration> {
        [self.step_timeout, self.monitor.find_wake_time(), self.extensions.find_expiry()]
            .into_iter()
            .flatten()
            .min()
    }

    pub fn is_quiescent(&self) -> bool {
        self.parties.iter().all(|party| party.is_quiescent || party.simulator.is_some())
    }

    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    pub fn find_event_time(&self, position: u64) -> Option<Duration> {
        Some(self.transcript.entries.get((position as usize).checked_sub(1)?)?.time)
    }

    pub fn find_timer(&self, party: PartyId, rules: &[RuleId]) -> Option<(Duration, Duration)> {
        self.monitor.find_timer(party, rules)
    }

    /// Returns the incomplete step to which `message` is equivalent: the best match, and of those the first.
    pub fn find_step(&self, execution: &Execution, sender: Endpoint, message: &Message) -> Option<usize> {
        let script = execution.script();
        let incomplete = execution.progress.iter_incomplete(script.len()).rev();
        let scores = incomplete
            .filter_map(|index| Some((index, self.compute_score(&script[index], sender, message)?)));
        scores
            .filter(|(_, score)| score.is_equivalent)
            .max_by_key(|(_, score)| *score)
            .map(|(index, _)| index)
    }

    fn compute_score(&self, step: &ScriptStep, sender: Endpoint, message: &Message) -> Option<MatchScore> {
        let planned = step.message().filter(|_| step.is_output() && step.endpoint == Some(sender))?;
        self.matcher.compute_score(planned, message, step.action() == Action::Response)
    }

    fn is_simulated(&self, party: PartyId) -> bool {
        self.parties[party].simulator.is_some()
    }

    /// Records that something happens now, after which no party is known to be quiescent.
    fn record_activity(&mut self) {
        self.last_event_time = self.now;
        self.parties.iter_mut().for_each(|party| party.is_quiescent = false);
    }
}
