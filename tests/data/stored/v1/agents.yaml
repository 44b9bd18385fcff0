---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata:
  creationTimestamp: 2026-12-25T17:34:20Z
  finalizers:
  - cnad.gofound.nl/fence
  generation: 1
  name: cilium
  namespace: lab
  resourceVersion: '390'
  uid: ae4f319b-ed7a-420e-9781-1ef9b4f97995
spec:
  additionalSelector:
    app: cilium
  config:
    poolName: keda
    url: http://127.77.0.2:8471/example-org
  hosts:
  - db.example.com
  - '*.cdn.example.com'
  ip:
  - 172.16.0.1
  tokenRef: token
status:
  agents:
    ready: 1
    total: 1
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: the policies and agents are in place
    observedGeneration: 1
    reason: Reconciled
    status: 'True'
    type: Ready
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: every object is in place
    observedGeneration: 1
    reason: OperatorSucceeded
    status: 'True'
    type: ReconcileSuccess
  - lastTransitionTime: 2026-12-25T17:34:21Z
    message: agent pods are ready
    observedGeneration: 1
    reason: PodsReady
    status: 'True'
    type: AgentsAvailable
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: KEDA scales the agents
    observedGeneration: 1
    reason: Keda
    status: 'True'
    type: Scaling
  egress:
    addresses: 1
  observedGeneration: 1
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata:
  annotations:
    paddock/pools: '["http://127.77.0.2:8471/example-org builtin"]'
  creationTimestamp: 2026-12-25T17:34:20Z
  finalizers:
  - cnad.gofound.nl/fence
  generation: 1
  name: builtin
  namespace: shop
  resourceVersion: '410'
  uid: fe924af3-4400-438f-9a43-e87bfe6f9ffc
spec:
  additionalSelector:
    app: builtin
  builtin:
    idleTimeoutSeconds: 0
    pollIntervalSeconds: 1
  config:
    poolName: builtin
    url: http://127.77.0.2:8471/example-org
  ip:
  - 10.20.0.11
  minReplicaCount: 1
  scaler: Builtin
  tokenRef: token
status:
  agents:
    busy: 1
    idle: 1
    ready: 2
    total: 2
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:21Z
    message: the policies and agents are in place
    observedGeneration: 1
    reason: Reconciled
    status: 'True'
    type: Ready
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: every object is in place
    observedGeneration: 1
    reason: OperatorSucceeded
    status: 'True'
    type: ReconcileSuccess
  - lastTransitionTime: 2026-12-25T17:34:23Z
    message: agent pods are ready
    observedGeneration: 1
    reason: PodsReady
    status: 'True'
    type: AgentsAvailable
  - lastTransitionTime: 2026-12-25T17:34:21Z
    message: paddock starts an agent for each job
    observedGeneration: 1
    reason: Builtin
    status: 'True'
    type: Scaling
  - lastTransitionTime: 2026-12-25T17:34:21Z
    message: every host name has an answer
    observedGeneration: 1
    reason: Resolved
    status: 'True'
    type: HostsResolved
  egress:
    addresses: 1
    hosts:
    - addresses:
      - 10.1.0.20
      name: mirror.example.com
  observedGeneration: 1
  queuedJobs: 0
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata:
  annotations:
    paddock/pools: '["http://127.77.0.2:8471/example-org builtin-full"]'
  creationTimestamp: 2026-12-25T17:34:20Z
  finalizers:
  - cnad.gofound.nl/fence
  generation: 1
  name: builtin-full
  namespace: shop
  resourceVersion: '405'
  uid: 9f817143-1553-4f84-b7cd-ec0d1c35657e
spec:
  additionalSelector:
    app: builtin-full
  agentResources:
    limits:
      cpu: 1
    requests:
      cpu: '0.5'
      memory: 1024Mi
  builtin:
    idleTimeoutSeconds: 0
    pollIntervalSeconds: 1
  caCertRef: authorities
  capabilities:
    java: 17
  config:
    poolName: builtin-full
    url: http://127.77.0.2:8471/example-org
  env:
  - name: EMPTY
    value: ''
  ip:
  - 10.20.0.11
  minReplicaCount: 1
  podTemplate:
    metadata:
      labels:
        tier: build
    spec:
      containers:
      - name: agent
        volumeMounts:
        - mountPath: /cache
          name: cache
      - image: cache:1
        name: cache
        ports:
        - containerPort: 80
        readinessProbe:
          httpGet:
            port: 80
      securityContext: {}
      tolerations:
      - operator: Exists
      volumes:
      - emptyDir: {}
        name: cache
  proxyRef: proxy
  scaler: Builtin
  tokenRef: token
status:
  agents:
    busy: 0
    idle: 1
    ready: 1
    total: 1
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:21Z
    message: the policies and agents are in place
    observedGeneration: 1
    reason: Reconciled
    status: 'True'
    type: Ready
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: every object is in place
    observedGeneration: 1
    reason: OperatorSucceeded
    status: 'True'
    type: ReconcileSuccess
  - lastTransitionTime: 2026-12-25T17:34:23Z
    message: agent pods are ready
    observedGeneration: 1
    reason: PodsReady
    status: 'True'
    type: AgentsAvailable
  - lastTransitionTime: 2026-12-25T17:34:21Z
    message: paddock starts an agent for each job
    observedGeneration: 1
    reason: Builtin
    status: 'True'
    type: Scaling
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: every host name has an answer
    observedGeneration: 1
    reason: Resolved
    status: 'True'
    type: HostsResolved
  egress:
    addresses: 1
    hosts:
    - addresses:
      - 10.1.0.20
      name: mirror.example.com
  observedGeneration: 1
  queuedJobs: 0
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata:
  creationTimestamp: 2026-12-25T17:34:20Z
  finalizers:
  - cnad.gofound.nl/fence
  generation: 1
  name: fixed
  namespace: shop
  resourceVersion: '396'
  uid: 9ec3559e-f243-4023-a345-229623c9adf0
spec:
  additionalSelector:
    app: fixed
  agentImage: registry.example.com/team/agent:7
  env:
  - name: AZP_POOL
    value: keda
  ip:
  - 10.20.0.11
  - 10.20.255.1
  minReplicaCount: 2
  tokenRef: token
status:
  agents:
    ready: 2
    total: 2
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: 'spec.ip[1]: "10.20.255.1": it touches 10.20.255.0/24, which is among the deniedCIDRs'
    observedGeneration: 1
    reason: EntriesRefused
    status: 'False'
    type: Ready
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: 'spec.ip[1]: "10.20.255.1": it touches 10.20.255.0/24, which is among the deniedCIDRs'
    observedGeneration: 1
    reason: EntriesRefused
    status: 'True'
    type: Stalled
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: every object is in place
    observedGeneration: 1
    reason: OperatorSucceeded
    status: 'True'
    type: ReconcileSuccess
  - lastTransitionTime: 2026-12-25T17:34:21Z
    message: agent pods are ready
    observedGeneration: 1
    reason: PodsReady
    status: 'True'
    type: AgentsAvailable
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: KEDA has no pool to watch; set spec.config.poolName
    observedGeneration: 1
    reason: NoPool
    status: 'False'
    type: Scaling
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: every host name has an answer
    observedGeneration: 1
    reason: Resolved
    status: 'True'
    type: HostsResolved
  egress:
    addresses: 1
    hosts:
    - addresses:
      - 10.1.0.20
      name: mirror.example.com
    refused:
    - entry: 10.20.255.1
      field: spec.ip[1]
      reason: it touches 10.20.255.0/24, which is among the deniedCIDRs
  observedGeneration: 1
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata:
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  name: held
  namespace: shop
  resourceVersion: '365'
  uid: 689962c5-00e4-4468-836e-764f3b892f2b
spec:
  additionalSelector:
    app: held
  config:
    poolName: keda
    url: http://127.77.0.2:8471/example-org
  tokenRef: not-filled-in
status:
  agents:
    ready: 0
    total: 0
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: Secret not-filled-in has no AZP_TOKEN; put a personal access token there
    observedGeneration: 1
    reason: TokenMissing
    status: 'False'
    type: Ready
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: Secret not-filled-in has no AZP_TOKEN; put a personal access token there
    observedGeneration: 1
    reason: TokenMissing
    status: 'True'
    type: Reconciling
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: every object is in place
    observedGeneration: 1
    reason: OperatorSucceeded
    status: 'True'
    type: ReconcileSuccess
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: no agent is wanted now
    observedGeneration: 1
    reason: ScaledToZero
    status: 'False'
    type: AgentsAvailable
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: no agent may start yet; see the condition Ready
    observedGeneration: 1
    reason: Held
    status: 'False'
    type: Scaling
  - lastTransitionTime: 2026-12-25T17:34:21Z
    message: every host name has an answer
    observedGeneration: 1
    reason: Resolved
    status: 'True'
    type: HostsResolved
  egress:
    addresses: 0
    hosts:
    - addresses:
      - 10.1.0.20
      name: mirror.example.com
  observedGeneration: 1
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata:
  creationTimestamp: 2026-12-25T17:34:20Z
  finalizers:
  - cnad.gofound.nl/fence
  generation: 1
  name: keda
  namespace: shop
  resourceVersion: '394'
  uid: 69700482-e91f-4253-bfad-d5550a9c70ae
spec:
  additionalSelector:
    app: keda
  config:
    poolName: keda
    url: http://127.77.0.2:8471/example-org
  hosts:
  - db.example.com
  ip:
  - 10.20.0.11
  - 10.20.8.0/24
  - 2001:db8::1
  maxReplicaCount: 5
  minReplicaCount: 1
  tokenRef: token
status:
  agents:
    ready: 1
    total: 1
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:21Z
    message: the policies and agents are in place
    observedGeneration: 1
    reason: Reconciled
    status: 'True'
    type: Ready
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: every object is in place
    observedGeneration: 1
    reason: OperatorSucceeded
    status: 'True'
    type: ReconcileSuccess
  - lastTransitionTime: 2026-12-25T17:34:21Z
    message: agent pods are ready
    observedGeneration: 1
    reason: PodsReady
    status: 'True'
    type: AgentsAvailable
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: KEDA scales the agents
    observedGeneration: 1
    reason: Keda
    status: 'True'
    type: Scaling
  - lastTransitionTime: 2026-12-25T17:34:21Z
    message: every host name has an answer
    observedGeneration: 1
    reason: Resolved
    status: 'True'
    type: HostsResolved
  egress:
    addresses: 5
    hosts:
    - addresses:
      - 10.20.0.40
      - 2001:db8::40
      name: db.example.com
    - addresses:
      - 10.1.0.20
      name: mirror.example.com
  observedGeneration: 1
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata:
  creationTimestamp: 2026-12-25T17:34:20Z
  finalizers:
  - cnad.gofound.nl/fence
  generation: 1
  name: keda-full
  namespace: shop
  resourceVersion: '397'
  uid: 4c85f65b-47da-449d-8bcd-708541d5bf02
spec:
  additionalSelector:
    app: keda-full
  agentResources:
    limits:
      cpu: 1
    requests:
      cpu: '0.5'
      memory: 1024Mi
  caCertRef: authorities
  capabilities:
    java: 17
  config:
    agentName: Build
    mtuValue: '1400'
    poolName: keda
    url: http://127.77.0.2:8471/example-org
  env:
  - name: EMPTY
    value: ''
  ip:
  - 10.20.0.11
  podTemplate:
    metadata:
      labels:
        tier: build
    spec:
      containers:
      - name: agent
        volumeMounts:
        - mountPath: /cache
          name: cache
      - image: cache:1
        name: cache
        ports:
        - containerPort: 80
        readinessProbe:
          httpGet:
            port: 80
      securityContext: {}
      tolerations:
      - operator: Exists
      volumes:
      - emptyDir: {}
        name: cache
  proxyRef: proxy
  tokenRef: token
status:
  agents:
    ready: 1
    total: 1
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: the policies and agents are in place
    observedGeneration: 1
    reason: Reconciled
    status: 'True'
    type: Ready
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: every object is in place
    observedGeneration: 1
    reason: OperatorSucceeded
    status: 'True'
    type: ReconcileSuccess
  - lastTransitionTime: 2026-12-25T17:34:21Z
    message: agent pods are ready
    observedGeneration: 1
    reason: PodsReady
    status: 'True'
    type: AgentsAvailable
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: KEDA scales the agents
    observedGeneration: 1
    reason: Keda
    status: 'True'
    type: Scaling
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: every host name has an answer
    observedGeneration: 1
    reason: Resolved
    status: 'True'
    type: HostsResolved
  egress:
    addresses: 1
    hosts:
    - addresses:
      - 10.1.0.20
      name: mirror.example.com
  observedGeneration: 1
---
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  labels:
    app: cilium
    paddock/managed: cdtarget
  name: cilium
  namespace: lab
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: cilium
    uid: ae4f319b-ed7a-420e-9781-1ef9b4f97995
  resourceVersion: '269'
  uid: 7749068d-fd4d-4a9a-88b4-494a34cd01bf
spec:
  description: DNS, the team's hosts, then the admin's
  egress:
  - toEndpoints:
    - matchLabels:
        k8s:io.kubernetes.pod.namespace: kube-system
    toPorts:
    - ports:
      - port: '53'
        protocol: ANY
      rules:
        dns:
        - matchPattern: '*'
  - toEndpoints:
    - matchLabels:
        k8s:io.kubernetes.pod.namespace: openshift-dns
    toPorts:
    - ports:
      - port: '5353'
        protocol: ANY
      rules:
        dns:
        - matchPattern: '*'
  - toFQDNs:
    - matchPattern: '*.cdn.example.com'
    - matchName: db.example.com
    toPorts:
    - ports:
      - port: '22'
        protocol: TCP
      - port: '22'
        protocol: UDP
      - port: '443'
        protocol: TCP
  - toFQDNs:
    - matchPattern: '*.blob.core.windows.net'
    toPorts:
    - ports:
      - port: '443'
        protocol: TCP
  egressDeny:
  - toCIDRSet:
    - cidr: 0.0.0.0/8
    - cidr: 10.0.0.0/8
      except:
      - 10.5.0.1/32
    - cidr: 100.100.100.200/32
    - cidr: 127.0.0.0/8
    - cidr: 168.63.129.16/32
    - cidr: 169.254.0.0/16
      except:
      - 169.254.20.10/32
    - cidr: ::/80
    - cidr: fd00:ec2::254/128
    - cidr: fd20:ce::254/128
    - cidr: fe80::/10
    toPorts:
    - ports:
      - port: '22'
        protocol: TCP
      - port: '22'
        protocol: UDP
      - port: '443'
        protocol: TCP
  endpointSelector:
    matchLabels:
      paddock/cdtarget: cilium
---
apiVersion: v1
data:
  allowedHosts: '*.example.com'
  azureDevOpsCIDRs: 192.0.2.0/24
  deniedCIDRs: 10.0.0.0/8
  hostPolicy: cilium
  platformEgress: 10.5.0.1:3128 *.blob.core.windows.net:443/tcp
  ports: 443/tcp, 22
kind: ConfigMap
metadata:
  creationTimestamp: 2026-12-25T17:34:20Z
  name: cdtarget-ports
  namespace: lab-system
  resourceVersion: '263'
  uid: 30358161-d57d-4345-93f3-4b806130c86d
---
apiVersion: v1
data:
  AGENT_MTU_VALUE: ''
  AZP_AGENT_NAME: ''
  AZP_POOL: keda
  AZP_URL: http://127.77.0.2:8471/example-org
  AZP_WORK: ''
kind: ConfigMap
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  labels:
    app: cilium
    paddock/managed: cdtarget
  name: cilium-config
  namespace: lab
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: cilium
    uid: ae4f319b-ed7a-420e-9781-1ef9b4f97995
  resourceVersion: '280'
  uid: 3ec6e89d-4a1d-435f-b5e6-bdbf0e7b2275
---
apiVersion: v1
data:
  allowedHosts: '*.example.com'
  deniedCIDRs: 10.20.255.0/24
  platformEgress: 10.1.0.10:3128/tcp mirror.example.com:443/tcp
  ports: 443/tcp, 22, 8000-8100/tcp
  serverURLs: http://127.77.0.2:8471/example-org
kind: ConfigMap
metadata:
  creationTimestamp: 2026-12-25T17:34:18Z
  name: cdtarget-ports
  namespace: shop-system
  resourceVersion: '242'
  uid: 16570f65-80c8-450b-a842-117953011338
---
apiVersion: v1
data:
  AGENT_MTU_VALUE: ''
  AZP_AGENT_NAME: ''
  AZP_POOL: builtin
  AZP_URL: http://127.77.0.2:8471/example-org
  AZP_WORK: ''
kind: ConfigMap
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:21Z
  labels:
    app: builtin
    paddock/managed: cdtarget
  name: builtin-config
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: builtin
    uid: fe924af3-4400-438f-9a43-e87bfe6f9ffc
  resourceVersion: '303'
  uid: edc21408-d6df-45fc-aa33-19b5596f7704
---
apiVersion: v1
data:
  AGENT_MTU_VALUE: ''
  AZP_AGENT_NAME: ''
  AZP_POOL: builtin-full
  AZP_URL: http://127.77.0.2:8471/example-org
  AZP_WORK: ''
kind: ConfigMap
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:21Z
  labels:
    app: builtin-full
    paddock/managed: cdtarget
  name: builtin-full-config
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: builtin-full
    uid: 9f817143-1553-4f84-b7cd-ec0d1c35657e
  resourceVersion: '302'
  uid: 2b8cdff4-4fd5-4c62-8393-3a105a336b88
---
apiVersion: v1
data:
  AGENT_MTU_VALUE: ''
  AZP_AGENT_NAME: ''
  AZP_POOL: ''
  AZP_URL: ''
  AZP_WORK: ''
kind: ConfigMap
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:21Z
  labels:
    app: fixed
    paddock/managed: cdtarget
  name: fixed-config
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: fixed
    uid: 9ec3559e-f243-4023-a345-229623c9adf0
  resourceVersion: '304'
  uid: b446fb02-8599-471f-86b1-3ee993ef1623
---
apiVersion: v1
data:
  AGENT_MTU_VALUE: ''
  AZP_AGENT_NAME: ''
  AZP_POOL: keda
  AZP_URL: http://127.77.0.2:8471/example-org
  AZP_WORK: ''
kind: ConfigMap
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:21Z
  labels:
    app: held
    paddock/managed: cdtarget
  name: held-config
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: held
    uid: 689962c5-00e4-4468-836e-764f3b892f2b
  resourceVersion: '301'
  uid: f501e33e-a770-410d-a5da-0468b34662f9
---
apiVersion: v1
data:
  AGENT_MTU_VALUE: ''
  AZP_AGENT_NAME: ''
  AZP_POOL: keda
  AZP_URL: http://127.77.0.2:8471/example-org
  AZP_WORK: ''
kind: ConfigMap
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:21Z
  labels:
    app: keda
    paddock/managed: cdtarget
  name: keda-config
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: keda
    uid: 69700482-e91f-4253-bfad-d5550a9c70ae
  resourceVersion: '305'
  uid: 41358643-edae-49a9-8cf8-5f587224d5b8
---
apiVersion: v1
data:
  AGENT_MTU_VALUE: '1400'
  AZP_AGENT_NAME: Build
  AZP_POOL: keda
  AZP_URL: http://127.77.0.2:8471/example-org
  AZP_WORK: ''
kind: ConfigMap
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:21Z
  labels:
    app: keda-full
    paddock/managed: cdtarget
  name: keda-full-config
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: keda-full
    uid: 4c85f65b-47da-449d-8bcd-708541d5bf02
  resourceVersion: '317'
  uid: e6a37bd0-6212-4321-a140-f57b729ae323
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: '1'
    paddock/default-image: b0767241d4d103e3cb3d02354fefc910 registry.example.com/paddock-agent:recorded
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  labels:
    app: cilium
    paddock/managed: cdtarget
  name: cilium
  namespace: lab
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: cilium
    uid: ae4f319b-ed7a-420e-9781-1ef9b4f97995
  resourceVersion: '381'
  uid: d9f8410e-7c9c-40a7-b559-9b1f18306f30
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: cilium
      paddock/cdtarget: cilium
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      annotations:
        paddock/settings: becf3239caaa3240e219bbed3930ced8
      labels:
        app: cilium
        paddock/cdtarget: cilium
    spec:
      automountServiceAccountToken: false
      containers:
      - env:
        - name: AZP_URL
          valueFrom:
            configMapKeyRef:
              key: AZP_URL
              name: cilium-config
        - name: AZP_POOL
          valueFrom:
            configMapKeyRef:
              key: AZP_POOL
              name: cilium-config
        - name: AZP_WORK
          valueFrom:
            configMapKeyRef:
              key: AZP_WORK
              name: cilium-config
        - name: AGENT_MTU_VALUE
          valueFrom:
            configMapKeyRef:
              key: AGENT_MTU_VALUE
              name: cilium-config
        - name: AZP_AGENT_NAME
          valueFrom:
            configMapKeyRef:
              key: AZP_AGENT_NAME
              name: cilium-config
        - name: AZP_TOKEN
          valueFrom:
            secretKeyRef:
              key: AZP_TOKEN
              name: token
        - name: VSO_AGENT_IGNORE
          value: AZP_TOKEN
        image: registry.example.com/paddock-agent:recorded
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            exec:
              command:
              - /bin/sh
              - -c
              - while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done
        name: agent
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 3900
status:
  availableReplicas: 1
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:21Z
    lastUpdateTime: 2026-12-25T17:34:21Z
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: 'True'
    type: Available
  - lastTransitionTime: 2026-12-25T17:34:20Z
    lastUpdateTime: 2026-12-25T17:34:21Z
    message: ReplicaSet "cilium-69d8696785" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: 'True'
    type: Progressing
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  updatedReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: '1'
    paddock/keys: app
    paddock/replicas: '2'
  creationTimestamp: 2026-12-25T17:34:21Z
  generation: 1
  labels:
    app: fixed
    paddock/managed: cdtarget
  name: fixed
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: fixed
    uid: 9ec3559e-f243-4023-a345-229623c9adf0
  resourceVersion: '389'
  uid: e8d687c6-d4fe-4d6e-9d59-46f256b96463
spec:
  progressDeadlineSeconds: 600
  replicas: 2
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: fixed
      paddock/cdtarget: fixed
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      annotations:
        paddock/settings: 3d5b658c43b22f51314301dedf582a7f
      labels:
        app: fixed
        paddock/cdtarget: fixed
    spec:
      automountServiceAccountToken: false
      containers:
      - env:
        - name: AZP_URL
          valueFrom:
            configMapKeyRef:
              key: AZP_URL
              name: fixed-config
        - name: AZP_WORK
          valueFrom:
            configMapKeyRef:
              key: AZP_WORK
              name: fixed-config
        - name: AGENT_MTU_VALUE
          valueFrom:
            configMapKeyRef:
              key: AGENT_MTU_VALUE
              name: fixed-config
        - name: AZP_AGENT_NAME
          valueFrom:
            configMapKeyRef:
              key: AZP_AGENT_NAME
              name: fixed-config
        - name: AZP_TOKEN
          valueFrom:
            secretKeyRef:
              key: AZP_TOKEN
              name: token
        - name: AZP_POOL
          value: keda
        - name: VSO_AGENT_IGNORE
          value: AZP_TOKEN
        image: registry.example.com/team/agent:7
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            exec:
              command:
              - /bin/sh
              - -c
              - while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done
        name: agent
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 3900
status:
  availableReplicas: 2
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:21Z
    lastUpdateTime: 2026-12-25T17:34:21Z
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: 'True'
    type: Available
  - lastTransitionTime: 2026-12-25T17:34:21Z
    lastUpdateTime: 2026-12-25T17:34:21Z
    message: ReplicaSet "fixed-86c587bc44" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: 'True'
    type: Progressing
  observedGeneration: 1
  readyReplicas: 2
  replicas: 2
  updatedReplicas: 2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: '1'
    paddock/default-image: b9e63f32e065c49af6935862a5baa574 registry.example.com/paddock-agent:recorded
    paddock/keys: app
    paddock/replicas: held
  creationTimestamp: 2026-12-25T17:34:21Z
  generation: 1
  labels:
    app: held
    paddock/managed: cdtarget
  name: held
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: held
    uid: 689962c5-00e4-4468-836e-764f3b892f2b
  resourceVersion: '375'
  uid: ecc96acc-846e-4708-996d-283aa417027f
spec:
  progressDeadlineSeconds: 600
  replicas: 0
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: held
      paddock/cdtarget: held
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      annotations:
        paddock/settings: 5a48f99717d97a7ad2ad2a359df7f50e
      labels:
        app: held
        paddock/cdtarget: held
    spec:
      automountServiceAccountToken: false
      containers:
      - env:
        - name: AZP_URL
          valueFrom:
            configMapKeyRef:
              key: AZP_URL
              name: held-config
        - name: AZP_POOL
          valueFrom:
            configMapKeyRef:
              key: AZP_POOL
              name: held-config
        - name: AZP_WORK
          valueFrom:
            configMapKeyRef:
              key: AZP_WORK
              name: held-config
        - name: AGENT_MTU_VALUE
          valueFrom:
            configMapKeyRef:
              key: AGENT_MTU_VALUE
              name: held-config
        - name: AZP_AGENT_NAME
          valueFrom:
            configMapKeyRef:
              key: AZP_AGENT_NAME
              name: held-config
        - name: AZP_TOKEN
          valueFrom:
            secretKeyRef:
              key: AZP_TOKEN
              name: not-filled-in
        - name: VSO_AGENT_IGNORE
          value: AZP_TOKEN
        image: registry.example.com/paddock-agent:recorded
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            exec:
              command:
              - /bin/sh
              - -c
              - while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done
        name: agent
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 3900
status:
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:21Z
    lastUpdateTime: 2026-12-25T17:34:21Z
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: 'True'
    type: Available
  - lastTransitionTime: 2026-12-25T17:34:21Z
    lastUpdateTime: 2026-12-25T17:34:21Z
    message: ReplicaSet "held-8495ff5d9c" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: 'True'
    type: Progressing
  observedGeneration: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: '1'
    paddock/default-image: 11e72cf654cc36407614e9b6d39d1e71 registry.example.com/paddock-agent:recorded
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:21Z
  generation: 1
  labels:
    app: keda
    paddock/managed: cdtarget
  name: keda
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: keda
    uid: 69700482-e91f-4253-bfad-d5550a9c70ae
  resourceVersion: '388'
  uid: dbe2aec3-74b0-4ffd-be98-0fd109f241db
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: keda
      paddock/cdtarget: keda
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      annotations:
        paddock/settings: becf3239caaa3240e219bbed3930ced8
      labels:
        app: keda
        paddock/cdtarget: keda
    spec:
      automountServiceAccountToken: false
      containers:
      - env:
        - name: AZP_URL
          valueFrom:
            configMapKeyRef:
              key: AZP_URL
              name: keda-config
        - name: AZP_POOL
          valueFrom:
            configMapKeyRef:
              key: AZP_POOL
              name: keda-config
        - name: AZP_WORK
          valueFrom:
            configMapKeyRef:
              key: AZP_WORK
              name: keda-config
        - name: AGENT_MTU_VALUE
          valueFrom:
            configMapKeyRef:
              key: AGENT_MTU_VALUE
              name: keda-config
        - name: AZP_AGENT_NAME
          valueFrom:
            configMapKeyRef:
              key: AZP_AGENT_NAME
              name: keda-config
        - name: AZP_TOKEN
          valueFrom:
            secretKeyRef:
              key: AZP_TOKEN
              name: token
        - name: VSO_AGENT_IGNORE
          value: AZP_TOKEN
        image: registry.example.com/paddock-agent:recorded
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            exec:
              command:
              - /bin/sh
              - -c
              - while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done
        name: agent
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 3900
status:
  availableReplicas: 1
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:21Z
    lastUpdateTime: 2026-12-25T17:34:21Z
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: 'True'
    type: Available
  - lastTransitionTime: 2026-12-25T17:34:21Z
    lastUpdateTime: 2026-12-25T17:34:21Z
    message: ReplicaSet "keda-75b4486bcf" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: 'True'
    type: Progressing
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  updatedReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: '1'
    paddock/default-image: 4219c0e6cdcc8f53f93f1ea85a1ba443 registry.example.com/paddock-agent:recorded
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:21Z
  generation: 1
  labels:
    app: keda-full
    paddock/managed: cdtarget
  name: keda-full
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: keda-full
    uid: 4c85f65b-47da-449d-8bcd-708541d5bf02
  resourceVersion: '395'
  uid: e33767dd-266f-41e3-9ab3-b6e507a9783e
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: keda-full
      paddock/cdtarget: keda-full
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      annotations:
        paddock/settings: 6f7bcc69b6622eeac157e4584a6e7f04
      labels:
        app: keda-full
        paddock/cdtarget: keda-full
        tier: build
    spec:
      automountServiceAccountToken: false
      containers:
      - env:
        - name: AZP_URL
          valueFrom:
            configMapKeyRef:
              key: AZP_URL
              name: keda-full-config
        - name: AZP_POOL
          valueFrom:
            configMapKeyRef:
              key: AZP_POOL
              name: keda-full-config
        - name: AZP_WORK
          valueFrom:
            configMapKeyRef:
              key: AZP_WORK
              name: keda-full-config
        - name: AGENT_MTU_VALUE
          valueFrom:
            configMapKeyRef:
              key: AGENT_MTU_VALUE
              name: keda-full-config
        - name: PADDOCK_POD
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.name
        - name: AZP_AGENT_NAME
          value: Build-$(PADDOCK_POD)
        - name: AGENT_DOCKER_MTU_VALUE
          valueFrom:
            configMapKeyRef:
              key: AGENT_MTU_VALUE
              name: keda-full-config
        - name: AZP_TOKEN
          valueFrom:
            secretKeyRef:
              key: AZP_TOKEN
              name: token
        - name: HTTP_PROXY
          valueFrom:
            secretKeyRef:
              key: HTTP_PROXY
              name: proxy
              optional: true
        - name: HTTPS_PROXY
          valueFrom:
            secretKeyRef:
              key: HTTPS_PROXY
              name: proxy
              optional: true
        - name: FTP_PROXY
          valueFrom:
            secretKeyRef:
              key: FTP_PROXY
              name: proxy
              optional: true
        - name: NO_PROXY
          valueFrom:
            secretKeyRef:
              key: NO_PROXY
              name: proxy
              optional: true
        - name: PROXY_URL
          valueFrom:
            secretKeyRef:
              key: PROXY_URL
              name: proxy
              optional: true
        - name: PROXY_USER
          valueFrom:
            secretKeyRef:
              key: PROXY_USER
              name: proxy
              optional: true
        - name: PROXY_PW
          valueFrom:
            secretKeyRef:
              key: PROXY_PW
              name: proxy
              optional: true
        - name: http_proxy
          valueFrom:
            secretKeyRef:
              key: HTTP_PROXY
              name: proxy
              optional: true
        - name: https_proxy
          valueFrom:
            secretKeyRef:
              key: HTTPS_PROXY
              name: proxy
              optional: true
        - name: no_proxy
          valueFrom:
            secretKeyRef:
              key: NO_PROXY
              name: proxy
              optional: true
        - name: SSL_CERT_FILE
          value: /var/run/paddock-trust/bundle.crt
        - name: CURL_CA_BUNDLE
          value: /var/run/paddock-trust/bundle.crt
        - name: GIT_SSL_CAINFO
          value: /var/run/paddock-trust/bundle.crt
        - name: NODE_EXTRA_CA_CERTS
          value: /var/run/paddock-trust/bundle.crt
        - name: REQUESTS_CA_BUNDLE
          value: /var/run/paddock-trust/bundle.crt
        - name: java
          value: '17'
        - name: EMPTY
        - name: VSO_AGENT_IGNORE
          value: AZP_TOKEN,HTTP_PROXY,HTTPS_PROXY,FTP_PROXY,NO_PROXY,PROXY_URL,PROXY_USER,PROXY_PW,http_proxy,https_proxy,no_proxy
        image: registry.example.com/paddock-agent:recorded
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            exec:
              command:
              - /bin/sh
              - -c
              - while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done
        name: agent
        resources:
          limits:
            cpu: '1'
          requests:
            cpu: 500m
            memory: 1Gi
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /usr/local/share/ca-certificates
          name: ca-certificates
          readOnly: true
        - mountPath: /var/run/paddock-trust
          name: paddock-trust
        - mountPath: /cache
          name: cache
      - image: cache:1
        imagePullPolicy: IfNotPresent
        name: cache
        ports:
        - containerPort: 80
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /
            port: 80
            scheme: HTTP
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 1
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      initContainers:
      - command:
        - /bin/sh
        - -c
        - for file in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /usr/local/share/ca-certificates/*; do if [ -f "$file" ]; then LC_ALL=C tr -d '\357\273\277' <"$file"; echo; fi; done >/var/run/paddock-trust/bundle.crt
        image: registry.example.com/paddock-agent:recorded
        imagePullPolicy: IfNotPresent
        name: trust
        resources:
          limits:
            cpu: '1'
          requests:
            cpu: 500m
            memory: 1Gi
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /usr/local/share/ca-certificates
          name: ca-certificates
          readOnly: true
        - mountPath: /var/run/paddock-trust
          name: paddock-trust
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 3900
      tolerations:
      - operator: Exists
      volumes:
      - name: ca-certificates
        secret:
          defaultMode: 420
          optional: true
          secretName: authorities
      - emptyDir: {}
        name: paddock-trust
      - emptyDir: {}
        name: cache
status:
  availableReplicas: 1
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:21Z
    lastUpdateTime: 2026-12-25T17:34:21Z
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: 'True'
    type: Available
  - lastTransitionTime: 2026-12-25T17:34:21Z
    lastUpdateTime: 2026-12-25T17:34:21Z
    message: ReplicaSet "keda-full-6d5988488c" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: 'True'
    type: Progressing
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  updatedReplicas: 1
---
apiVersion: stable.example.com/v1
kind: MyApp
metadata:
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  name: web
  namespace: shop
  resourceVersion: '289'
  uid: 1547658d-abbf-4e59-8378-39fca23e7942
spec:
  command: nginx -g 'daemon off;'
  image: nginx:1
  replica: 2
status:
  command: nginx -g 'daemon off;'
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:20Z
    message: every pod is up to date and ready
    observedGeneration: 1
    reason: PodsReady
    status: 'True'
    type: Ready
  image: nginx:1
  observedGeneration: 1
  readyReplicas: 2
  replica: 2
  selector: myapp=web
  updatedReplicas: 2
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  labels:
    app: cilium
    paddock/managed: cdtarget
  name: cilium
  namespace: lab
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: cilium
    uid: ae4f319b-ed7a-420e-9781-1ef9b4f97995
  resourceVersion: '268'
  uid: dba5f671-e52b-4912-bb92-e3c41f15fd64
spec:
  egress:
  - ports:
    - port: 22
      protocol: TCP
    - port: 22
      protocol: UDP
    - port: 443
      protocol: TCP
    to:
    - ipBlock:
        cidr: 172.16.0.1/32
  podSelector:
    matchLabels:
      paddock/cdtarget: cilium
  policyTypes:
  - Egress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  labels:
    app: cilium
    paddock/managed: cdtarget
  name: cilium-pool
  namespace: lab
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: cilium
    uid: ae4f319b-ed7a-420e-9781-1ef9b4f97995
  resourceVersion: '270'
  uid: 189132d7-08c4-4fef-a56f-994fd183926d
spec:
  egress:
  - ports:
    - port: 53
      protocol: TCP
    - port: 53
      protocol: UDP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: kube-system
  - ports:
    - port: 5353
      protocol: TCP
    - port: 5353
      protocol: UDP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: openshift-dns
  - ports:
    - port: 53
      protocol: TCP
    - port: 53
      protocol: UDP
    to:
    - ipBlock:
        cidr: 169.254.20.10/32
  - ports:
    - port: 443
      protocol: TCP
    to:
    - ipBlock:
        cidr: 192.0.2.0/24
  - ports:
    - port: 3128
      protocol: TCP
    - port: 3128
      protocol: UDP
    to:
    - ipBlock:
        cidr: 10.5.0.1/32
  podSelector:
    matchLabels:
      paddock/cdtarget: cilium
  policyTypes:
  - Egress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  labels:
    app: builtin
    paddock/managed: cdtarget
  name: builtin
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: builtin
    uid: fe924af3-4400-438f-9a43-e87bfe6f9ffc
  resourceVersion: '276'
  uid: 7633e2bd-6c7a-48aa-9453-45d5496a931a
spec:
  egress:
  - ports:
    - port: 22
      protocol: TCP
    - port: 22
      protocol: UDP
    - port: 443
      protocol: TCP
    - endPort: 8100
      port: 8000
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.20.0.11/32
  podSelector:
    matchLabels:
      paddock/cdtarget: builtin
  policyTypes:
  - Egress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  labels:
    app: builtin-full
    paddock/managed: cdtarget
  name: builtin-full
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: builtin-full
    uid: 9f817143-1553-4f84-b7cd-ec0d1c35657e
  resourceVersion: '292'
  uid: 3831f7de-ed1d-464d-a92c-ab82bdd91eae
spec:
  egress:
  - ports:
    - port: 22
      protocol: TCP
    - port: 22
      protocol: UDP
    - port: 443
      protocol: TCP
    - endPort: 8100
      port: 8000
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.20.0.11/32
  podSelector:
    matchLabels:
      paddock/cdtarget: builtin-full
  policyTypes:
  - Egress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  labels:
    app: builtin-full
    paddock/managed: cdtarget
  name: builtin-full-pool
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: builtin-full
    uid: 9f817143-1553-4f84-b7cd-ec0d1c35657e
  resourceVersion: '291'
  uid: 39ca808c-6be8-4e19-ac9e-e591bd760715
spec:
  egress:
  - ports:
    - port: 53
      protocol: TCP
    - port: 53
      protocol: UDP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: kube-system
  - ports:
    - port: 5353
      protocol: TCP
    - port: 5353
      protocol: UDP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: openshift-dns
  - ports:
    - port: 53
      protocol: TCP
    - port: 53
      protocol: UDP
    to:
    - ipBlock:
        cidr: 169.254.20.10/32
  - ports:
    - port: 443
      protocol: TCP
    to:
    - ipBlock:
        cidr: 150.171.22.0/24
    - ipBlock:
        cidr: 150.171.23.0/24
    - ipBlock:
        cidr: 150.171.73.0/24
    - ipBlock:
        cidr: 150.171.74.0/24
    - ipBlock:
        cidr: 150.171.75.0/24
    - ipBlock:
        cidr: 150.171.76.0/24
    - ipBlock:
        cidr: 2620:1ec:50::/48
    - ipBlock:
        cidr: 2620:1ec:51::/48
    - ipBlock:
        cidr: 2603:1061:10::/48
    - ipBlock:
        cidr: 13.107.6.0/24
    - ipBlock:
        cidr: 13.107.9.0/24
    - ipBlock:
        cidr: 13.107.42.0/24
    - ipBlock:
        cidr: 13.107.43.0/24
    - ipBlock:
        cidr: 2620:1ec:4::/48
    - ipBlock:
        cidr: 2620:1ec:a92::/48
    - ipBlock:
        cidr: 2620:1ec:21::/48
    - ipBlock:
        cidr: 2620:1ec:22::/48
  - ports:
    - port: 3128
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.1.0.10/32
  - ports:
    - port: 443
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.1.0.20/32
  podSelector:
    matchLabels:
      paddock/cdtarget: builtin-full
  policyTypes:
  - Egress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 2
  labels:
    app: builtin
    paddock/managed: cdtarget
  name: builtin-pool
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: builtin
    uid: fe924af3-4400-438f-9a43-e87bfe6f9ffc
  resourceVersion: '347'
  uid: 05829c64-e897-4374-a34a-4ba75b09f332
spec:
  egress:
  - ports:
    - port: 53
      protocol: TCP
    - port: 53
      protocol: UDP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: kube-system
  - ports:
    - port: 5353
      protocol: TCP
    - port: 5353
      protocol: UDP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: openshift-dns
  - ports:
    - port: 53
      protocol: TCP
    - port: 53
      protocol: UDP
    to:
    - ipBlock:
        cidr: 169.254.20.10/32
  - ports:
    - port: 443
      protocol: TCP
    to:
    - ipBlock:
        cidr: 150.171.22.0/24
    - ipBlock:
        cidr: 150.171.23.0/24
    - ipBlock:
        cidr: 150.171.73.0/24
    - ipBlock:
        cidr: 150.171.74.0/24
    - ipBlock:
        cidr: 150.171.75.0/24
    - ipBlock:
        cidr: 150.171.76.0/24
    - ipBlock:
        cidr: 2620:1ec:50::/48
    - ipBlock:
        cidr: 2620:1ec:51::/48
    - ipBlock:
        cidr: 2603:1061:10::/48
    - ipBlock:
        cidr: 13.107.6.0/24
    - ipBlock:
        cidr: 13.107.9.0/24
    - ipBlock:
        cidr: 13.107.42.0/24
    - ipBlock:
        cidr: 13.107.43.0/24
    - ipBlock:
        cidr: 2620:1ec:4::/48
    - ipBlock:
        cidr: 2620:1ec:a92::/48
    - ipBlock:
        cidr: 2620:1ec:21::/48
    - ipBlock:
        cidr: 2620:1ec:22::/48
  - ports:
    - port: 3128
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.1.0.10/32
  - ports:
    - port: 443
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.1.0.20/32
  podSelector:
    matchLabels:
      paddock/cdtarget: builtin
  policyTypes:
  - Egress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  labels:
    app: fixed
    paddock/managed: cdtarget
  name: fixed
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: fixed
    uid: 9ec3559e-f243-4023-a345-229623c9adf0
  resourceVersion: '278'
  uid: 321b61f0-032e-48b7-ac31-69f10b4e18dd
spec:
  egress:
  - ports:
    - port: 22
      protocol: TCP
    - port: 22
      protocol: UDP
    - port: 443
      protocol: TCP
    - endPort: 8100
      port: 8000
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.20.0.11/32
  podSelector:
    matchLabels:
      paddock/cdtarget: fixed
  policyTypes:
  - Egress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  labels:
    app: fixed
    paddock/managed: cdtarget
  name: fixed-pool
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: fixed
    uid: 9ec3559e-f243-4023-a345-229623c9adf0
  resourceVersion: '277'
  uid: d9050784-0a95-405d-92dc-a06f6233779b
spec:
  egress:
  - ports:
    - port: 53
      protocol: TCP
    - port: 53
      protocol: UDP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: kube-system
  - ports:
    - port: 5353
      protocol: TCP
    - port: 5353
      protocol: UDP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: openshift-dns
  - ports:
    - port: 53
      protocol: TCP
    - port: 53
      protocol: UDP
    to:
    - ipBlock:
        cidr: 169.254.20.10/32
  - ports:
    - port: 443
      protocol: TCP
    to:
    - ipBlock:
        cidr: 150.171.22.0/24
    - ipBlock:
        cidr: 150.171.23.0/24
    - ipBlock:
        cidr: 150.171.73.0/24
    - ipBlock:
        cidr: 150.171.74.0/24
    - ipBlock:
        cidr: 150.171.75.0/24
    - ipBlock:
        cidr: 150.171.76.0/24
    - ipBlock:
        cidr: 2620:1ec:50::/48
    - ipBlock:
        cidr: 2620:1ec:51::/48
    - ipBlock:
        cidr: 2603:1061:10::/48
    - ipBlock:
        cidr: 13.107.6.0/24
    - ipBlock:
        cidr: 13.107.9.0/24
    - ipBlock:
        cidr: 13.107.42.0/24
    - ipBlock:
        cidr: 13.107.43.0/24
    - ipBlock:
        cidr: 2620:1ec:4::/48
    - ipBlock:
        cidr: 2620:1ec:a92::/48
    - ipBlock:
        cidr: 2620:1ec:21::/48
    - ipBlock:
        cidr: 2620:1ec:22::/48
  - ports:
    - port: 3128
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.1.0.10/32
  - ports:
    - port: 443
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.1.0.20/32
  podSelector:
    matchLabels:
      paddock/cdtarget: fixed
  policyTypes:
  - Egress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  labels:
    app: held
    paddock/managed: cdtarget
  name: held
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: held
    uid: 689962c5-00e4-4468-836e-764f3b892f2b
  resourceVersion: '279'
  uid: 99f585d0-689c-4f1f-897a-f4df7ab2454b
spec:
  podSelector:
    matchLabels:
      paddock/cdtarget: held
  policyTypes:
  - Egress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 2
  labels:
    app: held
    paddock/managed: cdtarget
  name: held-pool
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: held
    uid: 689962c5-00e4-4468-836e-764f3b892f2b
  resourceVersion: '349'
  uid: edd1d77a-d08b-4d3f-804a-234a221cd6c3
spec:
  egress:
  - ports:
    - port: 53
      protocol: TCP
    - port: 53
      protocol: UDP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: kube-system
  - ports:
    - port: 5353
      protocol: TCP
    - port: 5353
      protocol: UDP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: openshift-dns
  - ports:
    - port: 53
      protocol: TCP
    - port: 53
      protocol: UDP
    to:
    - ipBlock:
        cidr: 169.254.20.10/32
  - ports:
    - port: 443
      protocol: TCP
    to:
    - ipBlock:
        cidr: 150.171.22.0/24
    - ipBlock:
        cidr: 150.171.23.0/24
    - ipBlock:
        cidr: 150.171.73.0/24
    - ipBlock:
        cidr: 150.171.74.0/24
    - ipBlock:
        cidr: 150.171.75.0/24
    - ipBlock:
        cidr: 150.171.76.0/24
    - ipBlock:
        cidr: 2620:1ec:50::/48
    - ipBlock:
        cidr: 2620:1ec:51::/48
    - ipBlock:
        cidr: 2603:1061:10::/48
    - ipBlock:
        cidr: 13.107.6.0/24
    - ipBlock:
        cidr: 13.107.9.0/24
    - ipBlock:
        cidr: 13.107.42.0/24
    - ipBlock:
        cidr: 13.107.43.0/24
    - ipBlock:
        cidr: 2620:1ec:4::/48
    - ipBlock:
        cidr: 2620:1ec:a92::/48
    - ipBlock:
        cidr: 2620:1ec:21::/48
    - ipBlock:
        cidr: 2620:1ec:22::/48
  - ports:
    - port: 3128
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.1.0.10/32
  - ports:
    - port: 443
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.1.0.20/32
  podSelector:
    matchLabels:
      paddock/cdtarget: held
  policyTypes:
  - Egress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 2
  labels:
    app: keda
    paddock/managed: cdtarget
  name: keda
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: keda
    uid: 69700482-e91f-4253-bfad-d5550a9c70ae
  resourceVersion: '350'
  uid: 91d29f48-3ecc-445e-95de-b79f83117812
spec:
  egress:
  - ports:
    - port: 22
      protocol: TCP
    - port: 22
      protocol: UDP
    - port: 443
      protocol: TCP
    - endPort: 8100
      port: 8000
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.20.0.11/32
    - ipBlock:
        cidr: 10.20.0.40/32
    - ipBlock:
        cidr: 10.20.8.0/24
    - ipBlock:
        cidr: 2001:db8::1/128
    - ipBlock:
        cidr: 2001:db8::40/128
  podSelector:
    matchLabels:
      paddock/cdtarget: keda
  policyTypes:
  - Egress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  labels:
    app: keda-full
    paddock/managed: cdtarget
  name: keda-full
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: keda-full
    uid: 4c85f65b-47da-449d-8bcd-708541d5bf02
  resourceVersion: '294'
  uid: 82aae42c-6caf-4fb9-94ae-17302a0e7f44
spec:
  egress:
  - ports:
    - port: 22
      protocol: TCP
    - port: 22
      protocol: UDP
    - port: 443
      protocol: TCP
    - endPort: 8100
      port: 8000
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.20.0.11/32
  podSelector:
    matchLabels:
      paddock/cdtarget: keda-full
  policyTypes:
  - Egress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  labels:
    app: keda-full
    paddock/managed: cdtarget
  name: keda-full-pool
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: keda-full
    uid: 4c85f65b-47da-449d-8bcd-708541d5bf02
  resourceVersion: '298'
  uid: dd3a48fc-547a-4fee-b8b4-3f426c8a977c
spec:
  egress:
  - ports:
    - port: 53
      protocol: TCP
    - port: 53
      protocol: UDP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: kube-system
  - ports:
    - port: 5353
      protocol: TCP
    - port: 5353
      protocol: UDP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: openshift-dns
  - ports:
    - port: 53
      protocol: TCP
    - port: 53
      protocol: UDP
    to:
    - ipBlock:
        cidr: 169.254.20.10/32
  - ports:
    - port: 443
      protocol: TCP
    to:
    - ipBlock:
        cidr: 150.171.22.0/24
    - ipBlock:
        cidr: 150.171.23.0/24
    - ipBlock:
        cidr: 150.171.73.0/24
    - ipBlock:
        cidr: 150.171.74.0/24
    - ipBlock:
        cidr: 150.171.75.0/24
    - ipBlock:
        cidr: 150.171.76.0/24
    - ipBlock:
        cidr: 2620:1ec:50::/48
    - ipBlock:
        cidr: 2620:1ec:51::/48
    - ipBlock:
        cidr: 2603:1061:10::/48
    - ipBlock:
        cidr: 13.107.6.0/24
    - ipBlock:
        cidr: 13.107.9.0/24
    - ipBlock:
        cidr: 13.107.42.0/24
    - ipBlock:
        cidr: 13.107.43.0/24
    - ipBlock:
        cidr: 2620:1ec:4::/48
    - ipBlock:
        cidr: 2620:1ec:a92::/48
    - ipBlock:
        cidr: 2620:1ec:21::/48
    - ipBlock:
        cidr: 2620:1ec:22::/48
  - ports:
    - port: 3128
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.1.0.10/32
  - ports:
    - port: 443
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.1.0.20/32
  podSelector:
    matchLabels:
      paddock/cdtarget: keda-full
  policyTypes:
  - Egress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  labels:
    app: keda
    paddock/managed: cdtarget
  name: keda-pool
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: keda
    uid: 69700482-e91f-4253-bfad-d5550a9c70ae
  resourceVersion: '281'
  uid: 31737683-690a-4073-ad60-5764b18daed8
spec:
  egress:
  - ports:
    - port: 53
      protocol: TCP
    - port: 53
      protocol: UDP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: kube-system
  - ports:
    - port: 5353
      protocol: TCP
    - port: 5353
      protocol: UDP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: openshift-dns
  - ports:
    - port: 53
      protocol: TCP
    - port: 53
      protocol: UDP
    to:
    - ipBlock:
        cidr: 169.254.20.10/32
  - ports:
    - port: 443
      protocol: TCP
    to:
    - ipBlock:
        cidr: 150.171.22.0/24
    - ipBlock:
        cidr: 150.171.23.0/24
    - ipBlock:
        cidr: 150.171.73.0/24
    - ipBlock:
        cidr: 150.171.74.0/24
    - ipBlock:
        cidr: 150.171.75.0/24
    - ipBlock:
        cidr: 150.171.76.0/24
    - ipBlock:
        cidr: 2620:1ec:50::/48
    - ipBlock:
        cidr: 2620:1ec:51::/48
    - ipBlock:
        cidr: 2603:1061:10::/48
    - ipBlock:
        cidr: 13.107.6.0/24
    - ipBlock:
        cidr: 13.107.9.0/24
    - ipBlock:
        cidr: 13.107.42.0/24
    - ipBlock:
        cidr: 13.107.43.0/24
    - ipBlock:
        cidr: 2620:1ec:4::/48
    - ipBlock:
        cidr: 2620:1ec:a92::/48
    - ipBlock:
        cidr: 2620:1ec:21::/48
    - ipBlock:
        cidr: 2620:1ec:22::/48
  - ports:
    - port: 3128
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.1.0.10/32
  - ports:
    - port: 443
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.1.0.20/32
  podSelector:
    matchLabels:
      paddock/cdtarget: keda
  policyTypes:
  - Egress
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    paddock/settings: becf3239caaa3240e219bbed3930ced8
  creationTimestamp: 2026-12-25T17:34:21Z
  generateName: cilium-69d8696785-
  generation: 1
  labels:
    app: cilium
    paddock/cdtarget: cilium
    pod-template-hash: 69d8696785
  name: cilium-69d8696785-g4nx9
  namespace: lab
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: ReplicaSet
    name: cilium-69d8696785
    uid: cb7db6d4-4a17-4c52-bc00-b61fc28243f6
  resourceVersion: '336'
  uid: 7e93365e-56b8-4d56-a9c9-0d2ea8e785a1
spec:
  automountServiceAccountToken: false
  containers:
  - env:
    - name: AZP_URL
      valueFrom:
        configMapKeyRef:
          key: AZP_URL
          name: cilium-config
    - name: AZP_POOL
      valueFrom:
        configMapKeyRef:
          key: AZP_POOL
          name: cilium-config
    - name: AZP_WORK
      valueFrom:
        configMapKeyRef:
          key: AZP_WORK
          name: cilium-config
    - name: AGENT_MTU_VALUE
      valueFrom:
        configMapKeyRef:
          key: AGENT_MTU_VALUE
          name: cilium-config
    - name: AZP_AGENT_NAME
      valueFrom:
        configMapKeyRef:
          key: AZP_AGENT_NAME
          name: cilium-config
    - name: AZP_TOKEN
      valueFrom:
        secretKeyRef:
          key: AZP_TOKEN
          name: token
    - name: VSO_AGENT_IGNORE
      value: AZP_TOKEN
    image: registry.example.com/paddock-agent:recorded
    imagePullPolicy: IfNotPresent
    lifecycle:
      preStop:
        exec:
          command:
          - /bin/sh
          - -c
          - while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done
    name: agent
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: stand-in
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 3900
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: 2026-12-25T17:34:21Z
    status: 'True'
    type: Ready
  containerStatuses:
  - image: registry.example.com/paddock-agent:recorded
    imageID: ''
    lastState: {}
    name: agent
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: 2026-12-25T17:34:21Z
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    paddock/pool: http://127.77.0.2:8471/example-org builtin
    paddock/revision: 70d64a94b6391cad8b1323f33ebf6f94-2d098ba110f013c8f70cd66db36b2eb4
  creationTimestamp: 2026-12-25T17:34:24Z
  generation: 1
  labels:
    app: builtin
    paddock/cdtarget: builtin
    paddock/managed: cdtarget
  name: builtin-601572c0-62xrj2
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: builtin
    uid: fe924af3-4400-438f-9a43-e87bfe6f9ffc
  resourceVersion: '408'
  uid: a4baac27-30b1-4a33-ab3b-ffbfc925827a
spec:
  automountServiceAccountToken: false
  containers:
  - args:
    - run
    - --once
    env:
    - name: AZP_URL
      value: http://127.77.0.2:8471/example-org
    - name: AZP_POOL
      value: builtin
    - name: AZP_WORK
      valueFrom:
        configMapKeyRef:
          key: AZP_WORK
          name: builtin-config
    - name: AGENT_MTU_VALUE
      valueFrom:
        configMapKeyRef:
          key: AGENT_MTU_VALUE
          name: builtin-config
    - name: AZP_AGENT_NAME
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: VSO_AGENT_IGNORE
      value: AZP_TOKEN
    image: registry.example.com/paddock-agent:recorded
    imagePullPolicy: IfNotPresent
    lifecycle:
      preStop:
        exec:
          command:
          - /bin/sh
          - -c
          - quiet=0; while [ $quiet -lt 15 ]; do sleep 1; quiet=$((quiet + 1)); if grep -qsx Agent.Worker /proc/[0-9]*/comm; then quiet=0; fi; done
    name: agent
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /azp
      name: paddock-agent
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  initContainers:
  - args:
    - register
    env:
    - name: AZP_URL
      value: http://127.77.0.2:8471/example-org
    - name: AZP_POOL
      value: builtin
    - name: AZP_WORK
      valueFrom:
        configMapKeyRef:
          key: AZP_WORK
          name: builtin-config
    - name: AGENT_MTU_VALUE
      valueFrom:
        configMapKeyRef:
          key: AGENT_MTU_VALUE
          name: builtin-config
    - name: AZP_AGENT_NAME
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: AZP_TOKEN
      valueFrom:
        secretKeyRef:
          key: AZP_TOKEN
          name: token
    - name: VSO_AGENT_IGNORE
      value: AZP_TOKEN
    image: registry.example.com/paddock-agent:recorded
    imagePullPolicy: IfNotPresent
    name: register
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /azp
      name: paddock-agent
  nodeName: stand-in
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 3900
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
  volumes:
  - emptyDir: {}
    name: paddock-agent
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: 2026-12-25T17:34:24Z
    status: 'True'
    type: Ready
  containerStatuses:
  - image: registry.example.com/paddock-agent:recorded
    imageID: ''
    lastState: {}
    name: agent
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: 2026-12-25T17:34:24Z
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    paddock/pool: http://127.77.0.2:8471/example-org builtin
    paddock/revision: 70d64a94b6391cad8b1323f33ebf6f94-2d098ba110f013c8f70cd66db36b2eb4
  creationTimestamp: 2026-12-25T17:34:22Z
  generation: 1
  labels:
    app: builtin
    paddock/cdtarget: builtin
    paddock/managed: cdtarget
  name: builtin-601572c0-k6xvpq
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: builtin
    uid: fe924af3-4400-438f-9a43-e87bfe6f9ffc
  resourceVersion: '400'
  uid: 5a0ef127-d18a-4e4b-adba-ec38a69e58b2
spec:
  automountServiceAccountToken: false
  containers:
  - args:
    - run
    - --once
    env:
    - name: AZP_URL
      value: http://127.77.0.2:8471/example-org
    - name: AZP_POOL
      value: builtin
    - name: AZP_WORK
      valueFrom:
        configMapKeyRef:
          key: AZP_WORK
          name: builtin-config
    - name: AGENT_MTU_VALUE
      valueFrom:
        configMapKeyRef:
          key: AGENT_MTU_VALUE
          name: builtin-config
    - name: AZP_AGENT_NAME
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: VSO_AGENT_IGNORE
      value: AZP_TOKEN
    image: registry.example.com/paddock-agent:recorded
    imagePullPolicy: IfNotPresent
    lifecycle:
      preStop:
        exec:
          command:
          - /bin/sh
          - -c
          - quiet=0; while [ $quiet -lt 15 ]; do sleep 1; quiet=$((quiet + 1)); if grep -qsx Agent.Worker /proc/[0-9]*/comm; then quiet=0; fi; done
    name: agent
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /azp
      name: paddock-agent
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  initContainers:
  - args:
    - register
    env:
    - name: AZP_URL
      value: http://127.77.0.2:8471/example-org
    - name: AZP_POOL
      value: builtin
    - name: AZP_WORK
      valueFrom:
        configMapKeyRef:
          key: AZP_WORK
          name: builtin-config
    - name: AGENT_MTU_VALUE
      valueFrom:
        configMapKeyRef:
          key: AGENT_MTU_VALUE
          name: builtin-config
    - name: AZP_AGENT_NAME
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: AZP_TOKEN
      valueFrom:
        secretKeyRef:
          key: AZP_TOKEN
          name: token
    - name: VSO_AGENT_IGNORE
      value: AZP_TOKEN
    image: registry.example.com/paddock-agent:recorded
    imagePullPolicy: IfNotPresent
    name: register
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /azp
      name: paddock-agent
  nodeName: stand-in
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 3900
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
  volumes:
  - emptyDir: {}
    name: paddock-agent
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: 2026-12-25T17:34:22Z
    status: 'True'
    type: Ready
  containerStatuses:
  - image: registry.example.com/paddock-agent:recorded
    imageID: ''
    lastState: {}
    name: agent
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: 2026-12-25T17:34:22Z
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    paddock/pool: http://127.77.0.2:8471/example-org builtin-full
    paddock/revision: 1b9f83cbe2713ca280795678a8884795-2d098ba110f013c8f70cd66db36b2eb4
  creationTimestamp: 2026-12-25T17:34:22Z
  generation: 1
  labels:
    app: builtin-full
    paddock/cdtarget: builtin-full
    paddock/managed: cdtarget
    tier: build
  name: builtin-full-9bf76030-q6wn9h
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: builtin-full
    uid: 9f817143-1553-4f84-b7cd-ec0d1c35657e
  resourceVersion: '403'
  uid: 0fa7903c-10d4-4bdd-95c4-557f981dd2d6
spec:
  automountServiceAccountToken: false
  containers:
  - args:
    - run
    - --once
    env:
    - name: AZP_URL
      value: http://127.77.0.2:8471/example-org
    - name: AZP_POOL
      value: builtin-full
    - name: AZP_WORK
      valueFrom:
        configMapKeyRef:
          key: AZP_WORK
          name: builtin-full-config
    - name: AGENT_MTU_VALUE
      valueFrom:
        configMapKeyRef:
          key: AGENT_MTU_VALUE
          name: builtin-full-config
    - name: AZP_AGENT_NAME
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: HTTP_PROXY
      valueFrom:
        secretKeyRef:
          key: HTTP_PROXY
          name: proxy
          optional: true
    - name: HTTPS_PROXY
      valueFrom:
        secretKeyRef:
          key: HTTPS_PROXY
          name: proxy
          optional: true
    - name: FTP_PROXY
      valueFrom:
        secretKeyRef:
          key: FTP_PROXY
          name: proxy
          optional: true
    - name: NO_PROXY
      valueFrom:
        secretKeyRef:
          key: NO_PROXY
          name: proxy
          optional: true
    - name: PROXY_URL
      valueFrom:
        secretKeyRef:
          key: PROXY_URL
          name: proxy
          optional: true
    - name: PROXY_USER
      valueFrom:
        secretKeyRef:
          key: PROXY_USER
          name: proxy
          optional: true
    - name: PROXY_PW
      valueFrom:
        secretKeyRef:
          key: PROXY_PW
          name: proxy
          optional: true
    - name: http_proxy
      valueFrom:
        secretKeyRef:
          key: HTTP_PROXY
          name: proxy
          optional: true
    - name: https_proxy
      valueFrom:
        secretKeyRef:
          key: HTTPS_PROXY
          name: proxy
          optional: true
    - name: no_proxy
      valueFrom:
        secretKeyRef:
          key: NO_PROXY
          name: proxy
          optional: true
    - name: SSL_CERT_FILE
      value: /var/run/paddock-trust/bundle.crt
    - name: CURL_CA_BUNDLE
      value: /var/run/paddock-trust/bundle.crt
    - name: GIT_SSL_CAINFO
      value: /var/run/paddock-trust/bundle.crt
    - name: NODE_EXTRA_CA_CERTS
      value: /var/run/paddock-trust/bundle.crt
    - name: REQUESTS_CA_BUNDLE
      value: /var/run/paddock-trust/bundle.crt
    - name: java
      value: '17'
    - name: EMPTY
    - name: VSO_AGENT_IGNORE
      value: AZP_TOKEN,HTTP_PROXY,HTTPS_PROXY,FTP_PROXY,NO_PROXY,PROXY_URL,PROXY_USER,PROXY_PW,http_proxy,https_proxy,no_proxy
    image: registry.example.com/paddock-agent:recorded
    imagePullPolicy: IfNotPresent
    lifecycle:
      preStop:
        exec:
          command:
          - /bin/sh
          - -c
          - quiet=0; while [ $quiet -lt 15 ]; do sleep 1; quiet=$((quiet + 1)); if grep -qsx Agent.Worker /proc/[0-9]*/comm; then quiet=0; fi; done
    name: agent
    resources:
      limits:
        cpu: '1'
      requests:
        cpu: 500m
        memory: 1Gi
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /usr/local/share/ca-certificates
      name: ca-certificates
      readOnly: true
    - mountPath: /var/run/paddock-trust
      name: paddock-trust
    - mountPath: /cache
      name: cache
    - mountPath: /azp
      name: paddock-agent
  - image: cache:1
    imagePullPolicy: IfNotPresent
    name: cache
    ports:
    - containerPort: 80
      protocol: TCP
    readinessProbe:
      failureThreshold: 3
      httpGet:
        path: /
        port: 80
        scheme: HTTP
      periodSeconds: 10
      successThreshold: 1
      timeoutSeconds: 1
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  initContainers:
  - command:
    - /bin/sh
    - -c
    - for file in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /usr/local/share/ca-certificates/*; do if [ -f "$file" ]; then LC_ALL=C tr -d '\357\273\277' <"$file"; echo; fi; done >/var/run/paddock-trust/bundle.crt
    image: registry.example.com/paddock-agent:recorded
    imagePullPolicy: IfNotPresent
    name: trust
    resources:
      limits:
        cpu: '1'
      requests:
        cpu: 500m
        memory: 1Gi
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /usr/local/share/ca-certificates
      name: ca-certificates
      readOnly: true
    - mountPath: /var/run/paddock-trust
      name: paddock-trust
  - args:
    - register
    env:
    - name: AZP_URL
      value: http://127.77.0.2:8471/example-org
    - name: AZP_POOL
      value: builtin-full
    - name: AZP_WORK
      valueFrom:
        configMapKeyRef:
          key: AZP_WORK
          name: builtin-full-config
    - name: AGENT_MTU_VALUE
      valueFrom:
        configMapKeyRef:
          key: AGENT_MTU_VALUE
          name: builtin-full-config
    - name: AZP_AGENT_NAME
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: AZP_TOKEN
      valueFrom:
        secretKeyRef:
          key: AZP_TOKEN
          name: token
    - name: HTTP_PROXY
      valueFrom:
        secretKeyRef:
          key: HTTP_PROXY
          name: proxy
          optional: true
    - name: HTTPS_PROXY
      valueFrom:
        secretKeyRef:
          key: HTTPS_PROXY
          name: proxy
          optional: true
    - name: FTP_PROXY
      valueFrom:
        secretKeyRef:
          key: FTP_PROXY
          name: proxy
          optional: true
    - name: NO_PROXY
      valueFrom:
        secretKeyRef:
          key: NO_PROXY
          name: proxy
          optional: true
    - name: PROXY_URL
      valueFrom:
        secretKeyRef:
          key: PROXY_URL
          name: proxy
          optional: true
    - name: PROXY_USER
      valueFrom:
        secretKeyRef:
          key: PROXY_USER
          name: proxy
          optional: true
    - name: PROXY_PW
      valueFrom:
        secretKeyRef:
          key: PROXY_PW
          name: proxy
          optional: true
    - name: http_proxy
      valueFrom:
        secretKeyRef:
          key: HTTP_PROXY
          name: proxy
          optional: true
    - name: https_proxy
      valueFrom:
        secretKeyRef:
          key: HTTPS_PROXY
          name: proxy
          optional: true
    - name: no_proxy
      valueFrom:
        secretKeyRef:
          key: NO_PROXY
          name: proxy
          optional: true
    - name: SSL_CERT_FILE
      value: /var/run/paddock-trust/bundle.crt
    - name: CURL_CA_BUNDLE
      value: /var/run/paddock-trust/bundle.crt
    - name: GIT_SSL_CAINFO
      value: /var/run/paddock-trust/bundle.crt
    - name: NODE_EXTRA_CA_CERTS
      value: /var/run/paddock-trust/bundle.crt
    - name: REQUESTS_CA_BUNDLE
      value: /var/run/paddock-trust/bundle.crt
    - name: java
      value: '17'
    - name: EMPTY
    - name: VSO_AGENT_IGNORE
      value: AZP_TOKEN,HTTP_PROXY,HTTPS_PROXY,FTP_PROXY,NO_PROXY,PROXY_URL,PROXY_USER,PROXY_PW,http_proxy,https_proxy,no_proxy
    image: registry.example.com/paddock-agent:recorded
    imagePullPolicy: IfNotPresent
    name: register
    resources:
      limits:
        cpu: '1'
      requests:
        cpu: 500m
        memory: 1Gi
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /usr/local/share/ca-certificates
      name: ca-certificates
      readOnly: true
    - mountPath: /var/run/paddock-trust
      name: paddock-trust
    - mountPath: /cache
      name: cache
    - mountPath: /azp
      name: paddock-agent
  nodeName: stand-in
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 3900
  tolerations:
  - operator: Exists
  volumes:
  - name: ca-certificates
    secret:
      defaultMode: 420
      optional: true
      secretName: authorities
  - emptyDir: {}
    name: paddock-trust
  - emptyDir: {}
    name: cache
  - emptyDir: {}
    name: paddock-agent
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: 2026-12-25T17:34:22Z
    status: 'True'
    type: Ready
  containerStatuses:
  - image: registry.example.com/paddock-agent:recorded
    imageID: ''
    lastState: {}
    name: agent
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: 2026-12-25T17:34:22Z
  phase: Running
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    paddock/settings: 3d5b658c43b22f51314301dedf582a7f
  creationTimestamp: 2026-12-25T17:34:21Z
  generateName: fixed-86c587bc44-
  generation: 1
  labels:
    app: fixed
    paddock/cdtarget: fixed
    pod-template-hash: 86c587bc44
  name: fixed-86c587bc44-9zws9
  namespace: shop
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: ReplicaSet
    name: fixed-86c587bc44
    uid: 4280ca6c-f68d-45f0-b225-48c0dede1eca
  resourceVersion: '361'
  uid: 57dfe6d6-4abf-4d56-a63c-658ec4792472
spec:
  automountServiceAccountToken: false
  containers:
  - env:
    - name: AZP_URL
      valueFrom:
        configMapKeyRef:
          key: AZP_URL
          name: fixed-config
    - name: AZP_WORK
      valueFrom:
        configMapKeyRef:
          key: AZP_WORK
          name: fixed-config
    - name: AGENT_MTU_VALUE
      valueFrom:
        configMapKeyRef:
          key: AGENT_MTU_VALUE
          name: fixed-config
    - name: AZP_AGENT_NAME
      valueFrom:
        configMapKeyRef:
          key: AZP_AGENT_NAME
          name: fixed-config
    - name: AZP_TOKEN
      valueFrom:
        secretKeyRef:
          key: AZP_TOKEN
          name: token
    - name: AZP_POOL
      value: keda
    - name: VSO_AGENT_IGNORE
      value: AZP_TOKEN
    image: registry.example.com/team/agent:7
    imagePullPolicy: IfNotPresent
    lifecycle:
      preStop:
        exec:
          command:
          - /bin/sh
          - -c
          - while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done
    name: agent
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: stand-in
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 3900
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: 2026-12-25T17:34:21Z
    status: 'True'
    type: Ready
  containerStatuses:
  - image: registry.example.com/team/agent:7
    imageID: ''
    lastState: {}
    name: agent
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: 2026-12-25T17:34:21Z
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    paddock/settings: 3d5b658c43b22f51314301dedf582a7f
  creationTimestamp: 2026-12-25T17:34:21Z
  generateName: fixed-86c587bc44-
  generation: 1
  labels:
    app: fixed
    paddock/cdtarget: fixed
    pod-template-hash: 86c587bc44
  name: fixed-86c587bc44-bh4r7
  namespace: shop
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: ReplicaSet
    name: fixed-86c587bc44
    uid: 4280ca6c-f68d-45f0-b225-48c0dede1eca
  resourceVersion: '378'
  uid: 6ebf2b08-805d-4e2a-82d3-f2b054f68b6e
spec:
  automountServiceAccountToken: false
  containers:
  - env:
    - name: AZP_URL
      valueFrom:
        configMapKeyRef:
          key: AZP_URL
          name: fixed-config
    - name: AZP_WORK
      valueFrom:
        configMapKeyRef:
          key: AZP_WORK
          name: fixed-config
    - name: AGENT_MTU_VALUE
      valueFrom:
        configMapKeyRef:
          key: AGENT_MTU_VALUE
          name: fixed-config
    - name: AZP_AGENT_NAME
      valueFrom:
        configMapKeyRef:
          key: AZP_AGENT_NAME
          name: fixed-config
    - name: AZP_TOKEN
      valueFrom:
        secretKeyRef:
          key: AZP_TOKEN
          name: token
    - name: AZP_POOL
      value: keda
    - name: VSO_AGENT_IGNORE
      value: AZP_TOKEN
    image: registry.example.com/team/agent:7
    imagePullPolicy: IfNotPresent
    lifecycle:
      preStop:
        exec:
          command:
          - /bin/sh
          - -c
          - while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done
    name: agent
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: stand-in
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 3900
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: 2026-12-25T17:34:21Z
    status: 'True'
    type: Ready
  containerStatuses:
  - image: registry.example.com/team/agent:7
    imageID: ''
    lastState: {}
    name: agent
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: 2026-12-25T17:34:21Z
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    paddock/settings: becf3239caaa3240e219bbed3930ced8
  creationTimestamp: 2026-12-25T17:34:21Z
  generateName: keda-75b4486bcf-
  generation: 1
  labels:
    app: keda
    paddock/cdtarget: keda
    pod-template-hash: 75b4486bcf
  name: keda-75b4486bcf-cm24z
  namespace: shop
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: ReplicaSet
    name: keda-75b4486bcf
    uid: 77496a58-8208-4154-a6f4-dc19e0818971
  resourceVersion: '377'
  uid: 7fabf503-d257-49a7-b2ff-98a4ca35f91d
spec:
  automountServiceAccountToken: false
  containers:
  - env:
    - name: AZP_URL
      valueFrom:
        configMapKeyRef:
          key: AZP_URL
          name: keda-config
    - name: AZP_POOL
      valueFrom:
        configMapKeyRef:
          key: AZP_POOL
          name: keda-config
    - name: AZP_WORK
      valueFrom:
        configMapKeyRef:
          key: AZP_WORK
          name: keda-config
    - name: AGENT_MTU_VALUE
      valueFrom:
        configMapKeyRef:
          key: AGENT_MTU_VALUE
          name: keda-config
    - name: AZP_AGENT_NAME
      valueFrom:
        configMapKeyRef:
          key: AZP_AGENT_NAME
          name: keda-config
    - name: AZP_TOKEN
      valueFrom:
        secretKeyRef:
          key: AZP_TOKEN
          name: token
    - name: VSO_AGENT_IGNORE
      value: AZP_TOKEN
    image: registry.example.com/paddock-agent:recorded
    imagePullPolicy: IfNotPresent
    lifecycle:
      preStop:
        exec:
          command:
          - /bin/sh
          - -c
          - while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done
    name: agent
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: stand-in
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 3900
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: 2026-12-25T17:34:21Z
    status: 'True'
    type: Ready
  containerStatuses:
  - image: registry.example.com/paddock-agent:recorded
    imageID: ''
    lastState: {}
    name: agent
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: 2026-12-25T17:34:21Z
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    paddock/settings: 6f7bcc69b6622eeac157e4584a6e7f04
  creationTimestamp: 2026-12-25T17:34:21Z
  generateName: keda-full-6d5988488c-
  generation: 1
  labels:
    app: keda-full
    paddock/cdtarget: keda-full
    pod-template-hash: 6d5988488c
    tier: build
  name: keda-full-6d5988488c-lfr6r
  namespace: shop
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: ReplicaSet
    name: keda-full-6d5988488c
    uid: a6259043-81ce-4de1-9db8-5deca3c1b3be
  resourceVersion: '385'
  uid: 0c64ffbd-c225-473d-a373-10c52716cffe
spec:
  automountServiceAccountToken: false
  containers:
  - env:
    - name: AZP_URL
      valueFrom:
        configMapKeyRef:
          key: AZP_URL
          name: keda-full-config
    - name: AZP_POOL
      valueFrom:
        configMapKeyRef:
          key: AZP_POOL
          name: keda-full-config
    - name: AZP_WORK
      valueFrom:
        configMapKeyRef:
          key: AZP_WORK
          name: keda-full-config
    - name: AGENT_MTU_VALUE
      valueFrom:
        configMapKeyRef:
          key: AGENT_MTU_VALUE
          name: keda-full-config
    - name: PADDOCK_POD
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: AZP_AGENT_NAME
      value: Build-$(PADDOCK_POD)
    - name: AGENT_DOCKER_MTU_VALUE
      valueFrom:
        configMapKeyRef:
          key: AGENT_MTU_VALUE
          name: keda-full-config
    - name: AZP_TOKEN
      valueFrom:
        secretKeyRef:
          key: AZP_TOKEN
          name: token
    - name: HTTP_PROXY
      valueFrom:
        secretKeyRef:
          key: HTTP_PROXY
          name: proxy
          optional: true
    - name: HTTPS_PROXY
      valueFrom:
        secretKeyRef:
          key: HTTPS_PROXY
          name: proxy
          optional: true
    - name: FTP_PROXY
      valueFrom:
        secretKeyRef:
          key: FTP_PROXY
          name: proxy
          optional: true
    - name: NO_PROXY
      valueFrom:
        secretKeyRef:
          key: NO_PROXY
          name: proxy
          optional: true
    - name: PROXY_URL
      valueFrom:
        secretKeyRef:
          key: PROXY_URL
          name: proxy
          optional: true
    - name: PROXY_USER
      valueFrom:
        secretKeyRef:
          key: PROXY_USER
          name: proxy
          optional: true
    - name: PROXY_PW
      valueFrom:
        secretKeyRef:
          key: PROXY_PW
          name: proxy
          optional: true
    - name: http_proxy
      valueFrom:
        secretKeyRef:
          key: HTTP_PROXY
          name: proxy
          optional: true
    - name: https_proxy
      valueFrom:
        secretKeyRef:
          key: HTTPS_PROXY
          name: proxy
          optional: true
    - name: no_proxy
      valueFrom:
        secretKeyRef:
          key: NO_PROXY
          name: proxy
          optional: true
    - name: SSL_CERT_FILE
      value: /var/run/paddock-trust/bundle.crt
    - name: CURL_CA_BUNDLE
      value: /var/run/paddock-trust/bundle.crt
    - name: GIT_SSL_CAINFO
      value: /var/run/paddock-trust/bundle.crt
    - name: NODE_EXTRA_CA_CERTS
      value: /var/run/paddock-trust/bundle.crt
    - name: REQUESTS_CA_BUNDLE
      value: /var/run/paddock-trust/bundle.crt
    - name: java
      value: '17'
    - name: EMPTY
    - name: VSO_AGENT_IGNORE
      value: AZP_TOKEN,HTTP_PROXY,HTTPS_PROXY,FTP_PROXY,NO_PROXY,PROXY_URL,PROXY_USER,PROXY_PW,http_proxy,https_proxy,no_proxy
    image: registry.example.com/paddock-agent:recorded
    imagePullPolicy: IfNotPresent
    lifecycle:
      preStop:
        exec:
          command:
          - /bin/sh
          - -c
          - while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done
    name: agent
    resources:
      limits:
        cpu: '1'
      requests:
        cpu: 500m
        memory: 1Gi
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /usr/local/share/ca-certificates
      name: ca-certificates
      readOnly: true
    - mountPath: /var/run/paddock-trust
      name: paddock-trust
    - mountPath: /cache
      name: cache
  - image: cache:1
    imagePullPolicy: IfNotPresent
    name: cache
    ports:
    - containerPort: 80
      protocol: TCP
    readinessProbe:
      failureThreshold: 3
      httpGet:
        path: /
        port: 80
        scheme: HTTP
      periodSeconds: 10
      successThreshold: 1
      timeoutSeconds: 1
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  initContainers:
  - command:
    - /bin/sh
    - -c
    - for file in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /usr/local/share/ca-certificates/*; do if [ -f "$file" ]; then LC_ALL=C tr -d '\357\273\277' <"$file"; echo; fi; done >/var/run/paddock-trust/bundle.crt
    image: registry.example.com/paddock-agent:recorded
    imagePullPolicy: IfNotPresent
    name: trust
    resources:
      limits:
        cpu: '1'
      requests:
        cpu: 500m
        memory: 1Gi
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /usr/local/share/ca-certificates
      name: ca-certificates
      readOnly: true
    - mountPath: /var/run/paddock-trust
      name: paddock-trust
  nodeName: stand-in
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 3900
  tolerations:
  - operator: Exists
  volumes:
  - name: ca-certificates
    secret:
      defaultMode: 420
      optional: true
      secretName: authorities
  - emptyDir: {}
    name: paddock-trust
  - emptyDir: {}
    name: cache
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: 2026-12-25T17:34:21Z
    status: 'True'
    type: Ready
  containerStatuses:
  - image: registry.example.com/paddock-agent:recorded
    imageID: ''
    lastState: {}
    name: agent
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: 2026-12-25T17:34:21Z
  phase: Running
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    paddock/revision: 3204cf2d9b16052dd69ae6e3c421694b
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  labels:
    myapp: web
  name: web-4jbgw6
  namespace: shop
  ownerReferences:
  - apiVersion: stable.example.com/v1
    blockOwnerDeletion: true
    controller: true
    kind: MyApp
    name: web
    uid: 1547658d-abbf-4e59-8378-39fca23e7942
  resourceVersion: '285'
  uid: 3d6df8c5-4f25-4a2f-a8d4-0805ad956fbf
spec:
  containers:
  - args:
    - nginx
    - -g
    - daemon off;
    image: nginx:1
    imagePullPolicy: IfNotPresent
    name: app
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: kube-api-access-xrnnf
      readOnly: true
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: stand-in
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
  volumes:
  - name: kube-api-access-xrnnf
    projected:
      defaultMode: 420
      sources:
      - serviceAccountToken:
          expirationSeconds: 3607
          path: token
      - configMap:
          items:
          - key: ca.crt
            path: ca.crt
          name: kube-root-ca.crt
      - downwardAPI:
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.namespace
            path: namespace
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: 2026-12-25T17:34:20Z
    status: 'True'
    type: Ready
  containerStatuses:
  - image: nginx:1
    imageID: ''
    lastState: {}
    name: app
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: 2026-12-25T17:34:20Z
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    paddock/revision: 3204cf2d9b16052dd69ae6e3c421694b
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  labels:
    myapp: web
  name: web-72jglx
  namespace: shop
  ownerReferences:
  - apiVersion: stable.example.com/v1
    blockOwnerDeletion: true
    controller: true
    kind: MyApp
    name: web
    uid: 1547658d-abbf-4e59-8378-39fca23e7942
  resourceVersion: '274'
  uid: d5cf6a2f-106e-47ee-9305-5c84822617bc
spec:
  containers:
  - args:
    - nginx
    - -g
    - daemon off;
    image: nginx:1
    imagePullPolicy: IfNotPresent
    name: app
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: kube-api-access-zg6lt
      readOnly: true
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: stand-in
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
  volumes:
  - name: kube-api-access-zg6lt
    projected:
      defaultMode: 420
      sources:
      - serviceAccountToken:
          expirationSeconds: 3607
          path: token
      - configMap:
          items:
          - key: ca.crt
            path: ca.crt
          name: kube-root-ca.crt
      - downwardAPI:
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.namespace
            path: namespace
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: 2026-12-25T17:34:20Z
    status: 'True'
    type: Ready
  containerStatuses:
  - image: nginx:1
    imageID: ''
    lastState: {}
    name: app
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: 2026-12-25T17:34:20Z
  phase: Running
  qosClass: BestEffort
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  annotations:
    deployment.kubernetes.io/desired-replicas: '1'
    deployment.kubernetes.io/max-replicas: '2'
    deployment.kubernetes.io/revision: '1'
    paddock/default-image: b0767241d4d103e3cb3d02354fefc910 registry.example.com/paddock-agent:recorded
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  labels:
    app: cilium
    paddock/cdtarget: cilium
    pod-template-hash: 69d8696785
  name: cilium-69d8696785
  namespace: lab
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: Deployment
    name: cilium
    uid: d9f8410e-7c9c-40a7-b559-9b1f18306f30
  resourceVersion: '371'
  uid: cb7db6d4-4a17-4c52-bc00-b61fc28243f6
spec:
  replicas: 1
  selector:
    matchLabels:
      app: cilium
      paddock/cdtarget: cilium
      pod-template-hash: 69d8696785
  template:
    metadata:
      annotations:
        paddock/settings: becf3239caaa3240e219bbed3930ced8
      labels:
        app: cilium
        paddock/cdtarget: cilium
        pod-template-hash: 69d8696785
    spec:
      automountServiceAccountToken: false
      containers:
      - env:
        - name: AZP_URL
          valueFrom:
            configMapKeyRef:
              key: AZP_URL
              name: cilium-config
        - name: AZP_POOL
          valueFrom:
            configMapKeyRef:
              key: AZP_POOL
              name: cilium-config
        - name: AZP_WORK
          valueFrom:
            configMapKeyRef:
              key: AZP_WORK
              name: cilium-config
        - name: AGENT_MTU_VALUE
          valueFrom:
            configMapKeyRef:
              key: AGENT_MTU_VALUE
              name: cilium-config
        - name: AZP_AGENT_NAME
          valueFrom:
            configMapKeyRef:
              key: AZP_AGENT_NAME
              name: cilium-config
        - name: AZP_TOKEN
          valueFrom:
            secretKeyRef:
              key: AZP_TOKEN
              name: token
        - name: VSO_AGENT_IGNORE
          value: AZP_TOKEN
        image: registry.example.com/paddock-agent:recorded
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            exec:
              command:
              - /bin/sh
              - -c
              - while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done
        name: agent
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 3900
status:
  availableReplicas: 1
  fullyLabeledReplicas: 1
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  annotations:
    deployment.kubernetes.io/desired-replicas: '2'
    deployment.kubernetes.io/max-replicas: '3'
    deployment.kubernetes.io/revision: '1'
    paddock/keys: app
    paddock/replicas: '2'
  creationTimestamp: 2026-12-25T17:34:21Z
  generation: 1
  labels:
    app: fixed
    paddock/cdtarget: fixed
    pod-template-hash: 86c587bc44
  name: fixed-86c587bc44
  namespace: shop
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: Deployment
    name: fixed
    uid: e8d687c6-d4fe-4d6e-9d59-46f256b96463
  resourceVersion: '386'
  uid: 4280ca6c-f68d-45f0-b225-48c0dede1eca
spec:
  replicas: 2
  selector:
    matchLabels:
      app: fixed
      paddock/cdtarget: fixed
      pod-template-hash: 86c587bc44
  template:
    metadata:
      annotations:
        paddock/settings: 3d5b658c43b22f51314301dedf582a7f
      labels:
        app: fixed
        paddock/cdtarget: fixed
        pod-template-hash: 86c587bc44
    spec:
      automountServiceAccountToken: false
      containers:
      - env:
        - name: AZP_URL
          valueFrom:
            configMapKeyRef:
              key: AZP_URL
              name: fixed-config
        - name: AZP_WORK
          valueFrom:
            configMapKeyRef:
              key: AZP_WORK
              name: fixed-config
        - name: AGENT_MTU_VALUE
          valueFrom:
            configMapKeyRef:
              key: AGENT_MTU_VALUE
              name: fixed-config
        - name: AZP_AGENT_NAME
          valueFrom:
            configMapKeyRef:
              key: AZP_AGENT_NAME
              name: fixed-config
        - name: AZP_TOKEN
          valueFrom:
            secretKeyRef:
              key: AZP_TOKEN
              name: token
        - name: AZP_POOL
          value: keda
        - name: VSO_AGENT_IGNORE
          value: AZP_TOKEN
        image: registry.example.com/team/agent:7
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            exec:
              command:
              - /bin/sh
              - -c
              - while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done
        name: agent
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 3900
status:
  availableReplicas: 2
  fullyLabeledReplicas: 2
  observedGeneration: 1
  readyReplicas: 2
  replicas: 2
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  annotations:
    deployment.kubernetes.io/desired-replicas: '0'
    deployment.kubernetes.io/max-replicas: '0'
    deployment.kubernetes.io/revision: '1'
    paddock/default-image: b9e63f32e065c49af6935862a5baa574 registry.example.com/paddock-agent:recorded
    paddock/keys: app
    paddock/replicas: held
  creationTimestamp: 2026-12-25T17:34:21Z
  generation: 1
  labels:
    app: held
    paddock/cdtarget: held
    pod-template-hash: 8495ff5d9c
  name: held-8495ff5d9c
  namespace: shop
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: Deployment
    name: held
    uid: ecc96acc-846e-4708-996d-283aa417027f
  resourceVersion: '338'
  uid: da346428-a1e9-4043-94a8-9b578f7999ce
spec:
  replicas: 0
  selector:
    matchLabels:
      app: held
      paddock/cdtarget: held
      pod-template-hash: 8495ff5d9c
  template:
    metadata:
      annotations:
        paddock/settings: 5a48f99717d97a7ad2ad2a359df7f50e
      labels:
        app: held
        paddock/cdtarget: held
        pod-template-hash: 8495ff5d9c
    spec:
      automountServiceAccountToken: false
      containers:
      - env:
        - name: AZP_URL
          valueFrom:
            configMapKeyRef:
              key: AZP_URL
              name: held-config
        - name: AZP_POOL
          valueFrom:
            configMapKeyRef:
              key: AZP_POOL
              name: held-config
        - name: AZP_WORK
          valueFrom:
            configMapKeyRef:
              key: AZP_WORK
              name: held-config
        - name: AGENT_MTU_VALUE
          valueFrom:
            configMapKeyRef:
              key: AGENT_MTU_VALUE
              name: held-config
        - name: AZP_AGENT_NAME
          valueFrom:
            configMapKeyRef:
              key: AZP_AGENT_NAME
              name: held-config
        - name: AZP_TOKEN
          valueFrom:
            secretKeyRef:
              key: AZP_TOKEN
              name: not-filled-in
        - name: VSO_AGENT_IGNORE
          value: AZP_TOKEN
        image: registry.example.com/paddock-agent:recorded
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            exec:
              command:
              - /bin/sh
              - -c
              - while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done
        name: agent
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 3900
status:
  observedGeneration: 1
  replicas: 0
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  annotations:
    deployment.kubernetes.io/desired-replicas: '1'
    deployment.kubernetes.io/max-replicas: '2'
    deployment.kubernetes.io/revision: '1'
    paddock/default-image: 11e72cf654cc36407614e9b6d39d1e71 registry.example.com/paddock-agent:recorded
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:21Z
  generation: 1
  labels:
    app: keda
    paddock/cdtarget: keda
    pod-template-hash: 75b4486bcf
  name: keda-75b4486bcf
  namespace: shop
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: Deployment
    name: keda
    uid: dbe2aec3-74b0-4ffd-be98-0fd109f241db
  resourceVersion: '383'
  uid: 77496a58-8208-4154-a6f4-dc19e0818971
spec:
  replicas: 1
  selector:
    matchLabels:
      app: keda
      paddock/cdtarget: keda
      pod-template-hash: 75b4486bcf
  template:
    metadata:
      annotations:
        paddock/settings: becf3239caaa3240e219bbed3930ced8
      labels:
        app: keda
        paddock/cdtarget: keda
        pod-template-hash: 75b4486bcf
    spec:
      automountServiceAccountToken: false
      containers:
      - env:
        - name: AZP_URL
          valueFrom:
            configMapKeyRef:
              key: AZP_URL
              name: keda-config
        - name: AZP_POOL
          valueFrom:
            configMapKeyRef:
              key: AZP_POOL
              name: keda-config
        - name: AZP_WORK
          valueFrom:
            configMapKeyRef:
              key: AZP_WORK
              name: keda-config
        - name: AGENT_MTU_VALUE
          valueFrom:
            configMapKeyRef:
              key: AGENT_MTU_VALUE
              name: keda-config
        - name: AZP_AGENT_NAME
          valueFrom:
            configMapKeyRef:
              key: AZP_AGENT_NAME
              name: keda-config
        - name: AZP_TOKEN
          valueFrom:
            secretKeyRef:
              key: AZP_TOKEN
              name: token
        - name: VSO_AGENT_IGNORE
          value: AZP_TOKEN
        image: registry.example.com/paddock-agent:recorded
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            exec:
              command:
              - /bin/sh
              - -c
              - while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done
        name: agent
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 3900
status:
  availableReplicas: 1
  fullyLabeledReplicas: 1
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  annotations:
    deployment.kubernetes.io/desired-replicas: '1'
    deployment.kubernetes.io/max-replicas: '2'
    deployment.kubernetes.io/revision: '1'
    paddock/default-image: 4219c0e6cdcc8f53f93f1ea85a1ba443 registry.example.com/paddock-agent:recorded
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:21Z
  generation: 1
  labels:
    app: keda-full
    paddock/cdtarget: keda-full
    pod-template-hash: 6d5988488c
    tier: build
  name: keda-full-6d5988488c
  namespace: shop
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: Deployment
    name: keda-full
    uid: e33767dd-266f-41e3-9ab3-b6e507a9783e
  resourceVersion: '392'
  uid: a6259043-81ce-4de1-9db8-5deca3c1b3be
spec:
  replicas: 1
  selector:
    matchLabels:
      app: keda-full
      paddock/cdtarget: keda-full
      pod-template-hash: 6d5988488c
  template:
    metadata:
      annotations:
        paddock/settings: 6f7bcc69b6622eeac157e4584a6e7f04
      labels:
        app: keda-full
        paddock/cdtarget: keda-full
        pod-template-hash: 6d5988488c
        tier: build
    spec:
      automountServiceAccountToken: false
      containers:
      - env:
        - name: AZP_URL
          valueFrom:
            configMapKeyRef:
              key: AZP_URL
              name: keda-full-config
        - name: AZP_POOL
          valueFrom:
            configMapKeyRef:
              key: AZP_POOL
              name: keda-full-config
        - name: AZP_WORK
          valueFrom:
            configMapKeyRef:
              key: AZP_WORK
              name: keda-full-config
        - name: AGENT_MTU_VALUE
          valueFrom:
            configMapKeyRef:
              key: AGENT_MTU_VALUE
              name: keda-full-config
        - name: PADDOCK_POD
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.name
        - name: AZP_AGENT_NAME
          value: Build-$(PADDOCK_POD)
        - name: AGENT_DOCKER_MTU_VALUE
          valueFrom:
            configMapKeyRef:
              key: AGENT_MTU_VALUE
              name: keda-full-config
        - name: AZP_TOKEN
          valueFrom:
            secretKeyRef:
              key: AZP_TOKEN
              name: token
        - name: HTTP_PROXY
          valueFrom:
            secretKeyRef:
              key: HTTP_PROXY
              name: proxy
              optional: true
        - name: HTTPS_PROXY
          valueFrom:
            secretKeyRef:
              key: HTTPS_PROXY
              name: proxy
              optional: true
        - name: FTP_PROXY
          valueFrom:
            secretKeyRef:
              key: FTP_PROXY
              name: proxy
              optional: true
        - name: NO_PROXY
          valueFrom:
            secretKeyRef:
              key: NO_PROXY
              name: proxy
              optional: true
        - name: PROXY_URL
          valueFrom:
            secretKeyRef:
              key: PROXY_URL
              name: proxy
              optional: true
        - name: PROXY_USER
          valueFrom:
            secretKeyRef:
              key: PROXY_USER
              name: proxy
              optional: true
        - name: PROXY_PW
          valueFrom:
            secretKeyRef:
              key: PROXY_PW
              name: proxy
              optional: true
        - name: http_proxy
          valueFrom:
            secretKeyRef:
              key: HTTP_PROXY
              name: proxy
              optional: true
        - name: https_proxy
          valueFrom:
            secretKeyRef:
              key: HTTPS_PROXY
              name: proxy
              optional: true
        - name: no_proxy
          valueFrom:
            secretKeyRef:
              key: NO_PROXY
              name: proxy
              optional: true
        - name: SSL_CERT_FILE
          value: /var/run/paddock-trust/bundle.crt
        - name: CURL_CA_BUNDLE
          value: /var/run/paddock-trust/bundle.crt
        - name: GIT_SSL_CAINFO
          value: /var/run/paddock-trust/bundle.crt
        - name: NODE_EXTRA_CA_CERTS
          value: /var/run/paddock-trust/bundle.crt
        - name: REQUESTS_CA_BUNDLE
          value: /var/run/paddock-trust/bundle.crt
        - name: java
          value: '17'
        - name: EMPTY
        - name: VSO_AGENT_IGNORE
          value: AZP_TOKEN,HTTP_PROXY,HTTPS_PROXY,FTP_PROXY,NO_PROXY,PROXY_URL,PROXY_USER,PROXY_PW,http_proxy,https_proxy,no_proxy
        image: registry.example.com/paddock-agent:recorded
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            exec:
              command:
              - /bin/sh
              - -c
              - while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done
        name: agent
        resources:
          limits:
            cpu: '1'
          requests:
            cpu: 500m
            memory: 1Gi
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /usr/local/share/ca-certificates
          name: ca-certificates
          readOnly: true
        - mountPath: /var/run/paddock-trust
          name: paddock-trust
        - mountPath: /cache
          name: cache
      - image: cache:1
        imagePullPolicy: IfNotPresent
        name: cache
        ports:
        - containerPort: 80
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /
            port: 80
            scheme: HTTP
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 1
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      initContainers:
      - command:
        - /bin/sh
        - -c
        - for file in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /usr/local/share/ca-certificates/*; do if [ -f "$file" ]; then LC_ALL=C tr -d '\357\273\277' <"$file"; echo; fi; done >/var/run/paddock-trust/bundle.crt
        image: registry.example.com/paddock-agent:recorded
        imagePullPolicy: IfNotPresent
        name: trust
        resources:
          limits:
            cpu: '1'
          requests:
            cpu: 500m
            memory: 1Gi
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /usr/local/share/ca-certificates
          name: ca-certificates
          readOnly: true
        - mountPath: /var/run/paddock-trust
          name: paddock-trust
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 3900
      tolerations:
      - operator: Exists
      volumes:
      - name: ca-certificates
        secret:
          defaultMode: 420
          optional: true
          secretName: authorities
      - emptyDir: {}
        name: paddock-trust
      - emptyDir: {}
        name: cache
status:
  availableReplicas: 1
  fullyLabeledReplicas: 1
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:21Z
  generation: 1
  labels:
    app: cilium
    paddock/managed: cdtarget
  name: cilium
  namespace: lab
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: cilium
    uid: ae4f319b-ed7a-420e-9781-1ef9b4f97995
  resourceVersion: '300'
  uid: b6d03f85-1196-4978-956e-74e3add38aed
spec:
  scaleTargetRef:
    name: cilium
  triggers:
  - authenticationRef:
      name: cilium-trigger-auth
    metadata:
      fetchUnfinishedJobsOnly: 'true'
      organizationURLFromEnv: AZP_URL
      poolName: keda
      scaleOnInFlight: 'true'
    type: azure-pipelines
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  annotations:
    autoscaling.keda.sh/paused-replicas: '0'
    paddock/keys: app,autoscaling.keda.sh/paused-replicas
  creationTimestamp: 2026-12-25T17:34:21Z
  generation: 1
  labels:
    app: held
    paddock/managed: cdtarget
  name: held
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: held
    uid: 689962c5-00e4-4468-836e-764f3b892f2b
  resourceVersion: '332'
  uid: 9ad35790-71bb-4d05-9085-4c57b1f63dee
spec:
  scaleTargetRef:
    name: held
  triggers:
  - authenticationRef:
      name: held-trigger-auth
    metadata:
      fetchUnfinishedJobsOnly: 'true'
      organizationURLFromEnv: AZP_URL
      poolName: keda
      scaleOnInFlight: 'true'
    type: azure-pipelines
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:21Z
  generation: 1
  labels:
    app: keda
    paddock/managed: cdtarget
  name: keda
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: keda
    uid: 69700482-e91f-4253-bfad-d5550a9c70ae
  resourceVersion: '326'
  uid: 033fbf4f-800a-41fc-8061-8aecfda4fac1
spec:
  maxReplicaCount: 5
  minReplicaCount: 1
  scaleTargetRef:
    name: keda
  triggers:
  - authenticationRef:
      name: keda-trigger-auth
    metadata:
      fetchUnfinishedJobsOnly: 'true'
      organizationURLFromEnv: AZP_URL
      poolName: keda
      scaleOnInFlight: 'true'
    type: azure-pipelines
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:21Z
  generation: 1
  labels:
    app: keda-full
    paddock/managed: cdtarget
  name: keda-full
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: keda-full
    uid: 4c85f65b-47da-449d-8bcd-708541d5bf02
  resourceVersion: '355'
  uid: 518e0cb6-9a90-4ea4-a565-23fea475284d
spec:
  scaleTargetRef:
    name: keda-full
  triggers:
  - authenticationRef:
      name: keda-full-trigger-auth
    metadata:
      fetchUnfinishedJobsOnly: 'true'
      organizationURLFromEnv: AZP_URL
      poolName: keda
      scaleOnInFlight: 'true'
    type: azure-pipelines
---
apiVersion: v1
data:
  ca.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJtakNDQVQrZ0F3SUJBZ0lVSnVHQUJrdkNLMFFGT3RsaHNiUXRJclB4R1A0d0NnWUlLb1pJemowRUF3SXcKSVRFZk1CMEdBMVVFQXd3V2NHRmtaRzlqYXlCMFpYTjBJR0YxZEdodmNtbDBlVEFnRncweU5qRXlNalV4TnpJMApOVFJhR0E4ek1ESTJNRFF5TnpFM01qUTFORm93SVRFZk1CMEdBMVVFQXd3V2NHRmtaRzlqYXlCMFpYTjBJR0YxCmRHaHZjbWwwZVRCWk1CTUdCeXFHU000OUFnRUdDQ3FHU000OUF3RUhBMElBQkJIeVgybWd6dmV5T0VPS1NITS8KT0xjK2w3ZjMva2pjalBiZ3dUQy9EenhVZDdNVmJwNDBiMHI4bW9mMDc3RW82NGJ4MFBYOHJyRVEzM1h4ajc0ZwpPeU9qVXpCUk1CMEdBMVVkRGdRV0JCUWgyVGhXYjE5NENrWlpDNTZhNUxIYStiQ3RvREFmQmdOVkhTTUVHREFXCmdCUWgyVGhXYjE5NENrWlpDNTZhNUxIYStiQ3RvREFQQmdOVkhSTUJBZjhFQlRBREFRSC9NQW9HQ0NxR1NNNDkKQkFNQ0Ewa0FNRVlDSVFDZktaY0dyTG1IeWMyQ3dOWkNVNjBCTk1lakFSbC91aEFsM1J1amxJYUp4QUloQUxROAo2SHVRNXdQSXBSdExuQzljeHZEUk1SekVHUmtjY3dISnBuUHIwTXgzCi0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K
kind: Secret
metadata:
  creationTimestamp: 2026-12-25T17:34:20Z
  name: authorities
  namespace: lab
  resourceVersion: '262'
  uid: 23c1b023-a3a5-4729-b37e-7dbc51f5bdb4
type: Opaque
---
apiVersion: v1
data:
  HTTPS_PROXY: aHR0cDovLzEwLjEuMC4xMDozMTI4
  NO_PROXY: LmV4YW1wbGUuY29t
  PROXY_PW: bm90LWEtcmVhbC1wYXNzd29yZA==
  PROXY_USER: YWdlbnQ=
kind: Secret
metadata:
  creationTimestamp: 2026-12-25T17:34:20Z
  name: proxy
  namespace: lab
  resourceVersion: '261'
  uid: 13e4822c-d37e-46ba-92b4-c2b8501ecd3e
type: Opaque
---
apiVersion: v1
data:
  AZP_TOKEN: bm90LWEtcmVhbC10b2tlbg==
kind: Secret
metadata:
  creationTimestamp: 2026-12-25T17:34:20Z
  name: token
  namespace: lab
  resourceVersion: '260'
  uid: 124a8280-bc61-40d6-b6e7-96b33734d0cf
type: Opaque
---
apiVersion: v1
data:
  ca.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJtakNDQVQrZ0F3SUJBZ0lVSnVHQUJrdkNLMFFGT3RsaHNiUXRJclB4R1A0d0NnWUlLb1pJemowRUF3SXcKSVRFZk1CMEdBMVVFQXd3V2NHRmtaRzlqYXlCMFpYTjBJR0YxZEdodmNtbDBlVEFnRncweU5qRXlNalV4TnpJMApOVFJhR0E4ek1ESTJNRFF5TnpFM01qUTFORm93SVRFZk1CMEdBMVVFQXd3V2NHRmtaRzlqYXlCMFpYTjBJR0YxCmRHaHZjbWwwZVRCWk1CTUdCeXFHU000OUFnRUdDQ3FHU000OUF3RUhBMElBQkJIeVgybWd6dmV5T0VPS1NITS8KT0xjK2w3ZjMva2pjalBiZ3dUQy9EenhVZDdNVmJwNDBiMHI4bW9mMDc3RW82NGJ4MFBYOHJyRVEzM1h4ajc0ZwpPeU9qVXpCUk1CMEdBMVVkRGdRV0JCUWgyVGhXYjE5NENrWlpDNTZhNUxIYStiQ3RvREFmQmdOVkhTTUVHREFXCmdCUWgyVGhXYjE5NENrWlpDNTZhNUxIYStiQ3RvREFQQmdOVkhSTUJBZjhFQlRBREFRSC9NQW9HQ0NxR1NNNDkKQkFNQ0Ewa0FNRVlDSVFDZktaY0dyTG1IeWMyQ3dOWkNVNjBCTk1lakFSbC91aEFsM1J1amxJYUp4QUloQUxROAo2SHVRNXdQSXBSdExuQzljeHZEUk1SekVHUmtjY3dISnBuUHIwTXgzCi0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K
kind: Secret
metadata:
  creationTimestamp: 2026-12-25T17:34:18Z
  name: authorities
  namespace: shop
  resourceVersion: '241'
  uid: 15af7618-d705-41d1-b888-99fca1f9a95b
type: Opaque
---
apiVersion: v1
data:
  AZP_TOKEN: ''
kind: Secret
metadata:
  creationTimestamp: 2026-12-25T17:34:20Z
  labels:
    app: held
  name: not-filled-in
  namespace: shop
  resourceVersion: '293'
  uid: 43c487b4-e4ce-4d35-bfa0-a092d4a351e4
type: Opaque
---
apiVersion: v1
data:
  HTTPS_PROXY: aHR0cDovLzEwLjEuMC4xMDozMTI4
  NO_PROXY: LmV4YW1wbGUuY29t
  PROXY_PW: bm90LWEtcmVhbC1wYXNzd29yZA==
  PROXY_USER: YWdlbnQ=
kind: Secret
metadata:
  creationTimestamp: 2026-12-25T17:34:18Z
  name: proxy
  namespace: shop
  resourceVersion: '240'
  uid: ba7060d3-b8b3-4212-b137-ca6cf32a020b
type: Opaque
---
apiVersion: v1
data:
  AZP_TOKEN: bm90LWEtcmVhbC10b2tlbg==
kind: Secret
metadata:
  creationTimestamp: 2026-12-25T17:34:18Z
  name: token
  namespace: shop
  resourceVersion: '239'
  uid: 1e50c3d9-28df-401f-b6a5-bcc18fbe31d2
type: Opaque
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:20Z
  generation: 1
  labels:
    app: cilium
    paddock/managed: cdtarget
  name: cilium-trigger-auth
  namespace: lab
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: cilium
    uid: ae4f319b-ed7a-420e-9781-1ef9b4f97995
  resourceVersion: '297'
  uid: 555282bb-ace3-4fe5-a724-26dac3d8f22e
spec:
  secretTargetRef:
  - key: AZP_TOKEN
    name: token
    parameter: personalAccessToken
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:21Z
  generation: 1
  labels:
    app: held
    paddock/managed: cdtarget
  name: held-trigger-auth
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: held
    uid: 689962c5-00e4-4468-836e-764f3b892f2b
  resourceVersion: '320'
  uid: f7f4d734-7e92-46f9-98ae-47206e678477
spec:
  secretTargetRef:
  - key: AZP_TOKEN
    name: not-filled-in
    parameter: personalAccessToken
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:21Z
  generation: 1
  labels:
    app: keda-full
    paddock/managed: cdtarget
  name: keda-full-trigger-auth
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: keda-full
    uid: 4c85f65b-47da-449d-8bcd-708541d5bf02
  resourceVersion: '345'
  uid: 12e0ca49-158e-4dea-bc02-4ee50988e20a
spec:
  secretTargetRef:
  - key: AZP_TOKEN
    name: token
    parameter: personalAccessToken
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  annotations:
    paddock/keys: app
  creationTimestamp: 2026-12-25T17:34:21Z
  generation: 1
  labels:
    app: keda
    paddock/managed: cdtarget
  name: keda-trigger-auth
  namespace: shop
  ownerReferences:
  - apiVersion: cnad.gofound.nl/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CDTarget
    name: keda
    uid: 69700482-e91f-4253-bfad-d5550a9c70ae
  resourceVersion: '318'
  uid: 7d05e6cf-1856-4e9f-bbcc-35a0fedea602
spec:
  secretTargetRef:
  - key: AZP_TOKEN
    name: token
    parameter: personalAccessToken
