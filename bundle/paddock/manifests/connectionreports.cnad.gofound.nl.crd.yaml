# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: connectionreports.cnad.gofound.nl
spec:
  group: cnad.gofound.nl
  names:
    kind: ConnectionReport
    plural: connectionreports
    singular: connectionreport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".spec.entries[?(@.verdict==\"refused\")].name"
      name: First refused
      type: string
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The names that one CDTarget's agents reached or were refused. Only the gateway writes it.
        properties:
          spec:
            description: What the agents of the CDTarget with this name have tried to reach, added up over all replicas of the gateway.
            properties:
              dropped:
                default: 0
                description: How many entries were dropped to make room for newer ones.
                format: int64
                type: integer
              entries:
                default: []
                description: One entry for each combination of name, port and verdict, up to 500.
                items:
                  properties:
                    bytesReceived:
                      description: The bytes that the agents received, on the connections that have ended.
                      format: int64
                      type: integer
                    bytesSent:
                      description: The bytes that the agents sent, on the connections that have ended.
                      format: int64
                      type: integer
                    cause:
                      description: What allowed the latest connection, or why it was refused or failed.
                      type: string
                    count:
                      description: How many connections or lookups there were.
                      format: int64
                      type: integer
                    job:
                      description: The Azure DevOps request ID of that pod's job, if known.
                      nullable: true
                      type: string
                    lastSeen:
                      description: When the latest connection or lookup began.
                      format: date-time
                      type: string
                    name:
                      description: The host name. It is empty where the client named none.
                      type: string
                    pod:
                      description: The pod that made the latest connection or lookup.
                      type: string
                    port:
                      description: The TCP port; 0 for a lookup.
                      format: int32
                      type: integer
                    verdict:
                      description: |-
                        One of: allowed; learned, if only a grant with learn: true allowed the connection; refused; failed, if the host
                        was allowed but unreachable; or looked-up, for a DNS query for a name that is not listed.
                      enum:
                      - refused
                      - failed
                      - looked-up
                      - learned
                      - allowed
                      type: string
                  required:
                  - bytesReceived
                  - bytesSent
                  - cause
                  - count
                  - lastSeen
                  - name
                  - pod
                  - port
                  - verdict
                  type: object
                maxItems: 500
                type: array
            type: object
        required:
        - spec
        title: ConnectionReport
        type: object
    served: true
    storage: true
