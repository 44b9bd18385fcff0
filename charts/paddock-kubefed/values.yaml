# The operator's image. With a digest, the tag only serves as a label for people.
image:
  digest: ""
  repository: paddock
  tag: 0.1.0
# Replaces the registry of every image: with mirror.example.com/cache, ghcr.io/team/paddock is pulled as
# mirror.example.com/cache/team/paddock.
registryMirror: ""
# The operator's pull policy. Empty leaves it to Kubernetes.
imagePullPolicy: ""
# Secrets in the release's namespace, each as {name: NAME}.
imagePullSecrets: []

crds:
  # The chart installs and upgrades the CRDs, and `helm uninstall` leaves them. Set this to false for a second release
  # in the same cluster.
  install: true

# The namespaces to serve, which must exist. The operator gets rights only in them. Empty serves all.
watchNamespaces: []

# One replica works, and the others stand by.
replicas: 1
resources:
  limits:
    memory: 256Mi
  requests:
    cpu: 10m
    memory: 64Mi
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
podAnnotations: {}
podLabels: {}
# Further variables of the operator's container, such as {name: RUST_LOG, value: paddock=debug}.
extraEnv: []

# Monitors and alerts need the Prometheus Operator's CRDs.
monitoring:
  # ServiceMonitors and PodMonitors.
  monitors: false
  # A PrometheusRule.
  alerts: false
  # Labels for those objects, if your Prometheus selects by label.
  labels: {}
  # The namespace of the control plane to monitor. Empty is the release's.
  namespace: ""

# Further namespaces that may hold a KubeFed of scope Cluster or a KubeFedWebHook.
trustedNamespaces: []
