# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: paddock-kubefed
  name: paddock-kubefed-metrics
spec:
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics
  selector:
    app.kubernetes.io/name: paddock-kubefed
