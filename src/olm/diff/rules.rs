//! The rules of `diff`.

crate::olm::finding::rules! {
    Error PACKAGE_CHANGED "package-changed" "Keep the package's name; a Subscription follows one package.";
    Error VERSION_NOT_HIGHER "version-not-higher"
        "Give the new bundle a higher version, and name the old bundle first.";
    Error EDGE_MISSING "edge-missing"
        "Name the old CSV in replaces, skips or olm.skipRange; if edges are set elsewhere, add --edges or --catalog.";
    Warning EDGE_UNCHECKED "edge-unchecked" "Name the catalog with --catalog.";
    Error CHANNELS_APART "channels-apart" "Put the new bundle in a channel of the old one.";
    Warning CHANNEL_LEFT "channel-left" "Add the channel, unless its subscribers should stay behind.";
    Error INSTALL_MODE_DROPPED "install-mode-dropped"
        "Keep supporting the mode; an install that uses it fails to upgrade.";
    Error SELECTOR_CHANGED "selector-changed"
        "Keep the selector, or give the Deployment a new name so that OLM replaces it.";
    Warning MIN_KUBE_VERSION_RAISED "min-kube-version-raised"
        "Say so in the release notes; on older clusters the upgrade stays Pending.";
    Error CRD_DROPPED "crd-dropped"
        "Keep the CRD; its resources would stay in the cluster with nothing to serve them.";
    Error CRD_IDENTITY_CHANGED "crd-identity-changed"
        "Keep the CRD's scope and kind; the API server lets neither change.";
    Error CRD_VERSION_DROPPED "crd-version-dropped"
        "Keep the version, with served: false if need be; any earlier release may have stored it.";
    Warning CRD_VERSION_UNSERVED "crd-version-unserved"
        "Say so in the release notes; clients of that version stop working.";
    Error FIELD_DROPPED "field-dropped"
        "Keep the field and mark it as deprecated; otherwise its stored values are pruned.";
    Warning STATUS_FIELD_DROPPED "status-field-dropped"
        "Make sure that no client reads the field; OLM v1 refuses any dropped field.";
    Error FIELD_REQUIRED "field-required" "Leave the field optional, or require it in a new version of the API.";
    Error TYPE_CHANGED "type-changed" "Keep the type, and add a new field or API version for the new one.";
    Error ENUM_NARROWED "enum-narrowed" "Keep every value that was allowed.";
    Error BOUND_NARROWED "bound-narrowed"
        "Keep the old limit, and let the operator report values that it cannot use.";
    Warning VALIDATION_ADDED "validation-added"
        "Make sure that stored resources pass; OLM runs no CEL rule before it upgrades.";
    Warning OLM_V1_BLOCKS "olm-v1-blocks" "Undo the change if the upgrade must pass OLM v1's check of CRDs.";
}
