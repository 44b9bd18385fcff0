---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    kubefed.io/joined-to: 26c57738-7bef-4dda-93d4-8319052b9093
  creationTimestamp: 2026-12-25T17:34:34Z
  name: kubefed-controller-manager:cluster2-host
  resourceVersion: '212'
  uid: f1e86cfa-56af-4380-b571-8e80e6543cb7
rules:
- apiGroups:
  - '*'
  resources:
  - '*'
  verbs:
  - '*'
- nonResourceURLs:
  - /healthz
  - /version
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  annotations:
    kubefed.io/joined-to: 26c57738-7bef-4dda-93d4-8319052b9093
  creationTimestamp: 2026-12-25T17:34:34Z
  name: kubefed-controller-manager:cluster2-host
  resourceVersion: '213'
  uid: 43283fe1-5a01-40f2-8dfd-e549f458c54a
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kubefed-controller-manager:cluster2-host
subjects:
- kind: ServiceAccount
  name: cluster2-host
  namespace: kube-federation-system
---
apiVersion: v1
data:
  colour: green
kind: ConfigMap
metadata:
  annotations:
    example.com/owner: shop
    kubefed.io/managed-keys: '{"annotations":["example.com/owner"]}'
  creationTimestamp: 2026-12-25T17:34:35Z
  labels:
    kubefed.io/managed: 'true'
  name: settings
  namespace: app-cda2d5
  resourceVersion: '238'
  uid: b102fa6e-8a71-4a57-b00d-28f58957a758
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: '1'
    kubefed.io/managed-keys: '{"labels":["app"]}'
  creationTimestamp: 2026-12-25T17:34:35Z
  generation: 1
  labels:
    app: web
    kubefed.io/managed: 'true'
  name: web
  namespace: app-cda2d5
  resourceVersion: '237'
  uid: b9bed68e-9bd8-43f3-ab65-dfb872a81ebf
spec:
  progressDeadlineSeconds: 600
  replicas: 2
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - image: web:1
        imagePullPolicy: IfNotPresent
        name: web
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status:
  availableReplicas: 2
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:35Z
    lastUpdateTime: 2026-12-25T17:34:35Z
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: 'True'
    type: Available
  - lastTransitionTime: 2026-12-25T17:34:35Z
    lastUpdateTime: 2026-12-25T17:34:35Z
    message: ReplicaSet "web-cf97f7765" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: 'True'
    type: Progressing
  observedGeneration: 1
  readyReplicas: 2
  replicas: 2
  updatedReplicas: 2
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: 2026-12-25T17:34:35Z
  labels:
    kubefed.io/managed: 'true'
    kubernetes.io/metadata.name: app-cda2d5
  name: app-cda2d5
  resourceVersion: '216'
  uid: 345066f1-b4df-43f4-8a1d-fcb83615d353
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: 2026-12-25T17:34:34Z
  labels:
    kubernetes.io/metadata.name: kube-federation-system
  name: kube-federation-system
  resourceVersion: '208'
  uid: cd4ae3bd-b7ea-4178-9a87-dca026c11d65
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: 2026-12-25T17:34:35Z
  generateName: web-cf97f7765-
  generation: 1
  labels:
    app: web
    pod-template-hash: cf97f7765
  name: web-cf97f7765-8wwlz
  namespace: app-cda2d5
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: ReplicaSet
    name: web-cf97f7765
    uid: 80d50fd8-619e-4fb1-b414-902feebceb19
  resourceVersion: '231'
  uid: 67901979-05b8-4a37-9c33-84f702598307
spec:
  containers:
  - image: web:1
    imagePullPolicy: IfNotPresent
    name: web
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: kube-api-access-vdw7m
      readOnly: true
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
  - name: kube-api-access-vdw7m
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
    lastTransitionTime: 2026-12-25T17:34:35Z
    status: 'True'
    type: Ready
  containerStatuses:
  - image: web:1
    imageID: ''
    lastState: {}
    name: web
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: 2026-12-25T17:34:35Z
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: 2026-12-25T17:34:35Z
  generateName: web-cf97f7765-
  generation: 1
  labels:
    app: web
    pod-template-hash: cf97f7765
  name: web-cf97f7765-snc44
  namespace: app-cda2d5
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: ReplicaSet
    name: web-cf97f7765
    uid: 80d50fd8-619e-4fb1-b414-902feebceb19
  resourceVersion: '235'
  uid: 0dc024cb-6728-410c-aac4-85b8a58209e7
spec:
  containers:
  - image: web:1
    imagePullPolicy: IfNotPresent
    name: web
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: kube-api-access-f8lxr
      readOnly: true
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
  - name: kube-api-access-f8lxr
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
    lastTransitionTime: 2026-12-25T17:34:35Z
    status: 'True'
    type: Ready
  containerStatuses:
  - image: web:1
    imageID: ''
    lastState: {}
    name: web
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: 2026-12-25T17:34:35Z
  phase: Running
  qosClass: BestEffort
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  annotations:
    deployment.kubernetes.io/desired-replicas: '2'
    deployment.kubernetes.io/max-replicas: '3'
    deployment.kubernetes.io/revision: '1'
    kubefed.io/managed-keys: '{"labels":["app"]}'
  creationTimestamp: 2026-12-25T17:34:35Z
  generation: 1
  labels:
    app: web
    pod-template-hash: cf97f7765
  name: web-cf97f7765
  namespace: app-cda2d5
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: Deployment
    name: web
    uid: b9bed68e-9bd8-43f3-ab65-dfb872a81ebf
  resourceVersion: '236'
  uid: 80d50fd8-619e-4fb1-b414-902feebceb19
spec:
  replicas: 2
  selector:
    matchLabels:
      app: web
      pod-template-hash: cf97f7765
  template:
    metadata:
      labels:
        app: web
        pod-template-hash: cf97f7765
    spec:
      containers:
      - image: web:1
        imagePullPolicy: IfNotPresent
        name: web
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status:
  availableReplicas: 2
  fullyLabeledReplicas: 2
  observedGeneration: 1
  readyReplicas: 2
  replicas: 2
---
apiVersion: v1
data: {}
kind: Secret
metadata:
  annotations:
    kubefed.io/joined-to: 26c57738-7bef-4dda-93d4-8319052b9093
    kubernetes.io/service-account.name: cluster2-host
    kubernetes.io/service-account.uid: 7dd343f5-2152-49be-a104-5405f6b17387
  creationTimestamp: 2026-12-25T17:34:34Z
  labels:
    kubernetes.io/legacy-token-last-used: 2026-12-25
  name: cluster2-host
  namespace: kube-federation-system
  resourceVersion: '215'
  uid: dafa4647-755f-4ddd-8c1d-f2040bdd1b84
type: kubernetes.io/service-account-token
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  annotations:
    kubefed.io/joined-to: 26c57738-7bef-4dda-93d4-8319052b9093
  creationTimestamp: 2026-12-25T17:34:34Z
  name: cluster2-host
  namespace: kube-federation-system
  resourceVersion: '209'
  uid: 7dd343f5-2152-49be-a104-5405f6b17387
