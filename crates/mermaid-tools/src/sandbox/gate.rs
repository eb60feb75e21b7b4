//! Which other machines a command may reach, and what it was refused.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mermaid_core::text::one_line;
use mermaid_core::{Access, Supervisor};
use tokio::runtime::Handle;
use tokio::sync::{OnceCell, watch};
use tokio::time::{self, Instant};

use super::layout::Site;
use super::registries::is_registry;
pub(super) use crate::shell::lock;

/// A resolver, even one on loopback, carries whatever is put in a name to any server in the world.
pub(super) const DNS_PORT: u16 = 53;

/// One command's way to the network.
pub(super) struct Gate {
    /// Absent if the network is open.
    pub(super) asker: Option<Asker>,
    hosts: Mutex<HashMap<String, Arc<OnceCell<bool>>>>,
    /// How many questions are waiting for an answer.
    waiting: watch::Sender<usize>,
    /// What was refused without asking.
    closed: Mutex<BTreeSet<String>>,
}

#[derive(Clone)]
pub(super) struct Asker {
    supervisor: Arc<dyn Supervisor>,
    site: Arc<Site>,
    pub(super) runtime: Handle,
}

impl Gate {
    /// Lets everything through.
    pub(super) fn open() -> Arc<Self> {
        Self::new(None)
    }

    /// Asks `supervisor` about each host. Call this inside a Tokio runtime.
    pub(super) fn asking(supervisor: Arc<dyn Supervisor>, site: Arc<Site>) -> Arc<Self> {
        Self::new(Some(Asker { supervisor, site, runtime: Handle::current() }))
    }

    fn new(asker: Option<Asker>) -> Arc<Self> {
        let waiting = watch::Sender::new(0);
        Arc::new(Self { asker, hosts: Mutex::default(), waiting, closed: Mutex::default() })
    }

    /// Whether the command may connect to `host`, a name in lower case or an address.
    pub(super) async fn admit(self: &Arc<Self>, host: &str) -> bool {
        let Some(Asker { supervisor, site, runtime }) = self.asker.clone() else { return true };
        let answer = lock(&self.hosts).entry(host.into()).or_default().clone();
        let (gate, name) = (self.clone(), host.to_owned());
        let ask = async move {
            let registry = is_registry(&name, &site);
            gate.waiting.send_modify(|count| *count += 1);
            let granted = supervisor.permit(Access::Host { name, registry }).await;
            gate.waiting.send_modify(|count| *count -= 1);
            granted
        };
        // In a task of its own, the question outlives a client that tires of waiting and retries.
        runtime.spawn(async move { *answer.get_or_init(|| ask).await }).await.unwrap_or(false)
    }

    /// Waits for `limit`, not counting the time during which a question is open.
    pub(super) async fn count_down(&self, mut limit: Duration) {
        let mut waiting = self.waiting.subscribe();
        loop {
            drop(waiting.wait_for(|count| *count == 0).await);
            let start = Instant::now();
            if time::timeout(limit, waiting.wait_for(|count| *count > 0)).await.is_err() {
                return;
            }
            limit = limit.saturating_sub(start.elapsed());
        }
    }

    /// Notes something that is never open to a command.
    #[cfg(target_os = "linux")]
    pub(super) fn note_closed(&self, what: String) {
        let mut closed = lock(&self.closed);
        if closed.len() < 8 {
            closed.insert(what);
        }
    }

    /// A sentence naming what was refused. Programs try many sockets that they can do without, so
    /// those are named only if the command `failed`.
    pub(super) fn refusals(&self, failed: bool) -> Option<String> {
        let hosts = lock(&self.hosts);
        let refused = hosts.iter().filter(|(_, answer)| answer.get() == Some(&false));
        let mut names: Vec<_> = refused.map(|(name, _)| name.clone()).collect();
        names.sort();
        names.extend(lock(&self.closed).iter().filter(|_| failed).cloned());
        let list = one_line(&names.join(", "), 120);
        (!names.is_empty()).then(|| format!("The sandbox refused to connect to {list}."))
    }
}

/// Whether a connection to `address` stays on this machine.
pub(super) fn is_local(address: IpAddr) -> bool {
    let address = address.to_canonical();
    address.is_loopback() || address.is_unspecified()
}

#[cfg(test)]
mod tests {
    use mermaid_core::async_trait;
    use tokio::sync::Semaphore;

    use super::*;
    use crate::Options;

    /// Allows registries at once, and refuses the rest when `answers` has a permit.
    struct User {
        asked: Mutex<Vec<Access>>,
        answers: Semaphore,
    }

    #[async_trait]
    impl Supervisor for User {
        async fn permit(&self, access: Access) -> bool {
            lock(&self.asked).push(access.clone());
            matches!(access, Access::Host { registry: true, .. })
                || self.answers.acquire().await.is_err()
        }
    }

    #[tokio::test]
    async fn each_host_is_asked_about_once_while_the_clock_stands_still() {
        let user = Arc::new(User { asked: Mutex::default(), answers: Semaphore::new(0) });
        let gate = Gate::asking(
            user.clone(),
            Arc::new(Site::new(Options { home: None, ..Options::new("/p") })),
        );
        assert!(gate.admit("pypi.org").await);
        let moment = Duration::from_millis(20);
        assert!(time::timeout(moment, gate.admit("a.test")).await.is_err());
        assert!(time::timeout(moment * 5, gate.count_down(moment)).await.is_err());

        user.answers.add_permits(1);
        assert_eq!((gate.admit("a.test").await, gate.admit("pypi.org").await), (false, true));
        gate.count_down(moment).await;
        let host = |name: &str, registry| Access::Host { name: name.into(), registry };
        assert_eq!(*lock(&user.asked), [host("pypi.org", true), host("a.test", false)]);
        assert_eq!(gate.refusals(false).unwrap(), "The sandbox refused to connect to a.test.");
    }
}
