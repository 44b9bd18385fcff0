//! What an agent will publish, as far as the spec shows it.

use std::collections::BTreeSet;

use super::environment::HIDDEN_VARIABLES;
use super::template::PodTemplate;
use crate::azure::{Capabilities, is_tool};
use crate::controllers::cdtarget::secrets::TOKEN_KEY;
use crate::controllers::cdtarget::target::{AgentSpec, LONGEST_CAPABILITY};

const BUILT_IN: [(&str, &str); 2] = [("Agent.OS", "Linux"), ("Agent.OSArchitecture", "X64")];
/// The programs of the shipped image that the agent looks for.
const SHIPPED_TOOLS: [(&str, &str); 3] = [("curl", "/usr/bin/curl"), ("git", "/usr/bin/git"), ("sh", "/usr/bin/sh")];

pub fn capabilities(spec: &AgentSpec, template: &PodTemplate, default_image: &str) -> Capabilities {
    let hidden = template.agent_variables().find(|variable| variable["name"] == HIDDEN_VARIABLES);
    let hidden: BTreeSet<_> = hidden.and_then(|it| it["value"].as_str()).unwrap_or_default().split(',').collect();
    let published = plain_variables(spec)
        .filter(|(name, value)| *name != TOKEN_KEY && !hidden.contains(name) && value.len() <= LONGEST_CAPABILITY);
    let tools = SHIPPED_TOOLS.into_iter().filter(|_| template.has_shipped_image(default_image));
    let all = BUILT_IN.into_iter().chain(declared(spec)).chain(published).chain(tools);
    all.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// A capability with a value that the agent replaces where the tool of that name is installed.
pub fn overwritten_capability(spec: &AgentSpec) -> Option<&str> {
    let is_lost = |(name, value): &(&str, &str)| is_tool(name) && !value.is_empty() && !value.starts_with('/');
    declared(spec).chain(plain_variables(spec)).find(is_lost).map(|(name, _)| name)
}

fn declared(spec: &AgentSpec) -> impl Iterator<Item = (&str, &str)> {
    spec.capabilities.iter().map(|(name, value)| (name.as_str(), value.as_str()))
}

fn plain_variables(spec: &AgentSpec) -> impl Iterator<Item = (&str, &str)> {
    spec.own_variables().filter_map(|variable| Some((variable["name"].as_str()?, variable["value"].as_str()?)))
}
