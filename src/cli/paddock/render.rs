//! `paddock render`: the planning step alone.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::cluster::ClusterFlags;
use super::format::Format;
use super::impact::{self, Proposal};
use super::policy_files::{PolicyFiles, is_policy, refusals_at_apply};
use super::reach::Fence;
use super::rules::AdminRules;
use super::{pod_template, status};
use crate::api;
use crate::api::cdtarget::{self, CDTargetSpec, CDTargetStatus};
use crate::cli::output;
use crate::controllers::cdtarget::inheritance::validate_under;
use crate::controllers::cdtarget::limits::Source;
use crate::controllers::cdtarget::plan::plan;
use crate::controllers::cdtarget::policies::Policies;
use crate::controllers::cdtarget::{Claim, Observed, Share, oversize};
use crate::controllers::myapp;
use crate::fence::{self, POLICY_NAME, Policy, PolicyState};
use crate::install::DEFAULT_NAMESPACE;
use crate::runtime::{Key, Manifest, Meta};
use crate::yaml::{self, Document};

/// Print the objects that a resource would get, or why it is refused; or try a policy on a whole cluster
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  paddock render -f target.yaml --policy cdtarget-ports.yaml\n  paddock render -f target.yaml --egress\n  paddock render --policy new-policy.yaml --live\n  paddock render --live --without egressgrant/restore"
)]
pub struct Render {
    /// A file with CDTargets or MyApps, or a folder of such files; - is standard input
    #[arg(long = "filename", short, value_name = "FILE", required_unless_present_any = ["policy", "without"])]
    files: Vec<PathBuf>,
    /// A file or folder with the admin's ConfigMap, CDTargetPolicies or EgressGrants; alone, it is only checked
    /// [default: those in the files, or the default policy]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// List what the agents may reach, instead of the objects
    #[arg(long)]
    egress: bool,
    /// Show which of a cluster's targets would lose or gain which access, if the files were applied
    #[arg(long, conflicts_with = "egress")]
    live: bool,
    /// With --live, as if this were deleted: cdtargetpolicy/NAME or egressgrant/NAME
    #[arg(long, value_name = "KIND/NAME", requires = "live")]
    without: Vec<String>,
    /// With --live, the namespace of the admin's ConfigMap [default: the operator's]
    #[arg(long, value_name = "NAMESPACE", env = "POLICY_NAMESPACE")]
    policy_namespace: Option<String>,
    /// Every namespace, which is the default of --live
    #[arg(long, short = 'A', requires = "live")]
    all_namespaces: bool,
    #[command(flatten)]
    cluster: ClusterFlags,
    /// The output format [default: yaml for objects, else table]
    #[arg(long, short, value_name = "FORMAT")]
    output: Option<Format>,
}

#[derive(Default)]
struct Rendered {
    objects: Vec<Value>,
    egress: Vec<Value>,
    errors: Vec<yaml::Error>,
}

impl Rendered {
    fn check_pod_template(&mut self, document: &Document) {
        let faults = pod_template::check(&document.at("spec.podTemplate.spec"));
        faults.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
        self.errors.extend(faults.errors);
    }
}

impl Render {
    pub async fn execute(self) -> Result<ExitCode> {
        let (documents, admins) = (read_all(&self.files)?, read_all(self.policy.as_slice())?);
        if let Some(path) = self.policy.as_ref().filter(|_| !admins.iter().any(is_policy)) {
            bail!("{} has no ConfigMap named {POLICY_NAME}, no CDTargetPolicy and no EgressGrant", path.display());
        }
        let policies = PolicyFiles::read(documents.iter().chain(&admins))?;
        let format = self.output.unwrap_or_default();
        if self.live {
            return self.preview(&documents, policies, format).await.map(|()| ExitCode::SUCCESS);
        }
        let has_targets = documents.iter().any(|document| ["CDTarget", "MyApp"].contains(&document.kind()));
        if self.files.is_empty() || (!has_targets && policies.others.iter().any(|it| is_policy(it))) {
            policies
                .config_map
                .inspect(|policy| eprintln!("The policy is valid. It opens {} to teams' addresses.", policy.ports));
            policies
                .others
                .iter()
                .filter(|it| is_policy(it))
                .for_each(|it| eprintln!("{} {} is valid.", it.kind(), it.name()));
            return Ok(ExitCode::SUCCESS);
        }
        let mut rules = AdminRules::new(PolicyState::Valid(Policy::default()), DEFAULT_NAMESPACE);
        policies.apply_to(&mut rules);
        let Rendered { objects, egress, errors } = self.render_all(&documents, &rules)?;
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

    async fn preview(&self, documents: &[Document], policies: PolicyFiles<'_>, format: Format) -> Result<()> {
        let mut cluster = self.cluster.connect().await?;
        let (crd, mut targets) = (cdtarget::crd(), Vec::new());
        for document in documents.iter().filter(|document| document.kind() == "CDTarget") {
            if let Some(refusal) = refusals_at_apply(document, &crd).into_iter().next() {
                return Err(refusal.into());
            }
            targets.push((key_of(document, &cluster.namespace), document.at("spec").parse()?));
        }
        if self.all_namespaces || self.cluster.namespace.is_none() {
            cluster.widen_to_all_namespaces();
        }
        let proposal = Proposal { policies, targets, without: &self.without };
        impact::print(&cluster, proposal, self.policy_namespace.as_deref(), format).await
    }

    fn key_of(&self, document: &Document) -> Key {
        key_of(document, self.cluster.namespace.as_deref().unwrap_or("default"))
    }

    /// The share of `maxAgents` that a target would have, if its namespace had only the targets in the files.
    fn share(&self, documents: &[Document], own: &Key, limit: i32) -> Share {
        let targets = documents.iter().filter(|it| it.kind() == "CDTarget").map(|it| (self.key_of(it), it));
        let neighbours = targets.filter(|(key, _)| key.namespace == own.namespace);
        let (keys, claims): (Vec<_>, Vec<_>) = neighbours.map(|(key, it)| (key, Claim::of(&it.value["spec"]))).unzip();
        Share::of(limit, &claims, keys.iter().position(|key| key == own).unwrap_or(0))
    }

    fn render_all(&self, documents: &[Document], rules: &AdminRules) -> Result<Rendered> {
        let crds = [cdtarget::crd(), api::myapp::crd()];
        let (mut rendered, mut count) = (Rendered::default(), 0);
        for document in
            documents.iter().filter(|it| !is_policy(it) && (it.kind() != "Namespace" || rules.policies.is_empty()))
        {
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
            let key = self.key_of(document);
            match document.kind() {
                "MyApp" => match myapp::render(&key, &document.parse()?) {
                    Ok(pod) => {
                        rendered.check_pod_template(document);
                        rendered.objects.push(pod);
                    }
                    Err(invalid) => {
                        rendered.errors.push(document.at(&invalid.field).location().error(invalid.problem.message))
                    }
                },
                _ => self.render_target(documents, document, rules, &mut rendered)?,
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

    /// `document` is one of `all`.
    fn render_target(
        &self,
        all: &[Document],
        document: &Document,
        rules: &AdminRules,
        rendered: &mut Rendered,
    ) -> Result<()> {
        let (key, spec): (_, CDTargetSpec) = (&self.key_of(document), document.at("spec").parse()?);
        let limits = rules.limits(key, Timestamp::now());
        let share = limits.policy.max_agents(None).map(|limit| self.share(all, key, limit));
        let observed = Observed { share, ..Observed::assumed_under(&limits) };
        let meta = Meta { key: key.clone(), ..Meta::default() };
        let target = validate_under(&limits, meta, Ok(spec), CDTargetStatus::default());
        let plan = plan(&target, &observed, Timestamp::now());
        if let Some(policy) = limits.source.title().filter(|_| !rules.policies.is_empty()) {
            let doubt = if rules.knows_namespace(&key.namespace) {
                ""
            } else {
                "; add its Namespace to the files, if that has labels"
            };
            eprintln!("note: {key} is under {policy}{doubt}");
        }
        let unselected = (limits.source == Source::Nothing)
            .then(|| format!("requirePolicy is set, and no CDTargetPolicy selects namespace {}", key.namespace));
        let fault = unselected.or(limits.policy.faults().first().map(ToString::to_string));
        rendered.errors.extend(fault.map(|fault| document.root().error(fault)));
        for service in fence::services_to_read(&target.destinations, &limits.policy) {
            eprintln!("note: {service} is allowed; its backends are opened once the operator has read the Service");
        }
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
        if plan.fence.allowed.gateway().is_some() && !self.egress {
            eprintln!(
                "note: the name server of {key} is shown as an example; its pods get the address of the gateway's Service"
            );
        }
        for name in &plan.names_to_resolve {
            eprintln!("note: {name} is allowed; its addresses join the policy once the operator has looked it up");
        }
        for warning in plan.agents.iter().flat_map(|agents| &agents.warnings) {
            eprintln!("warning: {}", document.root().error(&warning.message));
        }
        match plan.invalid_field() {
            Some(invalid) => rendered.errors.push(document.at(&invalid.field).error(&invalid.reason)),
            None => rendered.check_pod_template(document),
        }

        let Policies { team, pool, extra, cilium } = plan.fence.policies(&target);
        let network: Vec<_> = [team, pool].into_iter().chain(extra).map(Manifest::into_json).collect();
        let fence = Fence::new(|_| true, &target.own_label(), &network, cilium.map(Manifest::into_json).as_slice());
        rendered.egress.extend(status::egress(key, &fence, self.output.unwrap_or_default()));
        rendered.objects.extend(plan.objects(&target));
        Ok(())
    }
}

fn key_of(document: &Document, default_namespace: &str) -> Key {
    let namespace = Some(document.at("metadata.namespace").str()).filter(|namespace| !namespace.is_empty());
    Key::new(namespace.unwrap_or(default_namespace), document.name())
}

fn read_all(paths: &[PathBuf]) -> Result<Vec<Document>> {
    let files = paths.iter().map(|path| files_at(path)).collect::<Result<Vec<_>>>()?.concat();
    Ok(files.iter().map(|file| yaml::read(file)).collect::<Result<Vec<_>, _>>()?.concat())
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
