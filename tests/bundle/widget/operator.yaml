apiVersion: v1
kind: Namespace
metadata:
  name: widget-system
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: A widget.
          properties:
            spec:
              type: object
              required: [size, finish]
              properties:
                size: {type: integer, minimum: 1, maximum: 10, description: How big it is.}
                finish: {type: string, enum: [matt, gloss], default: matt}
                partNames: {type: array, items: {type: string}}
                port: {x-kubernetes-int-or-string: true}
                extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              properties:
                phase: {type: string}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: widget, namespace: widget-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: manager}
rules:
  - {apiGroups: [example.com], resources: [widgets], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: manager}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: manager}
subjects:
  - {kind: ServiceAccount, name: widget, namespace: widget-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: leader, namespace: widget-system}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: leader, namespace: widget-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leader}
subjects:
  - {kind: ServiceAccount, name: widget, namespace: widget-system}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: widget
  namespace: widget-system
  labels: {app: widget}
spec:
  selector:
    matchLabels: {app: widget}
  template:
    metadata:
      labels: {app: widget}
    spec:
      serviceAccountName: widget
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: manager
          image: example.com/widget:1
          env:
            - {name: WATCH_NAMESPACE, value: ""}
            - {name: RELATED_IMAGE_PAINT_SHOP, value: "example.com/paint:2"}
          resources:
            requests: {cpu: 10m}
---
apiVersion: v1
kind: Service
metadata: {name: hooks, namespace: widget-system}
spec:
  selector: {app: widget}
  ports:
    - {port: 443, targetPort: 9443}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: widget}
webhooks:
  - name: check.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service: {name: hooks, namespace: widget-system, path: /check}
    rules:
      - {apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: small}
spec:
  size: 1
