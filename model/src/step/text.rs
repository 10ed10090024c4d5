//! Steps as text.
