//! KubeFed's admission webhook: the server, and the part of the operator that installs it for a KubeFedWebHook.

mod admission;
mod certificate;
mod defaults;
mod field;
pub mod install;
mod objects;
mod registrations;
mod server;
mod validate;

use futures::FutureExt;

use crate::controllers::declaration::Controller;

pub const WEBHOOK: Controller = Controller {
    name: "kubefed-webhook",
    lease: "kubefed-webhook",
    former_lease: None,
    package: None,
    crds: Vec::new,
    user_kinds: &[],
    permissions: Vec::new,
    run: |context, settings| server::run(context, settings).boxed(),
};
