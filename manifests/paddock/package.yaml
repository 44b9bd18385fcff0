# What the OLM bundle says beyond the manifests. docs/operator-authors/package-file.md describes the keys.
name: paddock
displayName: Paddock
summary: Runs and scales Azure Pipelines agents that reach only the addresses their team lists
description: |
  Paddock runs self-hosted Azure Pipelines agents inside a fence.

  A team lists the addresses that it deploys to in a **CDTarget**. The cluster's admin decides, in the ConfigMap
  `cdtarget-ports` in the operator's namespace, which ports and address ranges teams may ask for. A **CDTargetPolicy**
  gives some namespaces limits of their own, and an **EgressGrant** is an exception that expires. Paddock writes the
  NetworkPolicies, runs the agents, and scales them with the pool's queue, by itself or through KEDA.

  An optional gateway lets agents reach wildcard hosts by name on any network plugin, and shows teams what was refused.

  It also serves **MyApp**, which keeps a number of pods running.

  ### Before you install

  - The cluster's network plugin must enforce NetworkPolicy.
  - Agents reach cluster DNS, Azure DevOps and their team's addresses, and nothing else until the admin allows it.

  Upgrading or removing the operator leaves agents and their policies running.
icon: icon.svg
provider:
  name: Paddock
keywords: [azure-pipelines, azure-devops, agents, networkpolicy, egress, autoscaling]
categories: [Integration & Delivery, Networking, Security]
capabilities: Seamless Upgrades
maturity: alpha
minKubeVersion: 1.30.0

installModes: [OwnNamespace, SingleNamespace, MultiNamespace, AllNamespaces]
channels: [stable]
skipRange: <VERSION

roles:
  paddock: watchedNamespaces
  paddock-local: ownNamespace
  paddock-gateway: watchedNamespaces
  paddock-gateway-local: ownNamespace
# The operator starts the gateway, so no Deployment of the bundle names its account.
extraServiceAccounts: [paddock-gateway]
# OLM makes the users' roles itself, for each CRD that a bundle owns.
omit: [ClusterRole/paddock-edit, ClusterRole/paddock-view]

crds:
  cdtargets.cnad.gofound.nl:
    displayName: CDTarget
    resources:
      - {kind: NetworkPolicy, version: v1}
      - {kind: Deployment, version: v1}
      - {kind: Pod, version: v1}
      - {kind: ConfigMap, version: v1}
      - {kind: PersistentVolumeClaim, version: v1}
      - {kind: ScaledObject, version: v1alpha1, name: scaledobjects.keda.sh}
      - {kind: TriggerAuthentication, version: v1alpha1, name: triggerauthentications.keda.sh}
  cdtargetpolicies.cnad.gofound.nl:
    displayName: CDTarget Policy
    resources:
      - {kind: NetworkPolicy, version: v1}
      - {kind: Secret, version: v1}
  egressgrants.cnad.gofound.nl:
    displayName: Egress Grant
    resources:
      - {kind: NetworkPolicy, version: v1}
  connectionreports.cnad.gofound.nl:
    displayName: Connection Report
    resources:
      - {kind: Pod, version: v1}
  myapps.stable.example.com:
    displayName: MyApp
    resources:
      - {kind: Pod, version: v1}
