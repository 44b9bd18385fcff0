//! Why a resource is not as it should be, and what happens next.

use super::ApiError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Retried with backoff.
    Transient,
    /// Something else must appear first, and a watch will bring it.
    Waiting,
    /// Nothing moves until a person changes something.
    Stalled,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub class: Class,
    /// The stable, CamelCase reason of the condition.
    pub reason: &'static str,
    /// Names the object, the field and the cure. Never holds a secret.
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
}

impl From<ApiError> for Problem {
    fn from(error: ApiError) -> Self {
        Self::transient("ApiRequestFailed", error)
    }
}
