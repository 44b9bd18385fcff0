# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: propagatedversions.core.kubefed.io
spec:
  group: core.kubefed.io
  names:
    kind: PropagatedVersion
    plural: propagatedversions
    singular: propagatedversion
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: What was last written to each member for one federated object.
        properties:
          status:
            description: The versions that let the control plane skip a write.
            nullable: true
            properties:
              clusterVersions:
                description: The version of each member's copy.
                items:
                  properties:
                    clusterName:
                      description: The member's name.
                      type: string
                    health:
                      description: Healthy, Progressing or Failed, for a kind that reports its health.
                      nullable: true
                      type: string
                    healthMessage:
                      description: Why the copy is not Healthy.
                      nullable: true
                      type: string
                    spentRun:
                      description: "For a Job that must not run again: a digest of its pod template."
                      nullable: true
                      type: string
                    version:
                      description: gen:GENERATION, or rv:RESOURCE_VERSION for a kind without generations. Empty while the copy is out of date.
                      type: string
                    warning:
                      description: "Warnings from the last write: those that the member returned, and any template values that were not applied."
                      nullable: true
                      type: string
                  required:
                  - clusterName
                  - version
                  type: object
                type: array
              overridesVersion:
                description: The MD5 digest of the overrides.
                type: string
              templateVersion:
                description: The MD5 digest of the template.
                type: string
            required:
            - overridesVersion
            - templateVersion
            type: object
        title: PropagatedVersion
        type: object
    served: true
    storage: true
    subresources:
      status: {}
