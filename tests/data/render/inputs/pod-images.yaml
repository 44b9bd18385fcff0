# Images, and whether the Builtin scaler keeps the token from the agent's container.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cdtarget-ports}
data:
  azureDevOpsCIDRs: none
  serverURLs: http://127.77.0.1:8471/example-org
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: custom}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  agentImage: registry.example.com/team/agent:7
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: custom-isolated}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  agentImage: registry.example.com/team/agent:7
  builtin: {isolateToken: true}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: default-not-isolated}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  builtin: {isolateToken: false, burst: 3, apiVersion: "5.0"}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: mirrored}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  agentImage: mirror.example.com:5000/paddock-agent@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: image-in-template}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  podTemplate: {spec: {containers: [{name: agent, image: registry.example.com/team/agent:8}]}}
