//! Why a call to an API server failed, in words that are safe to show.

#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot {action}: {message}")]
pub struct ApiError {
    /// Such as `create ConfigMap team/web-config`.
    action: String,
    /// The HTTP status, if the server answered.
    pub code: Option<u16>,
    pub message: String,
    is_timeout: bool,
}

impl ApiError {
    pub(super) fn new(action: &str, code: Option<u16>, message: impl ToString) -> Self {
        Self { action: action.to_owned(), code, message: message.to_string(), is_timeout: false }
    }

    #[cfg(test)]
    pub fn simulated(code: Option<u16>) -> Self {
        Self::new("simulate", code, "simulated")
    }

    pub(super) fn timed_out(action: &str) -> Self {
        Self { is_timeout: true, ..Self::new(action, None, "the API server did not answer in time") }
    }

    pub(super) fn unreadable(action: &str) -> Self {
        Self::new(action, None, "the reply is not the JSON that was expected")
    }

    pub(super) fn from_kube(action: &str, error: &kube::Error) -> Self {
        if let kube::Error::Api(status) = error {
            return Self::new(action, Some(status.code), without_long_values(&status.message));
        }
        let mut cause: &dyn std::error::Error = error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        Self::new(action, None, cause)
    }

    /// Whether the API server rejected the request itself, so that a retry would get the same answer.
    pub fn is_refusal(&self) -> bool {
        matches!(self.code, Some(400 | 403 | 404 | 422)) || self.is_too_large()
    }

    pub fn is_not_found(&self) -> bool {
        self.code == Some(404)
    }

    /// The name is taken, or the object changed after it was read.
    pub fn is_conflict(&self) -> bool {
        self.code == Some(409)
    }

    /// The object would be larger than the cluster can store.
    pub fn is_too_large(&self) -> bool {
        // The API server passes on etcd's and gRPC's refusals as internal errors, with nothing but their text.
        let is_etcds = ["request is too large", "message larger than max"].iter().any(|it| self.message.contains(it));
        self.code == Some(413) || (self.code == Some(500) && is_etcds)
    }

    /// Older API servers, such as 1.30, refuse even a status for an object that was stored before its CRD had a CEL rule
    /// which it breaks.
    pub fn is_about_invalid_spec(&self) -> bool {
        self.code == Some(422) && [" is invalid: spec", " is invalid: [spec"].iter().any(|it| self.message.contains(it))
    }

    pub fn is_timeout(&self) -> bool {
        self.is_timeout
    }
}

/// A refusal may quote the whole object, secrets included, before it gives the reason.
fn without_long_values(message: &str) -> String {
    const MARK: &str = "Invalid value: \"";
    const LONGEST: usize = 120;
    let (mut kept, mut rest) = (String::new(), message);
    while let Some((before, after)) = rest.split_once(MARK) {
        let mut is_escaped = false;
        let closes = |letter| {
            let closes = letter == '"' && !is_escaped;
            is_escaped = letter == '\\' && !is_escaped;
            closes
        };
        let (value, tail) = after.split_at(after.find(closes).unwrap_or(after.len()));
        kept.extend([before, MARK, if value.len() > LONGEST { "..." } else { value }]);
        rest = tail;
    }
    kept + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_object_is_cut_from_a_refusal_and_a_short_value_is_not() {
        let object = format!("{:?}", format!(r#"{{"password":"{}"}}"#, "secret".repeat(30)));
        let message =
            format!(r#"patch: Invalid value: {object}: unknown field "x", name: Invalid value: "A": too loud"#);
        assert_eq!(
            without_long_values(&message),
            r#"patch: Invalid value: "...": unknown field "x", name: Invalid value: "A": too loud"#
        );
    }
}
