apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: paddock
spec:
  # This makes job="paddock", which the alerts and the dashboard select.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: paddock
  endpoints:
    - port: metrics
      interval: 30s
      # The label namespace names a team's namespace, not the operator's.
      honorLabels: true
