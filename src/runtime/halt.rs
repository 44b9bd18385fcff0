//! Why a reconcile ended early. The queue uses this to decide when to run it again; nothing else does.

use super::ApiError;

#[derive(Clone, Debug, PartialEq)]
pub enum Halt<P = Problem> {
    /// Something is still loading, and will queue the resource when it is ready. There is nothing to report.
    Loading,
    /// An object changed between the read and the write. The reconcile is retried, and nothing is reported.
    Conflict,
    Problem(P),
}

impl<P> Halt<P> {
    pub fn map<Q>(self, convert: impl FnOnce(P) -> Q) -> Halt<Q> {
        match self {
            Self::Loading => Halt::Loading,
            Self::Conflict => Halt::Conflict,
            Self::Problem(problem) => Halt::Problem(convert(problem)),
        }
    }

    /// The problem to put in the status. The other halts come back as an error, so that `?` skips the report.
    pub fn into_problem<Q>(self) -> Result<P, Halt<Q>> {
        match self {
            Self::Loading => Err(Halt::Loading),
            Self::Conflict => Err(Halt::Conflict),
            Self::Problem(problem) => Ok(problem),
        }
    }
}

impl Halt {
    /// For a write to an object that may be deleted at any time: "not found" is retried like a conflict.
    pub fn conflict_if_gone(error: ApiError) -> Self {
        if error.is_not_found() { Self::Conflict } else { error.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Retried with backoff.
    Transient,
    /// Something else must appear first, and a watch will then queue the resource.
    Waiting,
    /// A person must change something first, and a watch will then queue the resource.
    Stalled,
    /// Like `Stalled`, but none of our watches sees the change, so the resource is checked every few seconds.
    Blocked,
}

/// Why a resource is not as it should be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub class: Class,
    /// The stable, CamelCase reason of the condition.
    pub reason: &'static str,
    /// Names the object, the field and the fix. Never contains a secret.
    pub message: String,
}

impl Problem {
    pub fn transient(reason: &'static str, message: impl ToString) -> Self {
        Self { class: Class::Transient, reason, message: message.to_string() }
    }

    pub fn waiting(reason: &'static str, message: impl ToString) -> Self {
        Self { class: Class::Waiting, reason, message: message.to_string() }
    }

    pub fn stalled(reason: &'static str, message: impl ToString) -> Self {
        Self { class: Class::Stalled, reason, message: message.to_string() }
    }

    pub fn blocked(reason: &'static str, message: impl ToString) -> Self {
        Self { class: Class::Blocked, reason, message: message.to_string() }
    }

    pub fn needs_a_person(&self) -> bool {
        matches!(self.class, Class::Stalled | Class::Blocked)
    }
}

impl From<ApiError> for Problem {
    fn from(error: ApiError) -> Self {
        Self::transient("ApiRequestFailed", error)
    }
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl From<ApiError> for Halt {
    fn from(error: ApiError) -> Self {
        if error.is_conflict() { Self::Conflict } else { Self::Problem(error.into()) }
    }
}
