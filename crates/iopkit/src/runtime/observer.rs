//! Progress and warnings. An operation prints nothing, and sends these to its caller.

use std::fmt;
use std::sync::Arc;

use iopkit_spec::Diagnostics;

/// What an operation reports while it runs. The tasks of one operation do not overlap.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A problem with an input that does not stop the operation.
    Warning(&'a str),
    /// The warnings of a specification that compiled.
    CompilerWarnings(&'a Diagnostics),
    /// A line of output from a recipe's `build` command.
    BuildOutput(&'a str),
    /// A task such as "checking" has started. `step_count` is its total, if known.
    TaskStarted {
        name: &'a str,
        step_count: Option<u64>,
    },
    /// The current task has completed this many more steps.
    StepsCompleted(u64),
    /// The status of the current task, such as "1,200,000 states".
    TaskStatus(&'a str),
    TaskEnded,
}

type Callback = dyn Fn(Event<'_>) + Send + Sync;

/// Receives an operation's [`Event`]s, from any of its threads. The default discards them.
#[derive(Clone, Default)]
pub struct Observer(Option<Arc<Callback>>);

impl Observer {
    pub fn new(callback: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(callback)))
    }

    pub(crate) fn notify(&self, event: Event<'_>) {
        if let Some(callback) = &self.0 {
            callback(event);
        }
    }

    pub(crate) fn warn(&self, message: &str) {
        self.notify(Event::Warning(message));
    }

    pub(crate) fn start_task(&self, name: &str, step_count: Option<u64>) -> Task {
        self.notify(Event::TaskStarted { name, step_count });
        Task(self.clone())
    }
}

impl fmt::Debug for Observer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Observer").finish_non_exhaustive()
    }
}

/// A task in progress, which ends when this is dropped.
pub(crate) struct Task(Observer);

impl Task {
    pub fn complete_steps(&self, step_count: u64) {
        self.0.notify(Event::StepsCompleted(step_count));
    }

    pub fn set_status(&self, status: &str) {
        self.0.notify(Event::TaskStatus(status));
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.notify(Event::TaskEnded);
    }
}
