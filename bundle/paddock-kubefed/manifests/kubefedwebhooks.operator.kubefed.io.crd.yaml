# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kubefedwebhooks.operator.kubefed.io
spec:
  group: operator.kubefed.io
  names:
    kind: KubeFedWebHook
    plural: kubefedwebhooks
    singular: kubefedwebhook
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".status.scope"
      name: Scope
      type: string
    - jsonPath: ".status.version"
      name: Version
      type: string
    - jsonPath: ".status.conditions[?(@.type=='Ready')].status"
      name: Ready
      type: string
    - jsonPath: ".status.conditions[?(@.type=='Ready')].reason"
      name: Reason
      type: string
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Installs KubeFed's admission webhook in its namespace.
        properties:
          spec:
            description: The webhook's settings. They may be empty, null or absent.
            nullable: true
            properties:
              scope:
                description: |-
                  Cluster to validate objects in every namespace, or Namespaced to validate only those in this one. The default is
                  the scope of the KubeFed in this namespace, or Cluster if there has never been one.
                enum:
                - Cluster
                - Namespaced
                type: string
            type: object
          status:
            description: The state and scope of the installation.
            nullable: true
            properties:
              conditions:
                description: Ready is true once the installed pods are available; otherwise it says why not.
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
                description: The generation that this status describes.
                format: int64
                nullable: true
                type: integer
              scope:
                description: The scope that was granted. It is absent while the operator refuses the installation.
                nullable: true
                type: string
              version:
                description: The version of paddock that is installed.
                nullable: true
                type: string
            type: object
        title: KubeFedWebHook
        type: object
    served: true
    storage: true
    subresources:
      status: {}
