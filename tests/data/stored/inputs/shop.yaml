# A team whose host names paddock looks up. Each Builtin target has a pool of its own name.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cdtarget-ports, namespace: shop-system}
data:
  ports: 443/tcp, 22, 8000-8100/tcp
  deniedCIDRs: 10.20.255.0/24
  allowedHosts: "*.example.com"
  platformEgress: 10.1.0.10:3128/tcp mirror.example.com:443/tcp
  serverURLs: http://127.77.0.2:8471/example-org
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: keda}
spec:
  additionalSelector: {app: keda}
  tokenRef: token
  config: {url: "http://127.77.0.2:8471/example-org", poolName: keda}
  ip: [10.20.0.11, 10.20.8.0/24, "2001:db8::1"]
  hosts: [db.example.com]
  minReplicaCount: 1
  maxReplicaCount: 5
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: keda-full}
spec:
  additionalSelector: {app: keda-full}
  tokenRef: token
  config: {url: "http://127.77.0.2:8471/example-org", poolName: keda, agentName: Build, mtuValue: "1400"}
  ip: [10.20.0.11]
  proxyRef: proxy
  caCertRef: authorities
  agentResources: {requests: {cpu: "0.5", memory: 1024Mi}, limits: {cpu: 1}}
  capabilities: {java: 17}
  env: [{name: EMPTY, value: ""}]
  podTemplate:
    metadata: {labels: {tier: build}}
    spec:
      securityContext: {}
      tolerations: [{operator: Exists}]
      volumes: [{name: cache, emptyDir: {}}]
      containers:
        - {name: agent, volumeMounts: [{name: cache, mountPath: /cache}]}
        - {name: cache, image: "cache:1", ports: [{containerPort: 80}], readinessProbe: {httpGet: {port: 80}}}
---
# paddock creates this Secret empty, and starts no agent.
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: held}
spec:
  additionalSelector: {app: held}
  tokenRef: not-filled-in
  config: {url: "http://127.77.0.2:8471/example-org", poolName: keda}
---
# With no config, KEDA does not scale it. Its second address is refused.
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: fixed}
spec:
  additionalSelector: {app: fixed}
  tokenRef: token
  agentImage: registry.example.com/team/agent:7
  minReplicaCount: 2
  ip: [10.20.0.11, 10.20.255.1]
  env: [{name: AZP_POOL, value: keda}]
---
# The recorder gives it a job, so it has a busy agent beside the idle one.
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: builtin}
spec:
  additionalSelector: {app: builtin}
  tokenRef: token
  config: {url: "http://127.77.0.2:8471/example-org", poolName: builtin}
  scaler: Builtin
  builtin: {pollIntervalSeconds: 1, idleTimeoutSeconds: 0}
  minReplicaCount: 1
  ip: [10.20.0.11]
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: builtin-full}
spec:
  additionalSelector: {app: builtin-full}
  tokenRef: token
  config: {url: "http://127.77.0.2:8471/example-org", poolName: builtin-full}
  scaler: Builtin
  builtin: {pollIntervalSeconds: 1, idleTimeoutSeconds: 0}
  minReplicaCount: 1
  ip: [10.20.0.11]
  proxyRef: proxy
  caCertRef: authorities
  agentResources: {requests: {cpu: "0.5", memory: 1024Mi}, limits: {cpu: 1}}
  capabilities: {java: 17}
  env: [{name: EMPTY, value: ""}]
  podTemplate:
    metadata: {labels: {tier: build}}
    spec:
      securityContext: {}
      tolerations: [{operator: Exists}]
      volumes: [{name: cache, emptyDir: {}}]
      containers:
        - {name: agent, volumeMounts: [{name: cache, mountPath: /cache}]}
        - {name: cache, image: "cache:1", ports: [{containerPort: 80}], readinessProbe: {httpGet: {port: 80}}}
---
apiVersion: stable.example.com/v1
kind: MyApp
metadata: {name: web}
spec: {image: "nginx:1", replica: 2, command: "nginx -g 'daemon off;'"}
