# A JSON patch for the FederatedDeployment in shop.yaml, to see a staged rollout halt.
- op: replace
  path: /spec/template/spec/template/spec/containers/0/image
  value: nginx:missing
# Kubernetes would otherwise wait ten minutes before it calls the Deployment failed.
- op: add
  path: /spec/template/spec/progressDeadlineSeconds
  value: 3
