# The JSON Schema of each top-level value: those of all packages, then those of each. The policy's keys are added by code.
shapes:
  text: &text {type: string}
  flag: &flag {type: boolean}
  texts: &texts {type: object, additionalProperties: *text}
  object: &object {type: object}
  objects: &objects {type: array, items: *object}
  namespace: &namespace {type: string, pattern: "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"}
  optionalNamespace: &optionalNamespace {type: string, pattern: "^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$"}
  image: &image
    type: object
    additionalProperties: false
    properties:
      # A tag or digest has a value of its own.
      repository: {type: string, pattern: "^([^\\s@/]+/)*[^\\s@:/]*$"}
      tag: {type: string, pattern: "^[\\w.-]*$"}
      digest: {type: string, pattern: "^(sha256:[0-9a-f]{64})?$"}
  quantities: &quantities {type: object, additionalProperties: {type: [string, number]}}
  resources: &resources
    type: object
    additionalProperties: false
    properties: {requests: *quantities, limits: *quantities}
  # An empty list or text would become an empty key, which has its default. For allowedCIDRs that is "any".
  policyValue: &policyValue
    type: [string, integer, boolean, array]
    minItems: 1
    pattern: &hasAWord "(^|\\n)[\\s,]*[^\\s#,]"
    items: {type: [string, integer], pattern: *hasAWord}

common:
  # Helm passes these two to a chart that is another's dependency.
  global: *object
  enabled: *flag
  image: *image
  registryMirror: {type: string, pattern: "^([^\\s@/]+/?)*$"}
  imagePullPolicy: {enum: ["", Always, IfNotPresent, Never]}
  imagePullSecrets:
    type: array
    items: {type: object, additionalProperties: false, required: [name], properties: {name: *text}}
  crds: {type: object, additionalProperties: false, properties: {install: *flag}}
  watchNamespaces: {type: array, items: *namespace}
  replicas: {type: integer, minimum: 0}
  resources: *resources
  nodeSelector: *texts
  tolerations: *objects
  affinity: *object
  topologySpreadConstraints: *objects
  priorityClassName: *text
  podAnnotations: *texts
  podLabels: *texts
  extraEnv: {type: array, items: {type: object, required: [name]}}
  monitoring:
    type: object
    additionalProperties: false
    properties: {monitors: *flag, alerts: *flag, labels: *texts}

paddock:
  monitoring:
    properties: {dashboard: *flag}
  agentImage: *image
  policy:
    type: object
    additionalProperties: false
    properties:
      create: *flag
      namespace: *optionalNamespace
      data:
        type: object
        additionalProperties: false
        patternProperties: {"^preset\\.": *policyValue}
  createDefaults: *flag
  workloadIdentity: *flag
  proxy:
    type: object
    additionalProperties: false
    properties: {httpsProxy: *text, httpProxy: *text, noProxy: *text, existingSecret: *text}
  ca:
    type: object
    additionalProperties: false
    properties: {existingConfigMap: *text, key: *text}
  gateway:
    type: object
    additionalProperties: false
    properties:
      minReplicas: {type: integer, minimum: 2}
      resources: *resources
      nodeSelector: *texts
      tolerations: *objects
      affinity: *object
      priorityClassName: *text
      podAnnotations: *texts
      settings:
        type: object
        additionalProperties: false
        properties:
          MAX_CONNECTIONS_PER_POD: &count {type: [integer, string], minimum: 1, pattern: "^[1-9][0-9]*$"}
          MAX_CONNECTIONS_PER_TARGET: *count
          HELLO_TIMEOUT: *text
          IDLE_TIMEOUT: *text
          SHUTDOWN_DELAY: *text
          DRAIN_TIMEOUT: *text
          DNS_SERVERS: *text

paddock-kubefed:
  monitoring:
    properties: {namespace: *optionalNamespace}
  trustedNamespaces: {type: array, items: *namespace}
