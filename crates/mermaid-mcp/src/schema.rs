//! Rewrites a server's argument schema in the plain form that every provider takes.
//!
//! One bad schema would fail every request, and local servers ignore `$ref`. The server still
//! checks its arguments against the original.

use serde_json::{Map, Value, json};

/// References can multiply a small schema without end.
const MOST_PARTS: usize = 5_000;
const DEEPEST: usize = 32;
const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];

/// The plain form of `root`, or why there is none.
pub(crate) fn adapt(root: &Value) -> Result<Value, String> {
    if !root.is_object() && !root.is_null() {
        return Err("its schema is not an object".into());
    }
    let mut schema = Adapter { root, open: vec!["#"], parts: 0 }.adapt(root, 0)?;
    if schema.entry("type").or_insert("object".into()) != "object" {
        return Err("its arguments are not an object".into());
    }
    schema.retain(|key, _| !["enum", "not"].contains(&key.as_str()));
    schema.entry("properties").or_insert(json!({}));
    Ok(schema.into())
}

struct Adapter<'a> {
    root: &'a Value,
    /// The references that are being written out.
    open: Vec<&'a str>,
    parts: usize,
}

impl<'a> Adapter<'a> {
    fn adapt(&mut self, schema: &'a Value, depth: usize) -> Result<Map<String, Value>, String> {
        self.parts += 1;
        if self.parts > MOST_PARTS || depth > DEEPEST {
            return Err("its schema is too large".into());
        }
        let mut plain = match schema["$ref"].as_str() {
            Some(reference) => self.follow(reference, depth + 1)?,
            None => Map::new(),
        };
        let mut inner = |schema| self.adapt(schema, depth + 1).map(Value::Object);
        for (key, value) in schema.as_object().into_iter().flatten() {
            let value = match (key.as_str(), value) {
                (
                    "properties" | "patternProperties" | "dependentSchemas",
                    Value::Object(fields),
                ) => {
                    let fields = fields.iter().map(|(name, it)| Ok((name.clone(), inner(it)?)));
                    Value::Object(fields.collect::<Result<_, String>>()?)
                }
                ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(branches)) => {
                    branches.iter().map(&mut inner).collect::<Result<_, _>>()?
                }
                // The old way to write a tuple, which newer drafts refuse.
                ("items", Value::Array(branches)) if !branches.is_empty() => {
                    json!({"anyOf": branches.iter().map(&mut inner).collect::<Result<Value, _>>()?})
                }
                ("items" | "contains" | "not" | "if" | "then" | "else" | "propertyNames", _)
                | ("additionalProperties", Value::Object(_)) => inner(value)?,
                ("const", _) => {
                    plain.insert("enum".into(), json!([value]));
                    continue;
                }
                ("type", _) if !is_type(value) => return Err(format!("{value} is not a type")),
                ("required" | "enum", Value::Array(_))
                | ("description", Value::String(_))
                | ("exclusiveMinimum" | "exclusiveMaximum", Value::Number(_)) => value.clone(),
                // Malformed, or of no use to a model.
                (
                    "required" | "enum" | "description" | "exclusiveMinimum" | "exclusiveMaximum",
                    _,
                )
                | ("properties" | "title" | "definitions", _) => continue,
                (key, _) if key.starts_with('$') => continue,
                _ => value.clone(),
            };
            plain.insert(key.clone(), value);
        }
        if plain.get("type").is_some_and(|it| it == "array") {
            plain.entry("items").or_insert(json!({}));
        }
        Ok(plain)
    }

    /// What `reference` points at. Inside itself, that is any value of its type.
    fn follow(&mut self, reference: &'a str, depth: usize) -> Result<Map<String, Value>, String> {
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let target =
            target.ok_or_else(|| format!("its schema refers to {reference}, which it lacks"))?;
        if self.open.contains(&reference) {
            return Ok(target
                .get("type")
                .map(|it| ("type".into(), it.clone()))
                .into_iter()
                .collect());
        }
        self.open.push(reference);
        let plain = self.adapt(target, depth);
        self.open.pop();
        plain
    }
}

fn is_type(value: &Value) -> bool {
    let names = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    names.iter().all(|name| TYPES.iter().any(|it| name == it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_written_out_and_recursion_is_cut() {
        let node = json!({"type": "object", "title": "Node", "properties": {
            "title": {"const": "a"},
            "children": {"type": "array", "items": {"$ref": "#/$defs/Node"}},
        }});
        let schema = json!({"$schema": "x", "$defs": {"Node": node}, "properties": {
            "tree": {"anyOf": [{"$ref": "#/$defs/Node", "description": "Top"}, {"type": "null"}]},
            "list": {"type": "array", "required": true},
            "pair": {"type": "array", "items": [{"type": "string"}, true]},
            "any": true,
        }});
        let tree = json!({"type": "object", "description": "Top", "properties": {
            "title": {"enum": ["a"]},
            "children": {"type": "array", "items": {"type": "object"}},
        }});
        let plain = json!({"type": "object", "properties": {
            "tree": {"anyOf": [tree, {"type": "null"}]},
            "list": {"type": "array", "items": {}},
            "pair": {"type": "array", "items": {"anyOf": [{"type": "string"}, {}]}},
            "any": {},
        }});
        assert_eq!(adapt(&schema), Ok(plain));
        assert_eq!(adapt(&Value::Null), Ok(json!({"type": "object", "properties": {}})));
    }

    #[test]
    fn a_schema_that_doubles_at_every_step_is_refused() {
        let step = |n: usize| {
            let next = json!({"$ref": format!("#/$defs/{}", n + 1)});
            json!({"anyOf": [next, next]})
        };
        let steps: Vec<_> = (0..14).map(step).chain([json!({})]).collect();
        let schema = json!({"$defs": steps, "$ref": "#/$defs/0"});
        assert_eq!(adapt(&schema), Err("its schema is too large".into()));
    }
}
