//! The ways in which the service fails.

use std::time::Duration;

use axum::{
    Json,
    body::Body,
    http::{StatusCode, header},
    response::{Html, IntoResponse, Response},
};
use serde_json::json;

const SIGN_IN_PAGE: Html<&str> = Html("\r\n<!DOCTYPE html><html><title>Azure DevOps Services | Sign In</title></html>");

/// The answers that a bad token is known to get.
#[derive(Clone, Copy, Debug, Default)]
pub enum Refusal {
    #[default]
    SignInPage,
    Redirect,
    Empty,
    Json,
    Html,
}

impl Refusal {
    pub const ALL: [Self; 5] = [Self::SignInPage, Self::Redirect, Self::Empty, Self::Json, Self::Html];

    pub(super) fn response(self) -> Response {
        match self {
            Self::SignInPage => (StatusCode::NON_AUTHORITATIVE_INFORMATION, SIGN_IN_PAGE).into_response(),
            Self::Redirect => (StatusCode::FOUND, [(header::LOCATION, "/_signin")]).into_response(),
            Self::Empty => StatusCode::UNAUTHORIZED.into_response(),
            Self::Json => error(401, "UnauthorizedRequestException", "TF400813: The user is not authorized."),
            Self::Html => (StatusCode::UNAUTHORIZED, SIGN_IN_PAGE).into_response(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// 429, with this `Retry-After`.
    Throttle(u32),
    /// The right answer, with this `Retry-After`.
    Warn(u32),
    Delay(Duration),
    Status(u16),
    /// A 200 that holds a web page, as from a captive proxy.
    Page,
    /// The request takes effect, but its reply is truncated.
    CutReply,
    /// A list of this many empty objects.
    Flood(usize),
}

impl Fault {
    pub(super) async fn strike(self, answer: impl FnOnce() -> Response) -> Response {
        let retry_after = |seconds: u32| [(header::RETRY_AFTER, seconds.to_string())];
        match self {
            Self::Throttle(seconds) => {
                (retry_after(seconds), error(429, "RequestBlockedException", "TF400733: blocked")).into_response()
            }
            Self::Warn(seconds) => (retry_after(seconds), answer()).into_response(),
            Self::Delay(delay) => {
                // The answer is as old as the delay when it arrives.
                let response = answer();
                tokio::time::sleep(delay).await;
                ([("x-ratelimit-delay", delay.as_secs_f64().to_string())], response).into_response()
            }
            Self::Status(status) => error(status, "VssServiceException", "The service is unavailable."),
            Self::Flood(count) => format!(r#"{{"value":[{}{{}}]}}"#, "{},".repeat(count - 1)).into_response(),
            Self::Page => SIGN_IN_PAGE.into_response(),
            Self::CutReply => {
                let chunks = [Ok(r#"{"count":0,"value":["#), Err(std::io::Error::other("cut"))];
                answer().map(|_| Body::from_stream(futures::stream::iter(chunks)))
            }
        }
    }
}

pub(super) fn error(status: u16, type_key: &str, message: &str) -> Response {
    let body = json!({
        "$id": "1", "innerException": null, "message": message, "typeName": type_key, "typeKey": type_key,
        "errorCode": 0, "eventId": 3000,
    });
    (StatusCode::from_u16(status).expect("a real status"), Json(body)).into_response()
}
