# Optional, and outside the bundle. It needs the Prometheus Operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: paddock-system
resources:
  - alerts.yaml
  - gateway-pod-monitor.yaml
  - service-monitor.yaml
configMapGenerator:
  - name: paddock-dashboard
    files: [dashboard.json]
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"
