apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTargetPolicy
metadata:
  name: payments
spec:
  namespaceSelector:
    matchLabels:
      example.com/team: payments
  priority: 10
  ports: [443/tcp, 5432/tcp]
  allowedCIDRs: [10.30.0.0/16]
  allowedServices: [default/kubernetes:443]
  maxAgents: 20
  defaults:
    agentResources:
      requests: {cpu: 500m, memory: 1Gi}
