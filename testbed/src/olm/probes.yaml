# Each probe edits the valid catalog. opm refuses the probes that name a rule in `breaks`, and accepts the others.
sound: |
  schema: olm.package
  name: p
  defaultChannel: s
  ---
  {schema: olm.channel, package: p, name: s,
   entries: [{name: p.a}, {name: p.b, replaces: p.a}, {name: p.c, replaces: p.b}]}
  ---
  {schema: olm.bundle, package: p, name: p.a, image: example.com/p:1,
   properties: [{type: olm.package, value: {packageName: p, version: 1.0.0}}]}
  ---
  {schema: olm.bundle, package: p, name: p.b, image: example.com/p:2,
   properties: [{type: olm.package, value: {packageName: p, version: 2.0.0}}]}
  ---
  {schema: olm.bundle, package: p, name: p.c, image: example.com/p:3,
   properties: [{type: olm.package, value: {packageName: p, version: 3.0.0}}]}
probes:
  - name: a sound catalog
  - name: an entry replaces an absent bundle
    replace: [['{name: p.a}', '{name: p.a, replaces: absent}']]
  - name: a skipped entry beside the chain
    replace: [['{name: p.c, replaces: p.b}', '{name: p.c, replaces: p.a, skips: [p.b]}']]
  - name: an empty related image
    replace: [['image: example.com/p:3', 'image: example.com/p:3, relatedImages: [{name: a, image: ""}]']]
  - name: keys in other letter case
    replace: [['defaultChannel', 'DefaultCHANNEL'], ['replaces', 'Replaces'], ['schema: olm.bundle', 'Schema: olm.bundle'], ['packageName', 'packagename']]
  - name: a repeated key
    replace: [['defaultChannel: s', 'defaultChannel: absent

      defaultChannel: s']]
  - name: null for optional fields
    replace: [['{name: p.a}', '{name: p.a, replaces: null, skips: null, skipRange: null}']]
  - name: unknown fields and schemas
    replace: [['{name: p.a}', '{name: p.a, note: 1}']]
    add:
      - '{schema: example.com/note, entries: 1}'
  - name: an x in a prerelease after <
    replace: [['{name: p.c, replaces: p.b}', '{name: p.c, replaces: p.b, skipRange: <3.0.0-hotfix}']]
  - name: a dash between comparisons
    replace: [['{name: p.c, replaces: p.b}', '{name: p.c, replaces: p.b, skipRange: ">=1.0.0 - <3.0.0"}']]
  - name: objects in the place of an image
    replace: [['image: example.com/p:3', 'image: ""'], ['version: 3.0.0}}', 'version: 3.0.0}}, {type: olm.bundle.object, value: {data: e30=}}']]
  - name: an icon that is no image
    add:
      - '{schema: olm.package, name: q, defaultChannel: s, icon: {base64data: AAAA, mediatype: text/plain}}'
      - '{schema: olm.channel, package: q, name: s, entries: [{name: q}]}'
      - '{schema: olm.bundle, package: q, name: q, image: q, properties: [{type: olm.package, value: {packageName: q, version: 1.0.0}}]}'
  - name: two releases of one version
    replace: [['p.b', 'p-v1.0.0-1'], ['p.c', 'p-v1.0.0-2'], ['version: 2.0.0', 'version: 1.0.0, release: "1"'], ['version: 3.0.0', 'version: 1.0.0, release: "2"']]
  - name: versions that differ in build metadata
    replace: [['version: 3.0.0', 'version: 2.0.0+b']]
  - name: a required package with no valid range
    replace: [['version: 3.0.0}}', 'version: 3.0.0}}, {type: olm.package.required, value: {packageName: q, versionRange: any}}']]
  - name: deprecations of each kind
    add:
      - '{schema: olm.deprecations, package: p, entries: [{reference: {schema: olm.package}, message: m}, {reference: {schema: olm.channel, name: s}, message: m}, {reference: {schema: olm.bundle, name: p.a}, message: m}]}'
  - name: a document without a schema
    breaks: catalog-syntax
    add:
      - '{name: schemaless}'
  - name: a document that is a list
    breaks: catalog-syntax
    add:
      - '[a]'
  - name: skips that is no list
    breaks: catalog-field
    replace: [['{name: p.c, replaces: p.b}', '{name: p.c, replaces: p.a, skips: p.b}']]
  - name: a number as a name
    breaks: catalog-field
    add:
      - '{schema: example.com/note, name: 1}'
  - name: a name without a value
    breaks: catalog-field
    add:
      - '{schema: example.com/note, name: null}'
  - name: a key twice in different letter case
    breaks: catalog-field
    add:
      - '{schema: example.com/note, text: a, Text: b}'
  - name: an icon that is not base64
    breaks: catalog-field
    add:
      - '{schema: olm.package, name: q, icon: {base64data: "no!"}}'
  - name: an object that is not base64
    breaks: catalog-field
    replace: [['version: 3.0.0}}', 'version: 3.0.0}}, {type: olm.bundle.object, value: {data: "{}"}}']]
  - name: a property without a value
    breaks: catalog-field
    replace: [['version: 3.0.0}}', 'version: 3.0.0}}, {type: example.com/note}']]
  - name: an API that is text
    breaks: catalog-field
    replace: [['version: 3.0.0}}', 'version: 3.0.0}}, {type: olm.gvk, value: v1}']]
  - name: a release that is a number
    breaks: catalog-field
    replace: [['version: 3.0.0', 'version: 3.0.0, release: 1']]
  - name: an annotation that is no text
    breaks: catalog-field
    replace: [['version: 3.0.0}}', 'version: 3.0.0}}, {type: olm.csv.metadata, value: {annotations: {certified: false}}}']]
  - name: a version twice
    breaks: catalog-duplicate
    replace: [['version: 3.0.0', 'version: 2.0.0']]
  - name: an entry twice
    breaks: catalog-duplicate
    replace: [['{name: p.a}', '{name: p.a}, {name: p.a}']]
  - name: a channel twice
    breaks: catalog-duplicate
    add:
      - '{schema: olm.channel, package: p, name: s, entries: [{name: p.a}, {name: p.b, replaces: p.a}, {name: p.c, replaces: p.b}]}'
  - name: two lists of deprecations
    breaks: catalog-duplicate
    add:
      - '{schema: olm.deprecations, package: p, entries: [{reference: {schema: olm.package}, message: m}]}'
      - '{schema: olm.deprecations, package: p, entries: []}'
  - name: a deprecation twice
    breaks: catalog-duplicate
    add:
      - '{schema: olm.deprecations, package: p, entries: [{reference: {schema: olm.package}, message: m}, {reference: {schema: olm.package}, message: m}]}'
  - name: an absent default channel
    breaks: catalog-package
    replace: [['defaultChannel: s', 'defaultChannel: absent']]
  - name: a channel of no package
    breaks: catalog-package
    add:
      - '{schema: olm.channel, package: q, name: s, entries: [{name: p.a}]}'
  - name: a bundle in no channel
    breaks: catalog-bundle
    replace: [[', {name: p.c, replaces: p.b}', '']]
  - name: a bundle without an image
    breaks: catalog-bundle
    replace: [['image: example.com/p:3', 'image: ""']]
  - name: an image with a scheme
    breaks: catalog-bundle
    replace: [['image: example.com/p:3', 'image: example.com/p:3, relatedImages: [{image: "oci://example.com/a"}]']]
  - name: an image in upper case
    breaks: catalog-bundle
    replace: [['image: example.com/p:3', 'image: example.com/P:3']]
  - name: a version with a v
    breaks: catalog-bundle
    replace: [['version: 3.0.0', 'version: v3.0.0']]
  - name: a name without its release
    breaks: catalog-bundle
    replace: [['version: 3.0.0', 'version: 3.0.0, release: "1"']]
  - name: a release beside build metadata
    breaks: catalog-bundle
    replace: [['p.c', 'p-v3.0.0+b-1'], ['version: 3.0.0', 'version: 3.0.0+b, release: "1"']]
  - name: two olm.package properties
    breaks: catalog-bundle
    replace: [['version: 3.0.0}}', 'version: 3.0.0}}, {type: olm.package, value: {packageName: p, version: 4.0.0}}']]
  - name: an entry without a bundle
    breaks: catalog-entry
    replace: [['{name: p.c, replaces: p.b}', '{name: p.c, replaces: p.b}, {name: p.d, replaces: p.c}']]
  - name: a channel without a name
    breaks: catalog-entry
    add:
      - '{schema: olm.channel, package: p, entries: [{name: p.a}]}'
  - name: an empty channel
    breaks: catalog-entry
    add:
      - '{schema: olm.channel, package: p, name: t}'
  - name: an empty name in skips
    breaks: catalog-entry
    replace: [['{name: p.c, replaces: p.b}', '{name: p.c, replaces: p.b, skips: [""]}']]
  - name: a caret in a skip range
    breaks: catalog-entry
    replace: [['{name: p.c, replaces: p.b}', '{name: p.c, replaces: p.b, skipRange: ^1.0.0}']]
  - name: an x in a prerelease after <=
    breaks: catalog-entry
    replace: [['{name: p.c, replaces: p.b}', '{name: p.c, replaces: p.b, skipRange: <=2.0.0-hotfix}']]
  - name: a skip range as the only edge
    breaks: catalog-heads
    replace: [['{name: p.c, replaces: p.b}', '{name: p.c, skipRange: <3.0.0}']]
  - name: a cycle below the head
    breaks: catalog-cycle
    replace: [['{name: p.a}', '{name: p.a, replaces: p.b}']]
  - name: a cycle through the head
    breaks: catalog-cycle
    replace: [['{name: p.a}', '{name: p.a, replaces: p.c}']]
  - name: an entry behind a skipped one
    breaks: catalog-stranded
    replace: [['{name: p.c, replaces: p.b}', '{name: p.c, skips: [p.b]}']]
  - name: a deprecation of an absent bundle
    breaks: catalog-deprecation
    add:
      - '{schema: olm.deprecations, package: p, entries: [{reference: {schema: olm.bundle, name: z}, message: m}]}'
  - name: a deprecation without a message
    breaks: catalog-deprecation
    add:
      - '{schema: olm.deprecations, package: p, entries: [{reference: {schema: olm.package}}]}'
