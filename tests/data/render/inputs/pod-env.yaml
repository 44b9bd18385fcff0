# Variables: the team's own, the proxy's and those that point at the certificate authorities.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cdtarget-ports}
data:
  azureDevOpsCIDRs: none
  serverURLs: http://127.77.0.1:8471/example-org
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: env}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  env:
    - {name: PLAIN, value: text}
    - {name: EMPTY, value: ""}
    - {name: BARE}
    - {name: AZP_WORK, value: /overridden}
    - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
    - {name: CORES, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1}}}
    - {name: SETTING, valueFrom: {configMapKeyRef: {name: settings, key: a, optional: false}}}
    - {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: k, optional: true}}}
    - {name: VSO_AGENT_IGNORE, value: "NOISE,PLAIN"}
    - {name: PLAIN, value: "again, after $(EMPTY)"}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: proxy}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  proxyRef: proxy
  env: [{name: NO_PROXY, value: .example.com}]
---
# The init containers take these settings from the agent's container.
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: authorities}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  caCertRef: authorities
  agentResources: {limits: {cpu: 2}}
  podTemplate:
    spec:
      containers:
        - {name: agent, imagePullPolicy: Always, securityContext: {runAsNonRoot: true, capabilities: {drop: [ALL]}}}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: own-token}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  env:
    - {name: AZP_TOKEN, valueFrom: {secretKeyRef: {name: other, key: pat}}}
    - {name: VSO_AGENT_IGNORE, valueFrom: {configMapKeyRef: {name: settings, key: hidden}}}
