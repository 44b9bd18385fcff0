# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: paddock
  name: paddock-local
rules:
- apiGroups:
  - ""
  resourceNames:
  - cdtarget-ports
  resources:
  - configmaps
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - cdtarget-ports
  resources:
  - configmaps
  verbs:
  - patch
- apiGroups:
  - ""
  resourceNames:
  - paddock-installed
  resources:
  - configmaps
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - paddock-gateway
  resources:
  - services
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - create
- apiGroups:
  - apps
  resourceNames:
  - paddock-gateway
  resources:
  - deployments
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - create
- apiGroups:
  - policy
  resourceNames:
  - paddock-gateway
  resources:
  - poddisruptionbudgets
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - create
- apiGroups:
  - networking.k8s.io
  resourceNames:
  - paddock-gateway
  resources:
  - networkpolicies
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - ""
  resourceNames:
  - paddock-gateway
  resources:
  - serviceaccounts
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resourceNames:
  - paddock-gateway
  resources:
  - serviceaccounts/finalizers
  verbs:
  - update
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - create
  - update
