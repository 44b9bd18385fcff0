//! The rules of `validate`. Their ids must never change, because CI jobs filter on them.

crate::olm::finding::rules! {
    Error SYNTAX "syntax" "Make the file valid YAML or JSON that holds one Kubernetes object.";
    Error LAYOUT "layout" "A bundle has metadata/annotations.yaml, and a manifests/ with no subfolder or hidden file.";
    Error CSV_COUNT "csv-count" "Keep exactly one ClusterServiceVersion in manifests/.";
    Installable SECOND_DOCUMENT "second-document" "Give each document a file of its own.";
    Warning REPEATED_KEY "repeated-key" "Keep one of the two; only the last counts.";
    Error ANNOTATION "bundle-annotation"
        "Set the media type, folders, package and channels in metadata/annotations.yaml.";
    Taste CHANNEL_NAME "channel-name" "Start the channel's name with stable, fast or candidate.";
    Error DEPENDENCY "dependency"
        "Use olm.package (packageName, version), olm.gvk (group, kind, version), olm.label or olm.constraint.";
    Error PROPERTY "property" "Write each property as {\"type\": ..., \"value\": ...}, in a list.";
    Warning METADATA_UNREAD "metadata-unread" "Keep each list in one file, and make that file valid YAML.";
    Error IMAGE_LABELS "image-labels" "Build the image with `paddock-bundle push`, or from the bundle's Dockerfile.";
    Warning IMAGE_LABEL_DIFFERS "image-label-differs" "Give the image each annotation of annotations.yaml as a label.";
    Error SIZE "size" "Shorten the CRDs' descriptions, shrink the icon, or split the package.";
    Warning SIZE_NEAR_LIMIT "size-near-limit"
        "Shorten the CRDs' descriptions or shrink the icon before the bundle grows.";

    Error KIND "kind" "Remove the object, and let the operator create it.";
    Warning KIND_RECENT "kind-recent" "Remove the object if the bundle must install on older OLM releases.";
    Error METADATA "metadata"
        "Give the object an apiVersion and a name, and labels and annotations that Kubernetes accepts.";
    Warning API_VERSION "api-version" "Write the apiVersion of this kind; OLM does not need it, but other tools do.";
    Warning DUPLICATE_OBJECT "duplicate-object" "Keep one file for each object.";
    Installable SERVICE_ACCOUNT "service-account" "Remove the file: OLM creates the accounts of the CSV's Deployments.";
    Warning DISRUPTION_BUDGET "disruption-budget" "Let at least one pod be evicted.";
    Error API_REMOVED "api-removed" "Move the object to its API's current version.";
    Warning API_DEPRECATED "api-deprecated" "Move to the API's current version, or to its successor.";

    Error CSV_NAME "csv-name"
        "Use at most 63 lower-case letters, digits, dashes and dots; a version with + cannot be part of a name.";
    Taste CSV_NAME_FORM "csv-name-form" "Name the CSV PACKAGE.vVERSION.";
    Error CSV_FIELD "csv-field" "Give the field a value of the type that the CSV's schema asks for.";
    Warning UNKNOWN_FIELD "unknown-field" "Correct the field's spelling or indentation, or remove it.";
    Error VERSION "version" "Set spec.version to a semantic version above 0.0.0, without a v.";
    Error RELEASE "release"
        "Set a release such as 2 only if the version has no +, and name the CSV PACKAGE-vVERSION-RELEASE.";
    Installable ANNOTATION_CASE "annotation-case" "Spell the annotation with OLM's letter case.";
    Taste PROPERTIES_ANNOTATION "properties-annotation" "Move the properties to metadata/properties.yaml.";
    Error SKIP_RANGE "skip-range"
        "Write a range such as \">=1.0.0 <1.2.0\": spaces for AND, || for OR, no ^, ~ or commas.";
    Error UPGRADE_EDGE "upgrade-edge" "Name only earlier releases in replaces and skips.";
    Warning DOWNGRADE "downgrade"
        "Name only earlier releases in replaces and skips, and end the skip range below this version.";
    Error INSTALL_MODE "install-mode" "List each of the four install modes at most once, and support at least one.";
    Error MIN_KUBE_VERSION "min-kube-version" "Write a full version without a v, such as 1.30.0.";
    Warning MIN_KUBE_VERSION_MISSING "min-kube-version-missing"
        "Set minKubeVersion to the oldest Kubernetes that you test on.";
    Installable RELATED_IMAGE "related-image" "Write an image such as example.com/team/operator:1.2.0.";
    Warning RELATED_IMAGE_EMPTY "related-image-empty" "Remove the entry; newer releases of operator-sdk refuse it.";
    Error DEPLOYMENT "deployment"
        "Give the CSV a Deployment, under a name of its own, whose selector matches its pods.";
    Taste RESOURCE_REQUESTS "resource-requests"
        "Set resources.requests, or a namespace with a quota may refuse the pod.";
    Error URL_RIGHTS "url-rights" "Grant nonResourceURLs under clusterPermissions, through a ClusterRoleBinding.";
    Taste CRD_RIGHTS "crd-rights" "Ship CRDs in the bundle, and let OLM apply them.";
    Error WEBHOOK "webhook" "Serve the webhook from one of the CSV's Deployments, for API groups that it names.";
    Error WEBHOOK_NAME "webhook-name"
        "Give each webhook a name of its own, such as vwidget.example.com, of at most 63 characters.";
    Error CONVERSION_WEBHOOK "conversion-webhook" "Convert only owned CRDs, and support AllNamespaces alone.";
    Taste WEBHOOK_CERTIFICATE "webhook-certificate"
        "Remove the mount and its volume: OLM mounts its own certificate.";

    Error CRD_INVALID "crd-invalid" "Correct the CRD until kubectl apply --dry-run=server takes it.";
    Error CRD_MISSING "crd-missing" "Add the CRD, with that version and kind, to manifests/, or stop owning it.";
    Installable CRD_NOT_OWNED "crd-not-owned"
        "List each served version once under spec.customresourcedefinitions.owned.";
    Taste CRD_DESCRIPTION "crd-description" "Say in a description what the kind is for.";
    Taste CRD_RESOURCES "crd-resources"
        "List under resources the kinds that the operator creates for it; the scorecard asks for them.";
    Taste DESCRIPTOR_PATH "descriptor-path" "Correct the path, or remove the descriptor.";
    Taste SPEC_DESCRIPTOR "spec-descriptor" "Add a specDescriptor with exactly that path; the scorecard asks for it.";
    Taste STATUS_DESCRIPTOR "status-descriptor" "Add a statusDescriptor; the scorecard asks for one.";

    Installable EXAMPLES "examples" "Make alm-examples a JSON array of resources whose kind and version the CSV owns.";
    Warning EXAMPLE_MISSING "example-missing" "Add an example of each owned kind and version.";
    Warning EXAMPLES_TWICE "examples-twice" "Keep alm-examples, and remove olm.examples.";
    Taste EXAMPLE_SPEC "example-spec" "Give the example a spec; the scorecard asks for one.";
    Warning EXAMPLE_SCHEMA "example-schema" "Correct the example or the CRD's schema.";

    Installable PROVIDER "provider" "Set provider.name.";
    Installable MAINTAINER "maintainer" "Give each maintainer a name and an email address.";
    Installable LINK "link" "Give each link a name and a full URL.";
    Installable ICON "icon" "Give one icon, in base64, of type image/svg+xml, image/png, image/jpeg or image/gif.";
    Warning ICON_MISSING "icon-missing" "Add an icon for catalogs to show.";
    Installable CAPABILITIES "capabilities"
        "Use Basic Install, Seamless Upgrades, Full Lifecycle, Deep Insights or Auto Pilot.";
    Installable CATEGORIES "categories" "Use OperatorHub's categories, with commas between them.";

    Installable OPENSHIFT_VERSIONS "openshift-versions"
        "Write v4.14 for that release and later, =v4.14, or v4.14-v4.18.";
    Warning OPENSHIFT_REACH "openshift-reach" "Offer the bundle only to the releases of OpenShift that it works on.";
    Error MAX_OPENSHIFT_VERSION "max-openshift-version" "Set olm.maxOpenShiftVersion once, as text such as \"4.16\".";
    Warning FEATURE_ANNOTATION "feature-annotation" "Set the features that OpenShift knows to \"true\" or \"false\".";
    Taste FEATURES_UNSTATED "features-unstated"
        "Set each features.operators.openshift.io annotation; Red Hat's catalogs ask for them.";
    Warning DISCONNECTED_TAG "disconnected-tag" "Name every image by digest; `generate --pin` does so.";
    Warning DISCONNECTED_IMAGE "disconnected-image" "List the image in relatedImages; `generate --pin` does so.";
    Warning ARCHITECTURE "architecture"
        "Give the CSV labels such as operatorframework.io/arch.arm64: supported; `generate --pin` derives them.";
}
