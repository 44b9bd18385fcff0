# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: paddock-kubefed
  name: paddock-kubefed-local
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - create
  - update
