# Targets that get no agents under one scaler or both. Those that the CRD accepts still get their policies.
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
metadata: {name: own-pool}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  env: [{name: AZP_POOL, value: mine}, {name: AZP_AGENT_NAME, value: one}]
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: shared-secret}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  caCertRef: token
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: blank-pool}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: ""}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: no-scheme}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "dev.azure.com/example", poolName: pool}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: our-label}
spec:
  scaler: Keda
  additionalSelector: {app: agent, paddock/cdtarget: other}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: pasted-token}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: NotASecretName
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: bad-capability}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  capabilities: {1st: x}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: too-many}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  minReplicaCount: 5
  maxReplicaCount: 2
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: host-network}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  podTemplate: {spec: {hostNetwork: true}}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: multus}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  podTemplate: {metadata: {annotations: {k8s.v1.cni.cncf.io/networks: other}}}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: changed-label}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  podTemplate: {metadata: {labels: {app: other}}}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: nameless}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  podTemplate: {spec: {containers: [{image: "a:1"}]}}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: env-map}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  podTemplate: {spec: {containers: [{name: agent, env: {A: b}}]}}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: fraction}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  agentResources: {requests: {cpu: 0.5}}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: misspelt}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  ips: [10.0.0.1]
