# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: replicaschedulingpreferences.scheduling.kubefed.io
spec:
  group: scheduling.kubefed.io
  names:
    kind: ReplicaSchedulingPreference
    plural: replicaschedulingpreferences
    shortNames:
    - rsp
    singular: replicaschedulingpreference
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".spec.totalReplicas"
      name: Total
      type: integer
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
        description: Spreads the replicas of the FederatedDeployment or FederatedReplicaSet of the same name over the ready clusters.
        properties:
          spec:
            description: Spreads the replicas of the FederatedDeployment or FederatedReplicaSet of the same name over the ready clusters.
            properties:
              clusters:
                additionalProperties:
                  properties:
                    maxReplicas:
                      description: The most replicas that the cluster gets. No limit by default.
                      format: int64
                      minimum: 0
                      nullable: true
                      type: integer
                    minReplicas:
                      default: 0
                      description: Replicas that the cluster gets before any are shared by weight. 0 by default.
                      format: int64
                      minimum: 0
                      type: integer
                    weight:
                      default: 0
                      description: The cluster's share of the remaining replicas, relative to the other clusters' weights. 0 by default.
                      format: int64
                      minimum: 0
                      type: integer
                  type: object
                description: |-
                  Preferences by cluster name. `*` applies to every cluster that is not named, and a cluster that no entry applies
                  to gets no replicas. If there are no entries at all, every cluster has the same weight.
                type: object
              intersectWithClusterSelector:
                default: false
                description: Whether only clusters that match the workload's `placement.clusterSelector` take replicas. False by default.
                type: boolean
              rebalance:
                default: false
                description: Whether running replicas are moved to match the weights. By default they stay where they are.
                type: boolean
              targetKind:
                description: "The kind of the workload: FederatedDeployment or FederatedReplicaSet."
                type: string
              totalReplicas:
                description: The number of replicas in all clusters together. It replaces the number in the workload's template.
                format: int32
                minimum: 0
                type: integer
            required:
            - targetKind
            - totalReplicas
            type: object
          status:
            nullable: true
            properties:
              clusters:
                description: The schedule last written to the workload.
                items:
                  properties:
                    capacity:
                      description: How many replicas fit. Present only while the cluster is known to be full.
                      format: int64
                      nullable: true
                      type: integer
                    name:
                      description: The name of the KubeFedCluster.
                      type: string
                    replicas:
                      description: The number of replicas assigned to the cluster, including any that are pending there for lack of capacity.
                      format: int64
                      type: integer
                  required:
                  - name
                  - replicas
                  type: object
                type: array
              conditions:
                description: "`Ready` is true while every replica has a cluster."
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
              handover:
                description: |-
                  True from when a member is cordoned until replicas have finished moving after it is uncordoned. During that
                  time, replicas leave a cluster only once their replacements are ready.
                type: boolean
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: ReplicaSchedulingPreference
        type: object
    served: true
    storage: true
    subresources:
      status: {}
