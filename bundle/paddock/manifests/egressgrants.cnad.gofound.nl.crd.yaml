# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: egressgrants.cnad.gofound.nl
spec:
  group: cnad.gofound.nl
  names:
    kind: EgressGrant
    plural: egressgrants
    singular: egressgrant
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".spec.namespace"
      name: Team
      type: string
    - jsonPath: ".spec.target"
      name: Target
      type: string
    - jsonPath: ".spec.to"
      name: To
      type: string
    - jsonPath: ".spec.learn"
      name: Learn
      type: boolean
    - jsonPath: ".spec.expires"
      name: Expires
      type: string
    - jsonPath: ".status.conditions[?(@.type==\"Active\")].reason"
      name: State
      type: string
    - jsonPath: ".spec.reason"
      name: Reason
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Opens destinations to one team's agents until it expires. Only admins write it.
        properties:
          spec:
            description: What is opened, for whom, until when and why.
            properties:
              expires:
                description: When the grant expires, such as 2030-01-31T18:00:00Z.
                format: date-time
                type: string
              learn:
                description: |-
                  Opens HTTP and HTTPS to every public host, so that `paddock suggest` can list the hosts that a pipeline needs.
                  It needs hostPolicy: gateway. Default: false.
                nullable: true
                type: boolean
              namespace:
                description: The team's namespace.
                maxLength: 63
                pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                type: string
              reason:
                description: Why it was granted, such as a ticket's number. It is for auditors.
                maxLength: 1024
                minLength: 1
                type: string
              target:
                description: "One CDTarget in that namespace. Default: all of them."
                maxLength: 253
                nullable: true
                pattern: "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"
                type: string
              to:
                description: ADDRESS:PORT, [IPV6]:PORT or NAME:PORT, as in platformEgress; up to 100. The deniedCIDRs stay closed.
                items:
                  maxLength: 300
                  pattern: "^(microsoft-hosts|(\\[[0-9A-Fa-f:./]+\\](/[0-9]+)?|[^\\s:,;#]+):([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])(-([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?(/([Tt][Cc]|[Uu][Dd]|[Ss][Cc][Tt])[Pp])?)$"
                  type: string
                maxItems: 100
                type: array
            required:
            - expires
            - namespace
            - reason
            type: object
            x-kubernetes-validations:
            - fieldPath: ".to"
              message: "list at least one destination in to, or set learn: true"
              rule: (has(self.to) && size(self.to) > 0) || (has(self.learn) && self.learn)
          status:
            description: Whether the grant is in force.
            nullable: true
            properties:
              conditions:
                default: []
                description: Active is true while the grant opens something for a target.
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
              observedGeneration:
                default: 0
                description: The generation that this status describes.
                format: int64
                type: integer
              targets:
                default: 0
                description: How many CDTargets the grant applies to.
                format: int32
                type: integer
            type: object
        required:
        - spec
        title: EgressGrant
        type: object
    served: true
    storage: true
    subresources:
      status: {}
