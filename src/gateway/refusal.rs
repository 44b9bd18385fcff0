//! Why a connection was refused, worded for the job's log and the team's report.

use http::StatusCode;

use crate::api::connection_report::Verdict;
use crate::fence::Denial;

/// Every message is ASCII and contains no client input, so it is safe to put in an HTTP status line.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("its source address does not belong to an agent whose target uses the gateway")]
    Stranger,
    #[error("the {0} has {1} connections open, which is its limit")]
    TooMany(&'static str, usize),
    #[error(transparent)]
    Denied(#[from] Denial),
    #[error("it names no host; to reach an IP address, list it in spec.ip and connect directly")]
    NoName,
    #[error("its TLS server name is not the host that CONNECT asked for")]
    OtherName,
    #[error("{0}")]
    Malformed(&'static str),
    #[error("it named no host in time")]
    TooSlow,
    /// The destination is allowed, but cannot be reached.
    #[error("{0}")]
    Unreachable(String),
}

impl Refusal {
    pub fn verdict(&self) -> Verdict {
        if matches!(self, Self::Unreachable(_)) { Verdict::Failed } else { Verdict::Refused }
    }

    pub fn status(&self) -> StatusCode {
        match self {
            Self::Stranger | Self::Denied(_) | Self::NoName | Self::OtherName => StatusCode::FORBIDDEN,
            Self::TooMany(..) => StatusCode::TOO_MANY_REQUESTS,
            Self::Malformed(_) => StatusCode::BAD_REQUEST,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::Unreachable(_) => StatusCode::BAD_GATEWAY,
        }
    }

    /// A fatal TLS alert, which is all the explanation that a handshake has room for. Clients print `access_denied` with
    /// the word "denied".
    pub fn alert(&self) -> [u8; 7] {
        const ACCESS_DENIED: u8 = 49;
        const INTERNAL_ERROR: u8 = 80;
        [0x15, 3, 3, 0, 2, 2, if self.verdict() == Verdict::Failed { INTERNAL_ERROR } else { ACCESS_DENIED }]
    }
}
