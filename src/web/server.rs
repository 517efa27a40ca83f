//! Accepts connections, and closes those that would keep others out.

use std::collections::VecDeque;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::time::timeout;

/// Past so many connections the oldest is closed. Half of the usual limit on open files is left for all else.
pub const MOST_CONNECTIONS: usize = 400;
/// How many more may be finishing a request meanwhile, and for how long.
const MOST_CLOSING: usize = 100;
const CLOSING_TIME: Duration = Duration::from_secs(2);
/// How long a connection may go without a request.
const IDLE_TIME: Duration = Duration::from_secs(30);
const BUFFER_BYTES: usize = 32 << 10;

pub async fn serve(mut listener: TcpListener, router: Router) {
    let (mut tasks, mut open) = (tokio::task::JoinSet::new(), VecDeque::<oneshot::Sender<()>>::new());
    loop {
        let (socket, _) = Listener::accept(&mut listener).await;
        open.retain(|keep_open| !keep_open.is_closed());
        if open.len() == MOST_CONNECTIONS {
            open.pop_front();
        }
        while tasks.try_join_next().is_some() {}
        if tasks.len() == MOST_CONNECTIONS + MOST_CLOSING {
            tasks.join_next().await;
        }
        let (keep_open, displaced) = oneshot::channel();
        open.push_back(keep_open);
        tasks.spawn(serve_connection(socket, router.clone(), displaced));
    }
}

async fn serve_connection(socket: TcpStream, router: Router, displaced: oneshot::Receiver<()>) {
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIME).max_buf_size(BUFFER_BYTES);
    let mut connection = builder.serve_connection(TokioIo::new(socket), TowerToHyperService::new(router));
    tokio::select! {
        _ = &mut connection => {}
        _ = displaced => {
            std::pin::Pin::new(&mut connection).graceful_shutdown();
            _ = timeout(CLOSING_TIME, connection).await;
        }
    }
}
