# KEDA's trigger and the replica counts.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cdtarget-ports}
data:
  azureDevOpsCIDRs: none
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: pool-id, namespace: team}
spec:
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "https://dev.azure.com/example", poolName: pool}
  triggerMeta: {poolID: "12"}
  minReplicaCount: 0
  maxReplicaCount: 5
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: jobs-to-fetch}
spec:
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "https://dev.azure.com/example", poolName: pool}
  triggerMeta: {jobsToFetch: "50", scaleOnInFlight: "false", demands: "java,maven"}
  minReplicaCount: 2
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: no-config}
spec:
  additionalSelector: {app: agent}
  tokenRef: token
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: no-config-three}
spec:
  additionalSelector: {app: agent}
  tokenRef: token
  minReplicaCount: 3
  maxReplicaCount: 3
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: pool-id-alone}
spec:
  additionalSelector: {app: agent}
  tokenRef: token
  triggerMeta: {poolID: "7"}
  env: [{name: AZP_URL, value: "https://dev.azure.com/other"}]
