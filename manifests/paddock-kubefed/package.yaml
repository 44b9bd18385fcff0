# What the OLM bundle says beyond the manifests. docs/operator-authors/package-file.md describes the keys.
name: paddock-kubefed
displayName: Paddock KubeFed
summary: Keeps objects of any kind in several Kubernetes clusters, with KubeFed's API
description: |
  A control plane for KubeFed's API that works with current Kubernetes. It propagates objects of any kind to member
  clusters, with placement and overrides, spreads replicas among them, and writes DNS records for external-dns.

  ### After you install

  1. Create a **KubeFedWebHook** and a **KubeFed** in the operator's namespace.
  2. Join clusters: `kubefedctl join NAME --kubefed-namespace NAMESPACE`.
  3. Federate something: `kubefedctl federate namespace NAME --contents --kubefed-namespace NAMESPACE`.

  A KubeFed with scope Cluster, and a KubeFedWebHook, are honoured only in the operator's own namespace and in those
  that the variable `TRUSTED_NAMESPACES` of the Subscription names. The operator must watch that namespace.

  Whoever may write a federated object can write its target in every member.

  ### Before you uninstall

  Delete the KubeFed and the KubeFedWebHook first. Neither that nor an upgrade changes anything in a member.
icon: ../paddock/icon.svg
provider:
  name: Paddock
keywords: [kubefed, federation, multi-cluster, scheduling, external-dns]
categories: [Integration & Delivery, Networking]
capabilities: Seamless Upgrades
maturity: alpha
minKubeVersion: 1.30.0

installModes: [OwnNamespace, SingleNamespace, AllNamespaces]
channels: [stable]
skipRange: <VERSION
examples: [samples]

roles:
  paddock-kubefed: watchedNamespaces
  paddock-kubefed-local: ownNamespace
# OLM makes the users' roles itself, for each CRD that a bundle owns.
omit: [ClusterRole/paddock-kubefed-edit, ClusterRole/paddock-kubefed-view]

crds:
  kubefeds.operator.kubefed.io:
    displayName: KubeFed
    resources:
    - {kind: Deployment, version: v1, name: kubefed-controller-manager}
    - {kind: ServiceAccount, version: v1, name: kubefed-controller}
    - {kind: KubeFedConfig, version: v1beta1, name: kubefed}
    - {kind: FederatedTypeConfig, version: v1beta1}
  kubefedwebhooks.operator.kubefed.io:
    displayName: KubeFed Webhook
    resources:
    - {kind: Deployment, version: v1, name: kubefed-admission-webhook}
    - {kind: Service, version: v1, name: kubefed-admission-webhook}
    - {kind: Secret, version: v1, name: kubefed-admission-webhook-serving-cert}
    - {kind: ValidatingWebhookConfiguration, version: v1, name: validations.core.kubefed.io}
    - {kind: MutatingWebhookConfiguration, version: v1, name: mutation.core.kubefed.io}
  kubefedconfigs.core.kubefed.io:
    displayName: KubeFed Config
    resources: [{kind: Deployment, version: v1, name: kubefed-controller-manager}]
    descriptors:
      spec.scope:
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Cluster
        - urn:alm:descriptor:com.tectonic.ui:select:Namespaced
  kubefedclusters.core.kubefed.io:
    displayName: KubeFed Cluster
    resources: [{kind: Secret, version: v1}]
    descriptors:
      spec.secretRef.name:
        displayName: Token Secret
        x-descriptors: [urn:alm:descriptor:io.kubernetes:Secret]
  federatedtypeconfigs.core.kubefed.io:
    resources:
    - {kind: PropagatedVersion, version: v1alpha1}
    - {kind: ClusterPropagatedVersion, version: v1alpha1}
    - {kind: FederatedServiceStatus, version: v1alpha1}
    descriptors:
      spec.propagation: &switch
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Enabled
        - urn:alm:descriptor:com.tectonic.ui:select:Disabled
      spec.statusCollection: *switch
  replicaschedulingpreferences.scheduling.kubefed.io:
    resources:
    - {kind: FederatedDeployment, version: v1beta1}
    - {kind: FederatedReplicaSet, version: v1beta1}
    descriptors:
      spec.targetKind:
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:FederatedDeployment
        - urn:alm:descriptor:com.tectonic.ui:select:FederatedReplicaSet
      spec.totalReplicas:
        x-descriptors: [urn:alm:descriptor:com.tectonic.ui:podCount]
  servicednsrecords.multiclusterdns.kubefed.io:
    displayName: Service DNS Record
    resources: [{kind: DNSEndpoint, version: v1alpha1}]
  ingressdnsrecords.multiclusterdns.kubefed.io:
    displayName: Ingress DNS Record
    resources: [{kind: DNSEndpoint, version: v1alpha1}]
  domains.multiclusterdns.kubefed.io:
    resources: [{kind: DNSEndpoint, version: v1alpha1}]
  dnsendpoints.multiclusterdns.kubefed.io:
    displayName: DNS Endpoint
