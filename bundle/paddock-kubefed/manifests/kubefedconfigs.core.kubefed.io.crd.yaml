# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kubefedconfigs.core.kubefed.io
spec:
  group: core.kubefed.io
  names:
    kind: KubeFedConfig
    plural: kubefedconfigs
    singular: kubefedconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".spec.scope"
      name: Scope
      type: string
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The settings of the control plane in this namespace. It must be named kubefed.
        properties:
          spec:
            description: The settings of the control plane in this namespace.
            properties:
              clusterHealthCheck:
                default:
                  failureThreshold: 3
                  period: 10s
                  successThreshold: 1
                  timeout: 3s
                description: How members are probed.
                properties:
                  failureThreshold:
                    default: 3
                    description: How many probes in a row must fail before a ready cluster is unready. Default 3.
                    format: int64
                    type: integer
                  period:
                    default: 10s
                    description: The time between probes. Default 10s.
                    type: string
                  successThreshold:
                    default: 1
                    description: How many probes in a row must pass before an unready cluster is ready. Default 1.
                    format: int64
                    type: integer
                  timeout:
                    default: 3s
                    description: How long a probe may take. Default 3s.
                    type: string
                type: object
              controllerDuration:
                default:
                  availableDelay: 20s
                  cacheSyncTimeout: 5m0s
                  unavailableDelay: 1m0s
                description: How long controllers wait for clusters.
                properties:
                  availableDelay:
                    default: 20s
                    description: How long to wait after a cluster becomes ready before rescheduling replicas. Default 20s.
                    type: string
                  cacheSyncTimeout:
                    default: 5m0s
                    description: How long a member may take to list a kind before that is reported as a failure. Default 5m.
                    type: string
                  unavailableDelay:
                    default: 1m0s
                    description: How long to wait after a cluster becomes unready before rescheduling replicas. Default 60s.
                    type: string
                type: object
              featureGates:
                default:
                - configuration: Enabled
                  name: CrossClusterServiceDiscovery
                - configuration: Enabled
                  name: FederatedIngress
                - configuration: Enabled
                  name: PushReconciler
                - configuration: Disabled
                  name: RawResourceStatusCollection
                - configuration: Enabled
                  name: SchedulerPreferences
                description: Features to turn on or off. All but RawResourceStatusCollection are on by default.
                items:
                  properties:
                    configuration:
                      description: Enabled or Disabled.
                      type: string
                    name:
                      description: |-
                        CrossClusterServiceDiscovery, FederatedIngress, PushReconciler, RawResourceStatusCollection or
                        SchedulerPreferences.
                      type: string
                  required:
                  - configuration
                  - name
                  type: object
                type: array
              leaderElect:
                default:
                  leaseDuration: 15s
                  renewDeadline: 10s
                  resourceLock: configmaps
                  retryPeriod: 5s
                description: How the control plane's replicas elect a leader.
                properties:
                  leaseDuration:
                    default: 15s
                    description: How long the other replicas wait before they replace a leader that has stopped renewing its lease. Default 15s.
                    type: string
                  renewDeadline:
                    default: 10s
                    description: How long a leader tries to renew its lease before it steps down. Default 10s.
                    type: string
                  resourceLock:
                    default: configmaps
                    description: "configmaps or endpoints. Accepted for compatibility: the lock is always a Lease."
                    type: string
                  retryPeriod:
                    default: 5s
                    description: The pause between attempts to take or renew the lease. Default 5s.
                    type: string
                type: object
              scope:
                description: Cluster to federate every namespace, or Namespaced to federate only this one. It cannot be changed.
                type: string
              statusController:
                default:
                  maxConcurrentReconciles: 1
                description: How members' status is collected.
                properties:
                  maxConcurrentReconciles:
                    default: 1
                    description: How many objects have their status collected at once. Default 1.
                    format: int64
                    type: integer
                type: object
              syncController:
                default:
                  adoptResources: Enabled
                  maxConcurrentReconciles: 1
                description: How objects are propagated.
                properties:
                  adoptResources:
                    default: Enabled
                    description: |-
                      Whether to adopt and overwrite an object of the same name that already exists in a member: Enabled (the default)
                      or Disabled.
                    type: string
                  maxConcurrentReconciles:
                    default: 1
                    description: How many objects of one type are reconciled at once. A reconcile never waits for writes to members. Default 1.
                    format: int64
                    type: integer
                type: object
            required:
            - scope
            type: object
        required:
        - spec
        title: KubeFedConfig
        type: object
    served: true
    storage: true
