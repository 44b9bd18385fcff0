# A policy with faults renders nothing.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cdtarget-ports}
data:
  ports: 443, http
  deniedCIDRs: everything
  alowedHosts: example.com
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: any}
spec:
  additionalSelector: {app: agent}
  tokenRef: token
  ip: [10.0.0.1]
