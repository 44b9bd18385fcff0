# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: federatedservicestatuses.core.kubefed.io
spec:
  group: core.kubefed.io
  names:
    kind: FederatedServiceStatus
    plural: federatedservicestatuses
    singular: federatedservicestatus
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The status of a FederatedService's copy in each ready member.
        properties:
          clusterStatus:
            description: One entry for each ready member, in the order of their names.
            items:
              properties:
                clusterName:
                  description: The member's name.
                  type: string
                status:
                  description: The Service's status there; empty when the member has no copy.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              required:
              - clusterName
              - status
              type: object
            type: array
        title: FederatedServiceStatus
        type: object
    served: true
    storage: true
