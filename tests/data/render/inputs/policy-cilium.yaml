# Cilium follows the names.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cdtarget-ports}
data:
  hostPolicy: cilium
  ports: 443/tcp, 22, 8000-8100/tcp
  allowedHosts: "*.example.com"
  deniedCIDRs: 10.0.0.0/8 192.0.2.0/23 2001:db8:dead::/48
  azureDevOpsCIDRs: 192.0.2.0/24
  platformEgress: 10.5.0.1:3128 *.blob.core.windows.net:443/tcp login.example.net:443/tcp mirror.example.net:8080
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: names}
spec:
  additionalSelector: {app: agent}
  tokenRef: token
  ip: [172.16.0.1]
  hosts: [db.example.com, "*.cdn.example.com", db.example.org]
  dnsConfig: {nameservers: [172.16.0.53]}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: no-names}
spec:
  additionalSelector: {app: agent}
  tokenRef: token
  ip: [172.16.0.1]
