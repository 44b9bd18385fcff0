//! The service account tokens with which teams' identities sign in to Entra.

use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use k8s_openapi::api::core::v1::ServiceAccount;
use serde_json::json;
use tokio::sync::OnceCell;

use crate::azure::entra::AUDIENCE;
use crate::azure::{Error, SignInFailure, Token};
use crate::runtime::{ApiError, Client, Key, Kind};

/// The shortest life that the API server gives a token. Each is used once, at once.
const LIFE_SECONDS: u32 = 600;

pub struct Assertions {
    client: Client,
    /// The user name that the API server knows this process by.
    own_user: OnceCell<String>,
}

impl Assertions {
    pub fn new(client: &Client) -> Self {
        Self { client: client.clone(), own_user: OnceCell::new() }
    }

    /// A token of `account` that only Entra accepts.
    pub async fn of(&self, account: &Key) -> Result<Token, Error> {
        let own_user = self.own_user.get_or_try_init(|| self.ask_who_we_are()).await.map_err(request_failed)?;
        if *own_user == format!("system:serviceaccount:{}:{}", account.namespace, account.name) {
            let message =
                format!("{} is the operator's own service account; create another for the agents", account.name);
            return Err(stalled("ServiceAccountNotAllowed", message));
        }
        let (kind, request) = (
            Kind::of::<ServiceAccount>(),
            json!({"spec": {"audiences": [AUDIENCE], "expirationSeconds": LIFE_SECONDS}}),
        );
        match self.client.create_subresource(&kind, account, "token", &request).await {
            Ok(reply) => Ok(Token::new(reply["status"]["token"].as_str().unwrap_or_default())),
            Err(error) if error.is_not_found() => Err(stalled(
                "ServiceAccountMissing",
                format!(
                    "there is no ServiceAccount {account}; create it, or correct workloadIdentity.serviceAccountName"
                ),
            )),
            Err(error) if error.is_refusal() => Err(stalled(
                "ServiceAccountNotAllowed",
                format!("{error}; the admin gives paddock that right with paddock manifests --workload-identity"),
            )),
            Err(error) => Err(request_failed(error)),
        }
    }

    async fn ask_who_we_are(&self) -> Result<String, ApiError> {
        let review = self.client.create(&Kind::of::<SelfSubjectReview>(), &json!(SelfSubjectReview::default())).await?;
        Ok(review["status"]["userInfo"]["username"].as_str().unwrap_or_default().to_owned())
    }
}

fn stalled(reason: &'static str, message: String) -> Error {
    SignInFailure { reason, message, passes_by_itself: false }.into()
}

fn request_failed(error: ApiError) -> Error {
    SignInFailure { reason: "ApiRequestFailed", message: error.to_string(), passes_by_itself: true }.into()
}
