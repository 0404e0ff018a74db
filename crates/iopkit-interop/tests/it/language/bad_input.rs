use iopkit_interop::monitor::Observation;
use iopkit_spec::Spec;

use super::support::judge;

const SAMPLE: &str = r#"// Café
type Id = int fresh
type Kind = enum { A, B }
const WAIT = if in_capture then 5s else 1s
message Packet { id: Id, kind: Kind, tags: list<text> = ["x"] }
message ASK, ANSWER extends Packet
fn odd(n: int) -> bool { let rest = n % 2; rest == 1 }
role Server {
  lower net
  var seen: map<int, set<text>>
  signal Again { id: int }
  on net?ASK when odd(id) { for tag in tags { seen[id] += tag }; send Again { id } }
  machine M per id "one" {
    var kind: Kind
    Idle -> Owed: net?ASK do keep kind
    /// Déjà vu.
    Owed -> Idle: net!ANSWER { kind } must within WAIT "two" try { tags: [] }
    Owed: ?Again when len([t for t in seen[id] if t != ""]) > 0
    Owed -> Idle: after 9s .. 10s
  }
}
system s {
  party server: Server
  scope 2
  purpose p = net?ASK
    . net!ANSWER{kind: A}
}
"#;

#[test]
fn a_file_as_people_save_it_means_the_same() {
    let meaning = |text: &str| {
        let spec = Spec::from_text("a.iop", text).unwrap();
        let system = &spec.systems()[0];
        let rules: Vec<_> = system.wiring().parties[0]
            .machine
            .rules()
            .into_iter()
            .map(|rule| (rule.text, rule.clause))
            .collect();
        (
            rules,
            system.purposes().to_vec(),
            judge(system, Observation::Live, "0 net?ASK{id: 1, kind: A}\n3 wait"),
        )
    };
    assert_eq!(meaning(SAMPLE).2, ["Fail two@1"]);
    let variants = [
        SAMPLE.replace('\n', "\r\n"),
        SAMPLE.replace('\n', "\r"),
        format!("\u{feff}{SAMPLE}"),
        SAMPLE.replace('\n', " \n\n"),
        SAMPLE.replace("  ", "\t"),
        SAMPLE.replace("  ", "\u{a0}"),
        SAMPLE.trim_end().to_owned(),
    ];
    for variant in variants {
        assert_eq!(meaning(&variant), meaning(SAMPLE), "{variant}");
    }
}

#[test]
fn no_damaged_file_causes_a_panic() {
    let words: Vec<&str> = SAMPLE.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
    let mut compiled = 0;
    for seed in 0..3000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut damaged = words.clone();
        for _ in 0..rng.usize(1..3) {
            let at = rng.usize(..damaged.len());
            match rng.u8(..3) {
                0 => _ = damaged.remove(at),
                1 => damaged[at] = rng.choice(&words).unwrap(),
                _ => damaged.insert(at, rng.choice(&words).unwrap()),
            }
        }
        match Spec::from_text("a.iop", &damaged.concat()) {
            Err(errors) => assert!(errors.to_string().contains("a.iop:"), "seed {seed}: {errors}"),
            Ok(spec) => {
                for party in spec.systems().iter().flat_map(|system| system.wiring().parties) {
                    party.machine.successors(&party.machine.initial(), &|_| false, &mut Vec::new());
                    compiled += 1;
                }
            }
        }
    }
    assert!(compiled > 100, "only {compiled} files compile");
}
