use iopkit_interop::Limits;
use iopkit_interop::generate::{Method, for_purpose};
use iopkit_ir::Purpose;

use super::support::system;

#[test]
fn a_longer_test_kills_the_mutants_that_a_short_one_cannot_see() {
    let lamp = system(
        "message press, lit, dark
        role Lamp { upper user
          machine Switch {
            Off -> Lighting: user?press
            Lighting -> On: user!lit
            On -> Dimming: user?press
            Dimming -> Off: user!dark
        } }",
    );
    let score = |purpose: &str| {
        let wiring = lamp.wiring();
        let purpose = Purpose::parse(purpose, &wiring).unwrap();
        let score = iopkit_interop::drivers::score_role_mutants(
            &lamp,
            &[for_purpose(&wiring, "test", &purpose, Method::Bilateral, &Limits::default()).unwrap()],
        )
        .unwrap();
        (score.killed, score.tried, score.total)
    };
    // Each of four transitions can be missing or have three wrong targets. The short test never takes the last two,
    // and does not see whether `lit` leads back to Off.
    assert_eq!(score("user!lit"), (7, 16, 16));
    // If `lit` leads to Dimming, the early `dark` can pass for the answer to the next press.
    assert_eq!(score("user!dark . user!lit"), (15, 16, 16));
}
