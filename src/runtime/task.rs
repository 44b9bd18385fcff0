//! Background work that ends with its owner.

/// A spawned future that is cancelled when this is dropped. If it panics, `Process::run` ends the process.
#[derive(Debug)]
#[must_use = "dropping a task cancels it"]
pub struct Task(tokio::task::AbortHandle);

impl Task {
    pub fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work).abort_handle())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
