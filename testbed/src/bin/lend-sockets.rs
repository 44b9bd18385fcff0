//! Runs inside a `testbed::Network`, and makes the sockets that a test uses there.

fn main() {
    testbed::lend_sockets();
}
