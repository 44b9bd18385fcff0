//! Why a call failed, sorted by what a person would do about it.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(
        "Azure DevOps refused the token ({0}); it must be current, be made for this one organization, and have the \
         scope Agent Pools (read & manage)"
    )]
    Unauthorized(String),
    #[error(
        "Azure DevOps refused the identity ({0}); add it to the organization as a user, which requires the identity \
         and the organization to share a tenant, and give it the role Administrator in the pool"
    )]
    IdentityRejected(String),
    #[error(transparent)]
    SignIn(#[from] SignInFailure),
    #[error("the token sees no agent pool named {0:?}; check config.poolName and the token owner's role in the pool")]
    PoolNotFound(String),
    #[error("several agent pools are named {0:?}; rename one")]
    PoolAmbiguous(String),
    #[error("Azure DevOps is throttling this token; paddock waits as long as it is asked to")]
    Throttled,
    #[error("Azure DevOps did not answer: {0}")]
    Unreachable(String),
    #[error(
        "the server's certificate is not trusted ({0}); put its CA certificate in a Secret, and name that Secret in caCertRef"
    )]
    Untrusted(String),
    #[error("the proxy wants a login, or refused the one that it got; check PROXY_USER and PROXY_PW")]
    ProxyLogin,
    #[error("Azure DevOps answered {status}: {message}")]
    Rejected { status: u16, message: String },
    #[error("the agent is running a job")]
    AgentBusy,
    #[error("the pool's reply holds more than {0}, which is paddock's limit; shorten its queue, or use another pool")]
    ReplyTooLarge(String),
    #[error("{0}")]
    InvalidRoute(String),
}

/// Why there is no access token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SignInFailure {
    pub reason: &'static str,
    pub message: String,
    pub passes_by_itself: bool,
}

impl Error {
    /// A stable name, used as the reason of conditions.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Unauthorized(_) => "TokenRejected",
            Self::IdentityRejected(_) => "IdentityRejected",
            Self::SignIn(failure) => failure.reason,
            Self::PoolNotFound(_) => "PoolNotFound",
            Self::PoolAmbiguous(_) => "PoolAmbiguous",
            Self::Throttled => "Throttled",
            Self::Unreachable(_) | Self::Untrusted(_) | Self::ProxyLogin => "ServerUnreachable",
            Self::Rejected { .. } | Self::AgentBusy => "RequestRejected",
            Self::ReplyTooLarge(_) => "ReplyTooLarge",
            Self::InvalidRoute(_) => "InvalidConnection",
        }
    }

    /// An outage or throttling ends with nobody's help.
    pub fn passes_by_itself(&self) -> bool {
        matches!(
            self,
            Self::Throttled | Self::Unreachable(_) | Self::SignIn(SignInFailure { passes_by_itself: true, .. })
        )
    }

    /// The value of the metrics' `outcome` label.
    pub(super) fn outcome(&self) -> &'static str {
        match self {
            Self::Unauthorized(_) | Self::SignIn(SignInFailure { passes_by_itself: false, .. }) => "unauthorized",
            Self::Throttled => "throttled",
            _ => "error",
        }
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Rejected { status: 404, .. })
    }

    /// Keeps the innermost cause, which says what happened and holds no URL.
    pub(super) fn transport(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::Unreachable("the request timed out".into());
        }
        // The libraries give these two causes only as text.
        match root_cause(&error.without_url()) {
            cause if cause.contains("invalid peer certificate") => Self::Untrusted(cause),
            cause if cause.contains("proxy authorization required") => Self::ProxyLogin,
            cause => Self::Unreachable(cause),
        }
    }
}

pub(super) fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
