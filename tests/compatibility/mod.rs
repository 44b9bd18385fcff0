//! Today's programs beside what a release printed and stored. docs/contributors/testing.md says how the data is recorded.

mod render;
mod stored;
