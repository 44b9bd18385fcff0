# HTTPS to every public address but the denied ones.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cdtarget-ports}
data:
  unlistedEgress: public-https
  deniedCIDRs: 8.8.8.0/24 10.9.0.0/16 2001:4860::/32
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: public}
spec:
  additionalSelector: {app: agent}
  tokenRef: token
  ip: [10.0.0.1]
