apiVersion: operator.kubefed.io/v1alpha1
kind: KubeFedWebHook
metadata:
  name: kubefed
  labels:
    app.kubernetes.io/component: installation
spec: {}
---
apiVersion: operator.kubefed.io/v1alpha1
kind: KubeFed
metadata:
  name: kubefed
  labels:
    app.kubernetes.io/component: installation
spec:
  scope: Cluster
