//! The JSON schema that frontends are given.

use std::path::Path;
use std::{env, fs};

use mermaid_agent::{Event, Op};
use schemars::generate::SchemaSettings;
use serde_json::json;

#[test]
fn the_schema_in_the_docs_is_current() {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let roots = [generator.subschema_for::<Op>(), generator.subschema_for::<Event>()];
    let schema = json!({
        "$schema": generator.settings().meta_schema,
        "title": "Mermaid's ops and events",
        "description": "A frontend sends #/$defs/Op and shows #/$defs/Event. Either may gain types and fields, so pass over those that you do not know.",
        "anyOf": roots,
        "$defs": generator.take_definitions(true),
    });
    let (file, schema) = ("docs/protocol.schema.json", format!("{schema:#}\n"));
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(file);
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &schema).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap().lines().eq(schema.lines());
    assert!(is_current, "{file} is out of date: run this test with UPDATE_DOCS=1");
}
