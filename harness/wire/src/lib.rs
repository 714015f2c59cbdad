//! Lossless JSON-RPC parsing and framing, without I/O.
