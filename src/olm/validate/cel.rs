//! The CEL rules of a CRD: whether the API server would compile them, and whether a resource passes them.

use std::{
    collections::HashMap,
    panic,
    sync::{Arc, LazyLock},
};

use kube_cel::{
    KubeCelExt,
    cel::{self, Context, ExecutionError, IdedExpr, common::ast::Expr, parser::Parser},
};
use parking_lot::Mutex;
use serde_json::Value;

use super::admission::Fault;
use crate::{api::names::near_miss, yaml::Node};

const RESERVED_WORDS: [&str; 21] = [
    "true",
    "false",
    "null",
    "in",
    "as",
    "break",
    "const",
    "continue",
    "else",
    "for",
    "function",
    "if",
    "import",
    "let",
    "loop",
    "package",
    "namespace",
    "return",
    "var",
    "void",
    "while",
];

/// The parser and the interpreter recurse once for each operator, so longer rules are not checked.
const MAX_RULE_BYTES: usize = 4096;
/// The stack that a rule of that length may need. Only the pages that are used are ever allocated.
pub const STACK_BYTES: usize = 256 << 20;

type Parsed = Result<Arc<IdedExpr>, String>;

/// Parsing is slow, and the versions of a CRD repeat their rules.
static PARSED: LazyLock<Mutex<HashMap<String, Parsed>>> = LazyLock::new(Mutex::default);

thread_local! {
    static FUNCTIONS: Context<'static> = Context::default().with_all();
}

fn parse(rule: &str) -> Parsed {
    if let Some(known) = PARSED.lock().get(rule) {
        return known.clone();
    }
    let parsed = Parser::new().enable_optional_syntax(true).parse(rule).map(Arc::new);
    let parsed = parsed.map_err(|refusal| refusal.errors.first().map(|error| error.msg.clone()).unwrap_or_default());
    PARSED.lock().insert(rule.to_owned(), parsed.clone());
    parsed
}

/// Why the API server would not compile `rule` for a field of this schema. Types and costs are not worked out.
pub fn fault(rule: &str, schema: &Value) -> Option<String> {
    match parse(Some(rule).filter(|rule| rule.len() <= MAX_RULE_BYTES)?) {
        Ok(expression) => schema_of(&expression, &[("self", schema), ("oldSelf", schema)]).err(),
        Err(reason) => Some(reason),
    }
}

/// The schema of what an expression gives, or null if that is not known. Fails at a field that a schema lacks.
fn schema_of<'a>(expression: &IdedExpr, variables: &[(&str, &'a Value)]) -> Result<&'a Value, String> {
    const UNKNOWN: &Value = &Value::Null;
    match &expression.expr {
        Expr::Ident(name) => Ok(variables.iter().rfind(|(known, _)| known == name).map_or(UNKNOWN, |(_, it)| it)),
        Expr::Select(select) => {
            let Some(fields) = schema_of(&select.operand, variables)?["properties"].as_object() else {
                return Ok(UNKNOWN);
            };
            match fields.iter().find(|(name, _)| **name == select.field || escaped(name) == select.field) {
                // A resource has these three, whatever its schema says.
                _ if ["apiVersion", "kind", "metadata"].contains(&select.field.as_str()) => Ok(UNKNOWN),
                Some((_, field)) => Ok(field),
                None => {
                    let near = near_miss(&select.field, fields.keys().map(String::as_str));
                    let hint = near.map(|near| format!("; did you mean {near}?")).unwrap_or_default();
                    Err(format!("there is no field {}{hint}", select.field))
                }
            }
        }
        Expr::Comprehension(each) => {
            let item = (each.iter_var.as_str(), &schema_of(&each.iter_range, variables)?["items"]);
            schema_of(&each.loop_step, &[variables, &[item]].concat()).map(|_| UNKNOWN)
        }
        Expr::Call(call) => {
            let mut operands = call.target.as_deref().into_iter().chain(&call.args);
            operands.try_for_each(|operand| schema_of(operand, variables).map(drop)).map(|()| UNKNOWN)
        }
        Expr::List(list) => {
            list.elements.iter().try_for_each(|it| schema_of(it, variables).map(drop)).map(|()| UNKNOWN)
        }
        Expr::Struct(literal) => Err(format!("there is no type {}", literal.type_name)),
        _ => Ok(UNKNOWN),
    }
}

/// The rules that `stored`, which is `node` with its defaults, would break when it is created.
pub fn broken_rules<'a>(node: &Node<'a>, stored: &Value, schema: &Value) -> Vec<Fault<'a>> {
    let rules = schema["x-kubernetes-validations"].as_array().into_iter().flatten().filter(|_| !stored.is_null());
    let mut faults: Vec<Fault> =
        rules.filter_map(|rule| Some((node.clone(), objection(rule, stored, schema)?))).collect();
    for (index, item) in stored.as_array().into_iter().flatten().enumerate() {
        faults.extend(broken_rules(&node.item(index), item, &schema["items"]));
    }
    for (name, field) in stored.as_object().into_iter().flatten() {
        let known = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
        if known.is_object() {
            faults.extend(broken_rules(&node.get(name), field, known));
        }
    }
    faults
}

/// Returns why `subject` breaks `rule`, if it does. Rules that use `oldSelf`, or a function that the interpreter lacks,
/// are skipped.
fn objection(rule: &Value, subject: &Value, schema: &Value) -> Option<String> {
    let text = rule["rule"].as_str().filter(|text| text.len() <= MAX_RULE_BYTES && fault(text, schema).is_none())?;
    let expression = parse(text).ok().filter(|expression| !expression.references().has_variable("oldSelf"))?;
    match evaluate(&expression, to_cel(subject, schema))? {
        Ok(cel::Value::Bool(false)) => {
            Some(rule["message"].as_str().map_or_else(|| format!("it breaks the rule {text}"), str::to_owned))
        }
        Err(ExecutionError::NoSuchKey(key)) => Some(format!("the rule {text} reads {key}, which is not set")),
        _ => None,
    }
}

fn evaluate(expression: &IdedExpr, subject: cel::Value) -> Option<cel::ResolveResult> {
    FUNCTIONS.with(|functions| {
        let mut scope = functions.new_inner_scope();
        scope.add_variable_from_value("self", subject);
        // The interpreter panics on what it has not implemented, and one rule must not end a run.
        panic::catch_unwind(panic::AssertUnwindSafe(|| scope.resolve(expression))).ok()
    })
}

/// A value with the types and field names that the API server gives a rule.
fn to_cel(value: &Value, schema: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(switch) => (*switch).into(),
        Value::Number(number) => match number.as_i64().filter(|_| schema["type"] != "number") {
            Some(whole) => whole.into(),
            None => number.as_f64().unwrap_or_default().into(),
        },
        Value::String(text) => {
            let conversion = match schema["format"].as_str() {
                Some("duration") => parse("duration(self)").ok(),
                Some("date-time") => parse("timestamp(self)").ok(),
                _ => None,
            };
            let converted = conversion.and_then(|conversion| evaluate(&conversion, text.as_str().into())?.ok());
            converted.unwrap_or_else(|| text.as_str().into())
        }
        Value::Array(items) => items.iter().map(|item| to_cel(item, &schema["items"])).collect::<Vec<_>>().into(),
        Value::Object(fields) => {
            let mut converted = HashMap::new();
            for (name, field) in fields {
                match schema["properties"].get(name) {
                    Some(_) if field.is_null() => {}
                    Some(known) => {
                        converted.extend([name.clone(), escaped(name)].map(|key| (key, to_cel(field, known))))
                    }
                    None => drop(converted.insert(name.clone(), to_cel(field, &schema["additionalProperties"]))),
                }
            }
            converted.into()
        }
    }
}

/// Escapes a field name that is not a valid CEL identifier.
fn escaped(name: &str) -> String {
    if RESERVED_WORDS.contains(&name) {
        return format!("__{name}__");
    }
    name.replace("__", "__underscores__").replace('.', "__dot__").replace('-', "__dash__").replace('/', "__slash__")
}
