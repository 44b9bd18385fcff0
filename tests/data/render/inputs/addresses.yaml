# Addresses and ranges under the default policy, some of them refused.
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: accepted}
spec:
  additionalSelector: {app: agent}
  tokenRef: token
  ip: [10.0.0.2, 10.0.0.1, 10.0.0.1, " 10.0.0.3 ", 10.1.0.0/24, 10.1.0.7, 10.2.0.0/25, 10.2.0.128/25, "2001:DB8::1", "2001:db8:1::/64"]
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: refused}
spec:
  additionalSelector: {app: agent}
  tokenRef: token
  ip:
    - 10.0.0.1
    - 10.0.0.0/8
    - 0.0.0.0/0
    - 10.3.0.9/24
    - 127.0.0.1
    - 169.254.169.254
    - "::1"
    - "::ffff:10.0.0.9"
    - "64:ff9b::a9fe:a9fe"
    - 2001:db8::/32
    - 010.0.0.1
    - db.example.com
    - ""
  hosts: [db.example.com]
  dnsConfig: {nameservers: [127.0.0.53]}
