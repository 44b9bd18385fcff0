apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: paddock
  namespace: paddock-system
spec:
  name: paddock
  channel: stable
  source: paddock
  # The namespace of the CatalogSource; kustomize does not change this one.
  sourceNamespace: paddock-system
  installPlanApproval: Automatic
