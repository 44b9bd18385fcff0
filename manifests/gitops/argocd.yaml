# Installs paddock's chart with Argo CD. docs/admins/gitops.md has the steps.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: paddock
  namespace: argocd
spec:
  project: default
  source:
    repoURL: registry.example.com/charts
    chart: paddock
    targetRevision: 0.1.0
    helm:
      valuesObject:
        image:
          repository: registry.example.com/paddock
        policy:
          data:
            ports: [443/tcp, 22/tcp]
            allowedCIDRs: [10.20.0.0/16]
  destination:
    server: https://kubernetes.default.svc
    namespace: paddock-system
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
