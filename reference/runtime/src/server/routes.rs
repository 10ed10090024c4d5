//! From an HTTP request to the store and back. Every error is JSON.

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::response::Response;
use axum::routing::{MethodFilter, get, on};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use strum::IntoEnumIterator;
use syncproof_core::message::Reply;

use super::Server;
use crate::Parcel;
use crate::wire::{Route, decode_request, encode_reply};

pub(super) fn router(server: Server) -> Router {
    let health = || async { axum::Json(serde_json::json!({ "status": "ok" })) };
    let mut router = Router::new().route("/healthz", get(health));
    for route in Route::iter() {
        let (method, path) = route.endpoint();
        let method = MethodFilter::try_from(method).expect("routes use standard methods");
        let handler = move |State(server): State<Server>, request: Request| async move {
            respond(handle(&server, route, request).await.unwrap_or_else(Parcel::from))
        };
        router = router.route(path, on(method, handler));
    }
    let refuse = |status, message| move || async move { respond(Reply::error(status, message)) };
    router
        .fallback(refuse(404, "there is no such call"))
        .method_not_allowed_fallback(refuse(405, "this call takes another method"))
        .with_state(server)
}

fn respond(reply: impl Into<Parcel<Reply>>) -> Response {
    encode_reply(reply.into()).map(Body::from)
}

async fn handle(server: &Server, route: Route, request: Request) -> Result<Parcel<Reply>, Reply> {
    let (head, body) = request.into_parts();
    let identity = bearer(&head.headers).and_then(|token| server.authenticator.authenticate(token));
    let identity = identity.ok_or_else(|| Reply::error(401, "no valid token"))?;

    let too_large = || Reply::error(413, route.too_large());
    if body.size_hint().lower() > route.body_bytes_max() as u64 {
        return Err(too_large());
    }
    let body = match Limited::new(body, route.body_bytes_max()).collect().await {
        Ok(body) => body.to_bytes(),
        Err(error) if error.is::<LengthLimitError>() => return Err(too_large()),
        // Not 400, which would tell a client that sending it again cannot help.
        Err(error) => return Err(Reply::error(408, format!("the body did not arrive: {error}"))),
    };
    let request = decode_request(route, head.uri.query().unwrap_or_default(), body);
    Ok(server.answer(identity, request.map_err(|why| Reply::error(400, why))?).await)
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
