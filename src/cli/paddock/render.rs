//! `paddock render`: the planning step alone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::cluster::ClusterFlags;
use super::format::Format;
use super::reach::Fence;
use super::{impact, pod_template, status};
use crate::api::cdtarget::{self, CDTargetSpec, CDTargetStatus};
use crate::api::names::is_subdomain;
use crate::cli::output;
use crate::controllers::cdtarget::plan::plan;
use crate::controllers::cdtarget::policies::Policies;
use crate::controllers::cdtarget::{Observed, oversize, validate};
use crate::controllers::myapp;
use crate::fence::{Enforcement, Fault, POLICY_NAME, Policy, PolicyState};
use crate::runtime::{Key, Manifest, Meta};
use crate::yaml::{self, Document};
use crate::{api, olm};

const LARGEST_CONFIG_MAP: usize = 1 << 20;

/// Print the objects that a resource would get, or why it is refused; or try a policy on a whole cluster
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  paddock render -f target.yaml --policy cdtarget-ports.yaml\n  paddock render -f target.yaml --egress\n  paddock render --policy new-policy.yaml --live"
)]
pub struct Render {
    /// A file with CDTargets or MyApps, or a folder of such files; - is standard input
    #[arg(long = "filename", short, value_name = "FILE", required_unless_present = "policy")]
    files: Vec<PathBuf>,
    /// The admin's ConfigMap; alone, it is only checked [default: the one in the files, or the default policy]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// List what the agents may reach, instead of the objects
    #[arg(long)]
    egress: bool,
    /// Show which of a cluster's targets would lose or gain which access under --policy
    #[arg(long, requires = "policy", conflicts_with_all = ["files", "egress"])]
    live: bool,
    /// Every namespace, which is the default of --live
    #[arg(long, short = 'A', requires = "live")]
    all_namespaces: bool,
    #[command(flatten)]
    cluster: ClusterFlags,
    /// The form of the result [default: yaml for objects, else table]
    #[arg(long, short, value_name = "FORMAT")]
    output: Option<Format>,
}

#[derive(Default)]
struct Rendered {
    objects: Vec<Value>,
    egress: Vec<Value>,
    errors: Vec<yaml::Error>,
}

impl Render {
    pub async fn execute(self) -> Result<ExitCode> {
        let files = self.files.iter().map(|path| files_at(path)).collect::<Result<Vec<_>>>()?.concat();
        let documents = files.iter().map(|file| yaml::read(file)).collect::<Result<Vec<_>, _>>()?.concat();
        let policy = match (&self.policy, documents.iter().find(|document| is_policy(document))) {
            (Some(file), _) => read_policy(&policy_in(file)?)?,
            (None, Some(document)) => read_policy(document)?,
            (None, None) => Policy::default(),
        };
        let format = self.output.unwrap_or_default();
        if self.live {
            let mut cluster = self.cluster.connect().await?;
            if self.all_namespaces || self.cluster.namespace.is_none() {
                cluster.widen_to_all_namespaces();
            }
            return impact::print(&cluster, &policy, format).await.map(|()| ExitCode::SUCCESS);
        }
        if self.files.is_empty() {
            eprintln!("The policy is valid. It opens {} to teams' addresses.", policy.ports);
            return Ok(ExitCode::SUCCESS);
        }
        let Rendered { objects, egress, errors } =
            self.render_all(&documents, &Observed::assumed(PolicyState::Valid(policy)))?;
        match (self.egress, format) {
            (true, _) => format.print_records(egress, &status::EGRESS_COLUMNS[1..])?,
            (false, Format::Json) => {
                format.print(&json!({"apiVersion": "v1", "kind": "List", "items": objects}), String::new)?
            }
            (false, _) => output::print(&yaml::to_stream(&objects))?,
        }
        errors.iter().for_each(|error| eprintln!("error: {error}"));
        Ok(if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn render_all(&self, documents: &[Document], observed: &Observed) -> Result<Rendered> {
        let crds = [cdtarget::crd(), api::myapp::crd()];
        let (mut rendered, mut count) = (Rendered::default(), 0);
        for document in documents.iter().filter(|document| !is_policy(document)) {
            let Some(crd) = crds.iter().find(|crd| crd["spec"]["names"]["kind"] == document.kind()) else {
                eprintln!("note: {}: skipped, since kind is not CDTarget or MyApp", document.root().location());
                continue;
            };
            count += 1;
            let spec = &document.value["spec"];
            let refusals = match oversize::check(spec, &spec.to_string()) {
                Err(excess) if document.kind() == "CDTarget" => vec![document.at(&excess.field).error(excess.reason)],
                _ => refusals_at_apply(document, crd),
            };
            if !refusals.is_empty() {
                rendered.errors.extend(refusals);
                continue;
            }
            let namespace = Some(document.at("metadata.namespace").str()).filter(|namespace| !namespace.is_empty());
            let key = Key::new(namespace.or(self.cluster.namespace.as_deref()).unwrap_or("default"), document.name());
            match document.kind() {
                "MyApp" => match myapp::render(&key, &document.parse()?) {
                    Ok(pod) => rendered.objects.push(json!(pod)),
                    Err(invalid) => {
                        rendered.errors.push(document.at(&invalid.field).location().error(invalid.problem.message))
                    }
                },
                _ => self.render_target(document, &key, observed, &mut rendered)?,
            }
        }
        if count == 0 {
            bail!(
                "there is no CDTarget or MyApp in {}",
                self.files.iter().map(|file| file.display().to_string()).collect::<Vec<_>>().join(", ")
            );
        }
        Ok(rendered)
    }

    fn render_target(
        &self,
        document: &Document,
        key: &Key,
        observed: &Observed,
        rendered: &mut Rendered,
    ) -> Result<()> {
        let spec: CDTargetSpec = document.at("spec").parse()?;
        let target = validate(Meta { key: key.clone(), ..Meta::default() }, Ok(spec), CDTargetStatus::default());
        let plan = plan(&target, observed, Timestamp::now());
        for refused in &plan.findings.refused {
            let message = format!("{:?} is left out: {}", refused.entry, refused.reason);
            let field = document.at(&refused.field);
            rendered.errors.push(if field.is_absent() {
                document.root().location().error(format!("{}: {message}", refused.field))
            } else {
                field.error(message)
            });
        }
        if let Some(server) = target.refused_server(&observed.policy) {
            let message = format!("{server} is not within the admin's serverURLs, so no agent would start");
            rendered.errors.push(document.at("spec.config.url").error(message));
        }
        for name in &plan.names_to_resolve {
            eprintln!("note: {name} is allowed; its addresses join the policy once the operator has looked it up");
        }
        for warning in plan.agents.iter().flat_map(|agents| &agents.warnings) {
            eprintln!("warning: {}", document.root().error(&warning.message));
        }
        match plan.invalid_field() {
            Some(invalid) => rendered.errors.push(document.at(&invalid.field).error(&invalid.reason)),
            None => {
                let faults = pod_template::check(&document.at("spec.podTemplate.spec"));
                faults.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
                rendered.errors.extend(faults.errors);
            }
        }

        let Policies { team, pool, cilium } = plan.fence.policies(&target);
        let (network, cilium) = ([team, pool].map(Manifest::into_json), cilium.map(Manifest::into_json));
        let mut fence = Fence::new(&target.meta, &target.own_label(), &network, cilium.as_slice());
        fence.0.iter_mut().for_each(|source| source.is_ours = true);
        rendered.egress.extend(status::egress(key, &fence, self.output.unwrap_or_default()));
        rendered.objects.extend(plan.objects(&target));
        Ok(())
    }
}

/// The file itself, or those of a folder that kubectl would read.
fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = path.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let paths = entries.with_context(|| format!("{}: cannot read it", path.display()))?.into_iter().map(|it| it.path());
    let is_manifest = |file: &PathBuf| {
        file.is_file() && file.extension().is_some_and(|end| ["yaml", "yml", "json"].iter().any(|it| end == *it))
    };
    let mut files: Vec<_> = paths.filter(is_manifest).collect();
    files.sort();
    Ok(files)
}

/// What the API server would refuse, a misspelt field included.
fn refusals_at_apply(document: &Document, crd: &Value) -> Vec<yaml::Error> {
    let version = &crd["spec"]["versions"][0];
    let faults = olm::schema_faults(&document.root(), &version["schema"]["openAPIV3Schema"]);
    let mut errors: Vec<_> = faults.into_iter().map(|(field, message)| field.error(message)).collect();
    let expected = [&crd["spec"]["group"], &version["name"]].map(|part| part.as_str().unwrap_or_default()).join("/");
    if document.at("apiVersion").str() != expected {
        errors.push(document.at("apiVersion").error(format!("write {expected}")));
    }
    if !is_subdomain(document.name()) {
        errors.push(document.at("metadata.name").error("give a name of lower-case letters, digits, dashes and dots"));
    }
    errors
}

fn is_policy(document: &Document) -> bool {
    document.kind() == "ConfigMap" && document.name() == POLICY_NAME
}

fn policy_in(file: &Path) -> Result<Document> {
    let found = yaml::read(file)?.into_iter().find(is_policy);
    found.with_context(|| {
        format!("{} has no ConfigMap named {POLICY_NAME}, the only one that the operator reads", file.display())
    })
}

fn read_policy(document: &Document) -> Result<Policy> {
    let known = ["apiVersion", "kind", "metadata", "data", "immutable"];
    if let Some((_, field)) = document.root().fields().find(|(name, field)| !known.contains(name) && !field.is_absent())
    {
        return Err(field.error("the policy's keys belong under data, as text").into());
    }
    let (data, mut values) = (document.at("data"), BTreeMap::new());
    for (key, field) in data.fields() {
        match field.value() {
            Value::String(text) => drop(values.insert(key.to_owned(), text.clone())),
            Value::Null if key.eq_ignore_ascii_case("ports") => {
                return Err(field
                    .error("kubectl drops a key with no value, which gives the default ports; to open none, write none")
                    .into());
            }
            Value::Null => {}
            _ => {
                return Err(field
                    .error("a ConfigMap holds only text; put the value in quotes, with commas for a list")
                    .into());
            }
        }
    }
    if values.values().map(String::len).sum::<usize>() > LARGEST_CONFIG_MAP {
        return Err(data.error("a ConfigMap holds at most 1 MiB; use wider ranges").into());
    }
    let policy = match PolicyState::parse(&values) {
        PolicyState::Valid(policy) => policy,
        PolicyState::Broken { faults, .. } => {
            let place = |fault: &Fault| match fault {
                Fault::Line { key, .. } => data.get(key).location(),
                Fault::Unreadable(_) => data.location(),
            };
            let errors: Vec<_> = faults.iter().map(|fault| place(fault).error(fault.to_string()).to_string()).collect();
            bail!("{}", errors.join("\nerror: "));
        }
    };
    let wildcard = policy.platform_hosts().find(|(host, _)| host.is_wildcard());
    if let Some((host, _)) = wildcard.filter(|_| policy.enforcement != Enforcement::Cilium) {
        let message = format!("{host} has no addresses to open; list each name, or set hostPolicy to cilium");
        return Err(data.get("platformEgress").error(message).into());
    }
    Ok(policy)
}
