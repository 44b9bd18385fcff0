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
          "apiVersion": "cnad.gofound.nl/v1alpha1",
          "kind": "CDTargetPolicy",
          "metadata": {
            "name": "payments"
          },
          "spec": {
            "allowedCIDRs": [
              "10.30.0.0/16"
            ],
            "allowedServices": [
              "default/kubernetes:443"
            ],
            "defaults": {
              "agentResources": {
                "requests": {
                  "cpu": "500m",
                  "memory": "1Gi"
                }
              }
            },
            "maxAgents": 20,
            "namespaceSelector": {
              "matchLabels": {
                "example.com/team": "payments"
              }
            },
            "ports": [
              "443/tcp",
              "5432/tcp"
            ],
            "priority": 10
          }
        },
        {
          "apiVersion": "cnad.gofound.nl/v1alpha1",
          "kind": "EgressGrant",
          "metadata": {
            "name": "restore"
          },
          "spec": {
            "expires": "2030-01-31T18:00:00Z",
            "namespace": "sandbox",
            "reason": "Copy last night's backup for a rehearsal",
            "target": "shop",
            "to": [
              "10.30.0.11:5432/tcp"
            ]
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
        },
        {
          "apiVersion": "cnad.gofound.nl/v1alpha1",
          "kind": "ConnectionReport",
          "metadata": {
            "name": "shop"
          },
          "spec": {
            "entries": [
              {
                "bytesReceived": 0,
                "bytesSent": 0,
                "cause": "it is not among the target's hosts or presets",
                "count": 2,
                "lastSeen": "2030-01-31T18:00:00Z",
                "name": "cdn.example.com",
                "pod": "shop-x7k2p",
                "port": 443,
                "verdict": "refused"
              }
            ]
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
    - description: What the CDTargets of some namespaces may ask for. Only admins write it.
      displayName: CDTarget Policy
      kind: CDTargetPolicy
      name: cdtargetpolicies.cnad.gofound.nl
      resources:
      - kind: NetworkPolicy
        name: ""
        version: v1
      - kind: Secret
        name: ""
        version: v1
      specDescriptors:
      - description: Teams' addresses must lie inside these ranges. The single item "any" lifts the ConfigMap's limit.
        displayName: Allowed CIDRs
        path: allowedCIDRs
      - description: The names and *.suffix patterns that teams may list in hosts.
        displayName: Allowed Hosts
        path: allowedHosts
      - description: The presets that teams may list. The single item "any" allows all of them.
        displayName: Allowed Presets
        path: allowedPresets
      - description: |-
          The Services that teams may list: NAMESPACE/NAME or NAMESPACE/*, with :PORT for one port only. A dot as the
          namespace means the team's own namespace.
        displayName: Allowed Services
        path: allowedServices
      - description: The ranges that every agent may reach on TCP port 443.
        displayName: Azure Dev Ops CIDRs
        path: azureDevOpsCIDRs
      - description: "Values for the fields that a target leaves out. They are not limits: a target's own value overrides them."
        displayName: Defaults
        path: defaults
      - description: The image of the container named agent.
        displayName: Agent Image
        path: defaults.agentImage
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Requests and limits of the container named agent.
        displayName: Agent Resources
        path: defaults.agentResources
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:resourceRequirements
      - description: A Secret with certificate authorities, in the namespace of the ConfigMap. Each target gets a copy.
        displayName: Ca Cert Ref
        path: defaults.caCertRef
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Image pull Secrets, which must be in each team's own namespace. A target's imagePullSecrets are added to these.
        displayName: Image Pull Secrets
        path: defaults.imagePullSecrets
      - description: Merged into the agent pod, before the target's own podTemplate.
        displayName: Pod Template
        path: defaults.podTemplate
      - description: A Secret with proxy settings, in the namespace of the ConfigMap. Each target gets a copy, which its team can read.
        displayName: Proxy Ref
        path: defaults.proxyRef
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: |-
          Teams' addresses must not overlap these ranges, and no grant opens them. They are added to the ConfigMap's
          deniedCIDRs.
        displayName: Denied CIDRs
        path: deniedCIDRs
      - description: Where the operator signs teams' workload identities in, such as https://login.microsoftonline.com.
        displayName: Entra Authority
        path: entraAuthority
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: How long an address stays open after its host name stops resolving to it, such as 10m; up to 168h.
        displayName: Host Grace Period
        path: hostGracePeriod
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: |-
          How host names are enforced: by the operator, which writes their addresses into NetworkPolicies, by Cilium, or
          by paddock's gateway.
        displayName: Host Policy
        path: hostPolicy
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:addresses
        - urn:alm:descriptor:com.tectonic.ui:select:cilium
        - urn:alm:descriptor:com.tectonic.ui:select:gateway
      - description: |-
          Under the gateway or Cilium, the domains in which agents may look up any name, in addition to the cluster's
          domain. The single item "any" leaves DNS open.
        displayName: Internal Zones
        path: internalZones
      - description: The most agents that all targets of one namespace run together.
        displayName: Max Agents
        path: maxAgents
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: The widest IPv4 range that one entry may ask for.
        displayName: Min Prefix Length IPv4
        path: minPrefixLengthIPv4
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: The widest IPv6 range that one entry may ask for.
        displayName: Min Prefix Length IPv6
        path: minPrefixLengthIPv6
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: The namespaces that this policy applies to; {} selects all. Use labels that teams cannot set.
        displayName: Namespace Selector
        path: namespaceSelector
      - description: Label tests that must all pass.
        displayName: Match Expressions
        path: namespaceSelector.matchExpressions
      - description: Labels that a namespace must have.
        displayName: Match Labels
        path: namespaceSelector.matchLabels
      - description: "Destinations that every agent may reach, such as a proxy: ADDRESS:PORT, [IPV6]:PORT or NAME:PORT."
        displayName: Platform Egress
        path: platformEgress
      - description: |-
          The ports on which agents may reach their team's addresses. 443 means TCP and UDP; 443/tcp and 8000-8100 work
          too.
        displayName: Ports
        path: ports
      - description: |-
          When several policies select a namespace, the one with the highest priority applies. If they tie, no new egress
          is allowed in that namespace. Default: 0.
        displayName: Priority
        path: priority
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: The URL prefixes that the operator itself may call with a team's token.
        displayName: Server URLs
        path: serverURLs
      - description: "What agents may reach beyond the listed destinations: nothing, TCP port 443 of public addresses, or everything."
        displayName: Unlisted Egress
        path: unlistedEgress
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:deny
        - urn:alm:descriptor:com.tectonic.ui:select:public-https
        - urn:alm:descriptor:com.tectonic.ui:select:allow
      statusDescriptors:
      - description: Ready is true when the policy is valid and does not tie with another on priority.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: How many namespaces it is in force in.
        displayName: Namespaces
        path: namespaces
      - description: The generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
      - description: How many CDTargets are in those namespaces.
        displayName: Targets
        path: targets
      - description: The number of CDTargets in each of those namespaces that has any.
        displayName: Targets By Namespace
        path: targetsByNamespace
      version: v1alpha1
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
      - kind: PersistentVolumeClaim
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
          Labels for the agent pods and every other object that paddock creates for this target. Give from 1 to 64.
          Changing them replaces the Deployment.
        displayName: Additional Selector
        path: additionalSelector
      - description: "The image of the container named agent. Default: the admin's, or else paddock's own agent image."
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
      - description: |-
          How many agents start at once, before any of them has received a job. Default: the number of free parallel jobs
          that Azure DevOps reports, or 10 if it reports no figure.
        displayName: Burst
        path: builtin.burst
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: |-
          Cache volumes that persist between jobs. Only one agent uses a volume at a time, and a job sees whatever earlier
          jobs left on it.
        displayName: Cache
        path: builtin.cache
      - description: "How long agents that no job needs are kept. Default: 30."
        displayName: Idle Timeout Seconds
        path: builtin.idleTimeoutSeconds
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: |-
          Registers the agent in an init container, so that jobs cannot read the token. It needs paddock's agent image, or
          one built on it. Default: true for the default image and any image named paddock-agent. With workloadIdentity,
          this setting also applies under the Keda scaler.
        displayName: Isolate Token
        path: builtin.isolateToken
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: "How often the pool's queue is read. paddock polls less often while Azure DevOps throttles it. Default: 2."
        displayName: Poll Interval Seconds
        path: builtin.pollIntervalSeconds
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: "How long a pod on a node may take to bring its agent online. Default: 600."
        displayName: Start Timeout Seconds
        path: builtin.startTimeoutSeconds
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: |-
          A Secret with CA certificates, one PEM or DER file under each key. Agents trust them in addition to the image's
          certificates.
        displayName: Ca Cert Ref
        path: caCertRef
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: |-
          Up to 100 capabilities that jobs may demand of these agents. Each becomes an environment variable, which the
          agent publishes. The Builtin scaler starts agents only for jobs whose demands are met. Give no value to a
          capability named after a tool, such as java, because the agent replaces the value with the tool's path.
        displayName: Capabilities
        path: capabilities
      - description: The Azure DevOps organization and pool.
        displayName: Config
        path: config
      - description: "The prefix of each agent's name. Default: none with Keda, and the target's name with Builtin."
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
          The organization's URL, such as https://dev.azure.com/ORGANIZATION. An Azure DevOps Server must be in the
          admin's platformEgress and, for the Builtin scaler, also in serverURLs.
        displayName: Url
        path: config.url
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: "The agent's work folder. Default: _work."
        displayName: Work Dir
        path: config.workDir
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: |-
          The pod's dnsConfig. Port 53 of each name server is opened if the admin's policy allows its address. Under
          hostPolicy: gateway, the gateway is the only name server.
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
      - description: "The pod's dnsPolicy. Default: ClusterFirst. Under hostPolicy: gateway it is always None."
        displayName: Dns Policy
        path: dnsPolicy
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: |-
          Environment variables of the container named agent. They override the variables that paddock sets, but the
          Builtin scaler refuses AZP_URL, AZP_POOL and AZP_AGENT_NAME.
        displayName: Env
        path: env
      - description: |-
          Deployment targets by DNS name, up to 100. Each must be among the admin's allowedHosts. Wildcards
          such as *.example.com need the admin's hostPolicy: gateway or cilium.
        displayName: Hosts
        path: hosts
      - description: Secrets with which to pull the images, as in a pod.
        displayName: Image Pull Secrets
        path: imagePullSecrets
      - description: |-
          The team's deployment targets, as up to 1,000 IPv4 or IPv6 addresses or CIDR ranges. Agents reach them on the
          ports that the admin allows. Refused entries are listed in status.egress.refused.
        displayName: Ip
        path: ip
      - description: "The maximum number of agents. The Builtin scaler runs at most 2,000. Default: 100."
        displayName: Max Replica Count
        path: maxReplicaCount
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: |-
          The minimum number of agents, up to 2,000. Under the Builtin scaler, it is the number of idle agents to keep in
          addition to the busy ones. Default: 0.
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
          Named lists of hosts, up to 32: azure-artifacts, azure, github, docker-hub, terraform, or one of the admin's own.
          Each must be among the admin's allowedPresets, and needs hostPolicy: gateway or cilium.
        displayName: Presets
        path: presets
      - description: |-
          When several Builtin targets in one pool could run a job, the target with the highest priority starts the agent.
          Ties go to the target with the fewest capabilities, and are then broken by name. Default: 0.
        displayName: Priority
        path: priority
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: |-
          A Secret with any of HTTP_PROXY, HTTPS_PROXY, FTP_PROXY, NO_PROXY, PROXY_URL, PROXY_USER and PROXY_PW, in upper
          or lower case. Setting it does not allow egress to the proxy: the admin must list the proxy in platformEgress.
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
          Up to 50 weekly time windows, each with its own minReplicaCount. Where windows overlap, the highest count
          applies.
        displayName: Schedule
        path: schedule
      - description: |-
          Services inside the cluster, as NAMESPACE/NAME:PORT, up to 100. The API server is default/kubernetes:443. Each
          must be among the admin's allowedServices.
        displayName: Services
        path: services
      - description: |-
          The Secret whose key AZP_TOKEN holds a personal access token with the scope Agent Pools (read and manage). If
          the Secret is missing, paddock creates an empty one and starts no agent until you add the token. Set either
          tokenRef or workloadIdentity.
        displayName: Token Ref
        path: tokenRef
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Added to the metadata of KEDA's azure-pipelines trigger. These entries override the ones that paddock sets.
        displayName: Trigger Meta
        path: triggerMeta
      - description: Signs in with Microsoft Entra, in place of tokenRef. It needs paddock's agent image, or one built on it.
        displayName: Workload Identity
        path: workloadIdentity
      - description: The client ID of a managed identity or an app registration that administers the pool.
        displayName: Client ID
        path: workloadIdentity.clientID
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The service account in this namespace that the identity's federated credential names. The agents may not run as it.
        displayName: Service Account Name
        path: workloadIdentity.serviceAccountName
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The ID of the Entra tenant that the organization belongs to.
        displayName: Tenant ID
        path: workloadIdentity.tenantID
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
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
      - description: The desired number of agents. Under the Builtin scaler, it counts those that are starting, idle or busy.
        displayName: Total
        path: agents.total
      - description: The claims of spec.builtin.cache.
        displayName: Cache
        path: cache
      - description: The number of cache claims.
        displayName: Claims
        path: cache.claims
      - description: The number of claims that are assigned to a pod.
        displayName: Lent
        path: cache.lent
      - description: Ready is true when every object is in place, every entry is accepted, and nothing keeps agents from starting.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: The egress that results from the team's entries.
        displayName: Egress
        path: egress
      - description: How many addresses and ranges are open, those of hosts included.
        displayName: Addresses
        path: egress.addresses
      - description: |-
          The last DNS answer for each of the team's and the admin's host names. It is stored here so that it survives a
          restart of the operator.
        displayName: Hosts
        path: egress.hosts
      - description: The entries that were left out.
        displayName: Refused
        path: egress.refused
      - description: The Services that are open.
        displayName: Services
        path: egress.services
      - description: |-
          The installations of paddock that serve this namespace. There should be only one. If there are several, the
          first manages the target's objects.
        displayName: Installs
        path: installs
      - description: The generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
      - description: The admin's limits, as far as they concern this target.
        displayName: Policy
        path: policy
      - description: This target's share of maxAgents. All Builtin targets in the namespace use one share together.
        displayName: Agent Share
        path: policy.agentShare
      - description: The fields of the spec that take their value, or a part of it, from the policy's defaults.
        displayName: Defaults
        path: policy.defaults
      - description: The EgressGrants that are in force for this target.
        displayName: Grants
        path: policy.grants
      - description: ConfigMap or CDTargetPolicy. It is absent while no single policy is in force.
        displayName: Kind
        path: policy.kind
      - description: The value of each policy key that has caused paddock to refuse part of this target's spec.
        displayName: Limits
        path: policy.limits
      - description: The most agents that all targets of the namespace may run together.
        displayName: Max Agents
        path: policy.maxAgents
      - description: The policy's name.
        displayName: Name
        path: policy.name
      - description: |-
          The number of queued jobs whose demands this target meets. Under the Keda scaler, it is reported only while the
          target has a placeholder agent.
        displayName: Queued Jobs
        path: queuedJobs
      - description: The current and the next minimum from spec.schedule.
        displayName: Schedule
        path: schedule
      - description: The minimum that is in force now, before the admin's maxAgents is applied.
        displayName: Min Replica Count
        path: schedule.minReplicaCount
      - description: When the minimum next changes. It is absent if that is not within a week.
        displayName: Next Change
        path: schedule.nextChange
      - description: The minimum from then on.
        displayName: Next Min Replica Count
        path: schedule.nextMinReplicaCount
      version: v1alpha1
    - description: The names that one CDTarget's agents reached or were refused. Only the gateway writes it.
      displayName: Connection Report
      kind: ConnectionReport
      name: connectionreports.cnad.gofound.nl
      resources:
      - kind: Pod
        name: ""
        version: v1
      specDescriptors:
      - description: How many entries were dropped to make room for newer ones.
        displayName: Dropped
        path: dropped
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: One entry for each combination of name, port and verdict, up to 500.
        displayName: Entries
        path: entries
      version: v1alpha1
    - description: Opens destinations to one team's agents until it expires. Only admins write it.
      displayName: Egress Grant
      kind: EgressGrant
      name: egressgrants.cnad.gofound.nl
      resources:
      - kind: NetworkPolicy
        name: ""
        version: v1
      specDescriptors:
      - description: When the grant expires, such as 2030-01-31T18:00:00Z.
        displayName: Expires
        path: expires
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: |-
          Opens HTTP and HTTPS to every public host, so that `paddock suggest` can list the hosts that a pipeline needs.
          It needs hostPolicy: gateway. Default: false.
        displayName: Learn
        path: learn
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: The team's namespace.
        displayName: Namespace
        path: namespace
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Why it was granted, such as a ticket's number. It is for auditors.
        displayName: Reason
        path: reason
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: "One CDTarget in that namespace. Default: all of them."
        displayName: Target
        path: target
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: ADDRESS:PORT, [IPV6]:PORT or NAME:PORT, as in platformEgress; up to 100. The deniedCIDRs stay closed.
        displayName: To
        path: to
      statusDescriptors:
      - description: Active is true while the grant opens something for a target.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: The generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
      - description: How many CDTargets the grant applies to.
        displayName: Targets
        path: targets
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
      - description: |-
          Merged into the pod, for example to set a security context, resources or probes. Containers, volumes and
          variables merge by name; the app's container is named app.
        displayName: Pod Template
        path: podTemplate
      - description: Metadata of the pods.
        displayName: Metadata
        path: podTemplate.metadata
      - description: Any fields of a pod's spec; see kubectl explain pod.spec.
        displayName: Spec
        path: podTemplate.spec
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
      - description: How many of them are made from the present spec.
        displayName: Updated Replicas
        path: updatedReplicas
      version: v1
  description: |
    Paddock runs self-hosted Azure Pipelines agents inside a fence.

    A team lists the addresses that it deploys to in a **CDTarget**. The cluster's admin decides, in the ConfigMap
    `cdtarget-ports` in the operator's namespace, which ports and address ranges teams may ask for. A **CDTargetPolicy**
    gives some namespaces limits of their own, and an **EgressGrant** is an exception that expires. Paddock writes the
    NetworkPolicies, runs the agents, and scales them with the pool's queue, by itself or through KEDA.

    An optional gateway lets agents reach wildcard hosts by name on any network plugin, and shows teams what was refused.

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
          - cnad.gofound.nl
          resources:
          - cdtargetpolicies
          - egressgrants
          verbs:
          - list
          - watch
        - apiGroups:
          - cnad.gofound.nl
          resources:
          - cdtargetpolicies/status
          - egressgrants/status
          verbs:
          - patch
        - apiGroups:
          - ""
          resources:
          - namespaces
          verbs:
          - list
          - watch
        - apiGroups:
          - ""
          resources:
          - services
          verbs:
          - list
          - watch
        - apiGroups:
          - discovery.k8s.io
          resources:
          - endpointslices
          verbs:
          - list
          - watch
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
      - rules:
        - apiGroups:
          - cnad.gofound.nl
          resources:
          - cdtargetpolicies
          - egressgrants
          verbs:
          - list
          - watch
        - apiGroups:
          - ""
          resources:
          - namespaces
          verbs:
          - list
          - watch
        serviceAccountName: paddock-gateway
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
                      apiVersion: v1
                      fieldPath: metadata.namespace
                - name: WATCH_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.annotations['olm.targetNamespaces']
                - name: RELATED_IMAGE_AGENT
                  value: paddock-agent:0.1.0
                - name: RELATED_IMAGE_GATEWAY
                  value: paddock:0.1.0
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
                    memory: 64Mi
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
          - get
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
          - delete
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
          - patch
          - delete
        - apiGroups:
          - ""
          resources:
          - serviceaccounts/token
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
          - patch
          - delete
        - apiGroups:
          - ""
          resources:
          - persistentvolumeclaims
          verbs:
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
        serviceAccountName: paddock
      - rules:
        - apiGroups:
          - ""
          resources:
          - pods
          verbs:
          - list
          - watch
        - apiGroups:
          - networking.k8s.io
          resources:
          - networkpolicies
          verbs:
          - list
          - watch
        - apiGroups:
          - cnad.gofound.nl
          resources:
          - connectionreports
          verbs:
          - get
          - create
          - update
        serviceAccountName: paddock-gateway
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
    name: gateway
  version: 0.1.0
