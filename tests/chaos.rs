//! A short run of `make chaos`.

use testbed::chaos::{ROUNDS_FOR_EVERY_FAULT, run};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn every_kind_of_fault_breaks_no_invariant_and_all_converges() {
    let tally = run(1, (0..ROUNDS_FOR_EVERY_FAULT).collect()).await.unwrap_or_else(|error| panic!("{error}"));
    for work in ["changes judged", "writes by the leader", "jobs run to their end"] {
        assert!(tally[work] > 0, "no {work}: {tally:?}");
    }
}
