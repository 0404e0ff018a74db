//! Searches every run of one test against models, with the tester's state as a part of each configuration.

use hashbrown::HashMap;

use super::model_run::{ModelRun, Run, is_visible};
use crate::configuration::Configuration;
use crate::network::Moves;
use crate::parties::Move;
use crate::search::{NodeId, Search};
use crate::suite::Action;
use crate::tester::{PreparedTest, TestError, TestOutcome, Tester, TesterState};
use crate::{Extent, Limits};

/// Once the worst verdict of a test is known, this much more work is spent on its other verdicts.
const WORK_AFTER_DECISION: usize = 50_000;
/// Runs on the plan have priorities below this, the longest first. The others are above it, the shortest first.
const OFF_PLAN: u64 = 1 << 40;

#[derive(Clone, Debug)]
pub struct AllRuns {
    /// One run for each verdict that can occur.
    pub runs: Vec<Run>,
    pub extent: Extent,
    /// It is known whether the test can fail and, if it cannot, whether it can pass.
    pub is_decided: bool,
}

#[derive(Default)]
struct TesterStates {
    states: Vec<TesterState>,
    ids: HashMap<TesterState, u32>,
}

impl TesterStates {
    fn intern_state(&mut self, tester: &Tester) -> u32 {
        let state = tester.save_state().expect("the tester has no times, and its actions have been polled");
        *self.ids.entry(state).or_insert_with_key(|state| {
            self.states.push(state.clone());
            self.states.len() as u32 - 1
        })
    }
}

/// `cannot_fail` returns true if no run of these models can fail. It is called only when that would end the search.
pub(super) fn search_runs<'a>(
    test: &'a PreparedTest<'a>,
    start: Configuration,
    limits: &Limits,
    cannot_fail: &dyn Fn() -> bool,
) -> Result<AllRuns, TestError> {
    let (network, mut run) = (&test.context.network, ModelRun::new(test)?);
    let (slot, step_limit) = (network.extra_slot(0), test.compute_step_limit() as u64);
    let (mut search, mut moves, mut tester_states) =
        (Search::new(network, limits), Moves::default(), TesterStates::default());
    let (mut runs, mut edges) = (Vec::<Run>::new(), Vec::new());
    let classify_outcome = |outcome: &TestOutcome| (*outcome == TestOutcome::Pass, outcome.is_fail());
    let record_run = |runs: &mut Vec<Run>, outcome: &TestOutcome, build_path: &dyn Fn() -> Vec<Move>| {
        if runs.iter().all(|known| classify_outcome(&known.outcome) != classify_outcome(outcome)) {
            runs.push(Run::new(network, outcome.clone(), build_path()));
        }
    };
    match run.tester.outcome() {
        Some(outcome) => record_run(&mut runs, outcome, &Vec::new),
        None => _ = search.start(&start.with(slot, tester_states.intern_state(&run.tester)), OFF_PLAN),
    }
    let is_decisive =
        |run: &Run| run.outcome.is_fail() || (run.outcome == TestOutcome::Pass && cannot_fail());
    // The monitor's states are shared with earlier tests, whose work does not count.
    let (initial_work, mut max_work, mut is_cut_short) = (run.tester.compute_work(), limits.states, false);
    while let Some((node, configuration, priority)) = search.pop() {
        let (step_count, work) =
            (priority.abs_diff(OFF_PLAN), search.count() + run.tester.compute_work() - initial_work);
        if runs.iter().any(is_decisive) {
            max_work = max_work.min(work + WORK_AFTER_DECISION);
        }
        is_cut_short = work > max_work;
        if is_cut_short || (runs.len() >= 2 && runs.len() == 3 - usize::from(cannot_fail())) {
            break;
        }
        let state = configuration.get(slot) as usize;
        run.tester.restore_state(&tester_states.states[state]);
        run.list_moves(&configuration, &mut moves);
        // A send that the bound holds back is still judged as an output.
        moves.enabled.extend(moves.held.drain(..).filter(|step| {
            run.tester.restore_state(&tester_states.states[state]);
            run.apply_move(&mut configuration.clone(), step);
            matches!(run.tester.outcome(), Some(TestOutcome::Unexplained(_)))
        }));
        if step_count >= step_limit || moves.enabled.is_empty() {
            let outcome =
                if moves.enabled.is_empty() { TestOutcome::Blocked } else { TestOutcome::StepLimit };
            record_run(&mut runs, &outcome, &|| search.path(node));
            continue;
        }
        for step in &moves.enabled {
            if step.action != Action::Stimulus {
                run.tester.restore_state(&tester_states.states[state]);
            }
            let mut next = configuration.clone();
            run.apply_move(&mut next, step);
            if let Some(outcome) = run.tester.outcome() {
                record_run(&mut runs, outcome, &|| [search.path(node), vec![*step]].concat());
                continue;
            }
            if is_visible(step) {
                next.set(slot, tester_states.intern_state(&run.tester));
            }
            let step_count = step_count + u64::from(is_visible(step));
            let priority =
                if run.tester.is_on_plan() { OFF_PLAN - step_count } else { OFF_PLAN + step_count };
            edges.push((node, search.offer(node, *step, &next, priority), is_visible(step)));
        }
    }
    if find_longest_run(search.count(), edges).is_none_or(|step_count| step_count >= step_limit) {
        record_run(&mut runs, &TestOutcome::StepLimit, &Vec::new);
    }
    let hit_limit = search.extent().hit_limit || is_cut_short || network.memory.was_short();
    Ok(AllRuns {
        is_decided: !hit_limit || runs.iter().any(is_decisive),
        runs,
        extent: Extent { hit_limit, ..search.extent() },
    })
}

/// Returns the largest number of counted edges on a path of the graph, or `None` if it has a cycle.
fn find_longest_run(node_count: usize, mut edges: Vec<(NodeId, NodeId, bool)>) -> Option<u64> {
    edges.sort_unstable();
    let (mut unvisited_sources, mut lengths) = (vec![0u32; node_count], vec![0; node_count]);
    edges.iter().for_each(|&(_, target, _)| unvisited_sources[target as usize] += 1);
    let mut ready: Vec<NodeId> =
        (0..node_count as NodeId).filter(|&node| unvisited_sources[node as usize] == 0).collect();
    while let Some(node) = ready.pop() {
        for &(_, target, is_counted) in
            edges[edges.partition_point(|edge| edge.0 < node)..].iter().take_while(|edge| edge.0 == node)
        {
            lengths[target as usize] =
                lengths[target as usize].max(lengths[node as usize] + u64::from(is_counted));
            unvisited_sources[target as usize] -= 1;
            ready.extend((unvisited_sources[target as usize] == 0).then_some(target));
        }
    }
    unvisited_sources.iter().all(|&count| count == 0).then(|| lengths.into_iter().max().unwrap_or_default())
}
