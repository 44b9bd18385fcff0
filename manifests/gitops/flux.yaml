# Installs paddock's chart with Flux. docs/admins/gitops.md has the steps.
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: paddock
  namespace: flux-system
spec:
  interval: 1h
  url: oci://registry.example.com/charts/paddock
  ref:
    tag: 0.1.0
  layerSelector:
    mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip
    operation: copy
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: paddock
  namespace: flux-system
spec:
  interval: 10m
  chartRef: {kind: OCIRepository, name: paddock}
  releaseName: paddock
  targetNamespace: paddock-system
  install:
    createNamespace: true
  # This puts the policy back if someone edits it in the cluster.
  driftDetection:
    mode: enabled
  values:
    image:
      repository: registry.example.com/paddock
    policy:
      data:
        ports: [443/tcp, 22/tcp]
        allowedCIDRs: [10.20.0.0/16]
