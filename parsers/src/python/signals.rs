//! Keeps Ctrl-C from waiting for a long read. Python hears of a signal only when its main thread asks.

use std::panic::resume_unwind;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;

/// Too short for a person to notice.
const CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// The next message, or None when no more can come.
pub fn receive<T: Send>(py: Python, messages: &mut Receiver<T>) -> PyResult<Option<T>> {
    loop {
        let waiting = &mut *messages;
        match py.detach(move || waiting.recv_timeout(CHECK_INTERVAL)) {
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            message => return Ok(message.ok()),
        }
    }
}

/// Does `work` on a thread of its own. After a signal, that thread is left to end with the process.
pub fn interruptible<T: Send + 'static>(py: Python, work: impl FnOnce() -> T + Send + 'static) -> PyResult<T> {
    let (working, mut ended) = channel::<()>();
    let thread = thread::spawn(move || {
        let _until_done = working;
        work()
    });
    receive(py, &mut ended)?;
    Ok(thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
}
