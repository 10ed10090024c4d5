//! The tokio client, axum server and stores that carry out the syncproof protocol.
