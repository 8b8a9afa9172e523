//! Working memory that the threads borrow and hand back.

use std::sync::{Mutex, PoisonError};

/// The workspaces that no thread is using.
#[derive(Debug, Default)]
pub(crate) struct Pool<T>(Mutex<Vec<T>>);

impl<T: Default> Pool<T> {
    pub fn lend<R>(&self, job: impl FnOnce(&mut T) -> R) -> R {
        let idle = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut workspace = idle().pop().unwrap_or_default();
        let result = job(&mut workspace);
        idle().push(workspace);
        result
    }
}
