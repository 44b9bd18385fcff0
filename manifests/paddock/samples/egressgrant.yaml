apiVersion: cnad.gofound.nl/v1alpha1
kind: EgressGrant
metadata:
  name: restore
spec:
  namespace: sandbox
  target: shop
  to: [10.30.0.11:5432/tcp]
  expires: "2030-01-31T18:00:00Z"
  reason: Copy last night's backup for a rehearsal
