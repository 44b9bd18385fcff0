# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dnsendpoints.multiclusterdns.kubefed.io
spec:
  group: multiclusterdns.kubefed.io
  names:
    kind: DNSEndpoint
    plural: dnsendpoints
    singular: dnsendpoint
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DNS records for external-dns to publish, written for a ServiceDNSRecord or an IngressDNSRecord.
        properties:
          spec:
            properties:
              endpoints:
                description: The records, sorted by name and type.
                items:
                  properties:
                    dnsName:
                      description: The record's name.
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels that external-dns keeps with the record.
                      type: object
                    recordTTL:
                      description: The time to live, in seconds.
                      format: int64
                      nullable: true
                      type: integer
                    recordType:
                      description: A, AAAA or CNAME.
                      type: string
                    targets:
                      description: Addresses, or for a CNAME one name.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
            type: object
          status:
            nullable: true
            properties:
              observedGeneration:
                description: The generation that external-dns has published.
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: DNSEndpoint
        type: object
    served: true
    storage: true
    subresources:
      status: {}
