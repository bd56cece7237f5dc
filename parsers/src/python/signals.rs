//! Keeps Ctrl-C from waiting for a long read. Python hears of a signal only when its main thread asks.

use std::panic::resume_unwind;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// Too short for a person to notice.
const CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// A thread that sends messages and ends with an outcome. After a signal, it is left to end with the process.
pub struct Worker<M, T> {
    /// Never locked. A Python object must be `Sync`, and a receiver is not.
    messages: Mutex<Receiver<M>>,
    thread: Option<JoinHandle<T>>,
}

impl<M: Send, T: Send> Worker<M, T> {
    pub fn new(messages: Receiver<M>, thread: JoinHandle<T>) -> Self {
        Self { messages: Mutex::new(messages), thread: Some(thread) }
    }

    /// The next message, or None when no more can come.
    pub fn receive(&mut self, py: Python) -> PyResult<Option<M>> {
        loop {
            let messages = self.messages.get_mut().unwrap_or_else(PoisonError::into_inner);
            match py.detach(move || messages.recv_timeout(CHECK_INTERVAL)) {
                Err(RecvTimeoutError::Timeout) => py.check_signals()?,
                message => return Ok(message.ok()),
            }
        }
    }

    /// To be called once, after the last message.
    pub fn finish(&mut self, py: Python) -> PyResult<T> {
        let thread = self.thread.take().ok_or_else(|| PyRuntimeError::new_err("the work was finished already"))?;
        Ok(py.detach(|| thread.join()).unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

/// Does `work` on a thread of its own.
pub fn interruptible<T: Send + 'static>(py: Python, work: impl FnOnce() -> T + Send + 'static) -> PyResult<T> {
    let (working, ended) = channel::<()>();
    let thread = thread::spawn(move || {
        let _until_done = working;
        work()
    });
    let mut worker = Worker::new(ended, thread);
    worker.receive(py)?;
    worker.finish(py)
}
