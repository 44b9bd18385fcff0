//! The kinds that KubeFed's controllers and `kubefedctl` read and write.

use crate::api::kubefed::core::ApiType;
use crate::runtime::Kind;

const CORE: &str = "core.kubefed.io/v1beta1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub const CLUSTER: Kind = Kind::new(CORE, "KubeFedCluster", "kubefedclusters");
pub const CONFIG: Kind = Kind::new(CORE, "KubeFedConfig", "kubefedconfigs");
pub const TYPE_CONFIG: Kind = Kind::new(CORE, "FederatedTypeConfig", "federatedtypeconfigs");
pub const KUBEFED: Kind = Kind::new("operator.kubefed.io/v1alpha1", "KubeFed", "kubefeds");
pub const VERSION: Kind = Kind::new("core.kubefed.io/v1alpha1", "PropagatedVersion", "propagatedversions");
pub const CLUSTER_VERSION: Kind =
    Kind::new("core.kubefed.io/v1alpha1", "ClusterPropagatedVersion", "clusterpropagatedversions");

pub const PREFERENCE: Kind =
    Kind::new("scheduling.kubefed.io/v1alpha1", "ReplicaSchedulingPreference", "replicaschedulingpreferences");

pub const CLAIM: Kind = Kind::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
pub const CLUSTER_ROLE: Kind = Kind::new(RBAC, "ClusterRole", "clusterroles");
pub const CLUSTER_ROLE_BINDING: Kind = Kind::new(RBAC, "ClusterRoleBinding", "clusterrolebindings");
pub const CRD: Kind = Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions");
pub const NAMESPACE: Kind = Kind::new("v1", "Namespace", "namespaces");
pub const ROLE: Kind = Kind::new(RBAC, "Role", "roles");
pub const ROLE_BINDING: Kind = Kind::new(RBAC, "RoleBinding", "rolebindings");
pub const SECRET: Kind = Kind::new("v1", "Secret", "secrets");
pub const SERVICE: Kind = Kind::new("v1", "Service", "services");
pub const SERVICE_ACCOUNT: Kind = Kind::new("v1", "ServiceAccount", "serviceaccounts");

/// The kind that a FederatedTypeConfig describes.
pub fn of(api: &ApiType) -> Kind {
    Kind {
        api_version: api.api_version().into(),
        name: api.kind.clone().into(),
        plural: api.plural_name.clone().into(),
    }
}
