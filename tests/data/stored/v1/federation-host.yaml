---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    paddock/owner: kube-federation-system/kubefed/66c8c57d-2bd9-4c35-991e-a9900a981c1f
  creationTimestamp: 2026-12-25T17:34:33Z
  labels:
    paddock/managed: kubefed-operator
  name: kubefed-controller:kube-federation-system
  resourceVersion: '315'
  uid: f27fe961-ba69-46fe-98e4-958ac7fa6596
rules:
- apiGroups:
  - types.kubefed.io
  resources:
  - '*'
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
  - ''
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - ''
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  annotations:
    paddock/owner: kube-federation-system/kubefed/66c8c57d-2bd9-4c35-991e-a9900a981c1f
  creationTimestamp: 2026-12-25T17:34:33Z
  labels:
    paddock/managed: kubefed-operator
  name: kubefed-controller:kube-federation-system
  resourceVersion: '316'
  uid: 736867e8-21be-462e-96ac-28b028a37d72
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kubefed-controller:kube-federation-system
subjects:
- kind: ServiceAccount
  name: kubefed-controller
  namespace: kube-federation-system
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    paddock/schema: 7e9be1af976ca58733c4b100d2d940a4
  creationTimestamp: 2026-12-25T17:34:31Z
  generation: 1
  name: federatedclusterroles.types.kubefed.io
  resourceVersion: '274'
  uid: 4dc9b1fa-8d2a-43f3-b18b-c7996eb1a1aa
spec:
  conversion:
    strategy: None
  group: types.kubefed.io
  names:
    kind: FederatedClusterRole
    listKind: FederatedClusterRoleList
    plural: federatedclusterroles
    singular: federatedclusterrole
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Propagation')].status
      name: Propagated
      type: string
    - jsonPath: .status.conditions[?(@.type=='Propagation')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A ClusterRole to be kept in member clusters.
        properties:
          spec:
            properties:
              overrides:
                description: Changes to the template for single clusters.
                items:
                  properties:
                    clusterName:
                      description: The KubeFedCluster's name.
                      type: string
                    clusterOverrides:
                      description: JSON Patch operations, applied in order.
                      items:
                        properties:
                          op:
                            description: add, remove or replace (the default, which also creates a missing key).
                            pattern: ^(add|remove|replace)?$
                            type: string
                          path:
                            description: A JSON pointer into the object, such as /spec/replicas.
                            type: string
                          value:
                            description: The value to set.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - path
                        type: object
                      type: array
                  type: object
                type: array
              placement:
                description: The clusters that get a copy.
                properties:
                  clusterSelector:
                    description: Clusters by the labels of their KubeFedCluster. An empty selector selects all.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist.
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  clusters:
                    description: Clusters by name. When present the selector is ignored; an empty list selects none.
                    items:
                      properties:
                        name:
                          description: The KubeFedCluster's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                type: object
              template:
                description: The object to write. Its name and namespace are this object's.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
          status:
            properties:
              clusters:
                description: The clusters that are placed or still hold a copy.
                items:
                  properties:
                    message:
                      description: The cause, for a person.
                      type: string
                    name:
                      description: The KubeFedCluster's name.
                      type: string
                    remoteStatus:
                      description: The copy's own status, when the type collects it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    status:
                      description: What is wrong there; absent when the copy is up to date.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              conditions:
                description: Propagation is true when every placed cluster is up to date.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    message:
                      description: The cause, for a person.
                      type: string
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: Propagation.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
status:
  acceptedNames:
    kind: FederatedClusterRole
    listKind: FederatedClusterRoleList
    plural: federatedclusterroles
    singular: federatedclusterrole
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:31Z
    message: no conflicts found
    reason: NoConflicts
    status: 'True'
    type: NamesAccepted
  - lastTransitionTime: 2026-12-25T17:34:31Z
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: 'True'
    type: Established
  storedVersions:
  - v1beta1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    paddock/schema: 22d890fbc7e3d387be4c31f8c739d12f
  creationTimestamp: 2026-12-25T17:34:33Z
  generation: 1
  name: federatedconfigmaps.types.kubefed.io
  resourceVersion: '280'
  uid: 6d244ca4-8735-4347-88ed-659ae731abfd
spec:
  conversion:
    strategy: None
  group: types.kubefed.io
  names:
    kind: FederatedConfigMap
    listKind: FederatedConfigMapList
    plural: federatedconfigmaps
    shortNames:
    - fcm
    singular: federatedconfigmap
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Propagation')].status
      name: Propagated
      type: string
    - jsonPath: .status.conditions[?(@.type=='Propagation')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A ConfigMap to be kept in member clusters.
        properties:
          spec:
            properties:
              overrides:
                description: Changes to the template for single clusters.
                items:
                  properties:
                    clusterName:
                      description: The KubeFedCluster's name.
                      type: string
                    clusterOverrides:
                      description: JSON Patch operations, applied in order.
                      items:
                        properties:
                          op:
                            description: add, remove or replace (the default, which also creates a missing key).
                            pattern: ^(add|remove|replace)?$
                            type: string
                          path:
                            description: A JSON pointer into the object, such as /spec/replicas.
                            type: string
                          value:
                            description: The value to set.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - path
                        type: object
                      type: array
                  type: object
                type: array
              placement:
                description: The clusters that get a copy.
                properties:
                  clusterSelector:
                    description: Clusters by the labels of their KubeFedCluster. An empty selector selects all.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist.
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  clusters:
                    description: Clusters by name. When present the selector is ignored; an empty list selects none.
                    items:
                      properties:
                        name:
                          description: The KubeFedCluster's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                type: object
              template:
                description: The object to write. Its name and namespace are this object's.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
          status:
            properties:
              clusters:
                description: The clusters that are placed or still hold a copy.
                items:
                  properties:
                    message:
                      description: The cause, for a person.
                      type: string
                    name:
                      description: The KubeFedCluster's name.
                      type: string
                    remoteStatus:
                      description: The copy's own status, when the type collects it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    status:
                      description: What is wrong there; absent when the copy is up to date.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              conditions:
                description: Propagation is true when every placed cluster is up to date.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    message:
                      description: The cause, for a person.
                      type: string
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: Propagation.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
status:
  acceptedNames:
    kind: FederatedConfigMap
    listKind: FederatedConfigMapList
    plural: federatedconfigmaps
    shortNames:
    - fcm
    singular: federatedconfigmap
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: no conflicts found
    reason: NoConflicts
    status: 'True'
    type: NamesAccepted
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: 'True'
    type: Established
  storedVersions:
  - v1beta1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    paddock/schema: c30dc3f2a3515ac2c1b8410a9188bf73
  creationTimestamp: 2026-12-25T17:34:33Z
  generation: 1
  name: federateddeployments.types.kubefed.io
  resourceVersion: '283'
  uid: 5abc9790-6de4-41cf-bb2d-0836a386663b
spec:
  conversion:
    strategy: None
  group: types.kubefed.io
  names:
    kind: FederatedDeployment
    listKind: FederatedDeploymentList
    plural: federateddeployments
    shortNames:
    - fdeploy
    singular: federateddeployment
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Propagation')].status
      name: Propagated
      type: string
    - jsonPath: .status.conditions[?(@.type=='Propagation')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A Deployment to be kept in member clusters.
        properties:
          spec:
            properties:
              overrides:
                description: Changes to the template for single clusters.
                items:
                  properties:
                    clusterName:
                      description: The KubeFedCluster's name.
                      type: string
                    clusterOverrides:
                      description: JSON Patch operations, applied in order.
                      items:
                        properties:
                          op:
                            description: add, remove or replace (the default, which also creates a missing key).
                            pattern: ^(add|remove|replace)?$
                            type: string
                          path:
                            description: A JSON pointer into the object, such as /spec/replicas.
                            type: string
                          value:
                            description: The value to set.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - path
                        type: object
                      type: array
                  type: object
                type: array
              placement:
                description: The clusters that get a copy.
                properties:
                  clusterSelector:
                    description: Clusters by the labels of their KubeFedCluster. An empty selector selects all.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist.
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  clusters:
                    description: Clusters by name. When present the selector is ignored; an empty list selects none.
                    items:
                      properties:
                        name:
                          description: The KubeFedCluster's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                type: object
              retainReplicas:
                description: Leave spec.replicas to each member, for an autoscaler.
                type: boolean
              template:
                description: The object to write. Its name and namespace are this object's.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
          status:
            properties:
              clusters:
                description: The clusters that are placed or still hold a copy.
                items:
                  properties:
                    message:
                      description: The cause, for a person.
                      type: string
                    name:
                      description: The KubeFedCluster's name.
                      type: string
                    remoteStatus:
                      description: The copy's own status, when the type collects it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    status:
                      description: What is wrong there; absent when the copy is up to date.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              conditions:
                description: Propagation is true when every placed cluster is up to date.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    message:
                      description: The cause, for a person.
                      type: string
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: Propagation.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
status:
  acceptedNames:
    kind: FederatedDeployment
    listKind: FederatedDeploymentList
    plural: federateddeployments
    shortNames:
    - fdeploy
    singular: federateddeployment
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: no conflicts found
    reason: NoConflicts
    status: 'True'
    type: NamesAccepted
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: 'True'
    type: Established
  storedVersions:
  - v1beta1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    paddock/schema: 929c73450918835e15b378122ca9ea87
  creationTimestamp: 2026-12-25T17:34:33Z
  generation: 1
  name: federatedingresses.types.kubefed.io
  resourceVersion: '287'
  uid: 94c2019f-1757-4dd3-8fe4-372834eafbd4
spec:
  conversion:
    strategy: None
  group: types.kubefed.io
  names:
    kind: FederatedIngress
    listKind: FederatedIngressList
    plural: federatedingresses
    shortNames:
    - fing
    singular: federatedingress
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Propagation')].status
      name: Propagated
      type: string
    - jsonPath: .status.conditions[?(@.type=='Propagation')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A Ingress to be kept in member clusters.
        properties:
          spec:
            properties:
              overrides:
                description: Changes to the template for single clusters.
                items:
                  properties:
                    clusterName:
                      description: The KubeFedCluster's name.
                      type: string
                    clusterOverrides:
                      description: JSON Patch operations, applied in order.
                      items:
                        properties:
                          op:
                            description: add, remove or replace (the default, which also creates a missing key).
                            pattern: ^(add|remove|replace)?$
                            type: string
                          path:
                            description: A JSON pointer into the object, such as /spec/replicas.
                            type: string
                          value:
                            description: The value to set.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - path
                        type: object
                      type: array
                  type: object
                type: array
              placement:
                description: The clusters that get a copy.
                properties:
                  clusterSelector:
                    description: Clusters by the labels of their KubeFedCluster. An empty selector selects all.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist.
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  clusters:
                    description: Clusters by name. When present the selector is ignored; an empty list selects none.
                    items:
                      properties:
                        name:
                          description: The KubeFedCluster's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                type: object
              template:
                description: The object to write. Its name and namespace are this object's.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
          status:
            properties:
              clusters:
                description: The clusters that are placed or still hold a copy.
                items:
                  properties:
                    message:
                      description: The cause, for a person.
                      type: string
                    name:
                      description: The KubeFedCluster's name.
                      type: string
                    remoteStatus:
                      description: The copy's own status, when the type collects it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    status:
                      description: What is wrong there; absent when the copy is up to date.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              conditions:
                description: Propagation is true when every placed cluster is up to date.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    message:
                      description: The cause, for a person.
                      type: string
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: Propagation.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
status:
  acceptedNames:
    kind: FederatedIngress
    listKind: FederatedIngressList
    plural: federatedingresses
    shortNames:
    - fing
    singular: federatedingress
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: no conflicts found
    reason: NoConflicts
    status: 'True'
    type: NamesAccepted
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: 'True'
    type: Established
  storedVersions:
  - v1beta1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    paddock/schema: 4e8182c7374554c7e560f661ede03cf9
  creationTimestamp: 2026-12-25T17:34:33Z
  generation: 1
  name: federatedjobs.types.kubefed.io
  resourceVersion: '291'
  uid: d3b1c258-57ed-4a2d-a676-3eff23d434c1
spec:
  conversion:
    strategy: None
  group: types.kubefed.io
  names:
    kind: FederatedJob
    listKind: FederatedJobList
    plural: federatedjobs
    singular: federatedjob
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Propagation')].status
      name: Propagated
      type: string
    - jsonPath: .status.conditions[?(@.type=='Propagation')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A Job to be kept in member clusters.
        properties:
          spec:
            properties:
              overrides:
                description: Changes to the template for single clusters.
                items:
                  properties:
                    clusterName:
                      description: The KubeFedCluster's name.
                      type: string
                    clusterOverrides:
                      description: JSON Patch operations, applied in order.
                      items:
                        properties:
                          op:
                            description: add, remove or replace (the default, which also creates a missing key).
                            pattern: ^(add|remove|replace)?$
                            type: string
                          path:
                            description: A JSON pointer into the object, such as /spec/replicas.
                            type: string
                          value:
                            description: The value to set.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - path
                        type: object
                      type: array
                  type: object
                type: array
              placement:
                description: The clusters that get a copy.
                properties:
                  clusterSelector:
                    description: Clusters by the labels of their KubeFedCluster. An empty selector selects all.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist.
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  clusters:
                    description: Clusters by name. When present the selector is ignored; an empty list selects none.
                    items:
                      properties:
                        name:
                          description: The KubeFedCluster's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                type: object
              template:
                description: The object to write. Its name and namespace are this object's.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
          status:
            properties:
              clusters:
                description: The clusters that are placed or still hold a copy.
                items:
                  properties:
                    message:
                      description: The cause, for a person.
                      type: string
                    name:
                      description: The KubeFedCluster's name.
                      type: string
                    remoteStatus:
                      description: The copy's own status, when the type collects it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    status:
                      description: What is wrong there; absent when the copy is up to date.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              conditions:
                description: Propagation is true when every placed cluster is up to date.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    message:
                      description: The cause, for a person.
                      type: string
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: Propagation.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
status:
  acceptedNames:
    kind: FederatedJob
    listKind: FederatedJobList
    plural: federatedjobs
    singular: federatedjob
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: no conflicts found
    reason: NoConflicts
    status: 'True'
    type: NamesAccepted
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: 'True'
    type: Established
  storedVersions:
  - v1beta1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    paddock/schema: 5a0689a32caa9eda1249fb3169acdef1
  creationTimestamp: 2026-12-25T17:34:33Z
  generation: 1
  name: federatednamespaces.types.kubefed.io
  resourceVersion: '295'
  uid: e2a4cf9c-e71d-4ed0-ac44-b01e8ed2c09a
spec:
  conversion:
    strategy: None
  group: types.kubefed.io
  names:
    kind: FederatedNamespace
    listKind: FederatedNamespaceList
    plural: federatednamespaces
    shortNames:
    - fns
    singular: federatednamespace
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Propagation')].status
      name: Propagated
      type: string
    - jsonPath: .status.conditions[?(@.type=='Propagation')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A Namespace to be kept in member clusters.
        properties:
          spec:
            properties:
              overrides:
                description: Changes to the template for single clusters.
                items:
                  properties:
                    clusterName:
                      description: The KubeFedCluster's name.
                      type: string
                    clusterOverrides:
                      description: JSON Patch operations, applied in order.
                      items:
                        properties:
                          op:
                            description: add, remove or replace (the default, which also creates a missing key).
                            pattern: ^(add|remove|replace)?$
                            type: string
                          path:
                            description: A JSON pointer into the object, such as /spec/replicas.
                            type: string
                          value:
                            description: The value to set.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - path
                        type: object
                      type: array
                  type: object
                type: array
              placement:
                description: The clusters that get a copy.
                properties:
                  clusterSelector:
                    description: Clusters by the labels of their KubeFedCluster. An empty selector selects all.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist.
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  clusters:
                    description: Clusters by name. When present the selector is ignored; an empty list selects none.
                    items:
                      properties:
                        name:
                          description: The KubeFedCluster's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                type: object
              template:
                description: The object to write. Its name and namespace are this object's.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
          status:
            properties:
              clusters:
                description: The clusters that are placed or still hold a copy.
                items:
                  properties:
                    message:
                      description: The cause, for a person.
                      type: string
                    name:
                      description: The KubeFedCluster's name.
                      type: string
                    remoteStatus:
                      description: The copy's own status, when the type collects it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    status:
                      description: What is wrong there; absent when the copy is up to date.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              conditions:
                description: Propagation is true when every placed cluster is up to date.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    message:
                      description: The cause, for a person.
                      type: string
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: Propagation.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
status:
  acceptedNames:
    kind: FederatedNamespace
    listKind: FederatedNamespaceList
    plural: federatednamespaces
    shortNames:
    - fns
    singular: federatednamespace
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: no conflicts found
    reason: NoConflicts
    status: 'True'
    type: NamesAccepted
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: 'True'
    type: Established
  storedVersions:
  - v1beta1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    paddock/schema: 01324c69b1c4ddf546eb2be1d3e67058
  creationTimestamp: 2026-12-25T17:34:33Z
  generation: 1
  name: federatedreplicasets.types.kubefed.io
  resourceVersion: '299'
  uid: 1f66de22-dafc-460f-8086-2038a71f2474
spec:
  conversion:
    strategy: None
  group: types.kubefed.io
  names:
    kind: FederatedReplicaSet
    listKind: FederatedReplicaSetList
    plural: federatedreplicasets
    shortNames:
    - frs
    singular: federatedreplicaset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Propagation')].status
      name: Propagated
      type: string
    - jsonPath: .status.conditions[?(@.type=='Propagation')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A ReplicaSet to be kept in member clusters.
        properties:
          spec:
            properties:
              overrides:
                description: Changes to the template for single clusters.
                items:
                  properties:
                    clusterName:
                      description: The KubeFedCluster's name.
                      type: string
                    clusterOverrides:
                      description: JSON Patch operations, applied in order.
                      items:
                        properties:
                          op:
                            description: add, remove or replace (the default, which also creates a missing key).
                            pattern: ^(add|remove|replace)?$
                            type: string
                          path:
                            description: A JSON pointer into the object, such as /spec/replicas.
                            type: string
                          value:
                            description: The value to set.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - path
                        type: object
                      type: array
                  type: object
                type: array
              placement:
                description: The clusters that get a copy.
                properties:
                  clusterSelector:
                    description: Clusters by the labels of their KubeFedCluster. An empty selector selects all.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist.
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  clusters:
                    description: Clusters by name. When present the selector is ignored; an empty list selects none.
                    items:
                      properties:
                        name:
                          description: The KubeFedCluster's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                type: object
              retainReplicas:
                description: Leave spec.replicas to each member, for an autoscaler.
                type: boolean
              template:
                description: The object to write. Its name and namespace are this object's.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
          status:
            properties:
              clusters:
                description: The clusters that are placed or still hold a copy.
                items:
                  properties:
                    message:
                      description: The cause, for a person.
                      type: string
                    name:
                      description: The KubeFedCluster's name.
                      type: string
                    remoteStatus:
                      description: The copy's own status, when the type collects it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    status:
                      description: What is wrong there; absent when the copy is up to date.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              conditions:
                description: Propagation is true when every placed cluster is up to date.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    message:
                      description: The cause, for a person.
                      type: string
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: Propagation.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
status:
  acceptedNames:
    kind: FederatedReplicaSet
    listKind: FederatedReplicaSetList
    plural: federatedreplicasets
    shortNames:
    - frs
    singular: federatedreplicaset
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: no conflicts found
    reason: NoConflicts
    status: 'True'
    type: NamesAccepted
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: 'True'
    type: Established
  storedVersions:
  - v1beta1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    paddock/schema: 7414cd90ac46406313bcb60952d1f212
  creationTimestamp: 2026-12-25T17:34:33Z
  generation: 1
  name: federatedsecrets.types.kubefed.io
  resourceVersion: '303'
  uid: 96231a7b-1eea-437c-8308-d6e210b053d5
spec:
  conversion:
    strategy: None
  group: types.kubefed.io
  names:
    kind: FederatedSecret
    listKind: FederatedSecretList
    plural: federatedsecrets
    singular: federatedsecret
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Propagation')].status
      name: Propagated
      type: string
    - jsonPath: .status.conditions[?(@.type=='Propagation')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A Secret to be kept in member clusters.
        properties:
          spec:
            properties:
              overrides:
                description: Changes to the template for single clusters.
                items:
                  properties:
                    clusterName:
                      description: The KubeFedCluster's name.
                      type: string
                    clusterOverrides:
                      description: JSON Patch operations, applied in order.
                      items:
                        properties:
                          op:
                            description: add, remove or replace (the default, which also creates a missing key).
                            pattern: ^(add|remove|replace)?$
                            type: string
                          path:
                            description: A JSON pointer into the object, such as /spec/replicas.
                            type: string
                          value:
                            description: The value to set.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - path
                        type: object
                      type: array
                  type: object
                type: array
              placement:
                description: The clusters that get a copy.
                properties:
                  clusterSelector:
                    description: Clusters by the labels of their KubeFedCluster. An empty selector selects all.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist.
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  clusters:
                    description: Clusters by name. When present the selector is ignored; an empty list selects none.
                    items:
                      properties:
                        name:
                          description: The KubeFedCluster's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                type: object
              template:
                description: The object to write. Its name and namespace are this object's.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
          status:
            properties:
              clusters:
                description: The clusters that are placed or still hold a copy.
                items:
                  properties:
                    message:
                      description: The cause, for a person.
                      type: string
                    name:
                      description: The KubeFedCluster's name.
                      type: string
                    remoteStatus:
                      description: The copy's own status, when the type collects it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    status:
                      description: What is wrong there; absent when the copy is up to date.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              conditions:
                description: Propagation is true when every placed cluster is up to date.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    message:
                      description: The cause, for a person.
                      type: string
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: Propagation.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
status:
  acceptedNames:
    kind: FederatedSecret
    listKind: FederatedSecretList
    plural: federatedsecrets
    singular: federatedsecret
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: no conflicts found
    reason: NoConflicts
    status: 'True'
    type: NamesAccepted
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: 'True'
    type: Established
  storedVersions:
  - v1beta1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    paddock/schema: 7d172c12ddc982b16c1a7449338d3cb9
  creationTimestamp: 2026-12-25T17:34:33Z
  generation: 1
  name: federatedserviceaccounts.types.kubefed.io
  resourceVersion: '307'
  uid: dc67871f-f441-4768-9d74-3db2d8f9e2c2
spec:
  conversion:
    strategy: None
  group: types.kubefed.io
  names:
    kind: FederatedServiceAccount
    listKind: FederatedServiceAccountList
    plural: federatedserviceaccounts
    shortNames:
    - fsa
    singular: federatedserviceaccount
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Propagation')].status
      name: Propagated
      type: string
    - jsonPath: .status.conditions[?(@.type=='Propagation')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A ServiceAccount to be kept in member clusters.
        properties:
          spec:
            properties:
              overrides:
                description: Changes to the template for single clusters.
                items:
                  properties:
                    clusterName:
                      description: The KubeFedCluster's name.
                      type: string
                    clusterOverrides:
                      description: JSON Patch operations, applied in order.
                      items:
                        properties:
                          op:
                            description: add, remove or replace (the default, which also creates a missing key).
                            pattern: ^(add|remove|replace)?$
                            type: string
                          path:
                            description: A JSON pointer into the object, such as /spec/replicas.
                            type: string
                          value:
                            description: The value to set.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - path
                        type: object
                      type: array
                  type: object
                type: array
              placement:
                description: The clusters that get a copy.
                properties:
                  clusterSelector:
                    description: Clusters by the labels of their KubeFedCluster. An empty selector selects all.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist.
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  clusters:
                    description: Clusters by name. When present the selector is ignored; an empty list selects none.
                    items:
                      properties:
                        name:
                          description: The KubeFedCluster's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                type: object
              template:
                description: The object to write. Its name and namespace are this object's.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
          status:
            properties:
              clusters:
                description: The clusters that are placed or still hold a copy.
                items:
                  properties:
                    message:
                      description: The cause, for a person.
                      type: string
                    name:
                      description: The KubeFedCluster's name.
                      type: string
                    remoteStatus:
                      description: The copy's own status, when the type collects it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    status:
                      description: What is wrong there; absent when the copy is up to date.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              conditions:
                description: Propagation is true when every placed cluster is up to date.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    message:
                      description: The cause, for a person.
                      type: string
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: Propagation.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
status:
  acceptedNames:
    kind: FederatedServiceAccount
    listKind: FederatedServiceAccountList
    plural: federatedserviceaccounts
    shortNames:
    - fsa
    singular: federatedserviceaccount
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: no conflicts found
    reason: NoConflicts
    status: 'True'
    type: NamesAccepted
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: 'True'
    type: Established
  storedVersions:
  - v1beta1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    paddock/schema: a5ae2c24435e8cf7b98057bab8d699c7
  creationTimestamp: 2026-12-25T17:34:33Z
  generation: 1
  name: federatedservices.types.kubefed.io
  resourceVersion: '312'
  uid: 762da35a-0e2b-4f0c-b1da-0c45d1791234
spec:
  conversion:
    strategy: None
  group: types.kubefed.io
  names:
    kind: FederatedService
    listKind: FederatedServiceList
    plural: federatedservices
    shortNames:
    - fsvc
    singular: federatedservice
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Propagation')].status
      name: Propagated
      type: string
    - jsonPath: .status.conditions[?(@.type=='Propagation')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A Service to be kept in member clusters.
        properties:
          spec:
            properties:
              overrides:
                description: Changes to the template for single clusters.
                items:
                  properties:
                    clusterName:
                      description: The KubeFedCluster's name.
                      type: string
                    clusterOverrides:
                      description: JSON Patch operations, applied in order.
                      items:
                        properties:
                          op:
                            description: add, remove or replace (the default, which also creates a missing key).
                            pattern: ^(add|remove|replace)?$
                            type: string
                          path:
                            description: A JSON pointer into the object, such as /spec/replicas.
                            type: string
                          value:
                            description: The value to set.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - path
                        type: object
                      type: array
                  type: object
                type: array
              placement:
                description: The clusters that get a copy.
                properties:
                  clusterSelector:
                    description: Clusters by the labels of their KubeFedCluster. An empty selector selects all.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist.
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  clusters:
                    description: Clusters by name. When present the selector is ignored; an empty list selects none.
                    items:
                      properties:
                        name:
                          description: The KubeFedCluster's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                type: object
              template:
                description: The object to write. Its name and namespace are this object's.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
          status:
            properties:
              clusters:
                description: The clusters that are placed or still hold a copy.
                items:
                  properties:
                    message:
                      description: The cause, for a person.
                      type: string
                    name:
                      description: The KubeFedCluster's name.
                      type: string
                    remoteStatus:
                      description: The copy's own status, when the type collects it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    status:
                      description: What is wrong there; absent when the copy is up to date.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              conditions:
                description: Propagation is true when every placed cluster is up to date.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    message:
                      description: The cause, for a person.
                      type: string
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: Propagation.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
status:
  acceptedNames:
    kind: FederatedService
    listKind: FederatedServiceList
    plural: federatedservices
    shortNames:
    - fsvc
    singular: federatedservice
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: no conflicts found
    reason: NoConflicts
    status: 'True'
    type: NamesAccepted
  - lastTransitionTime: 2026-12-25T17:34:33Z
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: 'True'
    type: Established
  storedVersions:
  - v1beta1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: '1'
    paddock/keys: app.kubernetes.io/name
  creationTimestamp: 2026-12-25T17:34:33Z
  generation: 1
  labels:
    app.kubernetes.io/name: kubefed-controller-manager
    paddock/managed: kubefed-operator
  name: kubefed-controller-manager
  namespace: kube-federation-system
  ownerReferences:
  - apiVersion: operator.kubefed.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: KubeFed
    name: kubefed
    uid: 66c8c57d-2bd9-4c35-991e-a9900a981c1f
  resourceVersion: '338'
  uid: 64d1db0f-1cec-469b-adb5-91c5c96a527e
spec:
  progressDeadlineSeconds: 600
  replicas: 2
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: kubefed-controller-manager
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kubefed-controller-manager
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: kubefed-controller-manager
              topologyKey: kubernetes.io/hostname
            weight: 100
      containers:
      - args:
        - run
        - --log-format=json
        - --controllers=kubefed
        - --leader-elect
        - --leader-elect-lease-duration=15000ms
        - --leader-elect-renew-deadline=10000ms
        - --leader-elect-retry-period=5000ms
        env:
        - name: POD_NAMESPACE
          value: kube-federation-system
        image: registry.example.com/paddock:tested
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 3
          httpGet:
            path: /healthz
            port: health
            scheme: HTTP
          periodSeconds: 5
          successThreshold: 1
          timeoutSeconds: 3
        name: paddock
        ports:
        - containerPort: 8080
          name: metrics
          protocol: TCP
        - containerPort: 8081
          name: health
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /readyz
            port: health
            scheme: HTTP
          periodSeconds: 5
          successThreshold: 1
          timeoutSeconds: 3
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 10m
            memory: 32Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccount: kubefed-controller
      serviceAccountName: kubefed-controller
      terminationGracePeriodSeconds: 30
status:
  availableReplicas: 2
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:34Z
    lastUpdateTime: 2026-12-25T17:34:34Z
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: 'True'
    type: Available
  - lastTransitionTime: 2026-12-25T17:34:33Z
    lastUpdateTime: 2026-12-25T17:34:34Z
    message: ReplicaSet "kubefed-controller-manager-7b69d6ddb9" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: 'True'
    type: Progressing
  observedGeneration: 1
  readyReplicas: 2
  replicas: 2
  updatedReplicas: 2
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedConfigMap
metadata:
  creationTimestamp: 2026-12-25T17:34:35Z
  finalizers:
  - kubefed.io/sync-controller
  generation: 1
  name: settings
  namespace: app-cda2d5
  resourceVersion: '387'
  uid: e26551a2-d9f5-4dad-8ea3-fb94c75a8bf5
spec:
  placement:
    clusters:
    - name: cluster1
    - name: cluster2
  template:
    data:
      colour: green
    metadata:
      annotations:
        example.com/owner: shop
status:
  clusters:
  - name: cluster1
  - name: cluster2
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:35Z
    lastUpdateTime: 2026-12-25T17:34:35Z
    status: 'True'
    type: Propagation
  observedGeneration: 1
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedDeployment
metadata:
  creationTimestamp: 2026-12-25T17:34:35Z
  finalizers:
  - kubefed.io/sync-controller
  generation: 1
  name: web
  namespace: app-cda2d5
  resourceVersion: '380'
  uid: 3f04cf25-9c60-49ff-86b1-c2d191fd2b06
spec:
  overrides:
  - clusterName: cluster2
    clusterOverrides:
    - path: /spec/replicas
      value: 2
  placement:
    clusterSelector: {}
  template:
    metadata:
      labels:
        app: web
    spec:
      replicas: 1
      selector:
        matchLabels:
          app: web
      template:
        metadata:
          labels:
            app: web
        spec:
          containers:
          - image: web:1
            name: web
status:
  clusters:
  - name: cluster1
  - name: cluster2
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:35Z
    lastUpdateTime: 2026-12-25T17:34:35Z
    status: 'True'
    type: Propagation
  observedGeneration: 1
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedNamespace
metadata:
  creationTimestamp: 2026-12-25T17:34:34Z
  finalizers:
  - kubefed.io/sync-controller
  generation: 1
  name: app-cda2d5
  namespace: app-cda2d5
  resourceVersion: '373'
  uid: 431c03ca-f0a3-467a-ab19-66dc9340a4d2
spec:
  placement:
    clusterSelector: {}
status:
  clusters:
  - name: cluster1
  - name: cluster2
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:35Z
    lastUpdateTime: 2026-12-25T17:34:35Z
    status: 'True'
    type: Propagation
  observedGeneration: 1
---
apiVersion: core.kubefed.io/v1beta1
kind: FederatedTypeConfig
metadata:
  creationTimestamp: 2026-12-25T17:34:33Z
  finalizers:
  - core.kubefed.io/federated-type-config
  generation: 1
  name: clusterroles.rbac.authorization.k8s.io
  namespace: kube-federation-system
  ownerReferences:
  - apiVersion: operator.kubefed.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: KubeFed
    name: kubefed
    uid: 66c8c57d-2bd9-4c35-991e-a9900a981c1f
  resourceVersion: '345'
  uid: 9807e84d-57e9-4e7e-8118-b2a2c155902b
spec:
  federatedType:
    group: types.kubefed.io
    kind: FederatedClusterRole
    pluralName: federatedclusterroles
    scope: Cluster
    version: v1beta1
  propagation: Enabled
  targetType:
    group: rbac.authorization.k8s.io
    kind: ClusterRole
    pluralName: clusterroles
    scope: Cluster
    version: v1
status:
  observedGeneration: 1
  propagationController: Running
  statusController: NotRunning
---
apiVersion: core.kubefed.io/v1beta1
kind: FederatedTypeConfig
metadata:
  creationTimestamp: 2026-12-25T17:34:33Z
  finalizers:
  - core.kubefed.io/federated-type-config
  generation: 1
  name: configmaps
  namespace: kube-federation-system
  ownerReferences:
  - apiVersion: operator.kubefed.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: KubeFed
    name: kubefed
    uid: 66c8c57d-2bd9-4c35-991e-a9900a981c1f
  resourceVersion: '350'
  uid: e9e8e159-384f-4d8d-a421-4f5eeeeaafa1
spec:
  federatedType:
    group: types.kubefed.io
    kind: FederatedConfigMap
    pluralName: federatedconfigmaps
    scope: Namespaced
    version: v1beta1
  propagation: Enabled
  targetType:
    kind: ConfigMap
    pluralName: configmaps
    scope: Namespaced
    version: v1
status:
  observedGeneration: 1
  propagationController: Running
  statusController: NotRunning
---
apiVersion: core.kubefed.io/v1beta1
kind: FederatedTypeConfig
metadata:
  creationTimestamp: 2026-12-25T17:34:33Z
  finalizers:
  - core.kubefed.io/federated-type-config
  generation: 1
  name: deployments.apps
  namespace: kube-federation-system
  ownerReferences:
  - apiVersion: operator.kubefed.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: KubeFed
    name: kubefed
    uid: 66c8c57d-2bd9-4c35-991e-a9900a981c1f
  resourceVersion: '346'
  uid: 41b52179-de49-48b1-9597-57aa1168cfe5
spec:
  federatedType:
    group: types.kubefed.io
    kind: FederatedDeployment
    pluralName: federateddeployments
    scope: Namespaced
    version: v1beta1
  propagation: Enabled
  targetType:
    group: apps
    kind: Deployment
    pluralName: deployments
    scope: Namespaced
    version: v1
status:
  observedGeneration: 1
  propagationController: Running
  statusController: NotRunning
---
apiVersion: core.kubefed.io/v1beta1
kind: FederatedTypeConfig
metadata:
  creationTimestamp: 2026-12-25T17:34:33Z
  finalizers:
  - core.kubefed.io/federated-type-config
  generation: 1
  name: ingresses.networking.k8s.io
  namespace: kube-federation-system
  ownerReferences:
  - apiVersion: operator.kubefed.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: KubeFed
    name: kubefed
    uid: 66c8c57d-2bd9-4c35-991e-a9900a981c1f
  resourceVersion: '348'
  uid: 6a41a519-9822-40a5-9809-2106abb653a1
spec:
  federatedType:
    group: types.kubefed.io
    kind: FederatedIngress
    pluralName: federatedingresses
    scope: Namespaced
    version: v1beta1
  propagation: Enabled
  targetType:
    group: networking.k8s.io
    kind: Ingress
    pluralName: ingresses
    scope: Namespaced
    version: v1
status:
  observedGeneration: 1
  propagationController: Running
  statusController: NotRunning
---
apiVersion: core.kubefed.io/v1beta1
kind: FederatedTypeConfig
metadata:
  creationTimestamp: 2026-12-25T17:34:33Z
  finalizers:
  - core.kubefed.io/federated-type-config
  generation: 1
  name: jobs.batch
  namespace: kube-federation-system
  ownerReferences:
  - apiVersion: operator.kubefed.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: KubeFed
    name: kubefed
    uid: 66c8c57d-2bd9-4c35-991e-a9900a981c1f
  resourceVersion: '354'
  uid: 8f597de4-0ba9-4cc9-a572-2079bba66469
spec:
  federatedType:
    group: types.kubefed.io
    kind: FederatedJob
    pluralName: federatedjobs
    scope: Namespaced
    version: v1beta1
  propagation: Enabled
  targetType:
    group: batch
    kind: Job
    pluralName: jobs
    scope: Namespaced
    version: v1
status:
  observedGeneration: 1
  propagationController: Running
  statusController: NotRunning
---
apiVersion: core.kubefed.io/v1beta1
kind: FederatedTypeConfig
metadata:
  creationTimestamp: 2026-12-25T17:34:33Z
  finalizers:
  - core.kubefed.io/federated-type-config
  generation: 1
  name: namespaces
  namespace: kube-federation-system
  ownerReferences:
  - apiVersion: operator.kubefed.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: KubeFed
    name: kubefed
    uid: 66c8c57d-2bd9-4c35-991e-a9900a981c1f
  resourceVersion: '358'
  uid: 40077917-33d9-47e3-8c6e-bfe27f6719b7
spec:
  federatedType:
    group: types.kubefed.io
    kind: FederatedNamespace
    pluralName: federatednamespaces
    scope: Namespaced
    version: v1beta1
  propagation: Enabled
  targetType:
    kind: Namespace
    pluralName: namespaces
    scope: Cluster
    version: v1
status:
  observedGeneration: 1
  propagationController: Running
  statusController: NotRunning
---
apiVersion: core.kubefed.io/v1beta1
kind: FederatedTypeConfig
metadata:
  creationTimestamp: 2026-12-25T17:34:33Z
  finalizers:
  - core.kubefed.io/federated-type-config
  generation: 1
  name: replicasets.apps
  namespace: kube-federation-system
  ownerReferences:
  - apiVersion: operator.kubefed.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: KubeFed
    name: kubefed
    uid: 66c8c57d-2bd9-4c35-991e-a9900a981c1f
  resourceVersion: '355'
  uid: 1b99a617-f7be-4f10-9292-28a98603161e
spec:
  federatedType:
    group: types.kubefed.io
    kind: FederatedReplicaSet
    pluralName: federatedreplicasets
    scope: Namespaced
    version: v1beta1
  propagation: Enabled
  targetType:
    group: apps
    kind: ReplicaSet
    pluralName: replicasets
    scope: Namespaced
    version: v1
status:
  observedGeneration: 1
  propagationController: Running
  statusController: NotRunning
---
apiVersion: core.kubefed.io/v1beta1
kind: FederatedTypeConfig
metadata:
  creationTimestamp: 2026-12-25T17:34:33Z
  finalizers:
  - core.kubefed.io/federated-type-config
  generation: 1
  name: secrets
  namespace: kube-federation-system
  ownerReferences:
  - apiVersion: operator.kubefed.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: KubeFed
    name: kubefed
    uid: 66c8c57d-2bd9-4c35-991e-a9900a981c1f
  resourceVersion: '361'
  uid: 6ec588ba-0250-4bd3-996f-a070ab4a9fe4
spec:
  federatedType:
    group: types.kubefed.io
    kind: FederatedSecret
    pluralName: federatedsecrets
    scope: Namespaced
    version: v1beta1
  propagation: Enabled
  targetType:
    kind: Secret
    pluralName: secrets
    scope: Namespaced
    version: v1
status:
  observedGeneration: 1
  propagationController: Running
  statusController: NotRunning
---
apiVersion: core.kubefed.io/v1beta1
kind: FederatedTypeConfig
metadata:
  creationTimestamp: 2026-12-25T17:34:33Z
  finalizers:
  - core.kubefed.io/federated-type-config
  generation: 1
  name: serviceaccounts
  namespace: kube-federation-system
  ownerReferences:
  - apiVersion: operator.kubefed.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: KubeFed
    name: kubefed
    uid: 66c8c57d-2bd9-4c35-991e-a9900a981c1f
  resourceVersion: '362'
  uid: 30bff2e7-b430-4e1f-8a57-fe9a189a1df3
spec:
  federatedType:
    group: types.kubefed.io
    kind: FederatedServiceAccount
    pluralName: federatedserviceaccounts
    scope: Namespaced
    version: v1beta1
  propagation: Enabled
  targetType:
    kind: ServiceAccount
    pluralName: serviceaccounts
    scope: Namespaced
    version: v1
status:
  observedGeneration: 1
  propagationController: Running
  statusController: NotRunning
---
apiVersion: core.kubefed.io/v1beta1
kind: FederatedTypeConfig
metadata:
  creationTimestamp: 2026-12-25T17:34:33Z
  finalizers:
  - core.kubefed.io/federated-type-config
  generation: 1
  name: services
  namespace: kube-federation-system
  ownerReferences:
  - apiVersion: operator.kubefed.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: KubeFed
    name: kubefed
    uid: 66c8c57d-2bd9-4c35-991e-a9900a981c1f
  resourceVersion: '363'
  uid: 3e671c20-17d9-49ac-94dc-6e81baea7008
spec:
  federatedType:
    group: types.kubefed.io
    kind: FederatedService
    pluralName: federatedservices
    scope: Namespaced
    version: v1beta1
  propagation: Enabled
  targetType:
    kind: Service
    pluralName: services
    scope: Namespaced
    version: v1
status:
  observedGeneration: 1
  propagationController: Running
  statusController: NotRunning
---
apiVersion: operator.kubefed.io/v1alpha1
kind: KubeFed
metadata:
  creationTimestamp: 2026-12-25T17:34:31Z
  finalizers:
  - operator.kubefed.io/control-plane
  generation: 1
  name: kubefed
  namespace: kube-federation-system
  resourceVersion: '337'
  uid: 66c8c57d-2bd9-4c35-991e-a9900a981c1f
spec:
  scope: Cluster
status:
  conditions:
  - lastTransitionTime: 2026-12-25T17:34:34Z
    message: the control plane is running
    observedGeneration: 1
    reason: Installed
    status: 'True'
    type: Ready
  observedGeneration: 1
  scope: Cluster
  version: 0.1.0
---
apiVersion: core.kubefed.io/v1beta1
kind: KubeFedCluster
metadata:
  annotations:
    kubefed.io/host-cluster-name: host
    kubefed.io/joined-to: 26c57738-7bef-4dda-93d4-8319052b9093
  creationTimestamp: 2026-12-25T17:34:34Z
  generation: 1
  name: cluster1
  namespace: kube-federation-system
  resourceVersion: '364'
  uid: efca8316-5276-4923-91b1-867ef0c5b7ea
spec:
  apiEndpoint: ''
  caBundle: ''
  secretRef:
    name: cluster1-2d05b
status:
  conditions:
  - lastProbeTime: 2026-12-25T17:34:34Z
    lastTransitionTime: 2026-12-25T17:34:34Z
    message: /healthz responded with ok
    reason: ClusterReady
    status: 'True'
    type: Ready
  kubernetesVersion: v1.34.3
---
apiVersion: core.kubefed.io/v1beta1
kind: KubeFedCluster
metadata:
  annotations:
    kubefed.io/host-cluster-name: host
    kubefed.io/joined-to: 26c57738-7bef-4dda-93d4-8319052b9093
  creationTimestamp: 2026-12-25T17:34:34Z
  generation: 1
  name: cluster2
  namespace: kube-federation-system
  resourceVersion: '365'
  uid: 93abdf79-b695-4870-9999-2d4e943a9a97
spec:
  apiEndpoint: ''
  caBundle: ''
  secretRef:
    name: cluster2-6e343
status:
  conditions:
  - lastProbeTime: 2026-12-25T17:34:34Z
    lastTransitionTime: 2026-12-25T17:34:34Z
    message: /healthz responded with ok
    reason: ClusterReady
    status: 'True'
    type: Ready
  kubernetesVersion: v1.34.3
---
apiVersion: core.kubefed.io/v1beta1
kind: KubeFedConfig
metadata:
  creationTimestamp: 2026-12-25T17:34:31Z
  generation: 1
  name: kubefed
  namespace: kube-federation-system
  resourceVersion: '267'
  uid: 26c57738-7bef-4dda-93d4-8319052b9093
spec:
  clusterHealthCheck:
    failureThreshold: 3
    period: 300ms
    successThreshold: 1
    timeout: 10s
  controllerDuration:
    availableDelay: 200ms
    cacheSyncTimeout: 5m0s
    unavailableDelay: 200ms
  featureGates:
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
  leaderElect:
    leaseDuration: 15s
    renewDeadline: 10s
    resourceLock: configmaps
    retryPeriod: 5s
  scope: Cluster
  statusController:
    maxConcurrentReconciles: 1
  syncController:
    adoptResources: Enabled
    maxConcurrentReconciles: 1
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: 2026-12-25T17:34:31Z
  labels:
    kubernetes.io/metadata.name: app-cda2d5
  name: app-cda2d5
  resourceVersion: '265'
  uid: 19fab714-0229-437a-a5a5-29f9c7e6f1ed
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: 2026-12-25T17:34:33Z
  generateName: kubefed-controller-manager-7b69d6ddb9-
  generation: 1
  labels:
    app.kubernetes.io/name: kubefed-controller-manager
    pod-template-hash: 7b69d6ddb9
  name: kubefed-controller-manager-7b69d6ddb9-8ckk2
  namespace: kube-federation-system
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: ReplicaSet
    name: kubefed-controller-manager-7b69d6ddb9
    uid: 23937912-e769-4dad-a301-8a40efe38fab
  resourceVersion: '332'
  uid: 97af5723-da69-4efd-8fb9-24673322951d
spec:
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - podAffinityTerm:
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: kubefed-controller-manager
          topologyKey: kubernetes.io/hostname
        weight: 100
  containers:
  - args:
    - run
    - --log-format=json
    - --controllers=kubefed
    - --leader-elect
    - --leader-elect-lease-duration=15000ms
    - --leader-elect-renew-deadline=10000ms
    - --leader-elect-retry-period=5000ms
    env:
    - name: POD_NAMESPACE
      value: kube-federation-system
    image: registry.example.com/paddock:tested
    imagePullPolicy: IfNotPresent
    livenessProbe:
      failureThreshold: 3
      httpGet:
        path: /healthz
        port: health
        scheme: HTTP
      periodSeconds: 5
      successThreshold: 1
      timeoutSeconds: 3
    name: paddock
    ports:
    - containerPort: 8080
      name: metrics
      protocol: TCP
    - containerPort: 8081
      name: health
      protocol: TCP
    readinessProbe:
      failureThreshold: 3
      httpGet:
        path: /readyz
        port: health
        scheme: HTTP
      periodSeconds: 5
      successThreshold: 1
      timeoutSeconds: 3
    resources:
      limits:
        memory: 1Gi
      requests:
        cpu: 10m
        memory: 32Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: kube-api-access-xh5bt
      readOnly: true
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: stand-in
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext:
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
  serviceAccount: kubefed-controller
  serviceAccountName: kubefed-controller
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
  volumes:
  - name: kube-api-access-xh5bt
    projected:
      defaultMode: 420
      sources:
      - serviceAccountToken:
          expirationSeconds: 3607
          path: token
      - configMap:
          items:
          - key: ca.crt
            path: ca.crt
          name: kube-root-ca.crt
      - downwardAPI:
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.namespace
            path: namespace
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: 2026-12-25T17:34:33Z
    status: 'True'
    type: Ready
  containerStatuses:
  - image: registry.example.com/paddock:tested
    imageID: ''
    lastState: {}
    name: paddock
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: 2026-12-25T17:34:33Z
  phase: Running
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: 2026-12-25T17:34:33Z
  generateName: kubefed-controller-manager-7b69d6ddb9-
  generation: 1
  labels:
    app.kubernetes.io/name: kubefed-controller-manager
    pod-template-hash: 7b69d6ddb9
  name: kubefed-controller-manager-7b69d6ddb9-8kftd
  namespace: kube-federation-system
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: ReplicaSet
    name: kubefed-controller-manager-7b69d6ddb9
    uid: 23937912-e769-4dad-a301-8a40efe38fab
  resourceVersion: '333'
  uid: de138dd8-8940-4172-87d6-f3ddcb55f8f8
spec:
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - podAffinityTerm:
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: kubefed-controller-manager
          topologyKey: kubernetes.io/hostname
        weight: 100
  containers:
  - args:
    - run
    - --log-format=json
    - --controllers=kubefed
    - --leader-elect
    - --leader-elect-lease-duration=15000ms
    - --leader-elect-renew-deadline=10000ms
    - --leader-elect-retry-period=5000ms
    env:
    - name: POD_NAMESPACE
      value: kube-federation-system
    image: registry.example.com/paddock:tested
    imagePullPolicy: IfNotPresent
    livenessProbe:
      failureThreshold: 3
      httpGet:
        path: /healthz
        port: health
        scheme: HTTP
      periodSeconds: 5
      successThreshold: 1
      timeoutSeconds: 3
    name: paddock
    ports:
    - containerPort: 8080
      name: metrics
      protocol: TCP
    - containerPort: 8081
      name: health
      protocol: TCP
    readinessProbe:
      failureThreshold: 3
      httpGet:
        path: /readyz
        port: health
        scheme: HTTP
      periodSeconds: 5
      successThreshold: 1
      timeoutSeconds: 3
    resources:
      limits:
        memory: 1Gi
      requests:
        cpu: 10m
        memory: 32Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: kube-api-access-jbvtg
      readOnly: true
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: stand-in
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext:
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
  serviceAccount: kubefed-controller
  serviceAccountName: kubefed-controller
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
  volumes:
  - name: kube-api-access-jbvtg
    projected:
      defaultMode: 420
      sources:
      - serviceAccountToken:
          expirationSeconds: 3607
          path: token
      - configMap:
          items:
          - key: ca.crt
            path: ca.crt
          name: kube-root-ca.crt
      - downwardAPI:
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.namespace
            path: namespace
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: 2026-12-25T17:34:33Z
    status: 'True'
    type: Ready
  containerStatuses:
  - image: registry.example.com/paddock:tested
    imageID: ''
    lastState: {}
    name: paddock
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: 2026-12-25T17:34:33Z
  phase: Running
  qosClass: Burstable
---
apiVersion: core.kubefed.io/v1alpha1
kind: PropagatedVersion
metadata:
  creationTimestamp: 2026-12-25T17:34:35Z
  generation: 1
  name: configmap-settings
  namespace: app-cda2d5
  ownerReferences:
  - apiVersion: types.kubefed.io/v1beta1
    kind: FederatedConfigMap
    name: settings
    uid: e26551a2-d9f5-4dad-8ea3-fb94c75a8bf5
  resourceVersion: '386'
  uid: dac00f9a-0661-469d-a56c-a6f4ae0c8434
status:
  clusterVersions:
  - clusterName: cluster1
    version: rv:231
  - clusterName: cluster2
    version: rv:238
  overridesVersion: 2979b7538b527abe06492021841caf47
  templateVersion: f1109331daa322deee46cb8dd1fd9e70
---
apiVersion: core.kubefed.io/v1alpha1
kind: PropagatedVersion
metadata:
  creationTimestamp: 2026-12-25T17:34:35Z
  generation: 1
  name: deployment-web
  namespace: app-cda2d5
  ownerReferences:
  - apiVersion: types.kubefed.io/v1beta1
    kind: FederatedDeployment
    name: web
    uid: 3f04cf25-9c60-49ff-86b1-c2d191fd2b06
  resourceVersion: '379'
  uid: 70f16368-6302-4e5d-aade-b5b01288882e
status:
  clusterVersions:
  - clusterName: cluster1
    version: gen:1
  - clusterName: cluster2
    version: gen:1
  overridesVersion: 82aa3afb36a419d44b1d8dc451a2b7d4
  templateVersion: 8c911f6bc9c184227aecc1e4d5a70216
---
apiVersion: core.kubefed.io/v1alpha1
kind: PropagatedVersion
metadata:
  creationTimestamp: 2026-12-25T17:34:35Z
  generation: 1
  name: namespace-app-cda2d5
  namespace: app-cda2d5
  ownerReferences:
  - apiVersion: types.kubefed.io/v1beta1
    kind: FederatedNamespace
    name: app-cda2d5
    uid: 431c03ca-f0a3-467a-ab19-66dc9340a4d2
  resourceVersion: '372'
  uid: 9cce32c7-bdee-4417-980b-673996d2a965
status:
  clusterVersions:
  - clusterName: cluster1
    version: rv:216
  - clusterName: cluster2
    version: rv:216
  overridesVersion: 2979b7538b527abe06492021841caf47
  templateVersion: ''
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  annotations:
    deployment.kubernetes.io/desired-replicas: '2'
    deployment.kubernetes.io/max-replicas: '3'
    deployment.kubernetes.io/revision: '1'
    paddock/keys: app.kubernetes.io/name
  creationTimestamp: 2026-12-25T17:34:33Z
  generation: 1
  labels:
    app.kubernetes.io/name: kubefed-controller-manager
    pod-template-hash: 7b69d6ddb9
  name: kubefed-controller-manager-7b69d6ddb9
  namespace: kube-federation-system
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: Deployment
    name: kubefed-controller-manager
    uid: 64d1db0f-1cec-469b-adb5-91c5c96a527e
  resourceVersion: '335'
  uid: 23937912-e769-4dad-a301-8a40efe38fab
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: kubefed-controller-manager
      pod-template-hash: 7b69d6ddb9
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kubefed-controller-manager
        pod-template-hash: 7b69d6ddb9
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: kubefed-controller-manager
              topologyKey: kubernetes.io/hostname
            weight: 100
      containers:
      - args:
        - run
        - --log-format=json
        - --controllers=kubefed
        - --leader-elect
        - --leader-elect-lease-duration=15000ms
        - --leader-elect-renew-deadline=10000ms
        - --leader-elect-retry-period=5000ms
        env:
        - name: POD_NAMESPACE
          value: kube-federation-system
        image: registry.example.com/paddock:tested
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 3
          httpGet:
            path: /healthz
            port: health
            scheme: HTTP
          periodSeconds: 5
          successThreshold: 1
          timeoutSeconds: 3
        name: paddock
        ports:
        - containerPort: 8080
          name: metrics
          protocol: TCP
        - containerPort: 8081
          name: health
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /readyz
            port: health
            scheme: HTTP
          periodSeconds: 5
          successThreshold: 1
          timeoutSeconds: 3
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 10m
            memory: 32Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccount: kubefed-controller
      serviceAccountName: kubefed-controller
      terminationGracePeriodSeconds: 30
status:
  availableReplicas: 2
  fullyLabeledReplicas: 2
  observedGeneration: 1
  readyReplicas: 2
  replicas: 2
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  creationTimestamp: 2026-12-25T17:34:33Z
  labels:
    paddock/managed: kubefed-operator
  name: kubefed-controller
  namespace: kube-federation-system
  ownerReferences:
  - apiVersion: operator.kubefed.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: KubeFed
    name: kubefed
    uid: 66c8c57d-2bd9-4c35-991e-a9900a981c1f
  resourceVersion: '313'
  uid: f548d174-b559-4b3c-9bcc-7b12824b5b7b
rules:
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
  - ''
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  creationTimestamp: 2026-12-25T17:34:33Z
  labels:
    paddock/managed: kubefed-operator
  name: kubefed-controller
  namespace: kube-federation-system
  ownerReferences:
  - apiVersion: operator.kubefed.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: KubeFed
    name: kubefed
    uid: 66c8c57d-2bd9-4c35-991e-a9900a981c1f
  resourceVersion: '314'
  uid: b2477d7c-f9b0-435c-ac9c-911d064a5f6e
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubefed-controller
subjects:
- kind: ServiceAccount
  name: kubefed-controller
  namespace: kube-federation-system
---
apiVersion: v1
data: {}
kind: Secret
metadata:
  annotations:
    kubefed.io/joined-to: 26c57738-7bef-4dda-93d4-8319052b9093
  creationTimestamp: 2026-12-25T17:34:34Z
  name: cluster1-2d05b
  namespace: kube-federation-system
  resourceVersion: '342'
  uid: 50b7ba6e-2994-4153-a940-00224c165474
type: Opaque
---
apiVersion: v1
data: {}
kind: Secret
metadata:
  annotations:
    kubefed.io/joined-to: 26c57738-7bef-4dda-93d4-8319052b9093
  creationTimestamp: 2026-12-25T17:34:34Z
  name: cluster2-6e343
  namespace: kube-federation-system
  resourceVersion: '353'
  uid: b3830cff-1ec3-481f-a6fd-87ef6818cb00
type: Opaque
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: 2026-12-25T17:34:33Z
  labels:
    paddock/managed: kubefed-operator
  name: kubefed-controller
  namespace: kube-federation-system
  ownerReferences:
  - apiVersion: operator.kubefed.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: KubeFed
    name: kubefed
    uid: 66c8c57d-2bd9-4c35-991e-a9900a981c1f
  resourceVersion: '311'
  uid: 2c44186b-c5ba-4c5c-97a2-d03ef1d7a8a7
