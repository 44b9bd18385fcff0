  # The namespace of the control plane to monitor. Empty is the release's.
  namespace: ""

# Further namespaces that may hold a KubeFed of scope Cluster or a KubeFedWebHook.
trustedNamespaces: []
