# A team whose host names Cilium follows.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cdtarget-ports, namespace: lab-system}
data:
  hostPolicy: cilium
  ports: 443/tcp, 22
  deniedCIDRs: 10.0.0.0/8
  allowedHosts: "*.example.com"
  azureDevOpsCIDRs: 192.0.2.0/24
  platformEgress: 10.5.0.1:3128 *.blob.core.windows.net:443/tcp
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: cilium}
spec:
  additionalSelector: {app: cilium}
  tokenRef: token
  config: {url: "http://127.77.0.2:8471/example-org", poolName: keda}
  ip: [172.16.0.1]
  hosts: [db.example.com, "*.cdn.example.com"]
