//! What can go wrong, in words for the user and the model.

use std::error::Error as StdError;

use mermaid_core::ToolError;
use mermaid_core::text::{one_line, root_cause, size};
use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

/// Why something could not be done. No message holds a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No server, tool or catalogue entry has the name. The message suggests others.
    #[error("{0}")]
    Unknown(String),
    /// What was asked for is at fault in another way, such as a missing argument.
    #[error("{0}")]
    Usage(String),
    /// [`Mcp::sign_in`](crate::Mcp::sign_in) is the way on.
    #[error("MCP server `{server}` needs you to sign in: run `mermaid mcp login {server}`")]
    SignInNeeded {
        /// Its name.
        server: String,
    },
    /// The server could not be reached, or did not do as asked.
    #[error("MCP server `{server}` {reason}")]
    Failed {
        /// Its name.
        server: String,
        /// The rest of the sentence, and below it any last lines of a program that has ended.
        reason: String,
    },
}

impl From<Error> for ToolError {
    fn from(error: Error) -> Self {
        Self::new(error.to_string())
    }
}

/// A failure before it is tied to a server and masked.
pub(crate) enum Fault {
    /// The server wants credentials, with this `WWW-Authenticate` challenge.
    Unauthorised(Option<String>),
    /// The connection ended.
    Closed,
    /// The program ended, in this way.
    Ended(String),
    /// No HTTP exchange took place.
    Unreachable(String),
    /// The server answered, but not as hoped.
    Refused(String),
    Other(String),
}

impl From<ClientInitializeError> for Fault {
    fn from(error: ClientInitializeError) -> Self {
        use ClientInitializeError as E;
        match error {
            E::LegacyFallbackFailed { fallback, .. } => (*fallback).into(),
            E::TransportError { error, .. } => error.into(),
            E::ConnectionClosed(_) => Self::Closed,
            E::JsonRpcError(error) => Self::Refused(format!("refused to start: {}", error.message)),
            other => Self::Refused(format!("did not start as MCP servers do: {other}")),
        }
    }
}

impl From<ServiceError> for Fault {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => Self::Refused(format!("answered: {}", error.message)),
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::TransportClosed => Self::Closed,
            ServiceError::ResponseTooLarge { max_line_length } => Self::too_large(max_line_length),
            other => Self::Other(format!("failed: {other}")),
        }
    }
}

impl From<DynamicTransportError> for Fault {
    fn from(DynamicTransportError { error, .. }: DynamicTransportError) -> Self {
        use StreamableHttpError as E;
        // The only other transport is a pipe, which fails when the program has gone.
        let Ok(error) = error.downcast::<E<reqwest::Error>>() else { return Self::Closed };
        match *error {
            E::AuthRequired(it) => Self::Unauthorised(Some(it.www_authenticate_header)),
            E::InsufficientScope(it) => Self::Unauthorised(Some(it.www_authenticate_header)),
            E::UnexpectedServerResponse(it) if it.starts_with("HTTP 401") => {
                Self::Unauthorised(None)
            }
            E::Auth(error) => error.into(),
            E::Client(error) => Self::unreachable(&error),
            E::ResponseBodyTooLarge { max_size } => Self::too_large(max_size),
            E::TransportChannelClosed => Self::Closed,
            other => Self::Refused(format!("failed: {other}")),
        }
    }
}

impl Fault {
    /// Gives only the innermost cause, which does not repeat the URL.
    pub(crate) fn unreachable(error: &(dyn StdError + 'static)) -> Self {
        let cause = one_line(&root_cause(error), 300);
        let fix = if cause.contains("certificate") {
            "add its CA to the system's certificates, or set SSL_CERT_FILE"
        } else {
            "check its url, and that it is running"
        };
        Self::Unreachable(format!("cannot be reached ({cause}): {fix}"))
    }

    fn too_large(limit: usize) -> Self {
        Self::Refused(format!("sent an answer of over {}: ask for less", size(limit as u64)))
    }
}
