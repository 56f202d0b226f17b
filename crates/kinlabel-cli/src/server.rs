//! The server of `review`. It answers only this machine, and only addresses that begin with this run's token.

use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, Query, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use kinlabel::{Answer, Error, ErrorKind, Remedy, Result, Review};
use serde::Deserialize;

use crate::spelling::Shell;

/// Enough for a lasso around a million items.
const LARGEST_REQUEST: usize = 256 << 20;

type Shared = State<Arc<Review>>;

pub fn listen(port: u16) -> Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| Error::Usage {
        problem: format!("cannot listen on port {port}: {error}"),
        remedy: Remedy::Change("port"),
    })
}

/// Prints the page's address, and serves it until the process is ended.
pub fn serve(listener: TcpListener, review: Review) -> Result<()> {
    run(listener, review).map_err(|error| Error::Unavailable(format!("the review server failed: {error}")))
}

fn run(listener: TcpListener, review: Review) -> Result<(), Box<dyn std::error::Error>> {
    let token = format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?);
    let app = router(&token).with_state(Arc::new(review));
    let address = listener.local_addr()?;
    writeln!(std::io::stdout(), "Open http://{address}/{token}/\nEvery label is saved at once. Press Ctrl-C to stop.")?;
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, app).await })?;
    Ok(())
}

fn router(token: &str) -> Router<Arc<Review>> {
    let requests = Router::new()
        .route("/update", post(update))
        .route("/labels", post(save_labels))
        .route("/undo", post(undo))
        .route("/export", post(export))
        .route("/neighbors/{item}", get(neighbors))
        .route("/image/{item}", get(image));
    Router::new()
        .route(&format!("/{token}/"), get(async || Html(Review::page())))
        .nest(&format!("/{token}"), requests)
        .fallback(async || (StatusCode::FORBIDDEN, "open the address that `kinlabel review` printed"))
        .layer(DefaultBodyLimit::max(LARGEST_REQUEST))
        .layer(middleware::from_fn(guard))
}

/// Whether a request was meant for this machine by name, and was not made by another site's page.
fn is_own(headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    // Any port will do, so that one forwarded by SSH works.
    let host = text(header::HOST).unwrap_or_default();
    let is_local = ["127.0.0.1", "localhost"].contains(&host.rsplit_once(':').map_or(host, |(name, _)| name));
    is_local && text(header::ORIGIN).is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
}

async fn guard(request: Request, next: Next) -> Response {
    if !is_own(request.headers()) {
        return (StatusCode::FORBIDDEN, "only the review page itself may ask this server").into_response();
    }
    let headers = [
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, next.run(request).await).into_response()
}

/// Does slow work off the server's one thread.
async fn work<T: IntoResponse + Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Response {
    match tokio::task::spawn_blocking(work).await {
        Ok(Ok(done)) => done.into_response(),
        Ok(Err(error)) => {
            let is_input = error.kind() == ErrorKind::Input;
            let status = if is_input { StatusCode::CONFLICT } else { StatusCode::INTERNAL_SERVER_ERROR };
            (status, error.message(&Shell)).into_response()
        }
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

/// A body that is left unread would reset the connection, and cut the answer short.
async fn update(State(review): Shared, _: Bytes) -> Response {
    work(move || review.update().map(|json| ([(header::CONTENT_TYPE, "application/json")], json))).await
}

async fn save_labels(State(review): Shared, Json(answers): Json<Vec<Answer>>) -> Response {
    work(move || review.answer(&answers).map(Json)).await
}

async fn undo(State(review): Shared, _: Bytes) -> Response {
    work(move || review.undo().map(Json)).await
}

async fn export(State(review): Shared, _: Bytes) -> Response {
    work(move || review.export().map(Json)).await
}

async fn neighbors(State(review): Shared, Path(item): Path<usize>) -> Response {
    work(move || Ok(Json(review.neighbors(item)))).await
}

#[derive(Deserialize)]
struct Size {
    #[serde(default)]
    large: bool,
}

async fn image(State(review): Shared, Path(item): Path<usize>, Query(size): Query<Size>) -> Response {
    let headers = [(header::CONTENT_TYPE, "image/jpeg"), (header::CACHE_CONTROL, "private, max-age=86400")];
    work(move || Ok(review.image(item, size.large).map(|jpeg| (headers, jpeg)).ok_or(StatusCode::NOT_FOUND))).await
}
