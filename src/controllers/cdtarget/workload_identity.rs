//! `spec.workloadIdentity`, and what a spec with one may not do, so that no job gets the identity's rights.

use serde_json::{Value, json};

use super::secrets::OWN_CREDENTIALS;
use super::target::{IdentitySpec, given};
use crate::api::cdtarget::CDTargetSpec;
use crate::api::names::is_subdomain;
use crate::api::{InvalidField, items, pod_template};

/// No value is repeated in an error, since people paste secrets into such fields.
pub fn parse(spec: &CDTargetSpec) -> Result<Option<IdentitySpec>, InvalidField> {
    let Some(settings) = &spec.workload_identity else { return Ok(None) };
    let invalid = |field: &str, reason: &str| Err(InvalidField::new(format!("spec.workloadIdentity{field}"), reason));
    let id = |text: &str| text.trim().trim_matches(['{', '}']).to_lowercase();
    let (account, tenant, client) =
        (settings.service_account_name.trim(), id(&settings.tenant_id), id(&settings.client_id));
    if !spec.token_ref.trim().is_empty() {
        return invalid("", "give it or tokenRef, not both");
    }
    if !is_subdomain(account) {
        return invalid(".serviceAccountName", "give the name of a ServiceAccount in this namespace");
    }
    // Entra also accepts a tenant's domain, but not the aliases for any tenant, such as `common`.
    if !(is_guid(&tenant) || is_subdomain(&tenant) && tenant.contains('.')) {
        return invalid(".tenantID", "give the GUID that az account show --query tenantId prints");
    }
    if !is_guid(&client) {
        return invalid(".clientID", "give the identity's client ID, which is a GUID");
    }
    Ok(Some(IdentitySpec { account: account.to_owned(), tenant, client }))
}

/// `secret` is the name of the Secret that holds the access token.
pub fn check_pod(spec: &CDTargetSpec, identity: &IdentitySpec, secret: &str) -> Result<(), InvalidField> {
    let template = spec.pod_template.as_ref().unwrap_or(&Value::Null);
    let named = ["serviceAccountName", "serviceAccount"].into_iter().filter_map(|it| template["spec"][it].as_str());
    // Azure's webhook, or a projected volume, gives every container an assertion of the pod's own account.
    if named.into_iter().find(|name| !name.is_empty()).unwrap_or("default") == identity.account {
        let reason = "the agents run as this account, so jobs could sign in as the pool's administrator; \
                      create a ServiceAccount that no pod uses";
        return Err(InvalidField::new("spec.workloadIdentity.serviceAccountName", reason));
    }
    let in_template = pod_template::containers(template).flat_map(|(_, container)| items(&container["env"]));
    let mut variables = spec.env.iter().chain(in_template).filter_map(|variable| variable["name"].as_str());
    if let Some(name) = variables.find(|name| OWN_CREDENTIALS.contains(name)) {
        return Err(InvalidField::new("spec.env", format!("workloadIdentity signs the agents in; remove {name}")));
    }
    let sources = [
        ("env", json!(spec.env)),
        ("podTemplate", template["spec"].clone()),
        ("proxyRef", json!(given(&spec.proxy_ref))),
        ("caCertRef", json!(given(&spec.ca_cert_ref))),
    ];
    match sources.iter().find(|(_, source)| source.to_string().contains(&format!("\"{secret}\""))) {
        Some((field, _)) => {
            let reason = format!("jobs could read the access token in Secret {secret}; remove it here");
            Err(InvalidField::new(format!("spec.{field}"), reason))
        }
        None => Ok(()),
    }
}

fn is_guid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.chars().all(|it| it == '-' || it.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::controllers::cdtarget::testing::{CLIENT, federated};

    #[test]
    fn an_id_reads_the_same_however_it_was_copied() {
        let copied = format!(" {{{}}}\n", CLIENT.to_uppercase());
        let target =
            federated(json!({"workloadIdentity": {"clientID": copied, "tenantID": "Example.onmicrosoft.com"}}));
        let IdentitySpec { tenant, client, .. } = target.builtin.identity.unwrap();
        assert_eq!([tenant, client], ["example.onmicrosoft.com", CLIENT]);
    }

    #[test]
    fn whatever_would_give_a_job_the_identitys_rights_is_refused() {
        let pod = |spec| json!({"podTemplate": {"spec": spec}});
        let reference = json!({"secretKeyRef": {"name": "web-entra-token", "key": "AZP_TOKEN"}});
        let account = "spec.workloadIdentity.serviceAccountName";
        for (fields, field) in [
            (json!({"tokenRef": "token"}), "spec.workloadIdentity"),
            (json!({"workloadIdentity": null}), "spec.tokenRef"),
            (json!({"workloadIdentity": {"tenantID": "common"}}), "spec.workloadIdentity.tenantID"),
            (json!({"workloadIdentity": {"tenantID": "../a.b"}}), "spec.workloadIdentity.tenantID"),
            (json!({"workloadIdentity": {"clientID": "s3cret"}}), "spec.workloadIdentity.clientID"),
            (json!({"workloadIdentity": {"serviceAccountName": "other/pool"}}), account),
            (json!({"workloadIdentity": {"serviceAccountName": "default"}}), account),
            (pod(json!({"serviceAccountName": "pool"})), account),
            (pod(json!({"serviceAccountName": "", "serviceAccount": "pool"})), account),
            (pod(json!({"volumes": [{"name": "a", "secret": {"secretName": "web-entra-token"}}]})), "spec.podTemplate"),
            (json!({"env": [{"name": "COPY", "valueFrom": reference}]}), "spec.env"),
            (json!({"env": [{"name": "AZP_TOKEN", "value": "s3cret"}]}), "spec.env"),
            (json!({"env": [{"name": "AZP_URL", "value": "https://example.com"}]}), "spec.env"),
            (json!({"caCertRef": "web-entra-token"}), "spec.caCertRef"),
        ] {
            let invalid = federated(fields).agents.err().unwrap();
            assert!(invalid.field == field && !invalid.reason.contains("s3cret"), "{invalid}");
        }
        assert!(federated(pod(json!({"serviceAccountName": "deployer"}))).agents.is_ok());
    }
}
