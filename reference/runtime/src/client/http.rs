//! Calls to the server over HTTP.

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http_body_util::{BodyExt, Full, Limited};
use hyper::Uri;
use hyper_util::client::legacy::Client as Pool;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use syncproof_core::device::Lane;
use syncproof_core::message::{Reply, Request};

use super::{Error, Login, Transport};
use crate::wire::{decode_reply, encode_request};
use crate::{MEDIA_BYTES_MAX, Parcel};

/// Why a request got no response.
pub type NetworkError = Box<dyn std::error::Error + Send + Sync>;

/// Carries one HTTP request. Implement it to add TLS or a proxy, or to simulate a network.
pub trait Network: Send + Sync {
    /// Sends a request, whose URI is absolute, and reads the whole response.
    fn send(
        &self,
        request: hyper::Request<Full<Bytes>>,
    ) -> BoxFuture<'_, Result<hyper::Response<Bytes>, NetworkError>>;
}

impl Network for Pool<HttpConnector, Full<Bytes>> {
    fn send(
        &self,
        request: hyper::Request<Full<Bytes>>,
    ) -> BoxFuture<'_, Result<hyper::Response<Bytes>, NetworkError>> {
        Box::pin(async move {
            let (head, body) = self.request(request).await?.into_parts();
            let body = Limited::new(body, MEDIA_BYTES_MAX).collect().await?;
            Ok(hyper::Response::from_parts(head, body.to_bytes()))
        })
    }
}

/// One server's HTTP API.
pub struct HttpTransport {
    base: String,
    network: Box<dyn Network>,
}

impl HttpTransport {
    /// Plain HTTP, on connections that are kept open, to a URL such as `http://127.0.0.1:8080`.
    pub fn new(url: &str) -> Result<Self, Error> {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        let pool =
            Pool::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector);
        let transport = Self::over(url, pool)?;
        if !url.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("http:")) {
            return Err(bad_url(url, "only http:// is built in"));
        }
        Ok(transport)
    }

    /// The same API over another network.
    pub fn over(url: &str, network: impl Network + 'static) -> Result<Self, Error> {
        let uri: Uri = url.parse().map_err(|error| bad_url(url, error))?;
        if uri.scheme().is_none() || uri.query().is_some() || url.contains('#') {
            return Err(bad_url(url, "it must look like http://host:port"));
        }
        Ok(Self { base: url.trim_end_matches('/').into(), network: Box::new(network) })
    }

    /// Makes one call, with no time-out and no retry.
    pub async fn request(
        &self,
        bearer: &str,
        request: impl Into<Parcel<Request>>,
    ) -> Parcel<Reply> {
        let request = request.into();
        let asked = request.message.clone();
        let request = match encode_request(&self.base, bearer, request) {
            Ok(request) => request,
            Err(reply) => return (*reply).into(),
        };
        match self.network.send(request.map(Full::new)).await {
            Ok(response) => decode_reply(&asked, &response),
            Err(error) => {
                tracing::debug!(%error, "the server did not answer");
                Reply::Unreachable.into()
            }
        }
    }
}

fn bad_url(url: &str, why: impl ToString) -> Error {
    Error::BadUrl { url: url.into(), why: why.to_string() }
}

impl Transport for HttpTransport {
    fn call(
        &self,
        _: Lane,
        login: Login,
        request: Parcel<Request>,
    ) -> BoxFuture<'_, Parcel<Reply>> {
        Box::pin(async move { self.request(&login.token, request).await })
    }
}
