//! A short run of `make chaos`.

use testbed::chaos::{ROUNDS_FOR_EVERY_FAULT, federation, run};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn every_kind_of_fault_breaks_no_invariant_and_all_converges() {
    let tally = run(1, (0..ROUNDS_FOR_EVERY_FAULT).collect()).await.unwrap_or_else(|error| panic!("{error}"));
    for work in ["changes checked", "writes by the leader", "jobs completed"] {
        assert!(tally[work] > 0, "no {work}: {tally:?}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_fault_of_a_federation_deletes_a_copy_or_starts_a_wave() {
    let rounds = (0..federation::ROUNDS_FOR_EVERY_FAULT).collect();
    let tally = federation::run(1, rounds).await.unwrap_or_else(|error| panic!("{error}"));
    for work in ["changes to copies checked", "deletions of copies checked", "federation leaders killed"] {
        assert!(tally[work] > 0, "no {work}: {tally:?}");
    }
}
