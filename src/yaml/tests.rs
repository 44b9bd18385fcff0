use std::collections::BTreeMap;

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::*;

fn one(text: impl AsRef<[u8]>) -> Document {
    let mut documents = parse("in.yaml", text).unwrap();
    assert_eq!(documents.len(), 1);
    documents.remove(0)
}

fn refusal(text: impl AsRef<[u8]>) -> String {
    parse("in.yaml", text).unwrap_err().to_string()
}

#[test]
fn scalars_mean_what_they_mean_to_kubectl() {
    let read = one("[on, No, 0644, 0x1F, 1_000, -7, 1.0, 1.10, 1e3, 08, ~, '5', !!str 5, 1.2.3, 1:30, 2024-01-02, +]");
    let meant =
        json!([true, false, 420, 31, 1000, -7, 1, 1.1, 1000, 8, null, "5", "5", "1.2.3", "1:30", "2024-01-02", "+"]);
    assert_eq!(read.value, meant);
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let text = "\u{FEFF}a: é\r\nb: |\r\n  x\r\n  y\r\n";
    let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [text.as_bytes(), &little, &big, &little[2..]] {
        assert_eq!(one(bytes).value, json!({"a": "é", "b": "x\ny\n"}));
    }
    assert!(refusal(b"a: 1\nb: \xE9\n").starts_with("in.yaml:2: this is not UTF-8"));
}

#[test]
fn lists_and_json_streams_give_their_objects() {
    let lines =
        |text| parse("f", text).unwrap().iter().map(|d| d.at("kind").location().line.unwrap()).collect::<Vec<_>>();
    assert_eq!(lines("---\n# none\n---\nkind: List\nitems:\n- kind: A\n- kind: B\n---\nkind: AllowList\n"), [6, 7, 9]);
    assert_eq!(lines("{\"kind\": \"A\"}\n{\n\t\"kind\":\"\\ud83d\\ude00\\/\"\n}\n"), [1, 3]);
}

#[test]
fn fields_know_their_lines() {
    let document = one("spec:\n  ip:\n  - a\n  - b\n  labels:\n    a.b/c: d\n");
    assert_eq!(document.at("spec.ip[1]").error("bad").to_string(), "in.yaml:4: spec.ip[1]: bad");
    assert_eq!(document.at("spec.labels[a.b/c]").location().line, Some(6));
    assert_eq!(document.at("spec.ip[7].absent").location().line, Some(2));
}

#[test]
fn typed_errors_name_line_field_and_fix() {
    type Lists = BTreeMap<String, Vec<String>>;
    let document = one("empty:\nversions:\n- a\n- 1.10\n");
    let error = document.parse::<Lists>().unwrap_err().to_string();
    assert_eq!(error, "in.yaml:4: versions[1]: 1.10 is read as 1.1, not as text; write \"1.10\"");
    assert_eq!(json!(document.root().parse_as_text::<Lists>().unwrap()), json!({"versions": ["a", "1.10"]}));
    let error = one("ready: 1\n").parse::<BTreeMap<String, bool>>().unwrap_err().to_string();
    assert_eq!(error, "in.yaml:1: ready: invalid type: integer `1`, expected a boolean", "quotes would not help");
}

#[test]
fn merge_keys_yield_to_written_ones() {
    assert_eq!(one("a: &a {p: 1, q: 2}\nb:\n  <<: *a\n  q: 3\n").value["b"], json!({"p": 1, "q": 3}));
}

#[test]
fn mistakes_are_refused_with_their_line() {
    assert!(refusal("a: 1\nb: 2\na: 3\n").starts_with("in.yaml:3: \"a\" is already set on line 1"));
    assert!(refusal("a: 1\nb: 2\nstray\n").starts_with("in.yaml:3: invalid YAML"));
    assert!(refusal("a: {{ b }}\n").starts_with("in.yaml:1: a key must be text"));
    assert!(refusal("a:\u{A0}1\nb: 2\n").starts_with("in.yaml:1: invalid YAML: this line has a no-break space"));
    assert!(refusal("a:\n\u{A0}\u{A0}b: 2\n").starts_with("in.yaml:2: this line has a no-break space"));
    assert!(refusal("```yaml\na: 1\n```\n").starts_with("in.yaml:1: invalid YAML: remove the Markdown fence"));
    assert!(refusal("a:\n\tb: 1\n").starts_with("in.yaml:2: invalid YAML: indent with spaces"));
    assert!(refusal("a: &a [*a]\n").starts_with("in.yaml:1:"));
}

#[test]
fn input_beyond_reason_is_refused() {
    assert!(refusal(vec![b' '; MAX_BYTES + 1]).contains("over 16 MiB"));
    assert!(refusal("- ".repeat(200)).contains("nested more than 128"));
    let chain = |width: usize, length: usize| {
        let link = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(width));
        "a0: &a0 x\n".to_owned() + &(1..length).map(link).collect::<String>()
    };
    assert!(refusal(chain(9, 12)).contains("aliases expand"));
    assert!(refusal(chain(1, 200)).contains("nested more than 128"));
}

#[test]
fn output_is_in_kubectls_style() {
    let value = json!({"a": [{"b": "on", "c": "x\ny\n"}, ["--flag"]], "d": {"e": {}, "f": "1_000"}});
    assert_eq!(to_string(&value), "a:\n- b: \"on\"\n  c: |\n    x\n    y\n- - --flag\nd:\n  e: {}\n  f: \"1_000\"\n");
}

fn any_value() -> impl Strategy<Value = Value> {
    let words = vec![
        "on",
        "y",
        "~",
        "null",
        "1",
        "0",
        ".",
        "e",
        "x",
        "_",
        "-",
        "--",
        ":",
        " ",
        "#",
        "\n",
        "\t",
        "\r",
        "'",
        "\"",
        "\\",
        "{{",
        "<<",
        "|",
        "é",
        "\u{85}",
        "\u{a0}",
        "\u{2028}",
        "\u{FEFF}",
        "...",
        "*",
        "=",
        "?",
        ",",
        "0x",
        "0o",
        "0b",
        "+",
        "11111111111111111111111",
    ];
    let text = prop::collection::vec(prop::sample::select(words), 0..5).prop_map(|words| words.concat());
    let key = prop_oneof![30 => text.clone(), 1 => Just("k".repeat(1100))];
    let leaf =
        prop_oneof![5 => text.prop_map(Value::from), 1 => any::<i64>().prop_map(Value::from), 1 => Just(json!(0.5))];
    leaf.prop_recursive(3, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((key.clone(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn what_is_written_reads_back_the_same(value in any_value()) {
        for text in [to_string(&value), to_inline(&value)] {
            prop_assert_eq!(&one(&text).value, &value);
            read_back("out.yaml", &text, &value)?;
        }
    }
}
