//! A package file from a Helm chart's `Chart.yaml`, with its Artifact Hub annotations.

use serde_json::{Value, json};

use super::start::{Start, pick};
use crate::{
    olm::range,
    yaml::{self, Document},
};

pub fn read(chart: &Document) -> Result<Start, yaml::Error> {
    let mut start = Start::default();
    let text = |path: &str| chart.at(path).parse_as_text::<Option<String>>().map(Option::unwrap_or_default);
    let annotation = |name: &str| chart.at("annotations").get(&format!("artifacthub.io/{name}"));
    let name = text("name")?;
    start.set("name", name.as_str());
    start.set("summary", text("description")?.trim());
    start.set("description", text("description")?.trim());

    let provider = chart.at("maintainers[0]");
    if provider.get("name").str().is_empty() {
        start.notes.push(
            provider.error("the chart names no maintainer, so provider.name is set to the chart's name; correct it"),
        );
    }
    start.set(
        "provider",
        if provider.get("name").str().is_empty() { json!({"name": name}) } else { pick(&provider, &["name", "url"]) },
    );
    let (reachable, others): (Vec<_>, Vec<_>) =
        chart.at("maintainers").items().partition(|it| !it.get("email").str().is_empty());
    start
        .notes
        .extend(others.iter().map(|other| other.error("left out of the maintainers, because it has no email address")));
    start
        .set("maintainers", reachable.iter().map(|maintainer| pick(maintainer, &["name", "email"])).collect::<Value>());

    let home = Some(text("home")?).filter(|home| !home.is_empty()).map(|home| json!({"name": "Home", "url": home}));
    let listed = yaml::parse("", annotation("links").str()).unwrap_or_default();
    let listed = listed.iter().flat_map(|list| list.root().items()).map(|link| pick(&link, &["name", "url"]));
    start.set("links", home.into_iter().chain(listed).collect::<Value>());
    start.set("repository", text("sources[0]")?);
    start.set("keywords", chart.at("keywords").value().clone());
    start.set("capabilities", annotation("operatorCapabilities").str());
    start.set("minKubeVersion", lower_bound(&text("kubeVersion")?));
    if !chart.at("icon").is_absent() {
        start.notes.push(chart.at("icon").error("save this image beside the package file, and name it as `icon`"));
    }
    let examples = yaml::parse("", annotation("crdsExamples").str()).unwrap_or_default();
    let examples: Vec<&Value> = examples.iter().flat_map(|list| list.root().items()).map(|it| it.value()).collect();
    if !examples.is_empty() {
        start.attachments.push(("examples.yaml".to_owned(), yaml::to_stream(examples).into_bytes()));
        start.set("examples", json!(["examples.yaml"]));
    }
    start.set("skipRange", "<VERSION");
    start.release_flags = vec!["--version".to_owned(), text("version")?];
    Ok(start)
}

/// The oldest Kubernetes of a constraint such as `>= 1.25.0-0 < 1.35.0-0`.
fn lower_bound(constraint: &str) -> Option<String> {
    let first = constraint.trim_start_matches(['>', '=', '^', '~', ' ']).split([' ', ',', '-']).next()?;
    range::kube_version(first.trim_end_matches(".x")).ok().map(|version| version.to_string())
}
