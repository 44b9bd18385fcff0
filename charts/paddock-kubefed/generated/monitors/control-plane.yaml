apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: kubefed
spec:
  # This makes job="kubefed-controller-manager", which the alerts select.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: kubefed-controller-manager
  podMetricsEndpoints:
    - port: metrics
      interval: 30s
      # The label namespace names a federated object's namespace, not the control plane's.
      honorLabels: true
