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
    let run = |checks: &[fn(&Bundle, &mut Findings)]| {
        let mut findings = Findings::default();
        checks.iter().for_each(|check| check(bundle, &mut findings));
        findings
    };
    // These run CEL rules, which need a deep stack. They take about as long as all the other checks together.
    let check_crds = || run(&[crds::check, examples::check]);
    thread::scope(|scope| {
        let crd_thread = thread::Builder::new().stack_size(cel::STACK_BYTES).spawn_scoped(scope, check_crds);
        let mut findings =
            run(&[files::check, csv::check, install::check, webhooks::check, listing::check, openshift::check]);
        objects::check(bundle, kube_version, &mut findings);
        let crd_findings = match crd_thread {
            Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
            // Under a limit on threads or address space, the usual stack is enough for the rules that people write.
            Err(_) => check_crds(),
        };
        findings.0.extend(crd_findings.0);
        findings.sorted()
    })
}

/// The single finding for files that do not form a bundle.
pub fn explain(unusable: Unusable) -> Findings {
    let mut findings = Findings::default();
    match unusable {
        Unusable::Syntax(error) => findings.add_error(rules::SYNTAX, error),
        Unusable::Layout(error) => findings.add_error(rules::LAYOUT, error),
        Unusable::CsvCount(error) => findings.add_error(rules::CSV_COUNT, error),
    }
    findings
}
