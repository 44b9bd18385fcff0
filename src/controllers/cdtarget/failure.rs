//! Why not every object of a target is in place.

use crate::api::InvalidField;
use crate::runtime::{ApiError, Halt, Problem, SyncError};

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    /// What `Ready` says.
    pub problem: Problem,
    /// The reason of `ReconcileSuccess`, which uses only cdtarget-operator's reasons.
    pub operand_reason: &'static str,
}

/// The kinds of object that the reasons of `ReconcileSuccess` tell apart.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    /// Includes CiliumNetworkPolicies.
    NetworkPolicy,
    ConfigMap,
    /// Includes agent pods.
    Deployment,
    Secret,
    ScaledObject,
    TriggerAuthentication,
}

impl Operand {
    pub fn read_failed(self, error: ApiError) -> Failure {
        Failure { problem: Problem::transient(self.read_reason(), error), operand_reason: self.read_reason() }
    }

    pub fn read_reason(self) -> &'static str {
        match self {
            Self::NetworkPolicy => "OperandNetworkPolicyNotAvailable",
            Self::ConfigMap => "OperandConfigMapNotAvailable",
            Self::Deployment => "OperandDeploymentNotAvailable",
            Self::Secret => "OperandSecretNotAvailable",
            Self::ScaledObject => "OperandScaledObjectNotAvailable",
            Self::TriggerAuthentication => "OperandTriggerAuthenticationNotAvailable",
        }
    }

    pub fn write_failed(self, error: impl Into<SyncError>) -> Halt<Failure> {
        let problem = match error.into() {
            SyncError::Api(error) if error.is_conflict() => return Halt::Conflict,
            SyncError::Api(error) => Problem::transient(self.write_reason(), error),
            foreign @ SyncError::Foreign { .. } => Problem::blocked("NameConflict", foreign),
        };
        Halt::Problem(Failure { problem, operand_reason: self.write_reason() })
    }

    fn write_reason(self) -> &'static str {
        match self {
            Self::NetworkPolicy => "OperandNetworkPolicyFailed",
            Self::ConfigMap => "OperandConfigMapFailed",
            Self::Deployment => "OperandDeploymentFailed",
            Self::Secret => "OperandSecretFailed",
            Self::ScaledObject => "OperandScaledObjectFailed",
            Self::TriggerAuthentication => "OperandTriggerAuthenticationFailed",
        }
    }
}

/// A problem that concerns no single object is reported as a failure of the Deployment.
impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self { problem, operand_reason: Operand::Deployment.write_reason() }
    }
}

impl From<InvalidField> for Failure {
    fn from(invalid: InvalidField) -> Self {
        Problem::stalled("InvalidSpec", invalid).into()
    }
}

impl From<Failure> for Halt<Failure> {
    fn from(failure: Failure) -> Self {
        Self::Problem(failure)
    }
}

impl From<Halt> for Halt<Failure> {
    fn from(halt: Halt) -> Self {
        halt.map(Failure::from)
    }
}
