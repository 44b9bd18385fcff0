# These show what to expect. Nobody needs to create them.
apiVersion: multiclusterdns.kubefed.io/v1alpha1
kind: DNSEndpoint
metadata:
  name: ingress-web
spec:
  endpoints:
  - dnsName: shop.example.com
    recordType: A
    recordTTL: 180
    targets: [192.0.2.1, 198.51.100.1]
---
apiVersion: core.kubefed.io/v1alpha1
kind: FederatedServiceStatus
metadata:
  name: web
clusterStatus:
- clusterName: east
  status:
    loadBalancer:
      ingress:
      - ip: 192.0.2.1
---
apiVersion: core.kubefed.io/v1alpha1
kind: PropagatedVersion
metadata:
  name: deployment-web
status:
  templateVersion: 5d41402abc4b2a76b9719d911017c592
  overridesVersion: 7d793037a0760186574b0282f2f435e7
  clusterVersions:
  - {clusterName: east, version: "gen:3"}
---
apiVersion: core.kubefed.io/v1alpha1
kind: ClusterPropagatedVersion
metadata:
  name: clusterrole-viewer
status:
  templateVersion: 5d41402abc4b2a76b9719d911017c592
  overridesVersion: 7d793037a0760186574b0282f2f435e7
  clusterVersions:
  - {clusterName: east, version: "rv:1042"}
