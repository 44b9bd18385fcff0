# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: servicednsrecords.multiclusterdns.kubefed.io
spec:
  group: multiclusterdns.kubefed.io
  names:
    kind: ServiceDNSRecord
    plural: servicednsrecords
    singular: servicednsrecord
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".status.domain"
      name: Domain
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
        description: Publishes the load balancers of the federated Service of the same name, under global, region and zone names.
        properties:
          spec:
            properties:
              allowServiceWithoutEndpoints:
                default: false
                description: Whether a cluster is published even while the Service has no ready endpoint there. False by default.
                type: boolean
              dnsPrefix:
                description: Adds `<dnsPrefix>.<domain>` as an alias of the global name.
                type: string
              domainRef:
                description: The name of a Domain in the control plane's namespace.
                type: string
              externalName:
                description: Replaces the Service's name in every DNS name.
                type: string
              recordTTL:
                description: The records' time to live, in seconds. 180 when absent or 0.
                format: int64
                nullable: true
                type: integer
            required:
            - domainRef
            type: object
          status:
            nullable: true
            properties:
              conditions:
                description: "`Ready` is true while the DNSEndpoint is current and holds at least one address."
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
              dns:
                description: Each cluster's load balancer, zones and region.
                items:
                  properties:
                    cluster:
                      description: The name of the KubeFedCluster.
                      type: string
                    loadBalancer:
                      default: {}
                      description: The load balancer that is published. Empty while the cluster is not ready or has no ready endpoint.
                      properties:
                        ingress:
                          description: The load balancer's entry points.
                          items:
                            properties:
                              hostname:
                                description: The entry point's host name, which is resolved if there is no IP address.
                                nullable: true
                                type: string
                              ip:
                                description: The entry point's IP address.
                                nullable: true
                                type: string
                            type: object
                          type: array
                      type: object
                    region:
                      description: The cluster's region.
                      nullable: true
                      type: string
                    zones:
                      description: The cluster's zones.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              domain:
                description: The zone under which a Service is published.
                nullable: true
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: ServiceDNSRecord
        type: object
    served: true
    storage: true
    subresources:
      status: {}
