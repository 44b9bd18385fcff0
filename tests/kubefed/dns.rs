//! DNS records. The tests play the members' cloud providers, which give load balancers their addresses.

use serde_json::{Value, json};
use testbed::federation::{CLUSTER, Federation, Line, MEMBERS, Scope, on};
use testbed::{condition, eventually};

const API: &str = "multiclusterdns.kubefed.io/v1alpha1";
const ENDPOINT: &str = "multiclusterdns.kubefed.io/v1alpha1/DNSEndpoint";
const SERVICE_RECORD: &str = "multiclusterdns.kubefed.io/v1alpha1/ServiceDNSRecord";
const INGRESS_RECORD: &str = "multiclusterdns.kubefed.io/v1alpha1/IngressDNSRecord";

in_both_scopes!(a_region_without_endpoints_leads_to_the_others);

fn object(kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": API, "kind": kind, "metadata": {"namespace": namespace, "name": name}, "spec": spec})
}

/// Waits until the DNSEndpoint `name` has these records. `P` stands for a Service's prefix, and the domain is left out.
async fn published(federation: &Federation<'_>, name: &str, expected: &[&str]) -> Value {
    let prefix = format!("web.{}.public.svc", federation.namespace);
    eventually(&format!("{expected:?}"), async || {
        let endpoint = federation.host.get(ENDPOINT, &federation.namespace, name).await.ok_or("nothing")?;
        let line = |it: &Value| format!("{} {} {}", it["dnsName"], it["recordType"], it["targets"]);
        let lines = endpoint["spec"]["endpoints"].as_array().unwrap().iter().map(line);
        let lines: Vec<_> =
            lines.map(|it| it.replace(['"', '[', ']'], "").replace(&prefix, "P").replace(".example.com", "")).collect();
        if lines == expected { Ok(endpoint) } else { Err(format!("{lines:?}")) }
    })
    .await
}

async fn give_balancer(federation: &Federation<'_>, member: usize, kind: &str, entry_point: Value) {
    let status = json!({"status": {"loadBalancer": {"ingress": [entry_point]}}});
    federation.members[member].patch(kind, &federation.namespace, "web/status", status).await;
}

async fn set_endpoint(federation: &Federation<'_>, member: usize, ready: bool) {
    let slice = json!({
        "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice",
        "metadata": {"namespace": federation.namespace, "name": "web-1", "labels": {"kubernetes.io/service-name": "web"}},
        "addressType": "IPv4", "endpoints": [{"addresses": ["10.0.0.1"], "conditions": {"ready": ready}}],
    });
    federation.members[member].apply(&slice).await;
}

async fn locate(federation: &Federation<'_>, member: &str, region: &str) {
    let status = json!({"status": {"region": region, "zones": [format!("{region}1")]}});
    federation.host.patch(CLUSTER, &federation.system, &format!("{member}/status"), status).await;
}

async fn a_region_without_endpoints_leads_to_the_others(scope: Scope) {
    let mut federation = Federation::start(scope).await;
    let (host, namespace) = (federation.host.clone(), &federation.namespace.clone());
    let service =
        json!({"spec": {"type": "LoadBalancer", "allocateLoadBalancerNodePorts": false, "ports": [{"port": 80}]}});
    federation.federate("Service", "web", json!({"template": service, "placement": on(&MEMBERS)})).await;
    federation.propagated("Service", "web").await;
    for (member, address) in ["192.0.2.1", "2001:db8::2"].into_iter().enumerate() {
        give_balancer(&federation, member, "v1/Service", json!({"ip": address})).await;
        set_endpoint(&federation, member, true).await;
    }
    locate(&federation, "cluster1", "us").await;

    host.apply(&object("ServiceDNSRecord", namespace, "web", json!({"domainRef": "public"}))).await;
    host.wait(SERVICE_RECORD, namespace, "web", |it| condition(it, "Ready")["reason"] == "DomainNotFound").await;
    let metadata = json!({"namespace": federation.system, "name": "public"});
    host.apply(&json!({"apiVersion": API, "kind": "Domain", "metadata": metadata, "domain": "example.com"})).await;
    let (us, global) = (["P.us A 192.0.2.1", "P.us1.us A 192.0.2.1"], ["P A 192.0.2.1", "P AAAA 2001:db8::2"]);
    published(&federation, "service-web", &[global, us].concat()).await;

    locate(&federation, "cluster2", "eu").await;
    let both = [["P.eu AAAA 2001:db8::2", "P.eu1.eu AAAA 2001:db8::2"], global, us].concat();
    let us_only = [&["P.eu CNAME P", "P.eu1.eu CNAME P.eu", global[0]][..], &us].concat();
    published(&federation, "service-web", &both).await;
    set_endpoint(&federation, 1, false).await;
    published(&federation, "service-web", &us_only).await;
    host.patch(SERVICE_RECORD, namespace, "web", json!({"spec": {"allowServiceWithoutEndpoints": true}})).await;
    published(&federation, "service-web", &both).await;
    federation.set_line(1, Line::Down);
    published(&federation, "service-web", &us_only).await;
    federation.set_line(1, Line::Open);
    let settled = published(&federation, "service-web", &both).await;
    host.wait(SERVICE_RECORD, namespace, "web", |it| condition(it, "Ready")["message"].to_string().contains("2 of 2"))
        .await;

    // While the new process fills its caches, it must not take them for empty members.
    federation.control_plane.restart().await;
    host.patch(SERVICE_RECORD, namespace, "web", json!({"spec": {"recordTTL": 180}})).await;
    let record = host.wait(SERVICE_RECORD, namespace, "web", |it| it["status"]["observedGeneration"] == 3).await;
    assert_eq!(record["status"]["domain"], "example.com");
    assert_eq!(record["status"]["dns"][0]["loadBalancer"], json!({"ingress": [{"ip": "192.0.2.1"}]}));
    assert_eq!(
        published(&federation, "service-web", &both).await["metadata"]["generation"],
        settled["metadata"]["generation"]
    );

    host.patch(ENDPOINT, namespace, "service-web", json!({"spec": {"endpoints": []}})).await;
    published(&federation, "service-web", &both).await;
    host.delete(SERVICE_RECORD, namespace, "web").await;
    host.wait_gone(ENDPOINT, namespace, "service-web").await;
}

#[tokio::test]
async fn ingress_hosts_get_every_members_addresses() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (host, namespace, ingress) = (&federation.host, federation.namespace.as_str(), "networking.k8s.io/v1/Ingress");
    let reason = async |reason: &str| {
        host.wait(INGRESS_RECORD, namespace, "web", |it| condition(it, "Ready")["reason"] == reason).await
    };
    let theirs = host.create(&object("DNSEndpoint", namespace, "ingress-web", json!({"endpoints": []}))).await;
    host.apply(&object("IngressDNSRecord", namespace, "web", json!({"hosts": ["Shop.example.com."], "recordTTL": 30})))
        .await;
    reason("Conflict").await;
    assert_eq!(host.get(ENDPOINT, namespace, "ingress-web").await.unwrap(), theirs);
    host.delete(ENDPOINT, namespace, "ingress-web").await;
    reason("NoAddresses").await;

    let template = json!({"spec": {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}});
    federation.federate("Ingress", "web", json!({"template": template, "placement": on(&MEMBERS)})).await;
    federation.propagated("Ingress", "web").await;
    give_balancer(&federation, 0, ingress, json!({"ip": "192.0.2.1"})).await;
    assert_eq!(
        published(&federation, "ingress-web", &["shop A 192.0.2.1"]).await["spec"]["endpoints"][0]["recordTTL"],
        30
    );
    give_balancer(&federation, 1, ingress, json!({"hostname": "localhost"})).await;
    let resolved = |it: &Value| it["spec"]["endpoints"][0]["targets"] == json!(["127.0.0.1", "192.0.2.1"]);
    host.wait(ENDPOINT, namespace, "ingress-web", resolved).await;

    host.patch(INGRESS_RECORD, namespace, "web", json!({"spec": {"hosts": ["https://shop.example.com"]}})).await;
    assert!(condition(&reason("InvalidSpec").await, "Ready")["message"].as_str().unwrap().starts_with("spec.hosts:"));
    assert!(resolved(&host.get(ENDPOINT, namespace, "ingress-web").await.unwrap()));
}
