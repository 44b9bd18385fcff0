# Agents' names, and targets' names that must be shortened.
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
metadata: {name: short-prefix}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool, agentName: Build}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: long-prefix}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool, agentName: a-prefix-that-leaves-no-rooüm-for-the-name-of-the-pod}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: dollar}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: "Linux $(HOME) & Co", agentName: "$(AZP_TOKEN)$"}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: a-name-of-fifty-five-characters-xxxxxxxxxxxxxxxxxxxxxxx}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: the.longest.name.nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn.nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn.nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn.nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool, agentName: a}
