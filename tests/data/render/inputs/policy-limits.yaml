# The admin's ports, ranges, names and platform destinations.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cdtarget-ports}
data:
  ports: 443/tcp, 22/tcp, 53/udp, 5986, 8000-8100, 8050/tcp
  allowedCIDRs: 10.20.0.0/16 2001:db8:20::/48
  deniedCIDRs: 10.20.255.0/24 # the management network
  minPrefixLengthIPv4: "20"
  minPrefixLengthIPv6: "56"
  azureDevOpsCIDRs: 192.0.2.0/24 2001:db8:a::/48
  allowedHosts: "*.example.com db.example.org"
  platformEgress: |
    10.1.0.10:3128/tcp
    10.1.1.0/24:8000-8010
    [2001:db8:1::10]:443
    mirror.example.com:443/tcp
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: limited}
spec:
  additionalSelector: {app: agent}
  tokenRef: token
  ip: [10.20.0.11, 10.20.16.0/20, 10.20.0.0/19, 10.20.255.1, 10.30.0.1, "2001:db8:20::/56", "2001:db8:21::1"]
  hosts: [DB.example.com., db.example.org, example.com, "*.cdn.example.com", "not a name"]
  dnsConfig: {nameservers: [10.20.0.53, 10.30.0.53]}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: other-server}
spec:
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "https://tfs.example.com/tfs/Main", poolName: pool}
  scaler: Builtin
