//! Shows an operation's events on standard error: warnings, and a progress bar if that is a terminal.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{PoisonError, RwLock};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use iopkit_report::{printable, printable_lines};

use super::output::print_diagnostic;
use crate::runtime::{Event, Observer};

/// A task that ends sooner shows no bar.
const INITIAL_DELAY: Duration = Duration::from_millis(400);
const TICK_INTERVAL: Duration = Duration::from_millis(120);

pub fn create_observer() -> Observer {
    let (current, is_terminal) = (RwLock::new(None), !ProgressDrawTarget::stderr().is_hidden());
    Observer::new(move |event| {
        let set_task = |task| *current.write().unwrap_or_else(PoisonError::into_inner) = task;
        let get_task = || current.read().unwrap_or_else(PoisonError::into_inner);
        match event {
            Event::Warning(text) => print_diagnostic(&format!("warning: {}", printable(text))),
            Event::CompilerWarnings(diagnostics) => print_lines(&diagnostics.to_string()),
            Event::BuildOutput(line) => print_lines(line),
            _ if !is_terminal => {}
            Event::TaskStarted { name, step_count } => set_task(Some(TaskBar::start(name, step_count))),
            Event::StepsCompleted(step_count) => get_task().iter().for_each(|task| task.bar.inc(step_count)),
            Event::TaskStatus(status) => {
                get_task().iter().for_each(|task| task.bar.set_message(printable(status).into_owned()));
            }
            Event::TaskEnded => set_task(None),
        }
    })
}

fn print_lines(text: &str) {
    if !text.trim().is_empty() {
        print_diagnostic(&printable_lines(text.trim_end()));
    }
}

/// The bar is erased on drop.
struct TaskBar {
    bar: ProgressBar,
    /// The thread that redraws the bar, which stops when the sender is dropped.
    ticker: Option<(Sender<()>, JoinHandle<()>)>,
}

impl TaskBar {
    fn start(name: &str, step_count: Option<u64>) -> Self {
        let template = match step_count {
            Some(_) => "{spinner} {prefix} [{bar:24}] {human_pos}/{human_len} {wide_msg}",
            None => "{spinner} {prefix} [{elapsed}] {wide_msg}",
        };
        let style =
            ProgressStyle::with_template(template).expect("the templates are valid").progress_chars("=> ");
        let bar = ProgressBar::with_draw_target(step_count, ProgressDrawTarget::hidden())
            .with_style(style)
            .with_prefix(name.to_owned());
        let (shared_bar, (sender, receiver)) = (bar.clone(), channel());
        let is_running_after =
            move |timeout| receiver.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
        let thread = std::thread::spawn(move || {
            if is_running_after(INITIAL_DELAY) {
                shared_bar.set_draw_target(ProgressDrawTarget::stderr());
                while is_running_after(TICK_INTERVAL) {
                    shared_bar.tick();
                }
            }
        });
        Self { bar, ticker: Some((sender, thread)) }
    }
}

impl Drop for TaskBar {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.ticker.take() {
            drop(sender);
            thread.join().ok();
        }
        self.bar.finish_and_clear();
    }
}
