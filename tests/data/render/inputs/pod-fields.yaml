# The fields of the spec that shape the pod.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cdtarget-ports}
data:
  azureDevOpsCIDRs: none
  serverURLs: http://127.77.0.1:8471/example-org
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: plain}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: resources}
spec:
  scaler: Keda
  additionalSelector: {app: agent, example.com/tier: build, empty: ""}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool, workDir: /mnt/work, mtuValue: "1400"}
  agentResources:
    requests: {cpu: "0.5", memory: 1024Mi, ephemeral-storage: 1000000}
    limits: {cpu: 1, memory: "2e9"}
  imagePullSecrets: [{name: first}, {name: second}, {name: first}]
  dnsPolicy: None
  dnsConfig:
    nameservers: [10.0.0.53, "2001:db8::53"]
    searches: [example.com]
    options: [{name: ndots, value: "2"}, {name: edns0}]
---
# Blank and empty values, and spaces around those that count.
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: blank}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: " token "
  config: {url: " http://127.77.0.1:8471/example-org// ", poolName: " pool ", agentName: "", workDir: "", mtuValue: ""}
  agentImage: " "
  agentResources: {}
  proxyRef: ""
  caCertRef: " "
  dnsPolicy: ""
  dnsConfig: {}
  env: []
  imagePullSecrets: []
  capabilities: {}
  podTemplate: {}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: capabilities}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  capabilities: {docker: null, java: 17, maven: "3.9", price: "$(AZP_TOKEN) $$", Agent.OSArchitecture: ARM64, AZP_WORK: x}
