//! The environment variables that hold keys to models.

pub const MODEL_KEYS: &[&str] = &[
    "ANTHROPIC_API_KEY",
    "OPENAI_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "OPENROUTER_API_KEY",
    "OPENCODE_API_KEY",
    "AI_GATEWAY_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_API_KEY",
    "AZURE_OPENAI_API_KEY",
    "CEREBRAS_API_KEY",
    "COHERE_API_KEY",
    "DASHSCOPE_API_KEY",
    "DEEPINFRA_API_KEY",
    "DEEPSEEK_API_KEY",
    "FIREWORKS_API_KEY",
    "GROQ_API_KEY",
    "MISTRAL_API_KEY",
    "MOONSHOT_API_KEY",
    "OLLAMA_API_KEY",
    "PERPLEXITY_API_KEY",
    "TOGETHER_API_KEY",
    "XAI_API_KEY",
    "AZURE_COGNITIVE_SERVICES_API_KEY",
    "KIMI_API_KEY",
    "MINIMAX_API_KEY",
    "NVIDIA_API_KEY",
    "SAMBANOVA_API_KEY",
    "ZHIPU_API_KEY",
];

/// The makers of the agent CLIs keep adding variables for tokens, and for settings with a key inside.
const MAKERS: [&str; 6] = ["ANTHROPIC_", "CLAUDE_", "OPENAI_", "CODEX_", "GEMINI_", "OPENCODE_"];
const ENDINGS: [&str; 5] = ["_KEY", "_TOKEN", "_PASSWORD", "_HEADERS", "_CONTENT"];

/// Whether gates and set-up must not see this variable. Nor may they see `ralph.apiKeyVariable`.
pub fn is_model_key(name: &str) -> bool {
    MODEL_KEYS.contains(&name)
        || MAKERS.iter().any(|maker| name.starts_with(maker)) && ENDINGS.iter().any(|end| name.ends_with(end))
}
