# Agents that build images with a rootless BuildKit sidecar. The namespace needs the Pod Security level privileged. No
# container is privileged, but BuildKit creates user namespaces and mounts, which baseline's seccomp and AppArmor rules
# forbid. The level privileged also lets the team run pods that bypass the agents' NetworkPolicies, so the admin should
# restrict the namespace with an admission policy.
#
# The agent image is built on paddock's and adds buildctl. A pipeline step runs:
#
#   buildctl build --frontend dockerfile.v0 --local context=. --local dockerfile=. \
#     --output type=image,name=registry.example.com/shop:1,push=true
apiVersion: v1
kind: Namespace
metadata:
  name: buildkit-builds
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
# The admin creates this policy.
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTargetPolicy
metadata:
  name: buildkit-builds
spec:
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: buildkit-builds}
  ports: [443/tcp]
  allowedHosts: [registry.example.com]
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata:
  name: images
  namespace: buildkit-builds
spec:
  config: {url: "https://dev.azure.com/example", poolName: buildkit-images}
  tokenRef: pool-token
  additionalSelector: {app: images}
  scaler: Builtin
  agentImage: registry.example.com/buildctl-agent:1
  builtin: {isolateToken: true}
  capabilities: {buildctl: ""}
  hosts: [registry.example.com]
  env:
    - {name: BUILDKIT_HOST, value: "tcp://127.0.0.1:1234"}
  podTemplate:
    spec:
      initContainers:
        - name: buildkit
          image: registry.example.com/moby/buildkit:rootless
          restartPolicy: Always # so that Kubernetes stops it after the agent
          args: [--addr, "tcp://127.0.0.1:1234", --oci-worker-no-process-sandbox]
          securityContext:
            runAsUser: 1000
            runAsGroup: 1000
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
          volumeMounts:
            - {name: buildkit, mountPath: /home/user/.local/share/buildkit}
      volumes:
        - {name: buildkit, emptyDir: {}}
