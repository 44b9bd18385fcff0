apiVersion: multiclusterdns.kubefed.io/v1alpha1
kind: Domain
metadata:
  name: public
domain: example.com
---
apiVersion: multiclusterdns.kubefed.io/v1alpha1
kind: ServiceDNSRecord
metadata:
  name: web
spec:
  domainRef: public
  recordTTL: 60
---
apiVersion: multiclusterdns.kubefed.io/v1alpha1
kind: IngressDNSRecord
metadata:
  name: web
spec:
  hosts:
  - shop.example.com
