use fastrand::Rng;
use iopkit_lts::formats::{LabelMap, Marks, Spelling, aut};

use crate::random;

fn assert_reads(spelling: &Spelling, file: &str, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let label = spelling.label(file, text);
        let shown = if label.direction().is_some() { label.to_string() } else { format!("plain {label}") };
        assert_eq!(shown, *expected, "{text}");
    }
}

#[test]
fn each_unambiguous_mark_gives_a_direction() {
    let cases = [
        ("p?m", "p?m"),
        ("!m", "!m"),
        ("m?", "?m"),
        ("m(1, 2)!", "!m(1, 2)"),
        ("coin_i", "?coin"),
        ("tea_o", "!tea"),
        ("p!ready?", "p!ready?"),
        ("G !TRUE", "plain G !TRUE"),
        ("test(a!=b)", "plain test(a!=b)"),
    ];
    assert_reads(&Spelling::default(), "m.aut", &cases);
    assert_reads(&Spelling { marks: Marks::All, ..Spelling::default() }, "m.aut", &[("p ! m", "p!m")]);
    assert_reads(&Spelling { marks: Marks::None, ..Spelling::default() }, "m.aut", &[("a_i", "plain a_i")]);
}

#[test]
fn a_data_offer_is_refused_with_the_flags_that_settle_it() {
    let raw = aut::parse("m.aut", "des (0, 2, 2)\n(0, pass, 0)\n(0, \"G !TRUE\", 1)").unwrap();
    let error = raw.require_directions(&Spelling::default()).unwrap_err();
    assert!(error.line == 3 && error.cause.contains("data offer") && error.cause.contains("--io"), "{error}");
}

#[test]
fn an_io_file_lists_one_side_in_basic_regular_expressions() {
    let mut spelling = Spelling::default();
    spelling.add_io_file("m.io", "\r\ninput\r\n\"PUT !.*\"\r\ncoin(1)\r\n\\(a\\|b\\)").unwrap();
    let cases = [
        ("PUT !TRUE", "?PUT !TRUE"),
        ("GET !TRUE", "!GET !TRUE"),
        ("coin(1)", "?coin(1)"),
        ("b", "?b"),
        ("ab", "!ab"),
        ("?x", "?x"),
        ("i", "plain tau"),
        ("pass", "plain pass"),
    ];
    assert_reads(&spelling, "m.aut", &cases);
    assert_eq!(spelling.add_io_file("m.io", "\ncoin").unwrap_err().line, 2);
    assert_eq!(spelling.add_io_file("m.io", "output\nok\n[").unwrap_err().line, 3);
}

const MAP: &str =
    "# names\n?Connect -> net?CONNECT\nnoise -> tau\ntea_o -> drink\n[broker]\n!c*_* -> net!*.*\n";

#[test]
fn a_label_map_renames_by_model_and_with_wildcards() {
    let spelling = Spelling { map: LabelMap::parse("map.txt", MAP).unwrap(), ..Spelling::default() };
    let common = [("Connect_i", "net?CONNECT"), ("noise", "plain tau"), ("tea_o", "!drink")];
    assert_reads(&spelling, "client.aut", &common);
    assert_reads(&spelling, "client.aut", &[("!c1_Ack", "!c1_Ack")]);
    assert_reads(&spelling, "models/broker.dot", &[("!c1_Ack", "net!1.Ack")]);
    let ordered = LabelMap::parse("map.txt", "!ab -> !first\n!a* -> !second\n!ac -> !third").unwrap();
    assert_reads(
        &Spelling { map: ordered, ..Spelling::default() },
        "m.aut",
        &[("!ab", "!first"), ("!ac", "!second")],
    );
    assert_eq!(LabelMap::parse("map.txt", "a -> b\nc = d").unwrap_err().line, 2);
    assert!(LabelMap::parse("map.txt", "a -> *").is_err() && LabelMap::parse("map.txt", "").is_err());
}

#[test]
fn no_damage_causes_a_panic() {
    let extras = ["*", "\\", "[", "\"", "é", "->", "\n", "\\(", "?"];
    let mut accepted = 0;
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let map = LabelMap::parse("map.txt", &random::damaged(rng, MAP, &extras));
        let mut spelling = Spelling { map: map.unwrap_or_default(), ..Spelling::default() };
        accepted += usize::from(
            spelling.add_io_file("m.io", &random::damaged(rng, "input\n\"P !.*\"\n[ab]*c", &extras)).is_ok(),
        );
        spelling.label("broker.aut", &random::damaged(rng, "!c1_Ack", &extras));
    }
    assert!((10..290).contains(&accepted));
}
