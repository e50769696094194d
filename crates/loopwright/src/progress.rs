//! Shows on a terminal what a long compilation is doing.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::render::say;

/// A step that is shorter shows nothing.
const INTERVAL: Duration = Duration::from_secs(1);
const CLEAR_LINE: &str = "\r\x1b[K";

/// Keeps a line with the step and its time up to date, and clears it when dropped.
pub struct Progress(Option<(Sender<()>, JoinHandle<()>)>);

impl Progress {
    pub fn of(step: &'static str) -> Self {
        let is_shown = io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        let ((sender, ended), start) = (mpsc::channel(), Instant::now());
        let show = move || {
            let mut has_shown = false;
            while ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                say(&format!("{CLEAR_LINE}loopwright: {step} ({} s)", start.elapsed().as_secs()));
                has_shown = true;
            }
            say(if has_shown { CLEAR_LINE } else { "" });
        };
        Self(is_shown.then(|| thread::Builder::new().spawn(show).ok()).flatten().map(|thread| (sender, thread)))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            _ = thread.join();
        }
    }
}
