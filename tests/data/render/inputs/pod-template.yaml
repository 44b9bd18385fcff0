# The team's podTemplate, merged into paddock's pod.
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
metadata: {name: sidecars}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  caCertRef: authorities
  podTemplate:
    metadata:
      labels: {app: agent, tier: build}
      annotations: {example.com/note: "yes"}
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: true
      hostNetwork: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      securityContext: {runAsUser: 1000, fsGroup: 0, seccompProfile: {type: RuntimeDefault}}
      imagePullSecrets: [{name: pull}]
      initContainers:
        - {name: prepare, image: "tools:1", command: [sh, -c, "true"]}
        - {name: trust, image: "tools:1"}
      containers:
        - name: cache
          image: cache:1
          ports: [{containerPort: 80, name: http}]
          readinessProbe: {httpGet: {port: http, path: /}}
          livenessProbe: {tcpSocket: {port: 80}}
          resources: {requests: {cpu: 0.5, memory: 1000000}, limits: {cpu: 1}}
        - name: agent
          volumeMounts: [{name: work, mountPath: /work}, {name: work, mountPath: /var/run/paddock-trust, subPath: trust}]
      volumes:
        - {name: work, emptyDir: {sizeLimit: 1Gi}}
        - {name: ca-certificates, configMap: {name: authorities, defaultMode: 288}}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: own-command}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  podTemplate:
    spec:
      restartPolicy: Always
      containers:
        - name: agent
          command: [/start]
          args: [--once, --verbose]
          workingDir: /work
          env: [{name: AZP_WORK, value: /work}, {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: k}}}]
          envFrom: [{secretRef: {name: keys}}, {prefix: TEAM_, configMapRef: {name: settings}}]
          resources: {requests: {cpu: 0.5}}
          lifecycle:
            preStop: {httpGet: {port: 8080, path: /drain}}
            postStart: {exec: {command: [/warm]}}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: own-hook}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  podTemplate: {spec: {containers: [{name: agent, lifecycle: {preStop: {exec: {command: [/bin/sh, -c, sleep 5]}}}}]}}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: empty}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  podTemplate:
    metadata: {labels: {}, annotations: {}}
    spec:
      affinity: {}
      nodeSelector: {}
      securityContext: {}
      serviceAccountName: ""
      tolerations: []
      initContainers: []
      volumes: []
      containers: [{name: agent, args: [], command: [], env: [], volumeMounts: [], resources: {}, lifecycle: {}}]
---
# A null changes nothing.
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: nulls}
spec:
  scaler: Keda
  additionalSelector: {app: agent}
  tokenRef: token
  config: {url: "http://127.77.0.1:8471/example-org", poolName: pool}
  podTemplate:
    spec:
      affinity: null
      terminationGracePeriodSeconds: null
      volumes: null
      tolerations: [{key: a, operator: Exists, value: null}]
      containers:
        - {name: agent, image: null, lifecycle: null, env: [{name: A, value: null}], resources: {limits: null}}
        - {name: helper, image: "helper:1", args: null}
