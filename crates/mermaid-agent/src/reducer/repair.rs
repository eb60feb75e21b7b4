//! Turning what a model wrote into a call that a tool can take, where the meaning is not in doubt.

use std::sync::Arc;

use mermaid_core::{Arguments, ToolCall, ToolSpec};
use serde_json::Value;

use super::Invocation;

/// The error is for the model, and names the valid choices.
pub(super) fn resolve(call: &ToolCall, tools: &[ToolSpec]) -> Result<Invocation, String> {
    let Some(spec) = find(&call.name, tools) else {
        let names: Vec<_> = tools.iter().map(|spec| spec.name.as_str()).collect();
        return Err(format!(
            "There is no tool `{}`. The tools are: {}.",
            call.name,
            names.join(", ")
        ));
    };
    let mut arguments = match &call.arguments {
        Arguments::Object(object) => Value::Object(object.clone()),
        Arguments::Malformed(text) => {
            let fault = match serde_json::from_str::<Value>(text) {
                Err(error) if error.is_eof() => "were cut off; send less at once".into(),
                Err(error) => format!("are not valid JSON ({error})"),
                Ok(Value::Object(_)) => "are nested too deep".into(),
                Ok(_) => "are not a JSON object".into(),
            };
            return Err(format!("Not run: the arguments {fault}. Use {}.", spec.signature()));
        }
    };
    coerce(&mut arguments, &spec.parameters);
    Ok(Invocation { tool: spec.name.clone(), arguments: Arc::new(arguments) })
}

/// The tool with this name, or the only one that differs from it just in case and punctuation.
fn find<'a>(name: &str, tools: &'a [ToolSpec]) -> Option<&'a ToolSpec> {
    let bare = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    tools.iter().find(|spec| spec.name == name).or_else(|| {
        let wanted = bare(name.strip_prefix("functions.").unwrap_or(name));
        let mut alike = tools.iter().filter(|spec| bare(&spec.name) == wanted);
        alike.next().filter(|_| alike.next().is_none())
    })
}

fn coerce(value: &mut Value, schema: &Value) {
    let Some(kind) = schema["type"].as_str() else { return };
    if let Some(meant) = convert(value, kind) {
        *value = meant;
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| coerce(item, &schema["items"])),
        Value::Object(fields) => fields.retain(|name, field| {
            let expected = &schema["properties"][name];
            coerce(field, expected);
            // Null means "left out", unless the schema gives it a meaning of its own.
            !field.is_null()
                || !(expected["type"].is_string()
                    || expected.is_null() && schema["properties"].is_object())
        }),
        _ => {}
    }
}

/// `value` as the `kind` that the schema asks for, if it is of another and can mean only one thing.
fn convert(value: &Value, kind: &str) -> Option<Value> {
    match (value, kind) {
        (Value::Number(_) | Value::Bool(_), "string") => Some(value.to_string().into()),
        (Value::Number(number), "integer") if number.is_f64() => number
            .as_f64()
            .filter(|it| it.fract() == 0.0 && it.abs() < 1e15)
            .map(|it| (it as i64).into()),
        (Value::String(text), "boolean") => {
            text.trim().to_lowercase().parse::<bool>().ok().map(Value::from)
        }
        (Value::String(text), "integer" | "number") => {
            let number = Value::Number(text.trim().parse().ok()?);
            convert(&number, kind).or(Some(number))
        }
        (Value::String(text), "object") => serde_json::from_str(text).ok().filter(Value::is_object),
        (Value::String(text), "array") if text.trim_start().starts_with('[') => {
            serde_json::from_str(text).ok()
        }
        (Value::String(_), "array") => Some(Value::Array(vec![value.clone()])),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn repaired(name: &str, arguments: Value) -> Result<(String, Value), String> {
        let parameters = json!({"type": "object", "required": ["text"], "properties": {
            "text": {"type": "string"},
            "count": {"type": "integer"},
            "all": {"type": "boolean"},
            "lines": {"type": "array", "items": {"type": "integer"}},
            "owner": {"type": ["string", "null"]},
        }});
        let tools = [ToolSpec { name: "do_it".into(), description: String::new(), parameters }];
        let call = ToolCall { id: "1".into(), name: name.into(), arguments: arguments.into() };
        resolve(&call, &tools).map(|it| (it.tool, (*it.arguments).clone()))
    }

    #[test]
    fn values_that_can_mean_one_thing_are_accepted() {
        let sloppy = json!({"text": 5, "count": " 5.0", "all": "True", "lines": "[1, \"2\"]", "extra": null});
        let meant = json!({"text": "5", "count": 5, "all": true, "lines": [1, 2]});
        assert_eq!(repaired("functions.DoIt", sloppy), Ok(("do_it".into(), meant)));
    }

    #[test]
    fn doubtful_values_and_meaningful_nulls_are_left_for_the_tool() {
        let arguments = json!({"text": "[1]", "count": "five", "owner": null});
        assert_eq!(repaired("do_it", arguments.clone()), Ok(("do_it".into(), arguments)));
    }

    #[test]
    fn an_unknown_tool_gets_the_list() {
        assert_eq!(
            repaired("bash", json!({})),
            Err("There is no tool `bash`. The tools are: do_it.".into())
        );
    }
}
