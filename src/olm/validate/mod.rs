//! Judges any bundle by the rules of operator-sdk, OperatorHub and the scorecard, and by what OLM would trip over.
//!
//! An error means that OLM, opm or OperatorHub refuses the bundle, or silently drops part of it. All else is a warning.

pub(super) mod admission;
mod cel;
mod crds;
mod csv;
mod examples;
mod files;
mod install;
mod listing;
mod objects;
pub mod olm_v1;
pub(super) mod openshift;
pub mod rules;
pub(super) mod schema;
mod structural;
mod webhooks;

use std::{panic::resume_unwind, thread};

use semver::Version;

use super::{
    bundle::{Bundle, Unusable},
    finding::Findings,
};

/// `kube_version` is a Kubernetes release that the bundle must work on.
pub fn check(bundle: &Bundle, kube_version: Option<&Version>) -> Findings {
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(cel::STACK_BYTES);
        match builder.spawn_scoped(scope, || run_checks(bundle, kube_version)) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
            // Under a limit on threads or addresses, the usual stack does for the rules that people write.
            Err(_) => run_checks(bundle, kube_version),
        }
    })
}

fn run_checks(bundle: &Bundle, kube_version: Option<&Version>) -> Findings {
    let mut findings = Findings::default();
    for check in [
        files::check,
        csv::check,
        install::check,
        webhooks::check,
        crds::check,
        examples::check,
        listing::check,
        openshift::check,
    ] {
        check(bundle, &mut findings);
    }
    objects::check(bundle, kube_version, &mut findings);
    findings.sorted()
}

/// The one finding on files that are no bundle at all.
pub fn explain(unusable: Unusable) -> Findings {
    let mut findings = Findings::default();
    match unusable {
        Unusable::Syntax(error) => findings.add_error(rules::SYNTAX, error),
        Unusable::Layout(error) => findings.add_error(rules::LAYOUT, error),
        Unusable::CsvCount(error) => findings.add_error(rules::CSV_COUNT, error),
    }
    findings
}
