# Optional, and outside the bundle. It needs the Prometheus Operator's CRDs. The namespace is the control plane's.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kube-federation-system
resources:
  - alerts.yaml
  - pod-monitor.yaml
