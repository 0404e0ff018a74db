//! A drinks machine, given as a plain model, behind each kind of adapter.

use super::{failures, report};
use crate::support::Folder;

const MACHINE: &str = "des (0, 2, 2)\n(0, \"?coin\", 1)\n(1, \"!tea\", 0)\n";

pub(super) fn machine(recipe: &str, script: &str) -> Folder {
    let manifest =
        format!("spec = ['machine.aut']\n[[implementation]]\nname = 'real'\nparties = ['machine']\n{recipe}");
    Folder::with(&[("iopkit.toml", &manifest), ("machine.aut", MACHINE), ("machine.sh", script)])
}

/// The script passes, and fails once it pours twice.
#[track_caller]
fn assert_is_judged(recipe: &str, script: &str, pour: &str) {
    let recipe = recipe.replace("SCRIPT", "'sh', '${project}/machine.sh'");
    report(&machine(&recipe, &script.replace("POUR", pour)), &["test"], 0);
    let twice = script.replace("POUR", &format!("{pour}; {pour}"));
    let failed = report(&machine(&recipe, &twice), &["test", "--no-shrink"], 1);
    assert!(matches!(failures(&failed)[..], [["real", "machine", _]]), "{failed}");
}

#[test]
fn json_lines() {
    let script = r#"echo 'a banner'
        ready() { echo '{"control": "ready", "resettable": true}'; }
        ready
        while read -r line; do case $line in *reset*) ready ;; *'"event":"coin"'*) POUR ;; esac; done"#;
    assert_is_judged("adapter = 'json'\ncommand = [SCRIPT]", script, r#"echo '{"event": "tea"}'"#);
}

#[test]
fn patterns_over_prompts_and_echoes() {
    let recipe = "command = [SCRIPT]\nready = 'welcome'\nstimulus = [{ on = 'coin', type = 'insert 1' }]\n\
                  response = [{ match = 'pouring (?<drink>tea)$', event = 'tea' }]";
    let script = r#"echo welcome; while read -r line; do printf '%s\r> ' "$line"; [ "$line" = 'insert 1' ] && { POUR; }; done"#;
    assert_is_judged(recipe, script, r"printf 'pouring tea\r\n'");
}

#[test]
fn one_shot_commands_get_their_arguments_unread_by_any_shell() {
    let recipe = "stimulus = [{ on = 'coin', run = [SCRIPT, '$HOME; `x` ${party}'] }]\n\
                  response = [{ match = '^tea', event = 'tea' }]";
    assert_is_judged(recipe, r#"[ "$1" = '$HOME; `x` machine' ] && { POUR; }"#, "echo tea");
}

#[test]
fn jtorx() {
    let script = r#"cups=0
        [ "$TORXTIMEUNIT" = MILLISECONDS ] || exit
        output() { cups=$((cups - 1)); printf 'A_OUTPUT\tevent=!tea\n'; }
        while read -r request event; do case $request:$cups:$event in
            C_IOKIND:*) echo A_IOKIND ;;
            C_INPUT:0:event=?coin) POUR; printf 'A_INPUT\t%s\n' "$event" ;;
            C_OUTPUT:0:) sleep 0.01; printf 'A_OUTPUT\tevent=delta\n' ;;
            C_QUIT:*) echo A_QUIT; exit ;;
            *) output ;;
        esac; done"#;
    assert_is_judged("adapter = 'jtorx'\ncommand = [SCRIPT]", script, "cups=$((cups + 1))");
}

#[test]
fn a_jtorx_adapter_gets_the_models_spelling_and_time_to_quit() {
    for (input, output) in [("coin?", "tea!"), ("coin_i", "tea_o"), ("?pay{n:1}", "!tea{n:1}")] {
        let script = format!(
            r#"cups=0
            while read -r request event; do case $request:$cups:$event in
                C_IOKIND:*) echo 'A_IOKIND ' ;;
                'C_INPUT:0:event={input}') cups=1; echo "A_INPUT $event" ;;
                C_INPUT:*) echo A_ERROR ;;
                C_OUTPUT:0:) echo 'A_OUTPUT suspension=1' ;;
                C_OUTPUT:1:) cups=0; echo 'A_OUTPUT event={output}' ;;
                C_QUIT:*) echo A_QUIT; sleep 0.2; : > "$IOPKIT_PROJECT/stopped"; exit ;;
            esac; done"#
        );
        let directory = machine("adapter = 'jtorx'\ncommand = ['sh', '${project}/machine.sh']", &script);
        std::fs::write(
            directory.path("machine.aut"),
            MACHINE.replace("?coin", input).replace("!tea", output),
        )
        .unwrap();
        report(&directory, &["test"], 0);
        assert!(directory.path("stopped").exists(), "{input}");
    }
}

#[test]
fn an_adapter_that_cannot_do_its_part_gives_neither_pass_nor_fail() {
    let answers =
        [r#"{"control": "unsupported"}"#, r#"{"control": "error"}"#, r#"{"event": "cofee"}"#, "{not json"];
    for answer in answers {
        let script =
            format!("echo '{{\"control\": \"ready\"}}'; while read -r line; do echo '{answer}'; done");
        let folder = machine("adapter = 'json'\ncommand = ['sh', '${project}/machine.sh']", &script);
        assert_eq!(
            report(&folder, &["test"], 3)["verdicts"],
            serde_json::json!(["inconclusive"]),
            "{answer}"
        );
    }
}
