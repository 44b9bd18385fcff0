# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: federatedtypeconfigs.core.kubefed.io
spec:
  group: core.kubefed.io
  names:
    kind: FederatedTypeConfig
    plural: federatedtypeconfigs
    shortNames:
    - ftc
    singular: federatedtypeconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".status.propagationController"
      name: Propagation
      type: string
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Turns on propagation of one kind. kubefedctl enable creates one.
        properties:
          spec:
            description: Which kind is propagated, and from which federated kind.
            properties:
              federatedType:
                description: The kind in the host that holds the template, placement and overrides.
                properties:
                  group:
                    description: The API group; empty for the core group.
                    type: string
                  kind:
                    description: The kind, such as Deployment.
                    type: string
                  pluralName:
                    description: The lowercase plural, such as deployments.
                    type: string
                  scope:
                    description: Cluster or Namespaced.
                    type: string
                  version:
                    description: The API version, such as v1.
                    type: string
                required:
                - kind
                - pluralName
                - scope
                - version
                type: object
              propagation:
                description: Enabled or Disabled. Disabling leaves the copies in members as they are.
                type: string
              statusCollection:
                description: Enabled to collect the status of the copies. Default Disabled.
                nullable: true
                type: string
              statusType:
                description: The kind that members' status is collected into. Only Services have one.
                nullable: true
                properties:
                  group:
                    description: The API group; empty for the core group.
                    type: string
                  kind:
                    description: The kind, such as Deployment.
                    type: string
                  pluralName:
                    description: The lowercase plural, such as deployments.
                    type: string
                  scope:
                    description: Cluster or Namespaced.
                    type: string
                  version:
                    description: The API version, such as v1.
                    type: string
                required:
                - kind
                - pluralName
                - scope
                - version
                type: object
              targetType:
                description: The kind that is written to members.
                properties:
                  group:
                    description: The API group; empty for the core group.
                    type: string
                  kind:
                    description: The kind, such as Deployment.
                    type: string
                  pluralName:
                    description: The lowercase plural, such as deployments.
                    type: string
                  scope:
                    description: Cluster or Namespaced.
                    type: string
                  version:
                    description: The API version, such as v1.
                    type: string
                required:
                - kind
                - pluralName
                - scope
                - version
                type: object
            required:
            - federatedType
            - propagation
            - targetType
            type: object
          status:
            description: Which of the type's controllers run.
            nullable: true
            properties:
              message:
                description: Why the type is not being propagated although it is enabled.
                nullable: true
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              propagationController:
                description: Running or NotRunning.
                type: string
              statusController:
                description: Running or NotRunning.
                nullable: true
                type: string
            required:
            - observedGeneration
            - propagationController
            type: object
        required:
        - spec
        title: FederatedTypeConfig
        type: object
    served: true
    storage: true
    subresources:
      status: {}
