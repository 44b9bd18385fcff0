//! What `validate` says of CRDs and examples, beside what a real API server says.

use reqwest::Method;
use serde_json::json;
use testbed::{Api, shared_plane};

use super::*;

/// The schema of a field, and whether the API server takes a CRD that has it.
const SCHEMAS: &[(&str, bool)] = &[
    ("{type: string, pattern: '^[[:alnum:]\\w-.]+${a}'}", true),
    ("{anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true}", true),
    ("{type: object, properties: {a: {type: string}}, oneOf: [{required: [a]}], additionalProperties: true}", true),
    ("{type: object, default: {}, properties: {a: {type: string, default: b}}}", true),
    (
        "{type: object, properties: {a-b: {type: string}}, x-kubernetes-validations: [{rule: 'self.?a__dash__b.hasValue()'}]}",
        true,
    ),
    ("{description: no type}", false),
    ("{type: text}", false),
    ("{type: array}", false),
    ("{type: array, items: {type: string}, uniqueItems: true}", false),
    ("{type: string, pattern: '^(?!-).*'}", false),
    ("{type: string, $ref: '#/a'}", false),
    ("{type: integer, default: one}", false),
    ("{type: object, default: {b: 1}, properties: {a: {type: string}}}", false),
    ("{type: object, default: {}, required: [a], properties: {a: {type: string, default: b}}}", false),
    ("{type: object, properties: {a: {type: string}}, additionalProperties: false}", false),
    ("{type: object, x-kubernetes-preserve-unknown-fields: false}", false),
    ("{type: object, x-kubernetes-embedded-resource: true}", false),
    ("{type: string, x-kubernetes-map-type: atomic}", false),
    ("{type: string, oneOf: [{type: string}]}", false),
    ("{type: array, items: {type: object}, x-kubernetes-list-type: set}", false),
    (
        "{type: array, items: {type: object, properties: {a: {type: string}}}, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a]}",
        false,
    ),
    ("{type: string, x-kubernetes-validations: [{rule: 'self = 1'}]}", false),
    ("{type: string, x-kubernetes-validations: [{rule: 'self != \"\"', reason: Bad}]}", false),
    ("{type: object, properties: {a: {type: integer}}, x-kubernetes-validations: [{rule: self.b > 1}]}", false),
    (
        "{type: array, maxItems: 1, items: {type: object, properties: {a: {type: integer}}}, x-kubernetes-validations: [{rule: 'self.all(it, it.b > 1)'}]}",
        false,
    ),
];

const FIELDS: &str = "
type: object
x-kubernetes-validations:
  - {rule: '!has(self.least) || self.least <= self.most', message: least is above most}
  - {rule: '!has(self.__namespace__) || self.__namespace__.startsWith(\"team-\")'}
properties:
  least: {type: integer}
  most: {type: integer, default: 5}
  namespace: {type: string}
  share: {type: number, x-kubernetes-validations: [{rule: self * 0.5 < 1.0}]}
  tag: {type: string, pattern: '^[[:alnum:]]\\w*$', not: {pattern: '^[[:digit:]]'}}
  port: {x-kubernetes-int-or-string: true}
  pause: {type: string, format: duration, x-kubernetes-validations: [{rule: 'self <= duration(\"1h\")'}]}
  memory: {type: string, maxLength: 9, x-kubernetes-validations: [{rule: 'quantity(self).isLessThan(quantity(\"1Gi\"))'}]}
  fixed: {type: string, x-kubernetes-validations: [{rule: self != oldSelf}]}
  names: {type: array, items: {type: string}, x-kubernetes-list-type: set}
  inner: {type: object, properties: {a: {type: integer}}, x-kubernetes-validations: [{rule: self.a > 0}]}
  extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
";

/// A `spec` with those fields, and whether the API server takes it.
const EXAMPLES: &[(&str, bool)] = &[
    ("{least: 5, namespace: team-a, share: 1, tag: a_1, port: http, pause: 5m, memory: 1Mi, fixed: a}", true),
    ("{names: null, inner: {a: 1}, extra: {any: {thing: 1}}}", true),
    ("{least: 6}", false),
    ("{namespace: other}", false),
    ("{share: 2}", false),
    ("{tag: aé}", false),
    ("{tag: 1a}", false),
    ("{port: true}", false),
    ("{pause: 2h}", false),
    ("{memory: 2Gi}", false),
    ("{names: [a, a]}", false),
    ("{inner: {}}", false),
    ("{colour: red}", false),
];

async fn takes(api: &Api, path: &str, object: &Value) -> bool {
    let path = format!("{path}?dryRun=All&fieldValidation=Strict");
    match api.call(Method::POST, &path, Some(("application/json", object))).await {
        Err(refusal) if ![400, 422].contains(&refusal.code) => panic!("{refusal:?}"),
        outcome => outcome.is_ok(),
    }
}

#[tokio::test]
async fn a_crd_is_an_error_exactly_if_the_api_server_refuses_it() {
    let (project, api) = (Project::with_bundle(), shared_plane().admin());
    for (schema, is_valid) in SCHEMAS {
        project.set(CRD, &format!("{SPEC}/properties/tried"), schema);
        let mut crd = project.yaml(CRD);
        (crd["metadata"]["name"], crd["spec"]["group"]) =
            (json!("widgets.never.example.com"), json!("never.example.com"));
        assert_eq!(
            takes(&api, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &crd).await,
            *is_valid,
            "{schema}"
        );
        let outcome = project.run("validate bundle -o json");
        assert_eq!(outcome.findings().contains(&"crd-invalid".to_owned()), !is_valid, "{schema}: {}", outcome.stdout);
    }
}

#[tokio::test]
async fn an_example_gets_a_warning_exactly_if_the_api_server_refuses_it() {
    let (project, api) = (Project::new(), shared_plane().admin());
    project.write(OPERATOR, project.read(OPERATOR).replace("example.com", "examples.example.com"));
    project.write(PACKAGE, project.read(PACKAGE).replace("widgets.example.com", "widgets.examples.example.com"));
    project.generate("").succeeds();
    let crd = CRD.replace("example.com", "examples.example.com");
    project.set(&crd, SPEC, FIELDS);
    api.apply_all(&[project.yaml(&crd)]).await;
    for (spec, is_valid) in EXAMPLES {
        let example = json!({
            "apiVersion": "examples.example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": parse_yaml(spec)[0],
        });
        assert_eq!(
            takes(&api, "/apis/examples.example.com/v1/namespaces/default/widgets", &example).await,
            *is_valid,
            "{spec}"
        );
        project.set(CSV, "/metadata/annotations/alm-examples", &json!(json!([example]).to_string()).to_string());
        let outcome = project.run("validate bundle -o json").succeeds();
        assert_eq!(
            outcome.findings(),
            if *is_valid { &[][..] } else { &["example-schema"] },
            "{spec}: {}",
            outcome.stdout
        );
    }
}
