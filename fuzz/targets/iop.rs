//! The language's front end, and a few steps of whatever compiles, as a machine and under its monitor.
#![no_main]

use iopkit_interop::monitor::{Event, Monitor, Observation};
use iopkit_spec::Spec;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let spec =
        Spec::analyse("a.iop", &|path| if path == "a.iop" { Ok(text.to_owned()) } else { Ok(String::new()) });
    let _ = (
        spec.diagnostics().to_string(),
        spec.completions(0, spec.sources()[0].text.floor_char_boundary(text.len() / 2)),
    );
    for system in spec.systems().iter().take(1) {
        let mut monitors =
            [Observation::Live, Observation::Capture].map(|observation| Monitor::new(system, observation));
        let mut player = system.create_simulator(iopkit_ir::PartyId(0), None);
        for second in 0..4 {
            let Some(chosen) = player.list_steps().pop() else { break };
            player.take_step(&chosen);
            let Some((port, message)) = chosen.output else { continue };
            let sender = iopkit_ir::Endpoint { party: iopkit_ir::PartyId(0), port };
            let time = std::time::Duration::from_secs(second);
            let event = Event {
                time,
                position: second,
                sender: Some(sender),
                receiver: system.find_peer(sender),
                message,
            };
            monitors.iter_mut().for_each(|monitor| monitor.observe(&event));
        }
        for monitor in &mut monitors {
            monitor.finish(std::time::Duration::from_secs(1000));
        }
    }
});
