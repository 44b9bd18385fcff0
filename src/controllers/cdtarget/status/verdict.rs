//! What becomes of one condition.

use crate::runtime::Problem;

pub enum Verdict {
    Absent,
    /// This pass could not evaluate the condition.
    Unchanged,
    True {
        reason: &'static str,
        message: String,
    },
    False {
        reason: &'static str,
        message: String,
    },
    /// False, with an Event if the problem is new.
    Trouble(Problem),
}

impl Verdict {
    pub fn yes(reason: &'static str, message: impl Into<String>) -> Self {
        Self::True { reason, message: message.into() }
    }

    pub fn no(reason: &'static str, message: impl Into<String>) -> Self {
        Self::False { reason, message: message.into() }
    }
}
