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
  # A ConfigMap with a dashboard, labelled for Grafana's sidecar.
  dashboard: false

# The image of agents whose CDTarget names none. An empty repository is the operator's with -agent after it, and an
# empty tag is the operator's.
agentImage:
  digest: ""
  repository: ""
  tag: ""

# The admin's limits on what teams may reach: the ConfigMap cdtarget-ports.
policy:
  # With false, you apply the ConfigMap yourself. Nothing is opened for any target until it exists.
  create: true
  # It must exist. Empty is the release's namespace.
  namespace: ""
  # The ConfigMap's keys. A value may be text, a number or a list. For example:
  #   ports: [443/tcp, 22/tcp]
  #   allowedCIDRs: [10.20.0.0/16]
  #   hostPolicy: gateway
  data: {}

# With true, the operator creates a missing policy on a first install, and an empty token Secret for a target that has
# none. Helm and secret managers refuse objects that they did not create, so it is off.
createDefaults: false
# Lets the operator request service account tokens and write Secrets, which Microsoft Entra workload identities need.
# A policy's default proxy and CA need this or createDefaults.
workloadIdentity: true

# The proxy for the operator's own calls to Azure DevOps and Entra. Agents and the gateway have their own settings.
proxy:
  httpsProxy: ""
  httpProxy: ""
  noProxy: ""
  # For a proxy with a password: a Secret with the keys HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
  existingSecret: ""

# Certificate authorities that the operator trusts beside the system's, as PEM in a ConfigMap of the release's namespace.
ca:
  existingConfigMap: ""
  key: ca.crt

# The operator runs the gateway while a policy says hostPolicy: gateway. It gets imagePullSecrets too.
gateway:
  # You or an autoscaler may scale it higher.
  minReplicas: 2
  # They replace the same entries of the default: 100m and 64Mi requested, and a limit of 512Mi.
  resources: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podAnnotations: {}
  # The ConfigMap paddock-gateway, with keys such as IDLE_TIMEOUT. A change restarts the gateway.
  settings: {}
