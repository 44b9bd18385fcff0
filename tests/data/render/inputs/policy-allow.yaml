# Everything is open, as during a move from cdtarget-operator.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cdtarget-ports}
data:
  unlistedEgress: allow
  deniedCIDRs: 10.9.0.0/16
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: open}
spec:
  additionalSelector: {app: agent}
  tokenRef: token
  ip: [10.0.0.1, 10.9.0.1]
