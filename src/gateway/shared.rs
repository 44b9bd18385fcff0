//! What all connections share.

use std::sync::Arc;

use tokio::sync::{Semaphore, watch};

use super::directory::Directory;
use super::recorder::Recorder;
use super::resolver::Resolver;
use super::settings::Settings;
use crate::dns::Dns;
use crate::runtime::Metrics;

/// How many connections and queries from unknown addresses may wait at once for their pod to be identified.
const MOST_STRANGERS: usize = 256;

pub struct Shared {
    pub settings: Settings,
    pub directory: Arc<Directory>,
    pub resolver: Resolver,
    pub recorder: Recorder,
    pub strangers: Arc<Semaphore>,
    pub is_draining: watch::Sender<bool>,
}

impl Shared {
    pub fn new(settings: Settings, directory: Arc<Directory>, metrics: &Metrics) -> Self {
        Self {
            resolver: Resolver::new(Dns::new(&settings.dns_servers)),
            recorder: Recorder::start(metrics),
            strangers: Arc::new(Semaphore::new(MOST_STRANGERS)),
            is_draining: watch::Sender::new(false),
            settings,
            directory,
        }
    }
}
