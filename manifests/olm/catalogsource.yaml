apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata:
  name: paddock
  namespace: paddock-system
spec:
  displayName: Paddock
  sourceType: grpc
  # The CATALOG_IMG of `make catalog-push`.
  image: example.com/paddock-catalog:latest
  grpcPodConfig:
    securityContextConfig: restricted
  # How soon a catalog that is pushed under the same tag is seen.
  updateStrategy:
    registryPoll:
      interval: 15m
