# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: myapps.stable.example.com
spec:
  group: stable.example.com
  names:
    kind: MyApp
    plural: myapps
    shortNames:
    - ma
    singular: myapp
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".spec.replica"
      name: Desired
      type: integer
    - jsonPath: ".status.replica"
      name: Current
      type: integer
    - jsonPath: ".status.readyReplicas"
      name: Ready
      type: integer
    - jsonPath: ".spec.image"
      name: Image
      type: string
    - jsonPath: ".status.conditions[?(@.type=='Ready')].reason"
      name: Reason
      type: string
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Keeps a number of pods running one image and command.
        properties:
          metadata:
            properties:
              name:
                maxLength: 63
                type: string
            type: object
          spec:
            default:
              replica: 1
            description: The pods to run.
            properties:
              command:
                description: |-
                  Arguments for the image's entry point. They are split as a shell would split them, quotes included, and
                  nothing in them is expanded. Without any, the image runs as it is.
                nullable: true
                type: string
              image:
                description: The container image. Without one, no pod starts.
                nullable: true
                type: string
              podTemplate:
                description: |-
                  Merged into the pod, for example to set a security context, resources or probes. Containers, volumes and
                  variables merge by name; the app's container is named app.
                properties:
                  metadata:
                    description: Metadata of the pods.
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
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              replica:
                default: 1
                description: How many pods to run, from 0 to 10000. The default is 1.
                format: int64
                maximum: 10000
                minimum: 0
                type: integer
            type: object
          status:
            description: The state of the pods.
            nullable: true
            properties:
              command:
                description: The command that new pods get.
                nullable: true
                type: string
              conditions:
                description: Ready is true once exactly the wanted pods exist and are ready; otherwise it says why not.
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
              image:
                description: The image that new pods get.
                nullable: true
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                nullable: true
                type: integer
              readyReplicas:
                description: How many of them are ready.
                format: int64
                nullable: true
                type: integer
              replica:
                description: How many pods are running or starting.
                format: int64
                nullable: true
                type: integer
              selector:
                description: The label selector of the pods, for autoscalers.
                nullable: true
                type: string
              updatedReplicas:
                description: How many of them are made from the present spec.
                format: int64
                nullable: true
                type: integer
            type: object
        title: MyApp
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: ".status.selector"
        specReplicasPath: ".spec.replica"
        statusReplicasPath: ".status.replica"
      status: {}
