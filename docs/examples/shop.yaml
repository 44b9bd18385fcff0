apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
# Selects the clusters that objects in this namespace may be propagated to. The empty selector matches all clusters.
apiVersion: types.kubefed.io/v1beta1
kind: FederatedNamespace
metadata:
  name: shop
  namespace: shop
spec:
  placement:
    clusterSelector: {}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedDeployment
metadata:
  name: web
  namespace: shop
spec:
  placement:
    clusters:
      - name: cluster1
      - name: cluster2
  overrides:
    - clusterName: cluster2
      clusterOverrides:
        - path: /spec/replicas
          value: 5
  template:
    spec:
      replicas: 3
      selector:
        matchLabels:
          app: web
      template:
        metadata:
          labels:
            app: web
        spec:
          containers:
            - name: web
              image: nginx:1.29
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedService
metadata:
  name: web
  namespace: shop
spec:
  placement:
    clusterSelector: {}
  template:
    spec:
      selector:
        app: web
      ports:
        - port: 80
