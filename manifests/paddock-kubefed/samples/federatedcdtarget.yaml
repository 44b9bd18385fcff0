# One pool's agents in two clusters. docs/federation/agents-across-clusters.md has the steps around it.
apiVersion: types.kubefed.io/v1beta1
kind: FederatedCDTarget
metadata:
  name: shop
spec:
  placement:
    clusters:
    - name: east
    - name: west
  # No addresses here, so a cluster that is added without an override reaches none.
  template:
    spec:
      scaler: Builtin
      config:
        url: https://dev.azure.com/example
        poolName: shop-deployments
      tokenRef: shop-token
      additionalSelector:
        app: shop-agent
      maxReplicaCount: 5
  overrides:
  - clusterName: east
    clusterOverrides:
    - path: /spec/ip
      value: [10.20.0.11, 10.20.8.0/24]
    - path: /spec/capabilities
      value: {SITE: east}
  - clusterName: west
    clusterOverrides:
    - path: /spec/ip
      value: [10.30.0.11]
    - path: /spec/capabilities
      value: {SITE: west}
