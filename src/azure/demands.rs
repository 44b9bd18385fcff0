//! Whether an agent's capabilities meet a job's demands.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Version;

const VERSION_DEMAND: &str = "agent.version -gtversion";
/// The agent looks for these programs. It publishes the path of each one that it finds, overriding any variable with
/// the same name.
const TOOLS: &str = "androidsdk ant azureguestagent bundler clang cmake curl docker dotnet git gulp java jdk make maven \
                     msbuild node.js npm python python3 rake ruby sh subversion svn xcode";

/// Whether the agent gives a capability of this name its own value where the program is installed.
pub fn is_tool(capability: &str) -> bool {
    TOOLS.split_whitespace().any(|tool| tool.eq_ignore_ascii_case(capability))
}

/// What a job asks of its agent, such as `java -equals 17`. It is one string with a line for each demand, so that it
/// takes no more memory than the reply that it came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Demands(Box<str>);

impl Demands {
    /// The oldest agent that can run the job.
    pub fn least_agent_version(&self) -> Option<Version> {
        self.0
            .lines()
            .filter_map(|demand| demand.trim().to_lowercase().strip_prefix(VERSION_DEMAND).map(Version::parse))
            .max()
    }

    /// A demand such as `java -equals 17`, which an agent that has the tool does not meet.
    pub fn on_a_tools_value(&self) -> Option<&str> {
        self.0.lines().map(str::trim).find(|demand| {
            demand.split_once(" -").is_some_and(|(name, test)| is_tool(name.trim()) && !test.contains('/'))
        })
    }
}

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
        self.unmet(demands).next().is_none()
    }

    pub fn unmet<'a>(&self, demands: &'a Demands) -> impl Iterator<Item = &'a str> {
        demands.0.lines().map(str::trim).filter(|demand| !self.meets(demand))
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
            ("gtversion", Some(value)) => Version::parse(&value) >= Version::parse(wanted),
            // The service asks an agent that is too old for a job to update itself.
            ("gtversion", None) => name.trim() == "agent.version",
            _ => false,
        }
    }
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

    #[test]
    fn a_jobs_least_version_and_its_tests_of_a_tools_value_are_found() {
        let demands = Demands::from_iter(["Agent.Version -gtVersion 2.182.1", "sh", "agent.version -gtVersion 5.280"]);
        assert_eq!(
            (demands.least_agent_version(), demands.on_a_tools_value()),
            (Some(Version::parse("5.280.0")), None)
        );
        let tests_a_tool = |demand| Demands::from_iter([demand]).on_a_tools_value().is_some();
        let tested = ["Java -equals 17", "java -equals /usr/bin/java", "JAVA_VERSION -equals 17"].map(tests_a_tool);
        assert_eq!(tested, [true, false, false]);
    }
}
