# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    alm-examples: |-
      [
        {
          "apiVersion": "stable.example.com/v1",
          "kind": "MyApp",
          "metadata": {
            "name": "hello"
          },
          "spec": {
            "command": "sh -c 'echo \"hello from $HOSTNAME\"; exec sleep 86400'",
            "image": "busybox",
            "replica": 2
          }
        }
      ]
    capabilities: Seamless Upgrades
    categories: Integration & Delivery, Networking, Security
    containerImage: paddock:0.1.0
    description: Runs and scales Azure Pipelines agents that reach only the addresses their team lists
    olm.skipRange: "<0.1.0"
  name: paddock.v0.1.0
spec:
  customresourcedefinitions:
    owned:
    - description: Keeps a number of pods running one image and command.
      displayName: MyApp
      kind: MyApp
      name: myapps.stable.example.com
      resources:
      - kind: Pod
        name: ""
        version: v1
      specDescriptors:
      - description: |-
          Arguments for the image's entry point. They are split as a shell would split them, quotes included, and
          nothing in them is expanded. Without any, the image runs as it is.
        displayName: Command
        path: command
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The container image. Without one, no pod starts.
        displayName: Image
        path: image
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: How many pods to run, from 0 to 10000. The default is 1.
        displayName: Replica
        path: replica
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      statusDescriptors:
      - description: The command that new pods get.
        displayName: Command
        path: command
      - description: Ready is true once exactly the wanted pods exist and are ready; otherwise it says why not.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: The image that new pods get.
        displayName: Image
        path: image
      - description: The generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
      - description: How many of them are ready.
        displayName: Ready Replicas
        path: readyReplicas
      - description: How many pods are running or starting.
        displayName: Replica
        path: replica
      - description: The label selector of the pods, for autoscalers.
        displayName: Selector
        path: selector
      - description: How many of them have the image and command below.
        displayName: Updated Replicas
        path: updatedReplicas
      version: v1
  description: |
    Paddock runs self-hosted Azure Pipelines agents inside a fence.

    A team lists the addresses that it deploys to in a **CDTarget**. The cluster's admin decides, in the ConfigMap
    `cdtarget-ports` in the operator's namespace, which ports and address ranges teams may ask for. Paddock writes the
    NetworkPolicies, runs the agents, and scales them with the pool's queue, by itself or through KEDA.

    It also serves **MyApp**, which keeps a number of pods running.

    ### Before you install

    - The cluster's network plugin must enforce NetworkPolicy.
    - Agents reach cluster DNS, Azure DevOps and their team's addresses, and nothing else until the admin allows it.

    Upgrading or removing the operator leaves agents and their policies running.
  displayName: Paddock
  icon:
  - base64data: PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHZpZXdCb3g9IjAgMCA2NCA2NCI+CiAgPHJlY3Qgd2lkdGg9IjY0IiBoZWlnaHQ9IjY0IiByeD0iMTIiIGZpbGw9IiMyZjZiNDUiLz4KICA8cGF0aCBmaWxsPSIjZmZmIiBkPSJNMTIgNTJWMTlsNC02IDQgNnYzM3pNMjggNTJWMTlsNC02IDQgNnYzM3pNNDQgNTJWMTlsNC02IDQgNnYzM3oiLz4KICA8cGF0aCBmaWxsPSIjZmZmIiBkPSJNNyAyNWg1MHY1SDd6TTcgMzloNTB2NUg3eiIvPgo8L3N2Zz4K
    mediatype: image/svg+xml
  install:
    spec:
      deployments:
      - label:
          app.kubernetes.io/name: paddock
        name: paddock
        spec:
          replicas: 1
          selector:
            matchLabels:
              app.kubernetes.io/name: paddock
          template:
            metadata:
              labels:
                app.kubernetes.io/name: paddock
            spec:
              containers:
              - args:
                - run
                - --controllers=myapp
                - --leader-elect
                - --log-format=json
                env:
                - name: POD_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.namespace
                - name: WATCH_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.annotations['olm.targetNamespaces']
                - name: RELATED_IMAGE_AGENT
                  value: paddock-agent:0.1.0
                image: paddock:0.1.0
                livenessProbe:
                  httpGet:
                    path: /healthz
                    port: health
                  periodSeconds: 5
                  timeoutSeconds: 3
                name: operator
                ports:
                - containerPort: 8080
                  name: metrics
                - containerPort: 8081
                  name: health
                readinessProbe:
                  httpGet:
                    path: /readyz
                    port: health
                  periodSeconds: 5
                  timeoutSeconds: 3
                resources:
                  limits:
                    memory: 512Mi
                  requests:
                    cpu: 10m
                    memory: 32Mi
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                    - ALL
                  readOnlyRootFilesystem: true
              securityContext:
                runAsNonRoot: true
                seccompProfile:
                  type: RuntimeDefault
              serviceAccountName: paddock
      permissions:
      - rules:
        - apiGroups:
          - stable.example.com
          resources:
          - myapps
          verbs:
          - get
          - list
          - watch
          - patch
        - apiGroups:
          - stable.example.com
          resources:
          - myapps/status
          verbs:
          - patch
        - apiGroups:
          - stable.example.com
          resources:
          - myapps/finalizers
          verbs:
          - update
        - apiGroups:
          - ""
          resources:
          - pods
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - ""
          resources:
          - events
          verbs:
          - create
        serviceAccountName: paddock
    strategy: deployment
  installModes:
  - supported: true
    type: OwnNamespace
  - supported: true
    type: SingleNamespace
  - supported: true
    type: MultiNamespace
  - supported: true
    type: AllNamespaces
  keywords:
  - azure-pipelines
  - azure-devops
  - agents
  - networkpolicy
  - egress
  - autoscaling
  maturity: alpha
  minKubeVersion: 1.30.0
  provider:
    name: Paddock
  relatedImages:
  - image: paddock-agent:0.1.0
    name: agent
  - image: paddock:0.1.0
    name: operator
  version: 0.1.0
