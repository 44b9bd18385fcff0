//! Whether an agent's capabilities meet a job's demands.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// What a job asks of its agent, such as `java -equals 17`. It is one text with a line for each demand, so that it
/// takes no more memory than the reply that held it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Demands(Box<str>);

impl<T: AsRef<str>> FromIterator<T> for Demands {
    fn from_iter<I: IntoIterator<Item = T>>(demands: I) -> Self {
        let lines = demands.into_iter().map(|demand| demand.as_ref().replace('\n', " ") + "\n");
        Self(lines.collect::<String>().into())
    }
}

impl<'de> Deserialize<'de> for Demands {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_seq(DemandsVisitor)
    }
}

struct DemandsVisitor;

impl<'de> Visitor<'de> for DemandsVisitor {
    type Value = Demands;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of texts")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut from: A) -> Result<Demands, A::Error> {
        std::iter::from_fn(|| from.next_element::<String>().transpose()).collect()
    }
}

/// Names and values are compared without regard to case, and published as they were written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Capabilities(BTreeMap<String, (String, String)>);

/// A later entry replaces an earlier one of the same name.
impl FromIterator<(String, String)> for Capabilities {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|entry| (entry.0.to_lowercase(), entry)).collect())
    }
}

impl Capabilities {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.values().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn meet(&self, demands: &Demands) -> bool {
        demands.0.lines().all(|demand| self.meets(demand.trim()))
    }

    fn meets(&self, demand: &str) -> bool {
        let demand = demand.to_lowercase();
        let value_of = |name: &str| self.0.get(name.trim()).map(|(_, value)| value.to_lowercase());
        let Some((name, test)) = demand.split_once(" -") else {
            return demand.is_empty() || value_of(&demand).is_some();
        };
        let (operator, wanted) = test.split_once(char::is_whitespace).unwrap_or((test, ""));
        match (operator, value_of(name)) {
            ("equals", Some(value)) => value == wanted.trim(),
            ("gtversion", Some(value)) => version(&value) >= version(wanted),
            // The service updates an agent that is too old for a job.
            ("gtversion", None) => name.trim() == "agent.version",
            _ => false,
        }
    }
}

fn version(text: &str) -> [u64; 4] {
    let mut parts = text.trim().split('.').map(|part| part.parse().unwrap_or(0));
    std::array::from_fn(|_| parts.next().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn demands_are_judged_as_the_service_judges_them() {
        let ours: Capabilities = [("Java", "Open JDK -17"), ("docker", ""), ("node", "20.10")]
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect();
        for (demand, met) in [
            ("DOCKER", true),
            (" java  -Equals  open jdk -17 ", true),
            ("java -equals \"Open JDK -17\"", false),
            ("java -equals open", false),
            ("maven", false),
            ("Agent.Version -gtVersion 2.182.1", true),
            ("node -gtVersion 20.10.0", true),
            ("node -gtVersion 20.9", true),
            ("node -gtVersion 20.11", false),
            ("maven -gtVersion 1", false),
            ("java -contains open", false),
        ] {
            assert_eq!(ours.meet(&Demands::from_iter([demand])), met, "{demand}");
        }
        assert!(ours.meet(&Demands::default()));
        assert!(!ours.meet(&Demands::from_iter(["docker", "maven"])));
    }
}
