# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: paddock-kubefed
  name: paddock-kubefed-local
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: paddock-kubefed-local
subjects:
- kind: ServiceAccount
  name: paddock-kubefed
