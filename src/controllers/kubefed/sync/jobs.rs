//! Ensures that a Job runs only once in each member, even if the member deletes it after it finishes.

use super::health::Verdict;
use super::source::Source;
use super::versions::{Holder, Wanted};
use crate::api::kubefed::federated::CopyHealth;

/// Marks the holder's Job as spent if it has finished, or if its TTL could delete it before we see it finish.
pub fn note_run(holder: &mut Holder, source: &Source, cluster: &str) {
    let Ok(wanted) = Wanted::of(source, cluster) else { return };
    let was_given = holder.written.as_ref().is_some_and(|written| written.digest == wanted.digest);
    if was_given && (has_finished(holder) || !wanted.object["spec"]["ttlSecondsAfterFinished"].is_null()) {
        holder.spent_run = wanted.run;
    }
}

/// The health of a spent Job that is no longer there.
pub fn outcome(holder: &Holder) -> Verdict {
    holder.verdict.clone().filter(|_| has_finished(holder)).unwrap_or_else(|| {
        Verdict::failed("it is gone, and was not seen to finish; change its pod template to run it again")
    })
}

fn has_finished(holder: &Holder) -> bool {
    holder.verdict.as_ref().is_some_and(|verdict| verdict.health != CopyHealth::Progressing)
}
