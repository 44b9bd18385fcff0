# Fields that Kubernetes does not have yet pass through. No API server takes these pods today.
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
metadata: {name: future}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  caCertRef: authorities
  podTemplate:
    spec:
      futureField: {list: [1, 2.5, null, {}], flag: false}
      volumes: [{name: novel, futureSource: {size: 3}}]
      containers:
        - name: agent
          futureField: text
          env: [{name: NOVEL, valueFrom: {futureRef: {key: k}}}]
          resources: {futureClaims: [a]}
          securityContext: {futureProfile: strict}
          volumeMounts: [{name: novel, mountPath: /novel, futureOption: true}]
          lifecycle: {preStop: {futureAction: {}}}
