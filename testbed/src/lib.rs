//! A real control plane on loopback, and the stand-ins that paddock is tested with.
