//! One request to the server, with retries, within the call's limits.

use std::{
    env, fmt, fs,
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use serde_json::Value;
use ureq::{
    http::{HeaderValue, Uri},
    tls::{PemItem, TlsConfig},
};

use super::wire::{Chat, Completion};
use crate::{
    agent::{
        Request,
        fault::{self, Cause, Fault},
        json,
    },
    clock::Time,
    config::Api,
    error::{Hint, Problem},
    process::{Ended, Stopwatch},
};

const RETRIES: u32 = 5;
/// A longer wait is left to the run, which shows it and can do other work meanwhile.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const LARGEST_RESPONSE: u64 = 4 << 20;

#[derive(Clone)]
pub struct Client {
    http: ureq::Agent,
    url: Uri,
    key: Option<Key>,
    first_wait: Duration,
}

#[derive(Clone)]
struct Key {
    variable: String,
    value: String,
}

pub enum RequestFailure {
    Fault(Fault),
    Ended(Ended),
}

struct Failure {
    fault: Fault,
    retry_at: Option<Time>,
}

impl Client {
    /// All retries together take about `time_limit`, unless the server says when to retry.
    pub fn new(api: &Api, time_limit: Duration) -> Result<Self> {
        let (base, query) = api.base_url.split_at(api.base_url.find('?').unwrap_or(api.base_url.len()));
        let base = base.trim_end_matches('/').trim_end_matches("/chat/completions");
        let url: Uri = format!("{base}/chat/completions{query}").parse().map_err(|error| {
            Problem::new(format!("'{base}' is not a usable URL: {error}")).hint("correct ralph.apiUrl")
        })?;
        let mut config = ureq::Agent::config_builder()
            .tls_config(tls()?)
            .user_agent(concat!("git-ralph/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(Duration::from_secs(30)))
            .http_status_as_error(false)
            // A redirect would send the key and the code to a server that the user did not name.
            .max_redirects(0);
        if matches!(url.host(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            config = config.proxy(None);
        }
        let key = api.key_variable.as_deref().map(Key::read).transpose()?;
        Ok(Self { http: config.build().into(), url, key, first_wait: time_limit / (1 << RETRIES) })
    }

    pub fn key_variable(&self) -> Option<&str> {
        self.key.as_ref().map(|key| &*key.variable)
    }

    pub fn reports_cost(&self) -> bool {
        self.url.host() == Some("openrouter.ai")
    }

    pub fn sign_in(&self) -> String {
        match self.key_variable() {
            Some(variable) => format!("correct the key in {variable}"),
            None => "name the variable that has the key with `git config ralph.apiKeyVariable NAME`".into(),
        }
    }

    pub fn complete(
        &self,
        chat: &Chat,
        request: &Request,
        started: Stopwatch,
        on_retry: &mut dyn FnMut(&Fault) -> Result<()>,
    ) -> Result<Result<Completion, RequestFailure>> {
        let body: Arc<[u8]> = serde_json::to_vec(chat)?.into();
        let left = || request.limits.wall.saturating_sub(started.elapsed());
        let mut retries = 0;
        loop {
            let Failure { fault, retry_at } = match self.wait_for(body.clone(), request, left()) {
                Ok(Ok(completion)) => return Ok(Ok(completion)),
                Ok(Err(failure)) => failure,
                Err(halt) => return Ok(Err(halt)),
            };
            let named = retry_at.map(|time| time.since(Time::now()));
            let wait = named.unwrap_or(self.first_wait.saturating_mul(1 << retries));
            let may_pass = matches!(fault.cause, Cause::Limit(_) | Cause::Outage);
            if !may_pass || retries == RETRIES || wait > LONGEST_WAIT.min(left()) {
                return Ok(Err(RequestFailure::Fault(fault)));
            }
            on_retry(&fault)?;
            request.scope.cancel.sleep(wait);
            retries += 1;
        }
    }

    /// A request cannot be interrupted, so it runs in a thread that we can walk away from.
    fn wait_for(
        &self,
        body: Arc<[u8]>,
        request: &Request,
        left: Duration,
    ) -> Result<Result<Completion, Failure>, RequestFailure> {
        let silence = request.limits.silence.filter(|&silence| silence < left);
        let (time_limit, asked) = (silence.unwrap_or(left), Stopwatch::start());
        let (sender, answer) = mpsc::channel();
        let mut unsent = Some((self.clone(), sender));
        while !request.scope.cancel.is_cancelled() {
            if asked.elapsed() >= time_limit {
                let silent = RequestFailure::Fault(Cause::Outage.saying(format!("{self} did not answer")));
                return Err(if silence.is_some() { silent } else { RequestFailure::Ended(Ended::TimedOut) });
            }
            if let Some((client, sender)) = unsent.take() {
                let body = body.clone();
                thread::spawn(move || _ = sender.send(client.post(&body, time_limit)));
            }
            if let Ok(answer) = answer.recv_timeout(Duration::from_millis(20)) {
                return Ok(answer);
            }
        }
        Err(RequestFailure::Ended(Ended::Cancelled))
    }

    fn post(&self, body: &[u8], time_limit: Duration) -> Result<Completion, Failure> {
        // The request times out a little after we stop waiting for it, so that its thread does not stay
        // for ever.
        let timeout = Some(time_limit.saturating_add(Duration::from_secs(5)));
        let mut post = self.http.post(&self.url).config().timeout_global(timeout).build();
        if let Some(Key { value, .. }) = &self.key {
            post = match self.url.host().is_some_and(|host| host.ends_with(".azure.com")) {
                true => post.header("api-key", value),
                false => post.header("authorization", format!("Bearer {value}")),
            };
        }
        let unreachable = |error: ureq::Error| match error.into_io() {
            // A bad certificate will not get better with a retry.
            error if error.get_ref().is_some_and(|cause| cause.is::<rustls::Error>()) => {
                Cause::Unsupported.saying(error.to_string())
            }
            error => Cause::Outage.saying(format!("cannot reach {self}: {error}")),
        };
        let mut response = post.content_type("application/json").send(body).map_err(unreachable)?;
        let bytes = response.body_mut().with_config().limit(LARGEST_RESPONSE).read_to_vec();
        let text = match bytes {
            Err(ureq::Error::BodyExceedsLimit(_)) => {
                Err(Cause::Other.saying("the response is larger than 4 MiB"))?
            }
            bytes => String::from_utf8_lossy(&bytes.map_err(unreachable)?).into_owned(),
        };
        let retry_after = response.headers().get("retry-after").and_then(|value| value.to_str().ok());
        self.interpret(response.status().as_u16(), &text, retry_after)
    }

    fn interpret(&self, status: u16, text: &str, retry_after: Option<&str>) -> Result<Completion, Failure> {
        let body: Value = serde_json::from_str(text).unwrap_or_default();
        let error =
            body.pointer("/error").or(body.pointer("/choices/0/error")).filter(|error| !error.is_null());
        let code = error.and_then(|error| error.get("code"));
        let status = match (status, error) {
            // Groq checks the model's tool calls itself, and this is how it reports a broken one.
            _ if code.is_some_and(|code| code == "tool_use_failed") => return Ok(Completion::default()),
            // A gateway sends whitespace while it waits for the model, and may then close with nothing
            // else.
            (200..300, None) if text.trim().is_empty() => 502,
            (200..300, None) => {
                let other = |_| Cause::Other.saying(format!("its answer is not a chat completion: {text}"));
                return Ok(json::typed(body).map_err(other)?);
            }
            // A gateway that has already sent its status puts the real one in the body.
            (200..300, Some(_)) => {
                code.and_then(Value::as_u64).and_then(|code| code.try_into().ok()).unwrap_or(502)
            }
            _ => status,
        };
        // Servers may quote a rejected key in their error, which must not reach the logs.
        let text = self.key.iter().fold(text.to_owned(), |text, key| text.replace(&key.value, "[key]"));
        let Fault { cause, message } = Fault::of_response(Some(status), &text, retry_after);
        let retry_at =
            if let Cause::Limit(resets) = cause { resets } else { retry_after.and_then(fault::retry_time) };
        Err(Failure { fault: cause.saying(format!("status {status}: {message}")), retry_at })
    }
}

/// Trusts the public authorities, or instead those in `SSL_CERT_FILE`, as curl does.
fn tls() -> Result<TlsConfig> {
    #[expect(deprecated, reason = "it lacks post-quantum key exchange, but needs only a C compiler")]
    let config = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    let Some(file) = env::var_os("SSL_CERT_FILE").filter(|file| !file.is_empty()) else {
        return Ok(config.build());
    };
    let pem = fs::read(&file)
        .with_context(|| format!("cannot read '{}'", file.display()))
        .hint("correct SSL_CERT_FILE")?;
    let roots = ureq::tls::parse_pem(&pem).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    });
    Ok(config.root_certs(roots.into()).build())
}

impl Key {
    fn read(variable: &str) -> Result<Self, Problem> {
        let value = env::var(variable).unwrap_or_default().trim().to_owned();
        if value.is_empty() || HeaderValue::from_str(&value).is_err() {
            let problem =
                Problem::new(format!("there is no key in {variable}, which ralph.apiKeyVariable names"));
            return Err(problem.hint(format!("set it with `export {variable}=...`")));
        }
        Ok(Self { variable: variable.into(), value })
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self { fault, retry_at: None }
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the API at {}", self.url.host().unwrap_or_default())
    }
}
