//! Changing a config file without disturbing what the user wrote in it.

use std::cmp::Reverse;
use std::ops::Range;
use std::path::Path;

use mermaid_agent::Rule;
use mermaid_core::{ModelId, ReasoningLevel};
use serde::Serialize;
use toml_edit::{Array, Document, DocumentMut, Item, Table, TableLike, Value};

use super::layers::explain;
use super::{Config, template};
use crate::{Error, Places, files};

impl Places {
    /// Writes the commented config, unless the user has one. Returns whether it did.
    pub fn write_template(&self) -> Result<bool, Error> {
        let missing = !self.user_config().exists();
        if missing {
            files::update(&self.user_config(), |text| Ok(text.unwrap_or_else(template)))?;
        }
        Ok(missing)
    }

    /// Makes `model` the one that is used when no other is named.
    pub fn save_model(&self, model: &ModelId) -> Result<(), Error> {
        self.save_setting(&["last_used_model"], Some(&model.to_string()))
    }

    /// Remembers how hard `model` should think. Unset goes back to the default.
    pub fn save_reasoning(
        &self,
        model: &ModelId,
        level: impl Into<Option<ReasoningLevel>>,
    ) -> Result<(), Error> {
        self.save_setting(
            &["reasoning_per_model", &model.to_string()],
            level.into().map(ReasoningLevel::name),
        )
    }

    /// Sets one text setting in the user's config, such as `["providers", "mine", "base_url"]`, or
    /// with no value removes a setting or a table. A value that would not load is refused.
    pub fn save_setting(&self, key: &[&str], value: Option<&str>) -> Result<(), Error> {
        if value.is_some() {
            let mut alone = DocumentMut::new();
            assign(&mut alone, key, value);
            toml::from_str::<Config>(&alone.to_string())
                .map_err(|error| Error::config(key.join("."), error.message()))?;
        }
        set_key(&self.user_config(), key, value)
    }

    /// Allows `rules` in this project from now on.
    pub(crate) fn save_rules(&self, rules: &[Rule]) -> Result<(), Error> {
        edit(&self.saved_rules(), |config| {
            let allow = &mut config["permissions"].or_insert(toml_edit::table())["allow"];
            let mut all = allow.as_array().cloned().unwrap_or_else(Array::new);
            all.extend(rules.iter().map(Rule::to_string));
            set(allow, all.into());
        })
    }

    /// What the user has allowed always. It is outside the project, where no model can add to it.
    pub(crate) fn saved_rules(&self) -> std::path::PathBuf {
        self.project_data().join("allowed.toml")
    }
}

pub(crate) fn set_key(path: &Path, key: &[&str], value: Option<&str>) -> Result<(), Error> {
    edit(path, |document| assign(document, key, value))
}

fn assign(document: &mut DocumentMut, key: &[&str], value: Option<&str>) {
    let Some((last, tables)) = key.split_last() else { return };
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for name in tables {
        let mut new = Table::new();
        new.set_implicit(true);
        let Some(inner) = table.entry(name).or_insert(new.into()).as_table_like_mut() else {
            return;
        };
        table = inner;
    }
    match value {
        Some(value) => set(table.entry(last).or_insert(Item::None), value.into()),
        None => drop(table.remove(last)),
    }
}

pub(crate) fn edit(path: &Path, change: impl FnOnce(&mut DocumentMut)) -> Result<(), Error> {
    files::update(path, |text| {
        let mut document = parse(path, &text.unwrap_or_default())?.into_mut();
        change(&mut document);
        Ok(document.to_string())
    })
}

/// Puts the table `[outer.name]` at the very end, so that no comment is parted from its own table.
pub(crate) fn add_table(
    path: &Path,
    [outer, name]: [&str; 2],
    keys: &impl Serialize,
) -> Result<(), Error> {
    let keys = toml::Table::try_from(keys).map_err(|it| Error::config(name, it))?;
    let lines: String = keys.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
    files::update(path, |text| {
        let text = text.unwrap_or_default();
        let gap = match text.chars().next_back() {
            None => "",
            Some('\n') => "\n",
            Some(_) => "\n\n",
        };
        let longer = format!("{text}{gap}[{outer}.{name}]\n{lines}");
        parse(path, &text)?;
        let fault = format!("[{outer}.{name}] is there already, or `{outer}` is written inline");
        parse(path, &longer).map_err(|_| Error::config(path.display(), fault))?;
        Ok(longer)
    })
}

/// Takes out the table `[outer.name]`, and keeps the comments above it. Returns whether it was there.
pub(crate) fn remove_table(path: &Path, [outer, name]: [&str; 2]) -> Result<bool, Error> {
    let mut found = false;
    let remove = |text: Option<String>| {
        let mut text = text.unwrap_or_default();
        let document = parse(path, &text)?;
        let item = document.get(outer).and_then(|it| it.get(name));
        found = item.is_some();
        let mut spans = item.and_then(Item::as_table).map(sections).unwrap_or_default();
        spans.sort_by_key(|span| Reverse(span.start));
        for Range { start, end } in spans {
            let end = text[end..].find('\n').map_or(text.len(), |it| end + it + 1);
            text.replace_range(start - usize::from(text[..start].ends_with("\n\n"))..end, "");
        }
        // It may have been written inline, or with dotted keys.
        let mut document = parse(path, &text)?.into_mut();
        assign(&mut document, &[outer, name], None);
        Ok(document.to_string())
    };
    if path.exists() {
        files::update(path, remove)?;
    }
    Ok(found)
}

/// Where `table` and those within it are written, each from its header to its last value.
fn sections(table: &Table) -> Vec<Range<usize>> {
    let header = table.span().filter(|_| !table.is_implicit() && !table.is_dotted());
    let ends = table.get_values().into_iter().filter_map(|(_, value)| Some(value.span()?.end));
    let own = header.map(|header| header.start..ends.max().unwrap_or(header.end));
    table.iter().filter_map(|(_, it)| it.as_table()).flat_map(sections).chain(own).collect()
}

fn parse(path: &Path, text: &str) -> Result<Document<String>, Error> {
    Document::parse(text.to_owned())
        .map_err(|error| explain(path, text, error.span(), error.message()))
}

/// Sets a value and keeps the comment beside it.
fn set(item: &mut Item, mut value: Value) {
    if let Some(old) = item.as_value() {
        value.decor_mut().clone_from(old.decor());
    }
    *item = Item::Value(value);
}
