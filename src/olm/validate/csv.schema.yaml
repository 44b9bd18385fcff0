# The fields of a ClusterServiceVersion. `Deployment` and `Rule` refer to Kubernetes' own schemas.
type: object
required: [kind, metadata, spec]
properties:
  apiVersion: &text {type: string}
  kind: *text
  metadata: {type: object}
  status: {}
  spec:
    type: object
    required: [displayName, install]
    properties:
      description: *text
      displayName: *text
      maturity: *text
      minKubeVersion: {}
      release: {}
      replaces: *text
      version: {}
      keywords: &texts {type: array, items: *text}
      skips: *texts
      annotations: &labels {type: object, additionalProperties: *text}
      labels: *labels
      selector: {type: object}
      cleanup: {type: object, properties: {enabled: {type: boolean}}}
      provider: &link {type: object, properties: {name: *text, url: *text}}
      links: {type: array, items: *link}
      maintainers: {type: array, items: {type: object, properties: {name: *text, email: *text}}}
      icon: {type: array, items: {type: object, properties: {base64data: *text, mediatype: *text}}}
      relatedImages: {type: array, items: {type: object, properties: {name: *text, image: *text}}}
      nativeAPIs:
        type: array
        items: {type: object, required: [kind, version], properties: {group: *text, kind: *text, version: *text}}
      installModes:
        type: array
        items: {type: object, required: [type, supported], properties: {type: *text, supported: {type: boolean}}}
      install:
        type: object
        required: [strategy]
        properties:
          strategy: *text
          spec:
            type: object
            properties:
              deployments:
                type: array
                items:
                  type: object
                  required: [name, spec]
                  properties: {name: *text, label: *labels, spec: {$ref: Deployment}}
              permissions: &permissions
                type: array
                items:
                  type: object
                  required: [serviceAccountName, rules]
                  properties: {serviceAccountName: *text, rules: {type: array, items: {$ref: Rule}}}
              clusterPermissions: *permissions
      customresourcedefinitions:
        type: object
        properties:
          owned: &crds
            type: array
            items:
              type: object
              required: [name, kind, version]
              properties: &api
                name: *text
                kind: *text
                version: *text
                displayName: *text
                description: *text
                resources:
                  type: array
                  items: {type: object, properties: {kind: *text, name: *text, version: *text}}
                specDescriptors: &descriptors
                  type: array
                  items:
                    type: object
                    required: [path]
                    properties: {path: *text, displayName: *text, description: *text, x-descriptors: *texts, value: {}}
                statusDescriptors: *descriptors
                actionDescriptors: *descriptors
          required: *crds
      apiservicedefinitions:
        type: object
        properties:
          owned: &services
            type: array
            items:
              type: object
              required: [group, kind, version]
              properties: {<<: *api, group: *text, deploymentName: *text, containerPort: {type: integer}}
          required: *services
      webhookdefinitions:
        type: array
        items:
          type: object
          required: [type, generateName, sideEffects, admissionReviewVersions]
          properties:
            type: *text
            generateName: *text
            deploymentName: *text
            webhookPath: *text
            containerPort: {type: integer}
            targetPort: {}
            timeoutSeconds: {type: integer}
            sideEffects: *text
            failurePolicy: *text
            matchPolicy: *text
            reinvocationPolicy: *text
            objectSelector: {type: object}
            admissionReviewVersions: *texts
            conversionCRDs: *texts
            rules:
              type: array
              items:
                type: object
                properties: {apiGroups: *texts, apiVersions: *texts, operations: *texts, resources: *texts, scope: *text}
