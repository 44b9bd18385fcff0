# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cdtargetpolicies.cnad.gofound.nl
spec:
  group: cnad.gofound.nl
  names:
    kind: CDTargetPolicy
    plural: cdtargetpolicies
    singular: cdtargetpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".status.conditions[?(@.type==\"Ready\")].status"
      name: Ready
      type: string
    - jsonPath: ".status.conditions[?(@.type==\"Ready\")].reason"
      name: Reason
      type: string
    - jsonPath: ".spec.priority"
      name: Priority
      type: integer
    - jsonPath: ".status.namespaces"
      name: Namespaces
      type: integer
    - jsonPath: ".status.targets"
      name: Targets
      type: integer
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: What the CDTargets of some namespaces may ask for. Only admins write it.
        properties:
          spec:
            description: |-
              The limits of the teams in some namespaces. A field that is set replaces the key of the same name in the ConfigMap
              cdtarget-ports, and an empty list means none.
            properties:
              allowedCIDRs:
                description: Teams' addresses must lie inside these ranges. The single item "any" lifts the ConfigMap's limit.
                items:
                  maxLength: 300
                  pattern: "^(any|((25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])\\.){3}(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|[0-9A-Fa-f]*:[0-9A-Fa-f:.]+(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$"
                  type: string
                maxItems: 1000
                nullable: true
                type: array
              allowedHosts:
                description: The names and *.suffix patterns that teams may list in hosts.
                items:
                  maxLength: 300
                  pattern: "^(\\*\\.)?[^\\s*:/,;#]+$"
                  type: string
                maxItems: 1000
                nullable: true
                type: array
              allowedPresets:
                description: The presets that teams may list. The single item "any" allows all of them.
                items:
                  maxLength: 300
                  pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                  type: string
                maxItems: 1000
                nullable: true
                type: array
              allowedServices:
                description: |-
                  The Services that teams may list: NAMESPACE/NAME or NAMESPACE/*, with :PORT for one port only. A dot as the
                  namespace means the team's own namespace.
                items:
                  maxLength: 300
                  pattern: "^(\\.|[a-z0-9]([-a-z0-9]*[a-z0-9])?)/(\\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)(:[1-9][0-9]{0,4})?$"
                  type: string
                maxItems: 1000
                nullable: true
                type: array
              azureDevOpsCIDRs:
                description: The ranges that every agent may reach on TCP port 443.
                items:
                  maxLength: 300
                  pattern: "^(((25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])\\.){3}(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|[0-9A-Fa-f]*:[0-9A-Fa-f:.]+(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$"
                  type: string
                maxItems: 1000
                nullable: true
                type: array
              defaults:
                description: "Values for the fields that a target leaves out. They are not limits: a target's own value overrides them."
                nullable: true
                properties:
                  agentImage:
                    description: The image of the container named agent.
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
                  caCertRef:
                    description: A Secret with certificate authorities, in the namespace of the ConfigMap. Each target gets a copy.
                    nullable: true
                    type: string
                  imagePullSecrets:
                    description: Image pull Secrets, which must be in each team's own namespace. A target's imagePullSecrets are added to these.
                    items:
                      description: LocalObjectReference contains enough information to let you locate the referenced object inside the same namespace.
                      properties:
                        name:
                          description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                          type: string
                      type: object
                    type: array
                  podTemplate:
                    description: Merged into the agent pod, before the target's own podTemplate.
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
                  proxyRef:
                    description: A Secret with proxy settings, in the namespace of the ConfigMap. Each target gets a copy, which its team can read.
                    nullable: true
                    type: string
                type: object
              deniedCIDRs:
                description: |-
                  Teams' addresses must not overlap these ranges, and no grant opens them. They are added to the ConfigMap's
                  deniedCIDRs.
                items:
                  maxLength: 300
                  pattern: "^(((25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])\\.){3}(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|[0-9A-Fa-f]*:[0-9A-Fa-f:.]+(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$"
                  type: string
                maxItems: 1000
                nullable: true
                type: array
              entraAuthority:
                description: Where the operator signs teams' workload identities in, such as https://login.microsoftonline.com.
                nullable: true
                pattern: "^https?://[^\\s@?#,;*]+$"
                type: string
              hostGracePeriod:
                description: How long an address stays open after its host name stops resolving to it, such as 10m; up to 168h.
                nullable: true
                pattern: "^(0|([0-9]+[hms])+)$"
                type: string
              hostPolicy:
                description: |-
                  How host names are enforced: by the operator, which writes their addresses into NetworkPolicies, by Cilium, or
                  by paddock's gateway.
                enum:
                - addresses
                - cilium
                - gateway
                type: string
              internalZones:
                description: |-
                  Under the gateway or Cilium, the domains in which agents may look up any name, in addition to the cluster's
                  domain. The single item "any" leaves DNS open.
                items:
                  maxLength: 300
                  pattern: "^(\\*\\.)?[^\\s*:/,;#]+$"
                  type: string
                maxItems: 1000
                nullable: true
                type: array
              maxAgents:
                description: The most agents that all targets of one namespace run together.
                format: int32
                minimum: 0
                nullable: true
                type: integer
              minPrefixLengthIPv4:
                description: The widest IPv4 range that one entry may ask for.
                format: int32
                maximum: 32
                minimum: 0
                nullable: true
                type: integer
              minPrefixLengthIPv6:
                description: The widest IPv6 range that one entry may ask for.
                format: int32
                maximum: 128
                minimum: 0
                nullable: true
                type: integer
              namespaceSelector:
                description: The namespaces that this policy applies to; {} selects all. Use labels that teams cannot set.
                properties:
                  matchExpressions:
                    description: Label tests that must all pass.
                    items:
                      properties:
                        key:
                          description: The label's key.
                          type: string
                        operator:
                          description: How the label is tested.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: The values of In and NotIn.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn need values, and the other operators take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                    maxItems: 64
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that a namespace must have.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              platformEgress:
                description: "Destinations that every agent may reach, such as a proxy: ADDRESS:PORT, [IPV6]:PORT or NAME:PORT."
                items:
                  maxLength: 300
                  pattern: "^(microsoft-hosts|(\\[[0-9A-Fa-f:./]+\\](/[0-9]+)?|[^\\s:,;#]+):([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])(-([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?(/([Tt][Cc]|[Uu][Dd]|[Ss][Cc][Tt])[Pp])?)$"
                  type: string
                maxItems: 1000
                nullable: true
                type: array
              ports:
                description: |-
                  The ports on which agents may reach their team's addresses. 443 means TCP and UDP; 443/tcp and 8000-8100 work
                  too.
                items:
                  maximum: 65535
                  minimum: 1
                  pattern: "^([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])(-([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?(/([Tt][Cc]|[Uu][Dd]|[Ss][Cc][Tt])[Pp])?$"
                  x-kubernetes-int-or-string: true
                maxItems: 1000
                nullable: true
                type: array
              priority:
                description: |-
                  When several policies select a namespace, the one with the highest priority applies. If they tie, no new egress
                  is allowed in that namespace. Default: 0.
                format: int32
                nullable: true
                type: integer
              serverURLs:
                description: The URL prefixes that the operator itself may call with a team's token.
                items:
                  maxLength: 300
                  pattern: "^https?://[^\\s@?#,;]+$"
                  type: string
                maxItems: 1000
                nullable: true
                type: array
              unlistedEgress:
                description: "What agents may reach beyond the listed destinations: nothing, TCP port 443 of public addresses, or everything."
                enum:
                - deny
                - public-https
                - allow
                type: string
            required:
            - namespaceSelector
            type: object
          status:
            description: Whether the policy is valid, and where it applies.
            nullable: true
            properties:
              conditions:
                default: []
                description: Ready is true when the policy is valid and does not tie with another on priority.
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
              namespaces:
                default: 0
                description: How many namespaces it is in force in.
                format: int32
                type: integer
              observedGeneration:
                default: 0
                description: The generation that this status describes.
                format: int64
                type: integer
              targets:
                default: 0
                description: How many CDTargets are in those namespaces.
                format: int32
                type: integer
              targetsByNamespace:
                additionalProperties:
                  format: int32
                  type: integer
                default: {}
                description: The number of CDTargets in each of those namespaces that has any.
                type: object
            type: object
        required:
        - spec
        title: CDTargetPolicy
        type: object
    served: true
    storage: true
    subresources:
      status: {}
