//! The client and the server, on real loopback sockets and real files.

mod backup;
mod formats;
mod http_api;
mod locks;
mod rig;
mod storage;
mod sync;
