# With no ports, a target opens nothing.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cdtarget-ports}
data:
  ports: none
  azureDevOpsCIDRs: none
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: closed}
spec:
  additionalSelector: {app: agent}
  tokenRef: token
  ip: [10.0.0.1]
  dnsConfig: {nameservers: [10.0.0.53]}
