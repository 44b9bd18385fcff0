# Cilium takes at most 40 ports in one rule.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cdtarget-ports}
data:
  hostPolicy: cilium
  allowedHosts: "*.example.com"
  azureDevOpsCIDRs: none
  unlistedEgress: public-https
  ports: 1000 1002 1004 1006 1008 1010 1012 1014 1016 1018 1020 1022 1024 1026 1028 1030 1032 1034 1036 1038 1040 1042
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: many}
spec:
  additionalSelector: {app: agent}
  tokenRef: token
  hosts: [db.example.com]
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: none}
spec:
  additionalSelector: {app: agent}
  tokenRef: token
