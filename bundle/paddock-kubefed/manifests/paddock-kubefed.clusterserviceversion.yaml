# Written by paddock-bundle generate. Edit the manifests or the package file instead.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    alm-examples: |-
      [
        {
          "apiVersion": "core.kubefed.io/v1beta1",
          "kind": "KubeFedConfig",
          "metadata": {
            "name": "kubefed"
          },
          "spec": {
            "clusterHealthCheck": {
              "failureThreshold": 3,
              "period": "10s"
            },
            "featureGates": [
              {
                "configuration": "Enabled",
                "name": "RawResourceStatusCollection"
              }
            ],
            "scope": "Cluster"
          }
        },
        {
          "apiVersion": "core.kubefed.io/v1beta1",
          "kind": "KubeFedCluster",
          "metadata": {
            "labels": {
              "environment": "production"
            },
            "name": "east"
          },
          "spec": {
            "apiEndpoint": "https://east.example.com:6443",
            "secretRef": {
              "name": "east-token"
            }
          }
        },
        {
          "apiVersion": "core.kubefed.io/v1beta1",
          "kind": "FederatedTypeConfig",
          "metadata": {
            "name": "services"
          },
          "spec": {
            "federatedType": {
              "group": "types.kubefed.io",
              "kind": "FederatedService",
              "pluralName": "federatedservices",
              "scope": "Namespaced",
              "version": "v1beta1"
            },
            "propagation": "Enabled",
            "statusCollection": "Enabled",
            "statusType": {
              "group": "core.kubefed.io",
              "kind": "FederatedServiceStatus",
              "pluralName": "federatedservicestatuses",
              "scope": "Namespaced",
              "version": "v1alpha1"
            },
            "targetType": {
              "kind": "Service",
              "pluralName": "services",
              "scope": "Namespaced",
              "version": "v1"
            }
          }
        },
        {
          "apiVersion": "multiclusterdns.kubefed.io/v1alpha1",
          "domain": "example.com",
          "kind": "Domain",
          "metadata": {
            "name": "public"
          }
        },
        {
          "apiVersion": "multiclusterdns.kubefed.io/v1alpha1",
          "kind": "ServiceDNSRecord",
          "metadata": {
            "name": "web"
          },
          "spec": {
            "domainRef": "public",
            "recordTTL": 60
          }
        },
        {
          "apiVersion": "multiclusterdns.kubefed.io/v1alpha1",
          "kind": "IngressDNSRecord",
          "metadata": {
            "name": "web"
          },
          "spec": {
            "hosts": [
              "shop.example.com"
            ]
          }
        },
        {
          "apiVersion": "operator.kubefed.io/v1alpha1",
          "kind": "KubeFedWebHook",
          "metadata": {
            "labels": {
              "app.kubernetes.io/component": "installation"
            },
            "name": "kubefed"
          },
          "spec": {}
        },
        {
          "apiVersion": "operator.kubefed.io/v1alpha1",
          "kind": "KubeFed",
          "metadata": {
            "labels": {
              "app.kubernetes.io/component": "installation"
            },
            "name": "kubefed"
          },
          "spec": {
            "scope": "Cluster"
          }
        },
        {
          "apiVersion": "scheduling.kubefed.io/v1alpha1",
          "kind": "ReplicaSchedulingPreference",
          "metadata": {
            "name": "web"
          },
          "spec": {
            "clusters": {
              "east": {
                "weight": 2
              },
              "west": {
                "weight": 3
              }
            },
            "rebalance": true,
            "targetKind": "FederatedDeployment",
            "totalReplicas": 10
          }
        },
        {
          "apiVersion": "multiclusterdns.kubefed.io/v1alpha1",
          "kind": "DNSEndpoint",
          "metadata": {
            "name": "ingress-web"
          },
          "spec": {
            "endpoints": [
              {
                "dnsName": "shop.example.com",
                "recordTTL": 180,
                "recordType": "A",
                "targets": [
                  "192.0.2.1",
                  "198.51.100.1"
                ]
              }
            ]
          }
        },
        {
          "apiVersion": "core.kubefed.io/v1alpha1",
          "clusterStatus": [
            {
              "clusterName": "east",
              "status": {
                "loadBalancer": {
                  "ingress": [
                    {
                      "ip": "192.0.2.1"
                    }
                  ]
                }
              }
            }
          ],
          "kind": "FederatedServiceStatus",
          "metadata": {
            "name": "web"
          }
        },
        {
          "apiVersion": "core.kubefed.io/v1alpha1",
          "kind": "PropagatedVersion",
          "metadata": {
            "name": "deployment-web"
          },
          "status": {
            "clusterVersions": [
              {
                "clusterName": "east",
                "version": "gen:3"
              }
            ],
            "overridesVersion": "7d793037a0760186574b0282f2f435e7",
            "templateVersion": "5d41402abc4b2a76b9719d911017c592"
          }
        },
        {
          "apiVersion": "core.kubefed.io/v1alpha1",
          "kind": "ClusterPropagatedVersion",
          "metadata": {
            "name": "clusterrole-viewer"
          },
          "status": {
            "clusterVersions": [
              {
                "clusterName": "east",
                "version": "rv:1042"
              }
            ],
            "overridesVersion": "7d793037a0760186574b0282f2f435e7",
            "templateVersion": "5d41402abc4b2a76b9719d911017c592"
          }
        }
      ]
    capabilities: Seamless Upgrades
    categories: Integration & Delivery, Networking
    containerImage: paddock:0.1.0
    description: Keeps objects of any kind in several Kubernetes clusters, with KubeFed's API
    olm.skipRange: "<0.1.0"
  name: paddock-kubefed.v0.1.0
spec:
  customresourcedefinitions:
    owned:
    - description: What was last written to each member for one cluster-scoped federated object.
      displayName: Cluster Propagated Version
      kind: ClusterPropagatedVersion
      name: clusterpropagatedversions.core.kubefed.io
      statusDescriptors:
      - description: The version of each member's copy.
        displayName: Cluster Versions
        path: clusterVersions
      - description: The MD5 digest of the overrides.
        displayName: Overrides Version
        path: overridesVersion
      - description: The MD5 digest of the template.
        displayName: Template Version
        path: templateVersion
      version: v1alpha1
    - description: DNS records for external-dns to publish, written for a ServiceDNSRecord or an IngressDNSRecord.
      displayName: DNS Endpoint
      kind: DNSEndpoint
      name: dnsendpoints.multiclusterdns.kubefed.io
      specDescriptors:
      - description: The records, sorted by name and type.
        displayName: Endpoints
        path: endpoints
      statusDescriptors:
      - description: The generation that external-dns has published.
        displayName: Observed Generation
        path: observedGeneration
      version: v1alpha1
    - description: A DNS zone under which Services are published. It lives in the control plane's namespace.
      displayName: Domain
      kind: Domain
      name: domains.multiclusterdns.kubefed.io
      resources:
      - kind: DNSEndpoint
        name: ""
        version: v1alpha1
      version: v1alpha1
    - description: The status of a FederatedService's copy in each ready member.
      displayName: Federated Service Status
      kind: FederatedServiceStatus
      name: federatedservicestatuses.core.kubefed.io
      version: v1alpha1
    - description: Turns on propagation of one kind. kubefedctl enable creates one.
      displayName: Federated Type Config
      kind: FederatedTypeConfig
      name: federatedtypeconfigs.core.kubefed.io
      resources:
      - kind: PropagatedVersion
        name: ""
        version: v1alpha1
      - kind: ClusterPropagatedVersion
        name: ""
        version: v1alpha1
      - kind: FederatedServiceStatus
        name: ""
        version: v1alpha1
      specDescriptors:
      - description: The kind in the host that holds the template, placement and overrides.
        displayName: Federated Type
        path: federatedType
      - description: The API group; empty for the core group.
        displayName: Group
        path: federatedType.group
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The kind, such as Deployment.
        displayName: Kind
        path: federatedType.kind
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The lowercase plural, such as deployments.
        displayName: Plural Name
        path: federatedType.pluralName
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Cluster or Namespaced.
        displayName: Scope
        path: federatedType.scope
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The API version, such as v1.
        displayName: Version
        path: federatedType.version
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Enabled or Disabled. Disabling leaves the copies in members as they are.
        displayName: Propagation
        path: propagation
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Enabled
        - urn:alm:descriptor:com.tectonic.ui:select:Disabled
      - description: Enabled to collect the status of the copies. Default Disabled.
        displayName: Status Collection
        path: statusCollection
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Enabled
        - urn:alm:descriptor:com.tectonic.ui:select:Disabled
      - description: The kind that members' status is collected into. Only Services have one.
        displayName: Status Type
        path: statusType
      - description: The API group; empty for the core group.
        displayName: Group
        path: statusType.group
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The kind, such as Deployment.
        displayName: Kind
        path: statusType.kind
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The lowercase plural, such as deployments.
        displayName: Plural Name
        path: statusType.pluralName
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Cluster or Namespaced.
        displayName: Scope
        path: statusType.scope
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The API version, such as v1.
        displayName: Version
        path: statusType.version
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The kind that is written to members.
        displayName: Target Type
        path: targetType
      - description: The API group; empty for the core group.
        displayName: Group
        path: targetType.group
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The kind, such as Deployment.
        displayName: Kind
        path: targetType.kind
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The lowercase plural, such as deployments.
        displayName: Plural Name
        path: targetType.pluralName
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Cluster or Namespaced.
        displayName: Scope
        path: targetType.scope
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The API version, such as v1.
        displayName: Version
        path: targetType.version
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      statusDescriptors:
      - description: Why the type is not being propagated although it is enabled.
        displayName: Message
        path: message
      - description: The generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
      - description: Running or NotRunning.
        displayName: Propagation Controller
        path: propagationController
      - description: Running or NotRunning.
        displayName: Status Controller
        path: statusController
      version: v1beta1
    - description: Points host names at the load balancers of the federated Ingress of the same name, in all clusters.
      displayName: Ingress DNS Record
      kind: IngressDNSRecord
      name: ingressdnsrecords.multiclusterdns.kubefed.io
      resources:
      - kind: DNSEndpoint
        name: ""
        version: v1alpha1
      specDescriptors:
      - description: The host names to publish, such as shop.example.com or *.example.com.
        displayName: Hosts
        path: hosts
      - description: The records' time to live, in seconds. 180 when absent or 0.
        displayName: Record TTL
        path: recordTTL
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      statusDescriptors:
      - description: "`Ready` is true while the DNSEndpoint is current and holds at least one address."
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: Each cluster's load balancer, zones and region.
        displayName: Dns
        path: dns
      - description: The zone under which a Service is published.
        displayName: Domain
        path: domain
      - description: The generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
      version: v1alpha1
    - description: A member of the federation. kubefedctl join creates one.
      displayName: KubeFed Cluster
      kind: KubeFedCluster
      name: kubefedclusters.core.kubefed.io
      resources:
      - kind: Secret
        name: ""
        version: v1
      specDescriptors:
      - description: "The member's API server: a URL, or host[:port] for HTTPS."
        displayName: Api Endpoint
        path: apiEndpoint
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: "The PEM certificates that the member's serving certificate must chain to. Default: the system's."
        displayName: Ca Bundle
        path: caBundle
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: "Checks to skip on the member's certificate: SubjectName, ValidityPeriod, or * alone for all of them."
        displayName: Disabled TLSValidations
        path: disabledTLSValidations
      - description: An http, https or socks5 proxy to reach the member through.
        displayName: Proxy URL
        path: proxyURL
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The Secret in this namespace whose key `token` is the bearer token for the member.
        displayName: Secret Ref
        path: secretRef
      - description: The Secret's name.
        displayName: Token Secret
        path: secretRef.name
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes:Secret
      statusDescriptors:
      - description: Ready is always present. Offline or ConfigMalformed is added while the member is not ready.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: The version of the member's API server.
        displayName: Kubernetes Version
        path: kubernetesVersion
      - description: The region of the member's nodes. A value set by hand is kept if no node has a region label.
        displayName: Region
        path: region
      - description: |-
          Set after kubefedctl rotate: the name of the Secret in the member whose token the control plane has
          authenticated with.
        displayName: Token Source
        path: tokenSource
      - description: The zones of the member's nodes. A value set by hand is kept if no node has a zone label.
        displayName: Zones
        path: zones
      version: v1beta1
    - description: The settings of the control plane in this namespace. It must be named kubefed.
      displayName: KubeFed Config
      kind: KubeFedConfig
      name: kubefedconfigs.core.kubefed.io
      resources:
      - kind: Deployment
        name: kubefed-controller-manager
        version: v1
      specDescriptors:
      - description: How members are probed.
        displayName: Cluster Health Check
        path: clusterHealthCheck
      - description: How many probes in a row must fail before a ready cluster is unready. Default 3.
        displayName: Failure Threshold
        path: clusterHealthCheck.failureThreshold
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: The time between probes. Default 10s.
        displayName: Period
        path: clusterHealthCheck.period
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: How many probes in a row must pass before an unready cluster is ready. Default 1.
        displayName: Success Threshold
        path: clusterHealthCheck.successThreshold
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: How long a probe may take. Default 3s.
        displayName: Timeout
        path: clusterHealthCheck.timeout
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: How long controllers wait for clusters.
        displayName: Controller Duration
        path: controllerDuration
      - description: How long to wait after a cluster becomes ready before rescheduling replicas. Default 20s.
        displayName: Available Delay
        path: controllerDuration.availableDelay
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: How long a member may take to list a kind before that is reported as a failure. Default 5m.
        displayName: Cache Sync Timeout
        path: controllerDuration.cacheSyncTimeout
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: How long to wait after a cluster becomes unready before rescheduling replicas. Default 60s.
        displayName: Unavailable Delay
        path: controllerDuration.unavailableDelay
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Features to turn on or off. All but RawResourceStatusCollection are on by default.
        displayName: Feature Gates
        path: featureGates
      - description: How the control plane's replicas elect a leader.
        displayName: Leader Elect
        path: leaderElect
      - description: How long the other replicas wait before they replace a leader that has stopped renewing its lease. Default 15s.
        displayName: Lease Duration
        path: leaderElect.leaseDuration
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: How long a leader tries to renew its lease before it steps down. Default 10s.
        displayName: Renew Deadline
        path: leaderElect.renewDeadline
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: "configmaps or endpoints. Accepted for compatibility: the lock is always a Lease."
        displayName: Resource Lock
        path: leaderElect.resourceLock
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The pause between attempts to take or renew the lease. Default 5s.
        displayName: Retry Period
        path: leaderElect.retryPeriod
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Cluster to federate every namespace, or Namespaced to federate only this one. It cannot be changed.
        displayName: Scope
        path: scope
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Cluster
        - urn:alm:descriptor:com.tectonic.ui:select:Namespaced
      - description: How members' status is collected.
        displayName: Status Controller
        path: statusController
      - description: How many objects have their status collected at once. Default 1.
        displayName: Max Concurrent Reconciles
        path: statusController.maxConcurrentReconciles
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: How objects are propagated.
        displayName: Sync Controller
        path: syncController
      - description: |-
          Whether to adopt and overwrite an object of the same name that already exists in a member: Enabled (the default)
          or Disabled.
        displayName: Adopt Resources
        path: syncController.adoptResources
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: How many objects of one type are reconciled at once. A reconcile never waits for writes to members. Default 1.
        displayName: Max Concurrent Reconciles
        path: syncController.maxConcurrentReconciles
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      version: v1beta1
    - description: Installs a KubeFed control plane in its namespace.
      displayName: KubeFed
      kind: KubeFed
      name: kubefeds.operator.kubefed.io
      resources:
      - kind: Deployment
        name: kubefed-controller-manager
        version: v1
      - kind: ServiceAccount
        name: kubefed-controller
        version: v1
      - kind: KubeFedConfig
        name: kubefed
        version: v1beta1
      - kind: FederatedTypeConfig
        name: ""
        version: v1beta1
      specDescriptors:
      - description: |-
          Cluster to federate every namespace, or Namespaced to federate only this one. Cluster is allowed only in the
          operator's own namespace and in those that its admin has listed as trusted.
        displayName: Scope
        path: scope
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Cluster
        - urn:alm:descriptor:com.tectonic.ui:select:Namespaced
      statusDescriptors:
      - description: Ready is true once the installed pods are available; otherwise it says why not.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: The generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
      - description: The scope that was granted. It is absent while the operator refuses the installation.
        displayName: Scope
        path: scope
      - description: The version of paddock that is installed.
        displayName: Version
        path: version
      version: v1alpha1
    - description: Installs KubeFed's admission webhook in its namespace.
      displayName: KubeFed Webhook
      kind: KubeFedWebHook
      name: kubefedwebhooks.operator.kubefed.io
      resources:
      - kind: Deployment
        name: kubefed-admission-webhook
        version: v1
      - kind: Service
        name: kubefed-admission-webhook
        version: v1
      - kind: Secret
        name: kubefed-admission-webhook-serving-cert
        version: v1
      - kind: ValidatingWebhookConfiguration
        name: validations.core.kubefed.io
        version: v1
      - kind: MutatingWebhookConfiguration
        name: mutation.core.kubefed.io
        version: v1
      specDescriptors:
      - description: |-
          Cluster to validate objects in every namespace, or Namespaced to validate only those in this one. The default is
          the scope of the KubeFed in this namespace, or Cluster if there has never been one.
        displayName: Scope
        path: scope
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Cluster
        - urn:alm:descriptor:com.tectonic.ui:select:Namespaced
      statusDescriptors:
      - description: Ready is true once the installed pods are available; otherwise it says why not.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: The generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
      - description: The scope that was granted. It is absent while the operator refuses the installation.
        displayName: Scope
        path: scope
      - description: The version of paddock that is installed.
        displayName: Version
        path: version
      version: v1alpha1
    - description: What was last written to each member for one federated object.
      displayName: Propagated Version
      kind: PropagatedVersion
      name: propagatedversions.core.kubefed.io
      statusDescriptors:
      - description: The version of each member's copy.
        displayName: Cluster Versions
        path: clusterVersions
      - description: The MD5 digest of the overrides.
        displayName: Overrides Version
        path: overridesVersion
      - description: The MD5 digest of the template.
        displayName: Template Version
        path: templateVersion
      version: v1alpha1
    - description: Spreads the replicas of the FederatedDeployment or FederatedReplicaSet of the same name over the ready clusters.
      displayName: Replica Scheduling Preference
      kind: ReplicaSchedulingPreference
      name: replicaschedulingpreferences.scheduling.kubefed.io
      resources:
      - kind: FederatedDeployment
        name: ""
        version: v1beta1
      - kind: FederatedReplicaSet
        name: ""
        version: v1beta1
      specDescriptors:
      - description: |-
          Preferences by cluster name. `*` applies to every cluster that is not named, and a cluster that no entry applies
          to gets no replicas. If there are no entries at all, every cluster has the same weight.
        displayName: Clusters
        path: clusters
      - description: Whether only clusters that match the workload's `placement.clusterSelector` take replicas. False by default.
        displayName: Intersect With Cluster Selector
        path: intersectWithClusterSelector
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: Whether running replicas are moved to match the weights. By default they stay where they are.
        displayName: Rebalance
        path: rebalance
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: "The kind of the workload: FederatedDeployment or FederatedReplicaSet."
        displayName: Target Kind
        path: targetKind
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:FederatedDeployment
        - urn:alm:descriptor:com.tectonic.ui:select:FederatedReplicaSet
      - description: The number of replicas in all clusters together. It replaces the number in the workload's template.
        displayName: Total Replicas
        path: totalReplicas
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:podCount
      statusDescriptors:
      - description: The schedule last written to the workload.
        displayName: Clusters
        path: clusters
      - description: "`Ready` is true while every replica has a cluster."
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: |-
          True from when a member is cordoned until replicas have finished moving after it is uncordoned. During that
          time, replicas leave a cluster only once their replacements are ready.
        displayName: Handover
        path: handover
      - description: The generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
      version: v1alpha1
    - description: Publishes the load balancers of the federated Service of the same name, under global, region and zone names.
      displayName: Service DNS Record
      kind: ServiceDNSRecord
      name: servicednsrecords.multiclusterdns.kubefed.io
      resources:
      - kind: DNSEndpoint
        name: ""
        version: v1alpha1
      specDescriptors:
      - description: Whether a cluster is published even while the Service has no ready endpoint there. False by default.
        displayName: Allow Service Without Endpoints
        path: allowServiceWithoutEndpoints
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: Adds `<dnsPrefix>.<domain>` as an alias of the global name.
        displayName: Dns Prefix
        path: dnsPrefix
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The name of a Domain in the control plane's namespace.
        displayName: Domain Ref
        path: domainRef
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Replaces the Service's name in every DNS name.
        displayName: External Name
        path: externalName
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The records' time to live, in seconds. 180 when absent or 0.
        displayName: Record TTL
        path: recordTTL
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      statusDescriptors:
      - description: "`Ready` is true while the DNSEndpoint is current and holds at least one address."
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: Each cluster's load balancer, zones and region.
        displayName: Dns
        path: dns
      - description: The zone under which a Service is published.
        displayName: Domain
        path: domain
      - description: The generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
      version: v1alpha1
  description: |
    A control plane for KubeFed's API that works with current Kubernetes. It propagates objects of any kind to member
    clusters, with placement and overrides, spreads replicas among them, and writes DNS records for external-dns.

    ### After you install

    1. Create a **KubeFedWebHook** and a **KubeFed** in the operator's namespace.
    2. Join clusters: `kubefedctl join NAME --kubefed-namespace NAMESPACE`.
    3. Federate something: `kubefedctl federate namespace NAME --contents --kubefed-namespace NAMESPACE`.

    A KubeFed with scope Cluster, and a KubeFedWebHook, are honoured only in the operator's own namespace and in those
    that the variable `TRUSTED_NAMESPACES` of the Subscription names. The operator must watch that namespace.

    Whoever may write a federated object can write its target in every member.

    ### Before you uninstall

    Delete the KubeFed and the KubeFedWebHook first. Neither that nor an upgrade changes anything in a member.
  displayName: Paddock KubeFed
  icon:
  - base64data: PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHZpZXdCb3g9IjAgMCA2NCA2NCI+CiAgPHJlY3Qgd2lkdGg9IjY0IiBoZWlnaHQ9IjY0IiByeD0iMTIiIGZpbGw9IiMyZjZiNDUiLz4KICA8cGF0aCBmaWxsPSIjZmZmIiBkPSJNMTIgNTJWMTlsNC02IDQgNnYzM3pNMjggNTJWMTlsNC02IDQgNnYzM3pNNDQgNTJWMTlsNC02IDQgNnYzM3oiLz4KICA8cGF0aCBmaWxsPSIjZmZmIiBkPSJNNyAyNWg1MHY1SDd6TTcgMzloNTB2NUg3eiIvPgo8L3N2Zz4K
    mediatype: image/svg+xml
  install:
    spec:
      clusterPermissions:
      - rules:
        - apiGroups:
          - operator.kubefed.io
          resources:
          - kubefeds
          verbs:
          - list
          - watch
        - apiGroups:
          - rbac.authorization.k8s.io
          resources:
          - clusterroles
          - clusterrolebindings
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - apiextensions.k8s.io
          resources:
          - customresourcedefinitions
          verbs:
          - create
        - apiGroups:
          - apiextensions.k8s.io
          resourceNames:
          - federatedclusterroles.types.kubefed.io
          - federatedconfigmaps.types.kubefed.io
          - federateddeployments.types.kubefed.io
          - federatedingresses.types.kubefed.io
          - federatedjobs.types.kubefed.io
          - federatednamespaces.types.kubefed.io
          - federatedreplicasets.types.kubefed.io
          - federatedsecrets.types.kubefed.io
          - federatedserviceaccounts.types.kubefed.io
          - federatedservices.types.kubefed.io
          resources:
          - customresourcedefinitions
          verbs:
          - get
          - patch
        - apiGroups:
          - admissionregistration.k8s.io
          resources:
          - validatingwebhookconfigurations
          - mutatingwebhookconfigurations
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - types.kubefed.io
          resources:
          - "*"
          verbs:
          - get
          - list
          - watch
          - patch
        - apiGroups:
          - core.kubefed.io
          resources:
          - propagatedversions
          - propagatedversions/status
          verbs:
          - list
          - watch
          - create
          - patch
        - apiGroups:
          - core.kubefed.io
          resources:
          - clusterpropagatedversions
          - clusterpropagatedversions/status
          verbs:
          - list
          - watch
          - create
          - patch
        - apiGroups:
          - ""
          resources:
          - namespaces
          verbs:
          - get
        - apiGroups:
          - ""
          resources:
          - events
          verbs:
          - create
        - apiGroups:
          - core.kubefed.io
          resources:
          - federatedservicestatuses
          verbs:
          - list
          - watch
          - create
          - patch
        - apiGroups:
          - scheduling.kubefed.io
          resources:
          - replicaschedulingpreferences
          verbs:
          - list
          - watch
        - apiGroups:
          - scheduling.kubefed.io
          resources:
          - replicaschedulingpreferences/status
          verbs:
          - patch
        - apiGroups:
          - multiclusterdns.kubefed.io
          resources:
          - servicednsrecords
          - ingressdnsrecords
          verbs:
          - list
          - watch
        - apiGroups:
          - multiclusterdns.kubefed.io
          resources:
          - servicednsrecords/status
          - ingressdnsrecords/status
          verbs:
          - patch
        - apiGroups:
          - multiclusterdns.kubefed.io
          resources:
          - servicednsrecords/finalizers
          - ingressdnsrecords/finalizers
          verbs:
          - update
        - apiGroups:
          - multiclusterdns.kubefed.io
          resources:
          - dnsendpoints
          verbs:
          - get
          - list
          - watch
          - create
          - patch
        serviceAccountName: paddock-kubefed
      deployments:
      - label:
          app.kubernetes.io/name: paddock-kubefed
        name: paddock-kubefed
        spec:
          replicas: 1
          selector:
            matchLabels:
              app.kubernetes.io/name: paddock-kubefed
          template:
            metadata:
              labels:
                app.kubernetes.io/name: paddock-kubefed
            spec:
              containers:
              - args:
                - run
                - --controllers=kubefed-operator
                - --leader-elect
                - --log-format=json
                env:
                - name: POD_NAMESPACE
                  valueFrom:
                    fieldRef:
                      apiVersion: v1
                      fieldPath: metadata.namespace
                - name: WATCH_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.annotations['olm.targetNamespaces']
                - name: RELATED_IMAGE_KUBEFED
                  value: paddock:0.1.0
                image: paddock:0.1.0
                livenessProbe:
                  httpGet:
                    path: /healthz
                    port: health
                  periodSeconds: 5
                  timeoutSeconds: 3
                name: operator
                ports:
                - containerPort: 8080
                  name: metrics
                - containerPort: 8081
                  name: health
                readinessProbe:
                  httpGet:
                    path: /readyz
                    port: health
                  periodSeconds: 5
                  timeoutSeconds: 3
                resources:
                  limits:
                    memory: 256Mi
                  requests:
                    cpu: 10m
                    memory: 64Mi
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                    - ALL
                  readOnlyRootFilesystem: true
              securityContext:
                runAsNonRoot: true
                seccompProfile:
                  type: RuntimeDefault
              serviceAccountName: paddock-kubefed
      permissions:
      - rules:
        - apiGroups:
          - operator.kubefed.io
          resources:
          - kubefeds
          - kubefeds/status
          verbs:
          - patch
        - apiGroups:
          - operator.kubefed.io
          resources:
          - kubefeds/finalizers
          verbs:
          - update
        - apiGroups:
          - apps
          resources:
          - deployments
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - ""
          resources:
          - serviceaccounts
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - rbac.authorization.k8s.io
          resources:
          - roles
          - rolebindings
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - core.kubefed.io
          resources:
          - kubefedconfigs
          - federatedtypeconfigs
          verbs:
          - create
        - apiGroups:
          - operator.kubefed.io
          resources:
          - kubefedwebhooks
          verbs:
          - list
          - watch
          - patch
        - apiGroups:
          - operator.kubefed.io
          resources:
          - kubefedwebhooks/status
          verbs:
          - patch
        - apiGroups:
          - operator.kubefed.io
          resources:
          - kubefedwebhooks/finalizers
          verbs:
          - update
        - apiGroups:
          - ""
          resources:
          - services
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - ""
          resources:
          - secrets
          verbs:
          - create
        - apiGroups:
          - ""
          resourceNames:
          - kubefed-admission-webhook-serving-cert
          resources:
          - secrets
          verbs:
          - get
          - list
          - watch
          - patch
          - delete
        - apiGroups:
          - core.kubefed.io
          resources:
          - kubefedconfigs
          - kubefedclusters
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - core.kubefed.io
          resources:
          - kubefedclusters/status
          verbs:
          - patch
        - apiGroups:
          - ""
          resources:
          - secrets
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - core.kubefed.io
          resources:
          - federatedtypeconfigs
          - federatedtypeconfigs/status
          verbs:
          - get
          - list
          - watch
          - patch
        - apiGroups:
          - multiclusterdns.kubefed.io
          resources:
          - domains
          verbs:
          - list
          - watch
        - apiGroups:
          - coordination.k8s.io
          resources:
          - leases
          verbs:
          - get
          - create
          - update
        serviceAccountName: paddock-kubefed
    strategy: deployment
  installModes:
  - supported: true
    type: OwnNamespace
  - supported: true
    type: SingleNamespace
  - supported: false
    type: MultiNamespace
  - supported: true
    type: AllNamespaces
  keywords:
  - kubefed
  - federation
  - multi-cluster
  - scheduling
  - external-dns
  maturity: alpha
  minKubeVersion: 1.30.0
  provider:
    name: Paddock
  relatedImages:
  - image: paddock:0.1.0
    name: kubefed
  version: 0.1.0
