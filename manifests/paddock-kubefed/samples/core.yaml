apiVersion: core.kubefed.io/v1beta1
kind: KubeFedConfig
metadata:
  name: kubefed
spec:
  scope: Cluster
  clusterHealthCheck:
    period: 10s
    failureThreshold: 3
  featureGates:
  - name: RawResourceStatusCollection
    configuration: Enabled
---
apiVersion: core.kubefed.io/v1beta1
kind: KubeFedCluster
metadata:
  name: east
  labels:
    environment: production
spec:
  apiEndpoint: https://east.example.com:6443
  secretRef:
    name: east-token
---
apiVersion: core.kubefed.io/v1beta1
kind: FederatedTypeConfig
metadata:
  name: services
spec:
  propagation: Enabled
  statusCollection: Enabled
  targetType: {version: v1, kind: Service, pluralName: services, scope: Namespaced}
  federatedType: {group: types.kubefed.io, version: v1beta1, kind: FederatedService, pluralName: federatedservices, scope: Namespaced}
  statusType: {group: core.kubefed.io, version: v1alpha1, kind: FederatedServiceStatus, pluralName: federatedservicestatuses, scope: Namespaced}
