# Installs paddock through OLM: set the catalog's image in catalogsource.yaml, then `kubectl apply -k` this folder.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: paddock-system
resources:
  - namespace.yaml
  - catalogsource.yaml
  - operatorgroup.yaml
  - subscription.yaml
