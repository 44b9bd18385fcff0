# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cdtargets.cnad.gofound.nl
spec:
  group: cnad.gofound.nl
  names:
    kind: CDTarget
    plural: cdtargets
    singular: cdtarget
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".status.conditions[?(@.type==\"Ready\")].status"
      name: Ready
      type: string
    - jsonPath: ".status.conditions[?(@.type==\"Ready\")].reason"
      name: Reason
      type: string
    - jsonPath: ".spec.config.poolName"
      name: Pool
      type: string
    - jsonPath: ".status.agents.ready"
      name: Agents
      type: integer
    - jsonPath: ".status.egress.addresses"
      name: Addresses
      type: integer
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Azure Pipelines agents that reach only what their team lists and the cluster's admin allows.
        properties:
          spec:
            description: The agents to run, and what they must reach.
            properties:
              additionalSelector:
                additionalProperties:
                  type: string
                description: |-
                  Labels for the agent pods and every other object that paddock creates for this target. Give from 1 to 64.
                  Changing them replaces the Deployment.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: "give at least one label, such as app: NAME"
                  rule: size(self) > 0
              agentImage:
                description: "The image of the container named agent. Default: the admin's, or else paddock's own agent image."
                nullable: true
                type: string
              agentResources:
                description: Requests and limits of the container named agent.
                nullable: true
                properties:
                  claims:
                    description: |-
                      Claims lists the names of resources, defined in spec.resourceClaims, that are used by this container.

                      This is an alpha field and requires enabling the DynamicResourceAllocation feature gate.

                      This field is immutable. It can only be set for containers.
                    items:
                      description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                      properties:
                        name:
                          description: Name must match the name of one entry in pod.spec.resourceClaims of the Pod where this field is used. It makes that resource available inside a container.
                          type: string
                        request:
                          description: Request is the name chosen for a request in the referenced claim. If empty, everything from the claim is made available, otherwise only the result of this request.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  limits:
                    additionalProperties:
                      description: A quantity, such as 500m or 1Gi.
                      x-kubernetes-int-or-string: true
                    description: "Limits describes the maximum amount of compute resources allowed. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                    type: object
                  requests:
                    additionalProperties:
                      description: A quantity, such as 500m or 1Gi.
                      x-kubernetes-int-or-string: true
                    description: "Requests describes the minimum amount of compute resources required. If Requests is omitted for a container, it defaults to Limits if that is explicitly specified, otherwise to an implementation-defined value. Requests cannot exceed Limits. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                    type: object
                type: object
              builtin:
                description: Settings of the Builtin scaler.
                nullable: true
                properties:
                  apiVersion:
                    description: "The version of Azure DevOps' REST API, in quotes. Server 2019 needs \"5.0\". Default: \"6.0\"."
                    nullable: true
                    pattern: "^[0-9]+\\.[0-9]+(-preview(\\.[0-9]+)?)?$"
                    type: string
                  burst:
                    description: |-
                      How many agents start at once, before any of them has received a job. Default: the number of free parallel jobs
                      that Azure DevOps reports, or 10 if it reports no figure.
                    format: int32
                    maximum: 10000
                    minimum: 1
                    nullable: true
                    type: integer
                  cache:
                    description: |-
                      Cache volumes that persist between jobs. Only one agent uses a volume at a time, and a job sees whatever earlier
                      jobs left on it.
                    nullable: true
                    properties:
                      attachTimeoutSeconds:
                        description: |-
                          How long a pod waits for its claim before a pod without a cache replaces it. The wait is capped at half of
                          startTimeoutSeconds. Default: 120.
                        format: int32
                        minimum: 1
                        nullable: true
                        type: integer
                      idleTimeoutSeconds:
                        description: "How long a claim that no pod uses is kept. Default: 259200, which is three days."
                        format: int32
                        minimum: 1
                        nullable: true
                        type: integer
                      mountPath:
                        description: Where the cache is mounted in the container named agent, such as /azp/.cache.
                        type: string
                      size:
                        description: The storage that each PersistentVolumeClaim requests, such as 10Gi.
                        type: string
                      storageClassName:
                        description: "The storage class of the claims. Default: the cluster's default class."
                        nullable: true
                        type: string
                    required:
                    - mountPath
                    - size
                    type: object
                  idleTimeoutSeconds:
                    description: "How long agents that no job needs are kept. Default: 30."
                    format: int32
                    maximum: 86400
                    minimum: 0
                    nullable: true
                    type: integer
                  isolateToken:
                    description: |-
                      Registers the agent in an init container, so that jobs cannot read the token. It needs paddock's agent image, or
                      one built on it. Default: true for the default image and any image named paddock-agent. With workloadIdentity,
                      this setting also applies under the Keda scaler.
                    nullable: true
                    type: boolean
                  pollIntervalSeconds:
                    description: "How often the pool's queue is read. paddock polls less often while Azure DevOps throttles it. Default: 2."
                    format: int32
                    maximum: 3600
                    minimum: 1
                    nullable: true
                    type: integer
                  startTimeoutSeconds:
                    description: "How long a pod on a node may take to bring its agent online. Default: 600."
                    format: int32
                    maximum: 86400
                    minimum: 1
                    nullable: true
                    type: integer
                type: object
              caCertRef:
                description: |-
                  A Secret with CA certificates, one PEM or DER file under each key. Agents trust them in addition to the image's
                  certificates.
                nullable: true
                type: string
              capabilities:
                additionalProperties:
                  nullable: true
                  x-kubernetes-int-or-string: true
                description: |-
                  Up to 100 capabilities that jobs may demand of these agents. Each becomes an environment variable, which the
                  agent publishes. The Builtin scaler starts agents only for jobs whose demands are met. Give no value to a
                  capability named after a tool, such as java, because the agent replaces the value with the tool's path.
                maxProperties: 100
                type: object
              config:
                description: The Azure DevOps organization and pool.
                nullable: true
                properties:
                  agentName:
                    description: "The prefix of each agent's name. Default: none with Keda, and the target's name with Builtin."
                    nullable: true
                    type: string
                  mtuValue:
                    description: The MTU of the Docker networks that container jobs use, in bytes.
                    nullable: true
                    type: string
                  poolName:
                    description: The agent pool.
                    type: string
                  url:
                    description: |-
                      The organization's URL, such as https://dev.azure.com/ORGANIZATION. An Azure DevOps Server must be in the
                      admin's platformEgress and, for the Builtin scaler, also in serverURLs.
                    type: string
                  workDir:
                    description: "The agent's work folder. Default: _work."
                    nullable: true
                    type: string
                required:
                - poolName
                - url
                type: object
              dnsConfig:
                description: |-
                  The pod's dnsConfig. Port 53 of each name server is opened if the admin's policy allows its address. Under
                  hostPolicy: gateway, the gateway is the only name server.
                nullable: true
                properties:
                  nameservers:
                    description: A list of DNS name server IP addresses. This will be appended to the base nameservers generated from DNSPolicy. Duplicated nameservers will be removed.
                    items:
                      type: string
                    type: array
                  options:
                    description: A list of DNS resolver options. This will be merged with the base options generated from DNSPolicy. Duplicated entries will be removed. Resolution options given in Options will override those that appear in the base DNSPolicy.
                    items:
                      description: PodDNSConfigOption defines DNS resolver options of a pod.
                      properties:
                        name:
                          description: Name is this DNS resolver option's name. Required.
                          type: string
                        value:
                          description: Value is this DNS resolver option's value.
                          type: string
                      type: object
                    type: array
                  searches:
                    description: A list of DNS search domains for host-name lookup. This will be appended to the base search paths generated from DNSPolicy. Duplicated search paths will be removed.
                    items:
                      type: string
                    type: array
                type: object
              dnsPolicy:
                description: "The pod's dnsPolicy. Default: ClusterFirst. Under hostPolicy: gateway it is always None."
                nullable: true
                type: string
              env:
                description: |-
                  Environment variables of the container named agent. They override the variables that paddock sets, but the
                  Builtin scaler refuses AZP_URL, AZP_POOL and AZP_AGENT_NAME.
                items:
                  description: EnvVar represents an environment variable present in a Container.
                  properties:
                    name:
                      description: Name of the environment variable. Must be a C_IDENTIFIER.
                      type: string
                    value:
                      description: "Variable references $(VAR_NAME) are expanded using the previously defined environment variables in the container and any service environment variables. If a variable cannot be resolved, the reference in the input string will be unchanged. Double $$ are reduced to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e. \"$$(VAR_NAME)\" will produce the string literal \"$(VAR_NAME)\". Escaped references will never be expanded, regardless of whether the variable exists or not. Defaults to \"\"."
                      type: string
                    valueFrom:
                      description: Source for the environment variable's value. Cannot be used if value is not empty.
                      properties:
                        configMapKeyRef:
                          description: Selects a key of a ConfigMap.
                          properties:
                            key:
                              description: The key to select.
                              type: string
                            name:
                              description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                              type: string
                            optional:
                              description: Specify whether the ConfigMap or its key must be defined
                              type: boolean
                          required:
                          - key
                          type: object
                        fieldRef:
                          description: "Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`, spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs."
                          properties:
                            apiVersion:
                              description: Version of the schema the FieldPath is written in terms of, defaults to "v1".
                              type: string
                            fieldPath:
                              description: Path of the field to select in the specified API version.
                              type: string
                          required:
                          - fieldPath
                          type: object
                        resourceFieldRef:
                          description: "Selects a resource of the container: only resources limits and requests (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported."
                          properties:
                            containerName:
                              description: "Container name: required for volumes, optional for env vars"
                              type: string
                            divisor:
                              description: Specifies the output format of the exposed resources, defaults to "1"
                              nullable: true
                              x-kubernetes-int-or-string: true
                            resource:
                              description: "Required: resource to select"
                              type: string
                          required:
                          - resource
                          type: object
                        secretKeyRef:
                          description: Selects a key of a secret in the pod's namespace
                          properties:
                            key:
                              description: The key of the secret to select from.  Must be a valid secret key.
                              type: string
                            name:
                              description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                              type: string
                            optional:
                              description: Specify whether the Secret or its key must be defined
                              type: boolean
                          required:
                          - key
                          type: object
                      type: object
                  required:
                  - name
                  type: object
                type: array
              hosts:
                description: |-
                  Deployment targets by DNS name, up to 100. Each must be among the admin's allowedHosts. Wildcards
                  such as *.example.com need the admin's hostPolicy: gateway or cilium.
                items:
                  type: string
                maxItems: 100
                type: array
              imagePullSecrets:
                description: Secrets with which to pull the images, as in a pod.
                items:
                  description: LocalObjectReference contains enough information to let you locate the referenced object inside the same namespace.
                  properties:
                    name:
                      description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                      type: string
                  type: object
                type: array
              ip:
                description: |-
                  The team's deployment targets, as up to 1,000 IPv4 or IPv6 addresses or CIDR ranges. Agents reach them on the
                  ports that the admin allows. Refused entries are listed in status.egress.refused.
                items:
                  type: string
                maxItems: 1000
                type: array
              maxReplicaCount:
                description: "The maximum number of agents. The Builtin scaler runs at most 2,000. Default: 100."
                format: int32
                minimum: 1
                nullable: true
                type: integer
              minReplicaCount:
                description: |-
                  The minimum number of agents, up to 2,000. Under the Builtin scaler, it is the number of idle agents to keep in
                  addition to the busy ones. Default: 0.
                format: int32
                minimum: 0
                nullable: true
                type: integer
              podTemplate:
                description: |-
                  Merged into the agent pod. Containers, volumes and variables merge by name; the agent's container is
                  named agent. It cannot set hostNetwork or change the selector's labels.
                properties:
                  metadata:
                    description: Metadata of the agent pods.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: More labels.
                        type: object
                    type: object
                  spec:
                    description: Any fields of a pod's spec; see kubectl explain pod.spec.
                    properties:
                      hostNetwork:
                        description: "Must be false: NetworkPolicies do not apply to a pod on the host's network."
                        type: boolean
                        x-kubernetes-validations:
                        - message: it would escape the NetworkPolicies; remove it
                          rule: "!self"
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              presets:
                description: |-
                  Named lists of hosts, up to 32: azure-artifacts, azure, github, docker-hub, terraform, or one of the admin's own.
                  Each must be among the admin's allowedPresets, and needs hostPolicy: gateway or cilium.
                items:
                  type: string
                maxItems: 32
                type: array
              priority:
                description: |-
                  When several Builtin targets in one pool could run a job, the target with the highest priority starts the agent.
                  Ties go to the target with the fewest capabilities, and are then broken by name. Default: 0.
                format: int32
                nullable: true
                type: integer
              proxyRef:
                description: |-
                  A Secret with any of HTTP_PROXY, HTTPS_PROXY, FTP_PROXY, NO_PROXY, PROXY_URL, PROXY_USER and PROXY_PW, in upper
                  or lower case. Setting it does not allow egress to the proxy: the admin must list the proxy in platformEgress.
                nullable: true
                type: string
              scaler:
                description: |-
                  Builtin starts a fresh pod for each job and never stops a busy one. Keda runs a Deployment that KEDA
                  scales. Default: Keda.
                enum:
                - Keda
                - Builtin
                - null
                nullable: true
                type: string
              schedule:
                description: |-
                  Up to 50 weekly time windows, each with its own minReplicaCount. Where windows overlap, the highest count
                  applies.
                items:
                  properties:
                    days:
                      description: "The days on which the window starts: names such as Mon or Monday, or ranges such as Mon-Fri. Default: every day."
                      items:
                        type: string
                      maxItems: 7
                      type: array
                    from:
                      description: When the window starts, on a 24-hour clock, such as "08:00".
                      type: string
                    minReplicaCount:
                      description: Replaces spec.minReplicaCount during the window.
                      format: int32
                      minimum: 0
                      type: integer
                    timeZone:
                      description: "An IANA name, such as Europe/Amsterdam. Default: UTC."
                      nullable: true
                      type: string
                    to:
                      description: |-
                        When the window ends, such as "18:30". If this is not later than the start time, the window ends on the next
                        day.
                      type: string
                  required:
                  - from
                  - minReplicaCount
                  - to
                  type: object
                maxItems: 50
                type: array
              services:
                description: |-
                  Services inside the cluster, as NAMESPACE/NAME:PORT, up to 100. The API server is default/kubernetes:443. Each
                  must be among the admin's allowedServices.
                items:
                  type: string
                maxItems: 100
                type: array
              tokenRef:
                description: |-
                  The Secret whose key AZP_TOKEN holds a personal access token with the scope Agent Pools (read and manage). If
                  the Secret is missing, paddock creates an empty one and starts no agent until you add the token. Set either
                  tokenRef or workloadIdentity.
                type: string
              triggerMeta:
                additionalProperties:
                  type: string
                description: Added to the metadata of KEDA's azure-pipelines trigger. These entries override the ones that paddock sets.
                type: object
              workloadIdentity:
                description: Signs in with Microsoft Entra, in place of tokenRef. It needs paddock's agent image, or one built on it.
                nullable: true
                properties:
                  clientID:
                    description: The client ID of a managed identity or an app registration that administers the pool.
                    type: string
                  serviceAccountName:
                    description: The service account in this namespace that the identity's federated credential names. The agents may not run as it.
                    type: string
                  tenantID:
                    description: The ID of the Entra tenant that the organization belongs to.
                    type: string
                required:
                - clientID
                - serviceAccountName
                - tenantID
                type: object
            required:
            - additionalSelector
            type: object
            x-kubernetes-validations:
            - message: minReplicaCount must not be above maxReplicaCount, which is 100 if unset
              rule: "!has(self.minReplicaCount) || self.minReplicaCount <= (has(self.maxReplicaCount) ? self.maxReplicaCount : 100)"
            - message: the Builtin scaler needs config.url and config.poolName
              rule: "!has(self.scaler) || self.scaler != 'Builtin' || has(self.config)"
            - message: give exactly one of tokenRef and workloadIdentity
              rule: "has(self.workloadIdentity) ? !has(self.tokenRef) || size(self.tokenRef) == 0 : has(self.tokenRef)"
          status:
            description: The state of the target, as paddock last observed it.
            nullable: true
            properties:
              agents:
                description: The agent pods.
                nullable: true
                properties:
                  busy:
                    description: How many have a job. Builtin scaler only.
                    format: int32
                    nullable: true
                    type: integer
                  idle:
                    description: How many are online and wait for a job. Builtin scaler only.
                    format: int32
                    nullable: true
                    type: integer
                  ready:
                    default: 0
                    description: How many are ready.
                    format: int32
                    type: integer
                  total:
                    default: 0
                    description: The desired number of agents. Under the Builtin scaler, it counts those that are starting, idle or busy.
                    format: int32
                    type: integer
                type: object
              cache:
                description: The claims of spec.builtin.cache.
                nullable: true
                properties:
                  claims:
                    description: The number of cache claims.
                    format: int32
                    type: integer
                  lent:
                    description: The number of claims that are assigned to a pod.
                    format: int32
                    type: integer
                required:
                - claims
                - lent
                type: object
              conditions:
                default: []
                description: Ready is true when every object is in place, every entry is accepted, and nothing keeps agents from starting.
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              egress:
                description: The egress that results from the team's entries.
                nullable: true
                properties:
                  addresses:
                    default: 0
                    description: How many addresses and ranges are open, those of hosts included.
                    format: int32
                    type: integer
                  hosts:
                    description: |-
                      The last DNS answer for each of the team's and the admin's host names. It is stored here so that it survives a
                      restart of the operator.
                    items:
                      properties:
                        addresses:
                          description: The addresses of the last answer.
                          items:
                            type: string
                          type: array
                        error:
                          description: Why the last lookup failed, if it did. The addresses from before it stay open.
                          nullable: true
                          type: string
                        name:
                          description: The host name.
                          type: string
                        retiring:
                          description: Addresses of earlier answers that stay open for the admin's hostGracePeriod.
                          items:
                            properties:
                              address:
                                description: An address that the name no longer resolves to.
                                type: string
                              until:
                                description: When egress to the address ends.
                                format: date-time
                                type: string
                            required:
                            - address
                            - until
                            type: object
                          type: array
                      required:
                      - name
                      type: object
                    type: array
                  refused:
                    description: The entries that were left out.
                    items:
                      properties:
                        entry:
                          description: The entry as it was written.
                          type: string
                        field:
                          default: ""
                          description: Where it was written, such as spec.ip[2].
                          type: string
                        reason:
                          description: Why the entry was refused, and who can change that.
                          type: string
                      required:
                      - entry
                      - reason
                      type: object
                    type: array
                  services:
                    description: The Services that are open.
                    items:
                      type: string
                    type: array
                type: object
              installs:
                description: |-
                  The installations of paddock that serve this namespace. There should be only one. If there are several, the
                  first manages the target's objects.
                items:
                  properties:
                    lastSeen:
                      description: The installation's last heartbeat. Heartbeats are written only while there are several installations.
                      format: date-time
                      nullable: true
                      type: string
                    limit:
                      description: |-
                        The egress that this installation would allow, in an internal format. Every installation but the first sets it,
                        and the first allows no more than this.
                      nullable: true
                      type: string
                    namespace:
                      description: The namespace that this installation's operator runs in.
                      type: string
                  required:
                  - namespace
                  type: object
                type: array
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                nullable: true
                type: integer
              policy:
                description: The admin's limits, as far as they concern this target.
                nullable: true
                properties:
                  agentShare:
                    description: This target's share of maxAgents. All Builtin targets in the namespace use one share together.
                    format: int32
                    nullable: true
                    type: integer
                  defaults:
                    description: The fields of the spec that take their value, or a part of it, from the policy's defaults.
                    items:
                      type: string
                    type: array
                  grants:
                    description: The EgressGrants that are in force for this target.
                    items:
                      properties:
                        expires:
                          description: When the grant expires.
                          format: date-time
                          type: string
                        name:
                          description: The EgressGrant's name.
                          type: string
                      required:
                      - expires
                      - name
                      type: object
                    type: array
                  kind:
                    description: ConfigMap or CDTargetPolicy. It is absent while no single policy is in force.
                    nullable: true
                    type: string
                  limits:
                    additionalProperties:
                      type: string
                    description: The value of each policy key that has caused paddock to refuse part of this target's spec.
                    type: object
                  maxAgents:
                    description: The most agents that all targets of the namespace may run together.
                    format: int32
                    nullable: true
                    type: integer
                  name:
                    description: The policy's name.
                    nullable: true
                    type: string
                type: object
              queuedJobs:
                description: |-
                  The number of queued jobs whose demands this target meets. Under the Keda scaler, it is reported only while the
                  target has a placeholder agent.
                format: int32
                nullable: true
                type: integer
              schedule:
                description: The current and the next minimum from spec.schedule.
                nullable: true
                properties:
                  minReplicaCount:
                    description: The minimum that is in force now, before the admin's maxAgents is applied.
                    format: int32
                    type: integer
                  nextChange:
                    description: When the minimum next changes. It is absent if that is not within a week.
                    format: date-time
                    nullable: true
                    type: string
                  nextMinReplicaCount:
                    description: The minimum from then on.
                    format: int32
                    nullable: true
                    type: integer
                required:
                - minReplicaCount
                type: object
            type: object
        title: CDTarget
        type: object
    served: true
    storage: true
    subresources:
      status: {}
