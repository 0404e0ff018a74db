//! Builds the test environment of a system: its monitor's specification and its codec.

use std::path::Path;

use iopkit_interop::monitor::Finding;
use iopkit_live::TestEnvironment;
use iopkit_wire::Protocol;

use super::error::LiveError;
use crate::inputs::{LoadedSystem, ProjectError};
use crate::reporting::findings::build_entry;
use crate::reporting::secrets::redact_excerpts;

/// If the specification declares an external decoder, it is started in `project_directory`.
pub fn create_environment(
    loaded: &LoadedSystem,
    project_directory: &Path,
) -> Result<TestEnvironment, LiveError> {
    let mut protocol = None;
    if !loaded.wiring.links.is_empty() {
        let settings = loaded.declared.as_ref().map(|(spec, _)| spec.protocol());
        let settings = settings.filter(|block| !block.fields.is_empty()).ok_or(LiveError::NoCodec)?;
        let protocol = protocol.insert(Protocol::from_settings(settings)?);
        if let Some(command) = protocol.declared_decoder().map(<[String]>::to_vec) {
            let directory =
                std::path::absolute(project_directory.join(".")).map_err(ProjectError::CurrentDirectory)?;
            protocol.start_decoder(&command, &directory)?;
        }
    }
    let (system, sources) = (loaded.compile_system(), loaded.sources().to_vec());
    let explain = {
        let system = system.clone();
        move |finding: &Finding| {
            let mut entry = build_entry(finding, system.party_name(finding.party), &sources);
            redact_excerpts(&mut entry, &system);
            entry
        }
    };
    Ok(TestEnvironment::new(system, protocol, Box::new(explain))
        .with_source_labels(loaded.source_labels.clone()))
}
