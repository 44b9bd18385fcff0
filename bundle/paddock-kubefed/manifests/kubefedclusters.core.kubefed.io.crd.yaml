# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kubefedclusters.core.kubefed.io
spec:
  group: core.kubefed.io
  names:
    kind: KubeFedCluster
    plural: kubefedclusters
    shortNames:
    - kfc
    singular: kubefedcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    - jsonPath: ".status.conditions[?(@.type=='Ready')].status"
      name: Ready
      type: string
    - jsonPath: ".status.kubernetesVersion"
      name: Kubernetes-Version
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A member of the federation. kubefedctl join creates one.
        properties:
          spec:
            description: How to reach a member cluster.
            properties:
              apiEndpoint:
                description: "The member's API server: a URL, or host[:port] for HTTPS."
                type: string
              caBundle:
                description: "The PEM certificates that the member's serving certificate must chain to. Default: the system's."
                format: byte
                nullable: true
                type: string
              disabledTLSValidations:
                description: "Checks to skip on the member's certificate: SubjectName, ValidityPeriod, or * alone for all of them."
                items:
                  type: string
                type: array
              proxyURL:
                description: An http, https or socks5 proxy to reach the member through.
                nullable: true
                type: string
              secretRef:
                description: The Secret in this namespace whose key `token` is the bearer token for the member.
                properties:
                  name:
                    description: The Secret's name.
                    type: string
                required:
                - name
                type: object
            required:
            - apiEndpoint
            - secretRef
            type: object
          status:
            description: What the last probes found.
            nullable: true
            properties:
              conditions:
                default: []
                description: Ready is always present. Offline or ConfigMalformed is added while the member is not ready.
                items:
                  properties:
                    lastProbeTime:
                      description: The time of the probe that last changed this condition. Probes that change nothing are not recorded.
                      format: date-time
                      type: string
                    lastTransitionTime:
                      description: When the condition last changed its status.
                      format: date-time
                      nullable: true
                      type: string
                    message:
                      description: A human-readable description of the cause.
                      nullable: true
                      type: string
                    reason:
                      description: The cause, in one word.
                      nullable: true
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: Ready, Offline or ConfigMalformed.
                      type: string
                  required:
                  - lastProbeTime
                  - status
                  - type
                  type: object
                type: array
              kubernetesVersion:
                description: The version of the member's API server.
                nullable: true
                type: string
              region:
                description: The region of the member's nodes. A value set by hand is kept if no node has a region label.
                nullable: true
                type: string
              tokenSource:
                description: |-
                  Set after kubefedctl rotate: the name of the Secret in the member whose token the control plane has
                  authenticated with.
                nullable: true
                type: string
              zones:
                description: The zones of the member's nodes. A value set by hand is kept if no node has a zone label.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        title: KubeFedCluster
        type: object
    served: true
    storage: true
    subresources:
      status: {}
