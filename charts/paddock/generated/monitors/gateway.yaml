# It finds no pod until a policy says hostPolicy: gateway. The gateway's Service is for agents, and has no metrics port.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: paddock-gateway
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: paddock-gateway
  podMetricsEndpoints:
    - port: metrics
      interval: 30s
