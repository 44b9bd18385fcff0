# Agents that restore packages from the company's mirror and cache them between jobs. They run under the Pod Security
# level restricted. The agent image is built on paddock's and adds the build tools. NuGet reads its package source from
# each project's nuget.config.
#
# One job can poison the cache for the next, so use different targets and pools for pull requests and releases.
# Azure Artifacts uses hosts that agents cannot reach by default; see ../teams/hosts.md.
apiVersion: v1
kind: Namespace
metadata:
  name: package-agents
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# The admin creates this policy.
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTargetPolicy
metadata:
  name: package-agents
spec:
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: package-agents}
  ports: [443/tcp]
  allowedHosts: [packages.example.com]
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata:
  name: build
  namespace: package-agents
spec:
  config: {url: "https://dev.azure.com/example", poolName: builds}
  tokenRef: pool-token
  additionalSelector: {app: build}
  scaler: Builtin
  maxReplicaCount: 10
  agentImage: registry.example.com/build-agent:1
  builtin:
    isolateToken: true
    cache: {mountPath: /azp/.cache, size: 20Gi}
  capabilities: {npm: "", dotnet: "", python: ""}
  hosts: [packages.example.com]
  env:
    - {name: NPM_CONFIG_REGISTRY, value: "https://packages.example.com/npm/"}
    - {name: NPM_CONFIG_CACHE, value: /azp/.cache/npm}
    - {name: PIP_INDEX_URL, value: "https://packages.example.com/pypi/simple/"}
    - {name: PIP_CACHE_DIR, value: /azp/.cache/pip}
    - {name: NUGET_PACKAGES, value: /azp/.cache/nuget}
  podTemplate:
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
