# Agents in a namespace where Istio injects sidecars, under the Pod Security level restricted. That level requires
# Istio's CNI plugin. Without the plugin, Istio's init container needs the level privileged.
apiVersion: v1
kind: Namespace
metadata:
  name: mesh-agents
  labels:
    pod-security.kubernetes.io/enforce: restricted
    istio-injection: enabled
---
# The admin creates this policy.
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTargetPolicy
metadata:
  name: mesh-agents
spec:
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: mesh-agents}
  allowedServices: [istio-system/istiod:15012, shop/*]
---
# Most agents need nothing from the mesh, so this target turns sidecar injection off.
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata:
  name: outside
  namespace: mesh-agents
spec:
  config: {url: "https://dev.azure.com/example", poolName: outside-mesh}
  tokenRef: pool-token
  additionalSelector: {app: outside}
  scaler: Builtin
  podTemplate:
    metadata:
      labels:
        sidecar.istio.io/inject: "false"
        istio.io/dataplane-mode: none # for ambient mode
---
# These agents call a Service that accepts only the mesh's mutual TLS. The pod's NetworkPolicies also apply to Istio's
# proxy, so the target must list istiod.
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata:
  name: inside
  namespace: mesh-agents
spec:
  config: {url: "https://dev.azure.com/example", poolName: inside-mesh}
  tokenRef: pool-token
  additionalSelector: {app: inside}
  scaler: Builtin
  services: [istio-system/istiod:15012, shop/api:8080]
  podTemplate:
    metadata:
      annotations:
        # Without this, Istio's proxy starts after the init container that registers the agent, so registration cannot
        # connect. The proxy would also stop before a running job has finished.
        sidecar.istio.io/nativeSidecar: "true"
