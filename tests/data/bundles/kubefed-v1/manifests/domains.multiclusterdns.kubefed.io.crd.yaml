# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: domains.multiclusterdns.kubefed.io
spec:
  group: multiclusterdns.kubefed.io
  names:
    kind: Domain
    plural: domains
    singular: domain
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".domain"
      name: Domain
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A DNS zone under which Services are published. It lives in the control plane's namespace.
        properties:
          domain:
            description: The zone's name, such as example.com.
            type: string
          nameServer:
            description: The zone's authoritative name server. It is a note for people and other tools; no record depends on it.
            nullable: true
            type: string
        required:
        - domain
        title: Domain
        type: object
    served: true
    storage: true
