# Small and large agents in one pool, under the Pod Security level restricted. A job requests a large agent with:
#
#   pool:
#     name: linux
#     demands: [size -equals large]
#
# For any other job, paddock starts a small agent, because that target has fewer capabilities. Azure DevOps may still
# assign such a job to an idle large agent, so only the small target keeps idle agents.
apiVersion: v1
kind: Namespace
metadata:
  name: sized-agents
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata:
  name: small
  namespace: sized-agents
spec:
  config: {url: "https://dev.azure.com/example", poolName: linux}
  tokenRef: pool-token
  additionalSelector: {app: small}
  scaler: Builtin
  maxReplicaCount: 20
  schedule:
    - {days: [Mon-Fri], from: "08:00", to: "18:00", timeZone: Europe/Amsterdam, minReplicaCount: 2}
  agentResources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 1Gi}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata:
  name: large
  namespace: sized-agents
spec:
  config: {url: "https://dev.azure.com/example", poolName: linux}
  tokenRef: pool-token
  additionalSelector: {app: large}
  scaler: Builtin
  maxReplicaCount: 3
  builtin: {idleTimeoutSeconds: 0}
  capabilities: {size: large}
  agentResources:
    requests: {cpu: "8", memory: 16Gi}
    limits: {memory: 16Gi}
