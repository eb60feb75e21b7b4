//! Reading each source of settings, and laying one over another.

use std::collections::BTreeMap;
use std::path::Path;

use toml::{Table, Value};

use super::slips;
use super::{Config, McpServer};
use crate::{Error, dotenv, files};

pub(crate) const MODEL_VARIABLE: &str = "MERMAID_DEFAULT_MODEL";

/// The settings of one source. They have been checked, so they always make a [`Config`].
#[derive(Clone, Default)]
pub(crate) struct Layer(pub(super) Table);

impl Layer {
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let Some(text) = files::read(path)? else { return Ok(Self::default()) };
        let explain = |error: toml::de::Error| explain(path, &text, error.span(), error.message());
        toml::from_str::<Config>(&text).map_err(explain)?;
        let settings = text.parse().map_err(explain)?;
        slips::refuse_mangled_paths(path, &settings)?;
        Ok(Self(settings))
    }

    pub(crate) fn config(&self) -> Result<Config, Error> {
        self.0
            .clone()
            .try_into()
            .map_err(|error: toml::de::Error| Error::config("settings", error.message()))
    }

    /// Lays `upper` over this one. Lists add up, so that no layer can drop another's `deny`.
    pub(crate) fn cover(&mut self, upper: Self) {
        if upper.names_a_model() {
            self.take_model();
        }
        merge(&mut self.0, upper.0);
    }

    /// Removes the MCP servers, and returns them. One is never mixed from two layers' keys.
    pub(crate) fn take_servers(&mut self) -> Result<BTreeMap<String, McpServer>, Error> {
        Ok(self.take(&["mcp_servers"]).config()?.mcp_servers)
    }

    /// Makes `model` the model that this layer names.
    pub(crate) fn set_model(&mut self, model: &str) {
        self.take_model();
        let table = Table::from_iter([("name".into(), model.into())]);
        merge(&mut self.0, Table::from_iter([("default_model".into(), table.into())]));
    }

    /// Removes the keys that name a model, and returns them.
    pub(super) fn take_model(&mut self) -> Self {
        self.take(&["last_used_model", "default_model.provider", "default_model.name"])
    }

    /// Removes these keys, each `key` or `table.key`, and returns them.
    pub(super) fn take(&mut self, keys: &[&str]) -> Self {
        let mut taken = Table::new();
        for key in keys {
            let (name, value) = match key.split_once('.') {
                None => (*key, self.0.remove(*key)),
                Some((name, key)) => {
                    let value =
                        self.0.get_mut(name).and_then(|table| table.as_table_mut()?.remove(key));
                    (name, value.map(|value| Table::from_iter([(key.into(), value)]).into()))
                }
            };
            merge(&mut taken, value.map(|value| (name.into(), value)).into_iter().collect());
        }
        self.0.retain(|_, value| value.as_table().is_none_or(|table| !table.is_empty()));
        Self(taken)
    }

    fn names_a_model(&self) -> bool {
        !self.clone().take_model().0.is_empty()
    }
}

fn merge(lower: &mut Table, upper: Table) {
    for (key, value) in upper {
        match (lower.get_mut(&key), value) {
            (Some(Value::Table(lower)), Value::Table(upper)) => merge(lower, upper),
            (Some(Value::Array(lower)), Value::Array(upper)) => lower.extend(upper),
            (_, value) => drop(lower.insert(key, value)),
        }
    }
}

/// Names the file, line and key. The value is left out, since it may be a key of the secret kind.
pub(crate) fn explain(
    path: &Path,
    text: &str,
    span: Option<std::ops::Range<usize>>,
    fault: &str,
) -> Error {
    let fault = match fault.split_once(" \"").zip(fault.rsplit_once("\", expected")) {
        Some(((before, _), (_, after))) => &format!("{before}, expected{after}"),
        None => fault,
    };
    let offset = span.map_or(0, |span| text.floor_char_boundary(span.start));
    let index = text[..offset].matches('\n').count();
    let line = text.lines().nth(index).unwrap_or_default();
    let is_key = |key: &&str| {
        key.len() <= 80 && !key.contains([':', '\r']) && !fault.contains(&format!("`{key}`"))
    };
    let key = line.split_once('=').map(|(key, _)| key.trim()).filter(is_key);
    let key = key.map(|key| format!("`{key}`: ")).unwrap_or_default();
    let place = format!("{}:{}", path.display(), index + 1);
    Error::config(place, format!("{key}{}{}", fault.trim(), slips::advice(line)))
}

/// The model that a `.env` file names. Its other lines are some other program's business.
pub(crate) fn model_in_dotenv(path: &Path) -> Option<String> {
    let text = files::read_loosely(path);
    let in_force = dotenv::settings(&text).filter(|it| !it.line.trim_start().starts_with('#'));
    let models = in_force.filter(|it| it.name.eq_ignore_ascii_case(MODEL_VARIABLE));
    models.last().map(|it| it.value.into())
}
