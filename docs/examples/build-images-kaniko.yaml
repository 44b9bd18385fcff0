# Agents that build one image for each job with kaniko. The namespace needs the Pod Security level baseline, because
# kaniko runs as root. Google no longer maintains kaniko, so mirror the debug image of a fork that you trust.
#
# A pipeline step runs:
#
#   cp -R . /build/context
#   echo "--context=/build/context --destination=registry.example.com/shop:1" >/build/next && mv /build/next /build/arguments
#   until [ -s /build/exit-code ]; do sleep 1; done; cat /build/log; exit "$(cat /build/exit-code)"
apiVersion: v1
kind: Namespace
metadata:
  name: kaniko-builds
  labels:
    pod-security.kubernetes.io/enforce: baseline
---
# The admin creates this policy.
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTargetPolicy
metadata:
  name: kaniko-builds
spec:
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: kaniko-builds}
  ports: [443/tcp]
  allowedHosts: [registry.example.com]
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata:
  name: images
  namespace: kaniko-builds
spec:
  config: {url: "https://dev.azure.com/example", poolName: kaniko-images}
  tokenRef: pool-token
  additionalSelector: {app: images}
  scaler: Builtin
  capabilities: {kaniko: ""}
  hosts: [registry.example.com]
  podTemplate:
    spec:
      initContainers:
        - name: kaniko
          image: registry.example.com/kaniko:debug
          restartPolicy: Always # so that Kubernetes stops it after the agent
          command: [/busybox/sh, -c]
          args:
            - |
              until [ -e /build/arguments ]; do sleep 1; done
              xargs /kaniko/executor </build/arguments >/build/log 2>&1
              echo $? >/build/exit-code
              while true; do sleep 60; done
          volumeMounts:
            - {name: build, mountPath: /build}
            - {name: registry-login, mountPath: /kaniko/.docker, readOnly: true}
      containers:
        - name: agent
          volumeMounts:
            - {name: build, mountPath: /build}
      volumes:
        - {name: build, emptyDir: {}}
        - name: registry-login # with the key config.json
          secret: {secretName: registry-login}
