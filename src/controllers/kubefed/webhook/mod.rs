//! KubeFed's admission webhook: the server, and the part of the operator that installs it for a KubeFedWebHook.

mod admission;
mod certificate;
mod defaults;
mod field;
pub mod install;
mod objects;
mod server;
mod validate;

use futures::FutureExt;

use crate::runtime::Controller;

pub const WEBHOOK: Controller = Controller {
    name: "kubefed-webhook",
    package: None,
    crds: Vec::new,
    user_kinds: &[],
    permissions: Vec::new,
    run: |context| server::run(context).boxed(),
};
