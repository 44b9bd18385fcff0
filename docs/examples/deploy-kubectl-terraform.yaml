# Agents that deploy with kubectl and terraform, under the Pod Security level restricted. Build their image from:
#
#   FROM registry.example.com/paddock-agent:0.1.0
#   COPY --chmod=755 kubectl terraform /usr/local/bin/
#
# kubectl uses the pod's service account automatically, so a pipeline step runs: kubectl -n shop apply -f manifests/
apiVersion: v1
kind: Namespace
metadata:
  name: deploy-agents
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# The admin creates this policy.
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTargetPolicy
metadata:
  name: deploy-agents
spec:
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: deploy-agents}
  ports: [443/tcp]
  allowedServices: [default/kubernetes:443]
  allowedHosts: [terraform-mirror.example.com, terraform-state.example.com]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: deployer
  namespace: deploy-agents
---
# The agents get permissions in a separate namespace. With the same role in their own namespace, a job could read the
# pool's token.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: deployer
  namespace: shop
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
  - {kind: ServiceAccount, name: deployer, namespace: deploy-agents}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: terraform
  namespace: deploy-agents
data:
  terraformrc: |
    disable_checkpoint = true
    provider_installation {
      network_mirror { url = "https://terraform-mirror.example.com/providers/" }
    }
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata:
  name: deploy
  namespace: deploy-agents
spec:
  config: {url: "https://dev.azure.com/example", poolName: deployments}
  tokenRef: pool-token
  additionalSelector: {app: deploy}
  scaler: Builtin
  agentImage: registry.example.com/deploy-agent:1
  builtin: {isolateToken: true}
  capabilities: {kubectl: "", terraform: ""}
  services: [default/kubernetes:443]
  # A cloud provider's API changes its addresses too often to be listed here. Reach it through a proxy, with proxyRef.
  hosts: [terraform-mirror.example.com, terraform-state.example.com]
  env:
    - {name: TF_CLI_CONFIG_FILE, value: /etc/terraform/terraformrc}
    - {name: TF_IN_AUTOMATION, value: "true"}
  podTemplate:
    spec:
      serviceAccountName: deployer
      automountServiceAccountToken: true
      # paddock sets a security context only for its default image.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: terraform, mountPath: /etc/terraform, readOnly: true}
      volumes:
        - name: terraform
          configMap: {name: terraform}
