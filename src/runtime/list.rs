//! Lists, in pages that are sized by bytes, so that neither many objects nor large ones are ever all in memory.

use serde_json::Value;

use super::client::with_query;
use super::wire::{Page, RawObject};
use super::{ApiError, Client, Kind};

const FIRST_PAGE: usize = 100;
const MOST_PER_PAGE: usize = 500;
/// The page limit is chosen to give about this many bytes, assuming that objects are as large as on the previous page.
const USUAL_BYTES: usize = 512 << 10;
/// A longer page is abandoned, and requested again with a smaller limit.
const MOST_BYTES: u64 = 4 << 20;

/// How much of each object the API server is asked to send.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Whole,
    Metadata,
}

/// The objects that a list or a watch is about.
#[derive(Clone, Copy)]
pub(super) struct Selection<'a> {
    pub kind: &'a Kind,
    /// Empty for all.
    pub namespace: &'a str,
    pub labels: &'a str,
    pub fields: &'a str,
    pub detail: Detail,
}

impl Selection<'_> {
    pub fn path(&self, options: &[(&str, &str)]) -> String {
        let selectors = [("labelSelector", self.labels), ("fieldSelector", self.fields)];
        with_query(self.kind.collection_path(self.namespace), &[&selectors, options].concat())
    }

    fn accept(&self) -> &'static str {
        match self.detail {
            Detail::Whole => "application/json",
            Detail::Metadata => "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json",
        }
    }
}

impl Client {
    /// Every object that matches the label selector; an empty namespace means all.
    pub async fn list(&self, kind: &Kind, namespace: &str, labels: &str) -> Result<Vec<Value>, ApiError> {
        self.list_as(kind, namespace, labels, Some).await
    }

    /// Like `list`, but of each object only what `view` returns is kept.
    pub async fn list_as<T: Send>(
        &self,
        kind: &Kind,
        namespace: &str,
        labels: &str,
        view: impl Fn(Value) -> Option<T> + Sync,
    ) -> Result<Vec<T>, ApiError> {
        let (selection, mut views) =
            (Selection { kind, namespace, labels, fields: "", detail: Detail::Whole }, Vec::new());
        self.list_pages(selection, &mut |object| views.extend(view(object.read(self.reading)))).await?;
        Ok(views)
    }

    /// The objects of this name in all namespaces.
    pub async fn list_named(&self, kind: &Kind, name: &str) -> Result<Vec<Value>, ApiError> {
        let (fields, mut objects) = (&format!("metadata.name={name}"), Vec::new());
        let selection = Selection { kind, namespace: "", labels: "", fields, detail: Detail::Whole };
        self.list_pages(selection, &mut |object| objects.push(object.read(self.reading))).await?;
        Ok(objects)
    }

    /// The names that pass `keep`. Only metadata is read.
    pub async fn list_names(
        &self,
        kind: &Kind,
        namespace: &str,
        keep: impl Fn(&str) -> bool + Sync,
    ) -> Result<Vec<String>, ApiError> {
        let (selection, mut names) =
            (Selection { kind, namespace, labels: "", fields: "", detail: Detail::Metadata }, Vec::new());
        self.list_pages(selection, &mut |object| names.extend(Some(object.key.name).filter(|name| keep(name)))).await?;
        Ok(names)
    }

    /// Calls `each` for every object, and returns the list's resource version.
    pub(super) async fn list_pages(
        &self,
        selection: Selection<'_>,
        each: &mut (dyn FnMut(RawObject) + Send),
    ) -> Result<String, ApiError> {
        let action = format!("list {}", selection.kind.plural);
        let (mut count, mut next) = (FIRST_PAGE, String::new());
        loop {
            let path = selection.path(&[("limit", &count.to_string()), ("continue", &next)]);
            // A page of one object is read whatever its size. That also covers a server that does not support
            // pagination.
            let most_bytes = if count == 1 { u64::MAX } else { MOST_BYTES };
            let Some(text) = self.get_at_most(&action, &path, selection.accept(), most_bytes).await? else {
                count = count.div_ceil(8);
                continue;
            };
            let Page { metadata, items } = serde_json::from_str(&text).map_err(|_| ApiError::unreadable(&action))?;
            let items = items.unwrap_or_default();
            if !items.is_empty() {
                count = (USUAL_BYTES * items.len() / text.len()).clamp(1, MOST_PER_PAGE.min(4 * count));
            }
            for item in items {
                each(RawObject::new(selection.kind, item).ok_or_else(|| ApiError::unreadable(&action))?);
            }
            if metadata.r#continue.is_empty() {
                return Ok(metadata.resource_version);
            }
            next = metadata.r#continue;
        }
    }

    /// The resource version that a list would have now. It fetches only one object's metadata.
    pub(super) async fn latest_version(&self, selection: Selection<'_>) -> Result<String, ApiError> {
        // With a label selector, the server might read every object to find one match. The name selector stays, since
        // RBAC may allow only that name.
        let selection = Selection { labels: "", detail: Detail::Metadata, ..selection };
        let action = format!("list {}", selection.kind.plural);
        let text = self.get_at_most(&action, &selection.path(&[("limit", "1")]), selection.accept(), u64::MAX).await?;
        let page = serde_json::from_str::<Page>(text.as_deref().unwrap_or_default());
        Ok(page.map_err(|_| ApiError::unreadable(&action))?.metadata.resource_version)
    }
}
