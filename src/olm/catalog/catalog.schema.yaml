# The fields that opm reads, by a blob's schema and by a property's type. It ignores all others.
blobs:
  olm.package:
    type: object
    properties:
      schema: &text {type: string}
      name: *text
      defaultChannel: *text
      description: *text
      icon: {type: object, properties: {base64data: *text, mediatype: *text}}
      properties: &properties {type: array, items: {type: object, properties: {type: *text, value: {}}}}
  olm.channel:
    type: object
    properties:
      schema: *text
      name: *text
      package: *text
      properties: *properties
      entries:
        type: array
        items:
          type: object
          properties: {name: *text, replaces: *text, skips: &texts {type: array, items: *text}, skipRange: *text}
  olm.bundle:
    type: object
    properties:
      schema: *text
      name: *text
      package: *text
      image: *text
      properties: *properties
      relatedImages: {type: array, items: {type: object, properties: {name: *text, image: *text}}}
  olm.deprecations:
    type: object
    properties:
      schema: *text
      package: *text
      entries:
        type: array
        items:
          type: object
          properties: {message: *text, reference: {type: object, properties: {schema: *text, name: *text}}}
  olm.template.basic:
    properties: {schema: *text, entries: {}}
  olm.semver:
    properties:
      schema: *text
      generateMajorChannels: {}
      generateMinorChannels: {}
      defaultChannelTypePreference: {}
      candidate: &images {properties: {bundles: {items: {properties: {image: {}}}}}}
      fast: *images
      stable: *images
anyBlob:
  type: object
  properties: {schema: *text, name: *text, package: *text}
properties:
  olm.package: {type: object, properties: {packageName: *text, version: *text, release: *text}}
  olm.package.required: {type: object, properties: {packageName: *text, versionRange: *text}}
  olm.gvk: &gvk {type: object, properties: {group: *text, kind: *text, version: *text}}
  olm.gvk.required: *gvk
  olm.bundle.object: {type: object, properties: {data: *text}}
  olm.channel: {type: object, properties: {channelName: *text, priority: {type: integer}}}
  olm.csv.metadata:
    type: object
    properties:
      annotations: &labels {type: object, additionalProperties: *text}
      labels: *labels
      description: *text
      displayName: *text
      maturity: *text
      minKubeVersion: *text
      keywords: *texts
      provider: &link {type: object, properties: {name: *text, url: *text}}
      links: {type: array, items: *link}
      maintainers: {type: array, items: {type: object, properties: {name: *text, email: *text}}}
      installModes: {type: array, items: {type: object, properties: {type: *text, supported: {type: boolean}}}}
      nativeAPIs: &gvks {type: array, items: *gvk}
      apiServiceDefinitions: &apis {type: object, properties: {owned: *gvks, required: *gvks}}
      crdDescriptions: *apis
