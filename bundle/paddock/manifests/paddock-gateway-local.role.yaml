# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: paddock
  name: paddock-gateway-local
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
