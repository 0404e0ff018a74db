//! Compiles one written transition into a rule, and one transition per event that it names.

use iopkit_ir::evaluator::{Expr, Operator, ReadSet, VariableScope};
use iopkit_ir::role::{EventKind, Modality, Transition, Trigger};
use iopkit_ir::{Direction, Field, LinkEvent, MAX_COMBINATIONS, Rule, RuleId, ValueSource};

use super::Checker;
use super::machine::MachineBuilder;
use super::messages::MessageInfo;
use super::role::RoleBuilder;
use super::scope::Scope;
use super::types::Type;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast;

impl Checker<'_> {
    pub fn transition(
        &mut self,
        written: &ast::Transition,
        builder: &mut MachineBuilder,
        outer: &Scope,
        role: &mut RoleBuilder,
    ) {
        let scope = Scope { machine: Some(builder.names), ..outer.clone() };
        let mut state = |name| builder.states.find(name, &mut self.notes).map(|(index, _)| index);
        let target = written.target.as_ref().and_then(&mut state);
        let mut sources: Vec<usize> = written.sources.iter().filter_map(state).collect();
        if written.sources.is_empty() {
            sources.extend(0..builder.machine.states.len());
        }
        if target == Some(0) && !builder.machine.keys.is_empty() && !written.actions.is_empty() {
            let help = "an instance ends when it returns to the first state, and its variables with it";
            self.report(Diagnostic::error(written.span, "these actions would have no effect").help(help));
        }
        let triggers = match &written.trigger {
            ast::Trigger::Internal => vec![(Trigger::Internal, None)],
            ast::Trigger::After(least, most) => {
                let [least, most] = [least, most.as_ref().unwrap_or(least)]
                    .map(|bound| self.expect(bound, &Type::Duration, &scope));
                vec![(Trigger::After(least, most), None)]
            }
            ast::Trigger::Events(events) => self
                .events(events, role)
                .into_iter()
                .map(|(event, message)| (Trigger::Event(event), Some(message)))
                .collect(),
        };
        let confirming_state = (written.confirming_state.as_ref())
            .and_then(|name| builder.states.resolve_index(name, "state", &[], &mut self.notes));
        let mut is_coverable = false;
        for (trigger, message) in triggers {
            if !self.admit(sources.len(), 0, written.span) {
                break;
            }
            let (kind, key_sources) = match trigger {
                Trigger::Event(event) => (Some(&role.role.events[event]), key_sources(builder, event)),
                _ => (None, Vec::new()),
            };
            let modality = self.modality(written, kind);
            let only_in_captures = kind
                .is_some_and(|kind| kind.message.kind.link_event().is_some_and(LinkEvent::is_from_observer));
            let (fixed_fields, variants) = self.pattern(written, message.as_deref(), &scope);
            let in_event = Scope { event: message.as_deref(), ..scope.clone() };
            let enabling_condition = self.condition(written.guard.as_ref(), &in_event);
            let in_event = Scope { key_sources: &key_sources, ..in_event };
            let matches = fixed_fields.iter().map(|(field, value)| {
                Expr::binary(Operator::Equal, Expr::Slot(VariableScope::Fields, *field), value.clone())
            });
            let guard = written.guard.as_ref().map(|guard| self.expect(guard, &Type::Bool, &in_event));
            let condition = Expr::all(matches.chain(guard));
            let transition = Transition {
                rule: RuleId::from_index(role.role.rules.len()),
                trigger,
                modality,
                is_immediate: written.is_immediate,
                guard: written.guard.as_ref().map(|guard| self.text_at(guard.span).into()),
                target,
                label: self.text_at(written.event_span).into(),
                stateless: written.sources.is_empty() && !ReadSet::from_expr(&condition).instance,
                condition,
                enabling_condition: Expr::all(
                    enabling_condition
                        .into_conjuncts()
                        .into_iter()
                        .filter(|conjunct| !ReadSet::from_expr(conjunct).fields),
                ),
                needs: written.needs,
                antecedent: Expr::TRUE,
                confirming_state,
                is_per_hop: written.is_per_hop,
                fixed_fields,
                variants,
                within: written.within.as_ref().map(|within| self.expect(within, &Type::Duration, &scope)),
                actions: self.statements(&written.actions, &in_event, role),
            };
            if !only_in_captures
                && builder.machine.implied_given.is_none()
                && is_generated(&transition, &builder.machine.condition)
            {
                is_coverable = true;
                self.warn_of_many_samples(&transition, message.as_deref(), builder, written.span);
            }
            for &source in &sources {
                builder.machine.states[source].transitions.push(builder.machine.transitions.len());
            }
            builder.machine.transitions.push(transition);
        }
        let text = self.text_at(written.span);
        let text =
            if builder.machine.name.is_empty() { text } else { format!("{}: {text}", builder.machine.name) };
        role.role.rules.push(Rule {
            text,
            clause: written.clause.clone(),
            source: Some(self.place(written.span)),
            is_coverable,
        });
        role.role.docs.push(written.doc.clone());
    }

    fn warn_of_many_samples(
        &mut self,
        transition: &Transition,
        message: Option<&MessageInfo>,
        builder: &MachineBuilder,
        span: Span,
    ) {
        let fields = message.iter().flat_map(|message| message.compiled.fields.iter().enumerate());
        let is_free = |(index, field): &(usize, &Field)| {
            let fixes = |fixed_fields: &Pins| fixed_fields.iter().any(|(pinned, _)| pinned == index);
            let is_tried = !transition.variants.is_empty() && transition.variants.iter().all(fixes);
            !fixes(&transition.fixed_fields) && !is_tried && !builder.machine.keys.contains(&field.name)
        };
        let samples = |(_, field): (_, &Field)| {
            if let ValueSource::Samples(samples) = &field.source { samples.len() } else { 1 }
        };
        if fields.filter(is_free).map(samples).fold(1, usize::saturating_mul) > MAX_COMBINATIONS {
            let message =
                format!("searches try only {MAX_COMBINATIONS} of the combinations of this message's samples");
            self.report(
                Diagnostic::warning(span, message).help("give its fields defaults, or fewer samples"),
            );
        }
    }

    fn modality(&mut self, written: &ast::Transition, kind: Option<&EventKind>) -> Modality {
        let is_output = kind.is_some_and(|kind| kind.direction == Direction::Output);
        let (modality, span) = written
            .modality
            .unwrap_or((if is_output { Modality::Must } else { Modality::Plain }, written.span));
        let mistake = match modality {
            _ if written.within.is_some() && !modality.is_obligation() => {
                "only a `must` or `should` output has a deadline"
            }
            _ if !written.needs.is_empty() && !modality.is_obligation() && !modality.is_prohibition() => {
                "only an obligation or a prohibition takes `needs`"
            }
            _ if written.confirming_state.is_some()
                && (modality != Modality::MustNot || written.target.is_none()) =>
            {
                "only a `must not` with a target state takes `if`"
            }
            Modality::Ignore | Modality::Defer
                if written.target.is_some() || !written.actions.is_empty() || kind.is_none() =>
            {
                "`ignore` and `defer` take an event, and neither `->` nor `do`"
            }
            _ if written.is_immediate && (is_output || kind.is_none()) => {
                "only an input can be taken `at once`"
            }
            Modality::Defer if is_output => "only an input can be deferred",
            Modality::Must | Modality::Should | Modality::May | Modality::MustNot | Modality::ShouldNot
                if !is_output =>
            {
                "only an output can be required, optional or forbidden"
            }
            _ => return modality,
        };
        self.report(Diagnostic::error(span, mistake));
        modality
    }

    /// The fields that the pattern fixes, and those of each `try`.
    fn pattern(
        &mut self,
        written: &ast::Transition,
        message: Option<&MessageInfo>,
        scope: &Scope,
    ) -> (Pins, Vec<Pins>) {
        let Some(message) = message else {
            if !written.pattern.is_empty() || !written.trials.is_empty() {
                self.report(Diagnostic::error(written.span, "`tau` and `after` have no fields"));
            }
            return Default::default();
        };
        let variants = written.trials.iter().map(|trial| self.field_values(message, trial, scope)).collect();
        (self.field_values(message, &written.pattern, scope), variants)
    }
}

type Pins = Vec<(usize, Expr)>;

fn key_sources(builder: &MachineBuilder, event: iopkit_ir::EventKindId) -> Vec<Option<Expr>> {
    match builder.machine.views.get(&event).map(Vec::as_slice) {
        Some([only]) => only.keys.clone(),
        _ => Vec::new(),
    }
}

/// Whether a search may take the transition, as opposed to its being there only to judge real traffic.
fn is_generated(transition: &Transition, machine_condition: &Expr) -> bool {
    let may_hold = |condition: &Expr| condition.clone().into_folded(false) != Expr::FALSE;
    let by_modality = match transition.modality {
        Modality::Plain | Modality::Must | Modality::Should | Modality::May => true,
        Modality::MustNot | Modality::ShouldNot => !transition.variants.is_empty(),
        Modality::Allowed | Modality::Ignore | Modality::Defer => false,
    };
    by_modality && may_hold(machine_condition) && may_hold(&transition.enabling_condition)
}
