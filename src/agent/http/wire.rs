//! The parts of the chat completions format that we use.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{agent::meter, store::record::Usage};

#[derive(Serialize)]
pub struct Chat<'a> {
    pub model: &'a str,
    pub messages: Vec<ChatMessage>,
    pub tools: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<&'a str>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ChatMessage {
    role: Role,
    /// A string, or a list of parts.
    content: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<String>,
    /// All other fields. Providers put signed reasoning here, and require it to be sent back.
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    System,
    User,
    #[default]
    Assistant,
    Tool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolCall {
    pub id: String,
    pub function: Function,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Function {
    pub name: String,
    /// JSON in a string, though some servers send the object itself.
    arguments: Value,
}

#[derive(Default, Deserialize)]
pub struct Completion {
    pub model: Option<String>,
    pub choices: Vec<Choice>,
    pub usage: Option<ChatUsage>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    pub message: ChatMessage,
    pub finish_reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ChatUsage {
    prompt_tokens: u64,
    prompt_tokens_details: Details,
    completion_tokens: u64,
    total_tokens: u64,
    /// The cost in dollars, which only OpenRouter reports.
    cost: Option<f64>,
    /// With the user's own key at the provider, `cost` is only OpenRouter's fee.
    is_byok: bool,
    cost_details: Costs,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Costs {
    upstream_inference_cost: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    cached_tokens: u64,
}

impl ChatMessage {
    fn new(role: Role, text: &str) -> Self {
        Self { role, content: text.into(), ..Self::default() }
    }

    pub fn system(text: &str) -> Self {
        Self::new(Role::System, text)
    }

    pub fn user(text: &str) -> Self {
        Self::new(Role::User, text)
    }

    /// Some servers refuse an assistant message with no text.
    pub fn assistant(text: &str) -> Self {
        Self::new(Role::Assistant, if text.trim().is_empty() { "(no text)" } else { text })
    }

    pub fn tool(id: String, output: &str) -> Self {
        Self { tool_call_id: Some(id), ..Self::new(Role::Tool, output) }
    }

    pub fn text(&self) -> String {
        match &self.content {
            Value::Array(parts) => parts.iter().filter_map(|part| part.get("text")?.as_str()).collect(),
            content => content.as_str().unwrap_or_default().into(),
        }
    }
}

impl Function {
    pub fn arguments(&self) -> serde_json::Result<Value> {
        match &self.arguments {
            // Many servers write nothing for no arguments.
            given if given.is_null() || given == "" => Ok(json!({})),
            Value::String(text) => serde_json::from_str(text),
            object => Ok(object.clone()),
        }
    }
}

impl ChatUsage {
    pub fn usage(&self) -> Usage {
        // Some providers count reasoning in the total only.
        let output = self.completion_tokens.max(self.total_tokens.saturating_sub(self.prompt_tokens));
        let tokens = meter::tokens(self.prompt_tokens, self.prompt_tokens_details.cached_tokens, output);
        let upstream = if self.is_byok { self.cost_details.upstream_inference_cost } else { Some(0.0) };
        let cost = self.cost.zip(upstream).map(|(own, upstream)| own + upstream);
        Usage { cost_usd: cost.filter(|&cost| cost >= 0.0), ..tokens }
    }
}
