---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    kubefed.io/joined-to: 26c57738-7bef-4dda-93d4-8319052b9093
  creationTimestamp: 2026-12-25T17:34:34Z
  name: kubefed-controller-manager:cluster1-host
  resourceVersion: '212'
  uid: 32bc0751-e5f6-435e-91a9-918825d75216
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
  name: kubefed-controller-manager:cluster1-host
  resourceVersion: '214'
  uid: 80b71ab9-c953-460c-a137-50a88333fdab
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kubefed-controller-manager:cluster1-host
subjects:
- kind: ServiceAccount
  name: cluster1-host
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
  resourceVersion: '231'
  uid: a8c61b3f-1bcf-4848-96b9-424783fd8450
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
  resourceVersion: '232'
  uid: 570534a5-dbf2-42c1-b55c-c38efb1062a9
spec:
  progressDeadlineSeconds: 600
  replicas: 1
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
  availableReplicas: 1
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
  readyReplicas: 1
  replicas: 1
  updatedReplicas: 1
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
  uid: 880cbcaf-0d02-4f79-8b78-5b15d98bf088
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
  uid: ff333904-55a1-4b0e-9d7e-9c88ea2dab2a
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
  name: web-cf97f7765-zf9zf
  namespace: app-cda2d5
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: ReplicaSet
    name: web-cf97f7765
    uid: 79e7d72e-9dbc-4b20-a91d-03fac2df8744
  resourceVersion: '229'
  uid: 6741bfb6-aed7-49be-96b2-ebc257f25bc1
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
      name: kube-api-access-gnzm8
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
  - name: kube-api-access-gnzm8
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
    deployment.kubernetes.io/desired-replicas: '1'
    deployment.kubernetes.io/max-replicas: '2'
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
    uid: 570534a5-dbf2-42c1-b55c-c38efb1062a9
  resourceVersion: '230'
  uid: 79e7d72e-9dbc-4b20-a91d-03fac2df8744
spec:
  replicas: 1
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
  availableReplicas: 1
  fullyLabeledReplicas: 1
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
---
apiVersion: v1
data: {}
kind: Secret
metadata:
  annotations:
    kubefed.io/joined-to: 26c57738-7bef-4dda-93d4-8319052b9093
    kubernetes.io/service-account.name: cluster1-host
    kubernetes.io/service-account.uid: 35d13895-fc64-4436-a595-31022be5eeb9
  creationTimestamp: 2026-12-25T17:34:34Z
  labels:
    kubernetes.io/legacy-token-last-used: 2026-12-25
  name: cluster1-host
  namespace: kube-federation-system
  resourceVersion: '215'
  uid: 07a64971-c743-4e49-948c-639ada63ebff
type: kubernetes.io/service-account-token
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  annotations:
    kubefed.io/joined-to: 26c57738-7bef-4dda-93d4-8319052b9093
  creationTimestamp: 2026-12-25T17:34:34Z
  name: cluster1-host
  namespace: kube-federation-system
  resourceVersion: '209'
  uid: 35d13895-fc64-4436-a595-31022be5eeb9
