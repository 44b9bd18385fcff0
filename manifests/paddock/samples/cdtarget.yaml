apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata:
  name: shop
spec:
  config:
    url: https://dev.azure.com/example
    poolName: shop-deployments
  tokenRef: shop-token
  additionalSelector:
    app: shop-agent
  scaler: Builtin
  minReplicaCount: 1
  maxReplicaCount: 5
  capabilities:
    ssh: ""
  ip:
    - 10.20.0.11
    - 10.20.8.0/24
    - 2001:db8:20::11
