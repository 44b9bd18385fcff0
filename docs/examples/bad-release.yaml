# A JSON patch for the FederatedDeployment in shop.yaml, which makes a staged rollout halt.
- op: replace
  path: /spec/template/spec/template/spec/containers/0/image
  value: nginx:missing
# Kubernetes would otherwise wait ten minutes before it marks the Deployment as failed.
- op: add
  path: /spec/template/spec/progressDeadlineSeconds
  value: 3
