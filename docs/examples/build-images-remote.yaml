# Agents that send image builds to a BuildKit daemon elsewhere in the cluster. They run under the Pod Security level
# restricted. The agent image is built on paddock's and adds buildctl. A pipeline step runs:
#
#   buildctl --tlsdir /etc/buildkit build --frontend dockerfile.v0 --local context=. --local dockerfile=. \
#     --output type=image,name=registry.example.com/shop:1,push=true
#
# The daemon needs the level privileged in its own namespace. A Dockerfile's RUN steps run in the daemon, where the
# agents' NetworkPolicies do not apply, so give the daemon a NetworkPolicy of its own.
apiVersion: v1
kind: Namespace
metadata:
  name: remote-builds
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# The admin creates this policy.
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTargetPolicy
metadata:
  name: remote-builds
spec:
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: remote-builds}
  ports: [443/tcp]
  allowedServices: [buildkit/buildkitd:1234]
  allowedHosts: [registry.example.com]
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata:
  name: images
  namespace: remote-builds
spec:
  config: {url: "https://dev.azure.com/example", poolName: remote-images}
  tokenRef: pool-token
  additionalSelector: {app: images}
  scaler: Builtin
  agentImage: registry.example.com/buildctl-agent:1
  builtin: {isolateToken: true}
  capabilities: {buildctl: ""}
  services: [buildkit/buildkitd:1234]
  hosts: [registry.example.com] # buildctl itself signs in to the registry
  env:
    - {name: BUILDKIT_HOST, value: "tcp://buildkitd.buildkit.svc:1234"}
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
          volumeMounts:
            - {name: buildkit-client, mountPath: /etc/buildkit, readOnly: true}
      volumes:
        - name: buildkit-client # with the keys ca.pem, cert.pem and key.pem
          secret: {secretName: buildkit-client}
