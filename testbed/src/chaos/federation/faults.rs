//! What goes wrong in a round of the federation lane.

use fastrand::Rng;

use super::pause;
use super::replicas::Replicas;
use crate::chaos::Journal;
use crate::federation::{Federation, Line, MEMBERS};

pub const KINDS: u64 = 4;

/// The number in a variant is the index of a member.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The control plane's connections to the member are closed and refused.
    Stop(usize),
    /// The connections stay open but carry no data.
    Hang(usize),
    /// The member's API server is suspended, so that what was sent to it takes effect late.
    Freeze(usize),
    KillLeader,
}

impl Fault {
    /// The round's number determines the first fault. Half of the rounds have a second, which never affects the same
    /// member.
    pub fn of_round(round: u64, random: &mut Rng) -> Vec<Self> {
        let of_kind = |kind, member| match kind % KINDS {
            0 => Self::Stop(member),
            1 => Self::Hang(member),
            2 => Self::Freeze(member),
            _ => Self::KillLeader,
        };
        let member = random.usize(..MEMBERS.len());
        let (first, second) = (of_kind(round, member), of_kind(random.u64(..), 1 - member));
        if random.bool() && first != second { vec![first, second] } else { vec![first] }
    }

    pub async fn strike(
        self,
        federation: &Federation<'_>,
        replicas: &Replicas<'_>,
        journal: &Journal,
        mut random: Rng,
    ) {
        pause(&mut random, 1500).await;
        journal.note(format!("{self:?} begins"));
        let (member, what) = match self {
            Self::Stop(member) => (member, "members stopped"),
            Self::Hang(member) => (member, "members hung"),
            Self::Freeze(member) => (member, "members frozen"),
            Self::KillLeader => return replicas.kill_leader().await,
        };
        let set = |is_broken: bool| match self {
            Self::Freeze(_) => {
                federation.clusters.members[member].signal_api_server(if is_broken { "STOP" } else { "CONT" })
            }
            _ if !is_broken => federation.set_line(member, Line::Open),
            Self::Stop(_) => federation.set_line(member, Line::Down),
            _ => federation.set_line(member, Line::Silent),
        };
        set(true);
        // One in three may be over before the control plane has noticed.
        if random.u8(..3) > 0 {
            federation.wait_ready(MEMBERS[member], false).await;
        }
        pause(&mut random, 1500).await;
        set(false);
        journal.note(format!("{self:?} is over"));
        journal.count(what);
    }
}
