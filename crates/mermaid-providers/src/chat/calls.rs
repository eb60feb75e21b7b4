//! Tool calls, put together from fragments whose index and id cannot be relied on.

use std::collections::HashSet;

use mermaid_core::ToolCall;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::events::written;

/// How many calls may have begun since the one that a fragment continues.
const REACH: usize = 1000;

#[derive(Default)]
pub(super) struct Calls(Vec<Draft>);

#[derive(Deserialize)]
pub(super) struct Fragment {
    index: Option<i64>,
    id: Option<String>,
    function: Option<Function>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Function {
    name: Option<String>,
    arguments: Value,
}

#[derive(PartialEq)]
struct Draft {
    index: Option<i64>,
    id: String,
    name: String,
    arguments: String,
}

impl Calls {
    pub(super) fn add(&mut self, fragment: Fragment) {
        let mut new = Draft::from(fragment);
        let is_same_slot = |draft: &&mut Draft| match new.index {
            Some(_) => draft.index == new.index,
            None => new.id.is_empty() || draft.id == new.id,
        };
        match self.0.iter_mut().rev().take(REACH).find(is_same_slot) {
            Some(draft) if draft.is_continued_by(&new) => draft.extend(new),
            // Some servers close a call by sending all of it again.
            Some(draft) if *draft == new && !new.id.is_empty() => {}
            Some(draft) if new.name.is_empty() => {
                new.name.clone_from(&draft.name);
                self.0.push(new);
            }
            _ => self.0.push(new),
        }
    }

    pub(super) fn finish(self, cut_off: bool) -> Vec<ToolCall> {
        let count = self.0.len();
        let (mut calls, mut ids) = (Vec::new(), HashSet::new());
        for Draft { id, name, arguments, .. } in self.0 {
            let is_last = calls.len() + 1 == count;
            let arguments = written(&arguments, cut_off && is_last);
            let id = if ids.insert(id.clone()) { id } else { String::new() };
            calls.push(ToolCall { id, name, arguments });
        }
        calls
    }
}

impl Draft {
    fn is_continued_by(&self, next: &Self) -> bool {
        let differ = |a: &str, b: &str| !a.is_empty() && !b.is_empty() && a != b;
        let is_another_call =
            differ(&self.name, &next.name) || (!next.name.is_empty() && differ(&self.id, &next.id));
        let opens_another_object = next.arguments.starts_with('{')
            && self.arguments.trim_end().ends_with('}')
            && serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok();
        !is_another_call && (!opens_another_object || self.is_placeholder_for(next))
    }

    /// Whether the arguments so far are the `{}` that some servers open a call with.
    fn is_placeholder_for(&self, next: &Self) -> bool {
        self.arguments == "{}" && next.name.is_empty() && next.arguments.starts_with('{')
    }

    fn extend(&mut self, next: Self) {
        if self.is_placeholder_for(&next) {
            self.arguments.clear();
        }
        self.arguments += &next.arguments;
        for (field, value) in [(&mut self.id, next.id), (&mut self.name, next.name)] {
            if field.is_empty() {
                *field = value;
            }
        }
    }
}

impl From<Fragment> for Draft {
    fn from(Fragment { index, id, function }: Fragment) -> Self {
        let Function { name, arguments } = function.unwrap_or_default();
        let arguments = match arguments {
            Value::Null => String::new(),
            Value::String(text) => text,
            whole => whole.to_string(),
        };
        Self { index, id: id.unwrap_or_default(), name: name.unwrap_or_default(), arguments }
    }
}
