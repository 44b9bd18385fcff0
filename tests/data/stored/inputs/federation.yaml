# What is federated. A copy of the first is known by its generation, and one of the second by its resource version.
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedDeployment
metadata: {name: web}
spec:
  placement: {clusterSelector: {}}
  template:
    metadata: {labels: {app: web}}
    spec:
      replicas: 1
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: web, image: "web:1"}]}
  overrides:
    - {clusterName: cluster2, clusterOverrides: [{path: /spec/replicas, value: 2}]}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedConfigMap
metadata: {name: settings}
spec:
  placement: {clusters: [{name: cluster1}, {name: cluster2}]}
  template:
    metadata: {annotations: {example.com/owner: shop}}
    data: {colour: green}
