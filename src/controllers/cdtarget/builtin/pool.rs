//! What targets on one pool share: a poll, if they have the same token, and always the division of its jobs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::demand::{Offer, divide};
use crate::azure::{Agent, Client, Error, Job, Observer, Organization, Pace, PoolId, Route, Token};

/// A failing poll is repeated at up to this many doublings of the interval.
const MOST_DOUBLINGS: u32 = 3;

/// Everything that a call depends on. Two targets share calls only if all of it is equal.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Connection {
    pub organization: Organization,
    pub pool: String,
    pub token: Token,
    pub api_version: String,
    pub route: Route,
}

pub struct Pools {
    observer: Observer,
    feeds: Mutex<HashMap<Connection, Weak<Feed>>>,
    paces: Mutex<HashMap<(String, Token), Weak<Pace>>>,
    /// By pool and then by target.
    bids: Mutex<HashMap<String, BTreeMap<String, Bid>>>,
}

/// An offer, as of its target's last poll.
pub struct Bid {
    pub offer: Offer,
    /// Jobs that it saw to have an agent, which an older poll still shows as waiting.
    pub taken: HashSet<i64>,
    pub expires: Instant,
}

/// One pool as one token sees it.
pub struct Feed {
    pub client: Client,
    pool_name: String,
    pace: Arc<Pace>,
    epoch: Instant,
    failures: AtomicU32,
    queue: Latest<(PoolId, Arc<[Job]>)>,
    agents: Latest<Arc<[Agent]>>,
}

/// A reply, and when it was asked for.
type Latest<T> = tokio::sync::Mutex<Option<(Instant, Result<T, Error>)>>;

impl Pools {
    pub fn new(observer: Observer) -> Self {
        Self { observer, feeds: Mutex::default(), paces: Mutex::default(), bids: Mutex::default() }
    }

    pub fn feed(&self, connection: &Connection) -> Result<Arc<Feed>, Error> {
        let Connection { organization, pool, token, api_version, route } = connection.clone();
        let key = Connection { pool: pool.to_lowercase(), ..connection.clone() };
        let (mut feeds, mut paces) = (self.feeds.lock(), self.paces.lock());
        feeds.retain(|_, feed| feed.strong_count() > 0);
        paces.retain(|_, pace| pace.strong_count() > 0);
        if let Some(feed) = feeds.get(&key).and_then(Weak::upgrade) {
            return Ok(feed);
        }
        let identity = paces.entry((organization.identity(), token.clone())).or_default();
        let pace = identity.upgrade().unwrap_or_default();
        *identity = Arc::downgrade(&pace);
        let feed = Arc::new(Feed {
            client: Client::new(organization, token, api_version, &route, pace.clone(), self.observer.clone())?,
            pool_name: pool,
            pace,
            epoch: Instant::now(),
            failures: AtomicU32::new(0),
            queue: Latest::default(),
            agents: Latest::default(),
        });
        feeds.insert(key, Arc::downgrade(&feed));
        Ok(feed)
    }

    /// How many of `waiting` fall to `target`. They count as its supply at once, so nobody else starts agents for them.
    pub fn claim(&self, pool: &str, target: &str, bid: Bid, waiting: &[&Job]) -> usize {
        let mut pools = self.bids.lock();
        let bids = pools.entry(pool.to_owned()).or_default();
        bids.retain(|_, bid| Instant::now() < bid.expires);
        bids.insert(target.to_owned(), bid);
        let untaken = waiting.iter().filter(|job| !bids.values().any(|bid| bid.taken.contains(&job.id)));
        let offers: Vec<_> = bids.values().map(|bid| &bid.offer).collect();
        let shares = divide(&untaken.copied().collect::<Vec<_>>(), &offers);
        let own = bids.iter_mut().zip(shares).find(|((name, _), _)| *name == target);
        own.map_or(0, |((_, Bid { offer, .. }), share)| {
            let starting = (offer.warm + share).saturating_sub(offer.spare).min(offer.room);
            (offer.spare, offer.room) = (offer.spare + starting, offer.room - starting);
            share
        })
    }

    /// `target` starts nothing for now. What it has started still counts until its bid expires.
    pub fn suspend(&self, pool: &str, target: &str) {
        if let Some(bid) = self.bids.lock().get_mut(pool).and_then(|bids| bids.get_mut(target)) {
            bid.offer.room = 0;
        }
    }

    pub fn withdraw(&self, pool: &str, target: &str) {
        let mut pools = self.bids.lock();
        pools.get_mut(pool).map(|bids| bids.remove(target));
        pools.retain(|_, bids| !bids.is_empty());
    }
}

impl Feed {
    /// When to poll next. It is the same instant for all who ask with one interval, so they share the reply.
    /// A token that can only read fails no poll, so the caller says when it `is_rejected`.
    pub fn next_round(&self, interval: Duration, is_rejected: bool) -> Instant {
        let doublings =
            if is_rejected { MOST_DOUBLINGS } else { self.failures.load(Ordering::Relaxed).saturating_sub(1) };
        let now = Instant::now();
        let interval = self.pace.stretch(interval).max(interval * (1 << doublings.min(MOST_DOUBLINGS)));
        let rounds = (now + self.pace.pause(now) - self.epoch).as_millis() / interval.as_millis().max(1);
        self.epoch + interval * u32::try_from(rounds + 1).unwrap_or(u32::MAX)
    }

    /// The unfinished jobs, asked for no earlier than `since`.
    pub async fn queue(&self, since: Instant) -> Result<(PoolId, Arc<[Job]>), Error> {
        let mut latest = self.queue.lock().await;
        // After a failure the pool is looked up again, since it may have been made anew.
        let known = match &*latest {
            Some((asked, reply)) if *asked >= since => return reply.clone(),
            Some((_, Ok((pool, _)))) => Some(*pool),
            _ => None,
        };
        let asked = Instant::now();
        let poll = async {
            let pool = match known {
                Some(pool) => pool,
                None => self.client.find_pool(&self.pool_name).await?,
            };
            Ok((pool, self.client.jobs(pool).await?.into()))
        };
        let reply = poll.await;
        let failures = if reply.is_ok() { 0 } else { self.failures.load(Ordering::Relaxed).saturating_add(1) };
        self.failures.store(failures, Ordering::Relaxed);
        latest.insert((asked, reply)).1.clone()
    }

    /// The registered agents, asked for no earlier than `since`.
    pub async fn agents(&self, pool: PoolId, since: Instant) -> Result<Arc<[Agent]>, Error> {
        let mut latest = self.agents.lock().await;
        match &*latest {
            Some((asked, reply)) if *asked >= since => reply.clone(),
            _ => latest.insert((Instant::now(), self.client.agents(pool).await.map(Arc::from))).1.clone(),
        }
    }
}
