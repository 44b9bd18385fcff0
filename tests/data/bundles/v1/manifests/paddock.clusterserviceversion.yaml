# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    alm-examples: |-
      [
        {
          "apiVersion": "cnad.gofound.nl/v1alpha1",
          "kind": "CDTarget",
          "metadata": {
            "name": "shop"
          },
          "spec": {
            "additionalSelector": {
              "app": "shop-agent"
            },
            "capabilities": {
              "ssh": ""
            },
            "config": {
              "poolName": "shop-deployments",
              "url": "https://dev.azure.com/example"
            },
            "ip": [
              "10.20.0.11",
              "10.20.8.0/24",
              "2001:db8:20::11"
            ],
            "maxReplicaCount": 5,
            "minReplicaCount": 1,
            "scaler": "Builtin",
            "tokenRef": "shop-token"
          }
        },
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
    - description: Azure Pipelines agents that reach only what their team lists and the cluster's admin allows.
      displayName: CDTarget
      kind: CDTarget
      name: cdtargets.cnad.gofound.nl
      resources:
      - kind: NetworkPolicy
        name: ""
        version: v1
      - kind: Deployment
        name: ""
        version: v1
      - kind: Pod
        name: ""
        version: v1
      - kind: ConfigMap
        name: ""
        version: v1
      - kind: ScaledObject
        name: scaledobjects.keda.sh
        version: v1alpha1
      - kind: TriggerAuthentication
        name: triggerauthentications.keda.sh
        version: v1alpha1
      specDescriptors:
      - description: |-
          Labels for the agent pods and all that paddock makes for this target; from 1 to 64. Changing them
          replaces the Deployment.
        displayName: Additional Selector
        path: additionalSelector
      - description: "The image of the container named agent. Default: paddock's own agent image."
        displayName: Agent Image
        path: agentImage
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Requests and limits of the container named agent.
        displayName: Agent Resources
        path: agentResources
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:resourceRequirements
      - description: Settings of the Builtin scaler.
        displayName: Builtin
        path: builtin
      - description: "The version of Azure DevOps' REST API, in quotes. Server 2019 needs \"5.0\". Default: \"6.0\"."
        displayName: Api Version
        path: builtin.apiVersion
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: "How many agents start at once before any is seen to get a job. Default: 10."
        displayName: Burst
        path: builtin.burst
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: "How long agents that no job needs are kept. Default: 30."
        displayName: Idle Timeout Seconds
        path: builtin.idleTimeoutSeconds
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: |-
          Registers the agent in an init container, so that jobs cannot read the token. It needs paddock's agent
          image, or one built on it. Default: true for the default image and any named paddock-agent.
        displayName: Isolate Token
        path: builtin.isolateToken
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: "How often the pool's queue is read. It grows by itself under throttling. Default: 2."
        displayName: Poll Interval Seconds
        path: builtin.pollIntervalSeconds
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: "How long a pod on a node may take to bring its agent online. Default: 600."
        displayName: Start Timeout Seconds
        path: builtin.startTimeoutSeconds
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: A Secret whose keys are PEM files of certificate authorities that agents trust beside the image's.
        displayName: Ca Cert Ref
        path: caCertRef
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: |-
          What jobs may demand of these agents, by name, up to 100. Each becomes a variable of the agent, which
          publishes it. The Builtin scaler starts agents only for jobs whose demands are met.
        displayName: Capabilities
        path: capabilities
      - description: The Azure DevOps organization and pool.
        displayName: Config
        path: config
      - description: "The start of each agent's name. Default: none with Keda, and the target's name with Builtin."
        displayName: Agent Name
        path: config.agentName
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The MTU of the Docker networks that container jobs use, in bytes.
        displayName: Mtu Value
        path: config.mtuValue
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The agent pool.
        displayName: Pool Name
        path: config.poolName
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: |-
          Such as https://dev.azure.com/ORGANIZATION. An Azure DevOps Server must be in the admin's platformEgress,
          and for Builtin in serverURLs too.
        displayName: Url
        path: config.url
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: "The agent's work folder. Default: _work."
        displayName: Work Dir
        path: config.workDir
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: As in a pod. Port 53 of each name server is opened if the admin's policy allows its address.
        displayName: Dns Config
        path: dnsConfig
      - description: A list of DNS name server IP addresses. This will be appended to the base nameservers generated from DNSPolicy. Duplicated nameservers will be removed.
        displayName: Nameservers
        path: dnsConfig.nameservers
      - description: A list of DNS resolver options. This will be merged with the base options generated from DNSPolicy. Duplicated entries will be removed. Resolution options given in Options will override those that appear in the base DNSPolicy.
        displayName: Options
        path: dnsConfig.options
      - description: A list of DNS search domains for host-name lookup. This will be appended to the base search paths generated from DNSPolicy. Duplicated search paths will be removed.
        displayName: Searches
        path: dnsConfig.searches
      - description: "As in a pod. Default: ClusterFirst."
        displayName: Dns Policy
        path: dnsPolicy
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: |-
          Environment variables of the container named agent. They win over paddock's own, but Builtin refuses AZP_URL,
          AZP_POOL and AZP_AGENT_NAME.
        displayName: Env
        path: env
      - description: |-
          Deployment targets by DNS name, up to 100. Each must be among the admin's allowedHosts. Wildcards
          such as *.example.com need the admin's hostPolicy: cilium.
        displayName: Hosts
        path: hosts
      - description: Secrets with which to pull the images, as in a pod.
        displayName: Image Pull Secrets
        path: imagePullSecrets
      - description: |-
          The team's deployment targets: IPv4 or IPv6 addresses or CIDR ranges, up to 1,000. Agents reach them
          on the admin's ports. An entry that is refused is named in status.egress.refused.
        displayName: Ip
        path: ip
      - description: "The most agents to run. Default: 100."
        displayName: Max Replica Count
        path: maxReplicaCount
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: "The fewest agents to keep; under the Builtin scaler, the idle ones to keep beside the busy. Default: 0."
        displayName: Min Replica Count
        path: minReplicaCount
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: |-
          Merged into the agent pod. Containers, volumes and variables merge by name; the agent's container is
          named agent. It cannot set hostNetwork or change the selector's labels.
        displayName: Pod Template
        path: podTemplate
      - description: Metadata of the agent pods.
        displayName: Metadata
        path: podTemplate.metadata
      - description: Any fields of a pod's spec; see kubectl explain pod.spec.
        displayName: Spec
        path: podTemplate.spec
      - description: |-
          A Secret with any of HTTP_PROXY, HTTPS_PROXY, FTP_PROXY, NO_PROXY, PROXY_URL, PROXY_USER and PROXY_PW.
          It opens nothing: the admin lists the proxy in platformEgress.
        displayName: Proxy Ref
        path: proxyRef
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: |-
          Builtin starts a fresh pod for each job and never stops a busy one. Keda runs a Deployment that KEDA
          scales. Default: Keda.
        displayName: Scaler
        path: scaler
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Keda
        - urn:alm:descriptor:com.tectonic.ui:select:Builtin
      - description: |-
          The Secret whose key AZP_TOKEN holds a personal access token with the scope Agent Pools (read and
          manage). If it is missing, paddock creates it empty and starts no agent until it is filled in.
        displayName: Token Ref
        path: tokenRef
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Added to the metadata of KEDA's azure-pipelines trigger. It wins over paddock's own.
        displayName: Trigger Meta
        path: triggerMeta
      statusDescriptors:
      - description: The agent pods.
        displayName: Agents
        path: agents
      - description: How many have a job. Builtin scaler only.
        displayName: Busy
        path: agents.busy
      - description: How many are online and wait for a job. Builtin scaler only.
        displayName: Idle
        path: agents.idle
      - description: How many are ready.
        displayName: Ready
        path: agents.ready
      - description: How many there should be now; under the Builtin scaler, those that are starting, idle or busy.
        displayName: Total
        path: agents.total
      - description: Ready is true when every object is in place, every entry is accepted and there is a token.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: What the team's entries open.
        displayName: Egress
        path: egress
      - description: How many addresses and ranges are open, those of hosts included.
        displayName: Addresses
        path: egress.addresses
      - description: The last answer for each of the team's and the admin's host names. It outlives a restart.
        displayName: Hosts
        path: egress.hosts
      - description: The entries that were left out.
        displayName: Refused
        path: egress.refused
      - description: The generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
      - description: Jobs that wait for an agent and whose demands this target meets. Builtin scaler only.
        displayName: Queued Jobs
        path: queuedJobs
      version: v1alpha1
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
      clusterPermissions:
      - rules:
        - apiGroups:
          - apiextensions.k8s.io
          resourceNames:
          - scaledobjects.keda.sh
          resources:
          - customresourcedefinitions
          verbs:
          - list
          - watch
        serviceAccountName: paddock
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
                - --controllers=cdtarget,myapp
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
                    memory: 256Mi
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
          - cnad.gofound.nl
          resources:
          - cdtargets
          verbs:
          - list
          - watch
          - patch
        - apiGroups:
          - cnad.gofound.nl
          resources:
          - cdtargets/status
          verbs:
          - patch
        - apiGroups:
          - cnad.gofound.nl
          resources:
          - cdtargets/finalizers
          verbs:
          - update
        - apiGroups:
          - networking.k8s.io
          resources:
          - networkpolicies
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - cilium.io
          resources:
          - ciliumnetworkpolicies
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - apps
          resources:
          - deployments
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - keda.sh
          resources:
          - scaledobjects
          - triggerauthentications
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
          - configmaps
          verbs:
          - get
          - list
          - watch
          - create
          - patch
        - apiGroups:
          - ""
          resources:
          - secrets
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - ""
          resources:
          - secrets
          verbs:
          - create
        - apiGroups:
          - ""
          resources:
          - pods
          verbs:
          - get
          - list
          - watch
          - create
          - delete
        - apiGroups:
          - ""
          resources:
          - events
          verbs:
          - create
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
