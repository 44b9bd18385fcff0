# The least that a target needs, under the default policy.
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: minimal}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "https://dev.azure.com/example", poolName: pool}
