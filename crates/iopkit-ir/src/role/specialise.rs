//! Specialises a role for execution: applies the guarantees, removes dead code, and builds the routes from
//! events to machines.

use std::collections::BTreeMap;
use std::sync::Arc;

use iopkit_lts::Direction;

use crate::evaluator::{Expr, Fuel, ReadSet, Statement, fold_statements};
use crate::guarantees::Guarantees;
use crate::ids::{EventKindId, PortId};
use crate::message::{MessageKind, MessageSchema};
use crate::role::derived::{hoist_role_reads, hoist_role_reads_in_statements};
use crate::role::{EventKind, MachineDefinition, Modality, Reaction, Role, Route, Transition, Trigger, View};
use crate::value::Value;

/// Bounds the time to specialise a role. A signal that remains only costs time per event.
const MAX_SIGNAL_PASSES: usize = 4;

impl Role {
    /// `in_capture` is true unless `provided` holds all guarantees.
    pub fn specialise(&self, provided: Guarantees) -> Self {
        let (mut role, in_capture) = (self.clone(), provided != Guarantees::ALL);
        role.restrict(provided);
        let fuel = Fuel::default();
        role.machines.retain(|machine| machine.condition.constant(in_capture, &fuel) == Value::Bool(true));
        for (index, machine) in role.machines.iter_mut().enumerate() {
            machine.fold(in_capture);
            machine.add_routes(index, &mut role.events, in_capture);
        }
        for kind in &mut role.events {
            kind.ignore_conditions.iter_mut().for_each(|condition| condition.fold(in_capture));
            kind.ignore_conditions.retain(|condition| *condition != Expr::FALSE);
            fold_statements(&mut kind.handler, in_capture, &|_| true);
        }
        role.remove_unreceived_signals(in_capture);
        for kind in &mut role.events {
            kind.ignore_conditions.dedup();
            let filters = kind.routes.iter_mut().flat_map(|route| {
                route.views.iter_mut().map(|view| &mut view.filter).chain([&mut route.relevance])
            });
            filters.chain(&mut kind.ignore_conditions).for_each(Expr::flatten_condition);
            flatten_conditions(&mut kind.handler);
        }
        for transition in role.machines.iter_mut().flat_map(|machine| &mut machine.transitions) {
            transition.condition.flatten_condition();
            transition.enabling_condition.flatten_condition();
            transition.antecedent.flatten_condition();
            flatten_conditions(&mut transition.actions);
        }
        role.add_undeclared_inputs();
        role
    }

    /// Removing a signal can empty the handler that sends it, so this repeats for a chain of signals.
    fn remove_unreceived_signals(&mut self, in_capture: bool) {
        let mut previous = Vec::new();
        for _ in 0..MAX_SIGNAL_PASSES {
            let has_receiver: Vec<bool> =
                self.events.iter().map(|kind| !kind.routes.is_empty() || !kind.handler.is_empty()).collect();
            if has_receiver == previous {
                return;
            }
            for kind in &mut self.events {
                fold_statements(&mut kind.handler, in_capture, &|signal| has_receiver[signal]);
            }
            previous = has_receiver;
        }
    }

    /// Returns the index of the only machine with transitions, if it has no keys. Every model file has one.
    pub fn find_sole_machine(&self) -> Option<usize> {
        let mut machines =
            self.machines.iter().enumerate().filter(|(_, machine)| !machine.transitions.is_empty());
        let (index, machine) = machines.next().or_else(|| self.machines.iter().enumerate().next())?;
        (machines.next().is_none() && machine.keys.is_empty()).then_some(index)
    }

    fn add_undeclared_inputs(&mut self) {
        let Some(machine) = self.find_sole_machine() else { return };
        let schema = Arc::new(MessageSchema { kind: MessageKind::default(), fields: Vec::new() });
        let route = Route {
            machine,
            views: vec![View { filter: Expr::TRUE, keys: Vec::new() }],
            relevance: Expr::TRUE,
        };
        for port in PortId::range(self.ports.len()) {
            self.undeclared_inputs.push(EventKindId::from_index(self.events.len()));
            self.events.push(EventKind {
                routes: vec![route.clone()],
                ..EventKind::new(Some(port), Direction::Input, &schema)
            });
        }
    }
}

impl MachineDefinition {
    /// Iterates over the transitions whose condition was not folded to false.
    pub fn possible_transitions(&self) -> impl Iterator<Item = &Transition> {
        self.transitions.iter().filter(|transition| transition.condition != Expr::FALSE)
    }

    fn fold(&mut self, in_capture: bool) {
        for transition in &mut self.transitions {
            if transition.modality.is_prohibition() {
                let mut conjuncts = transition.condition.clone().into_conjuncts();
                conjuncts.pop();
                transition.antecedent = Expr::all(conjuncts).into_folded(in_capture);
            }
            let Transition {
                trigger,
                condition,
                enabling_condition,
                fixed_fields,
                variants,
                within,
                actions,
                ..
            } = transition;
            let values = fixed_fields.iter_mut().chain(variants.iter_mut().flatten()).map(|(_, value)| value);
            let bounds = if let Trigger::After(minimum, maximum) = trigger {
                vec![minimum, maximum]
            } else {
                Vec::new()
            };
            values
                .chain(bounds)
                .chain([condition, enabling_condition])
                .chain(within)
                .for_each(|expr| expr.fold(in_capture));
            fold_statements(actions, in_capture, &|_| true);
            if transition.modality.is_prohibition() && !transition.condition.can_be_true() {
                transition.condition = Expr::FALSE;
            }
        }
        for view in self.views.values_mut().flatten() {
            view.keys.iter_mut().flatten().chain([&mut view.filter]).for_each(|expr| expr.fold(in_capture));
        }
        for state in &mut self.states {
            state.transitions.retain(|&index| self.transitions[index].condition != Expr::FALSE);
            let filter_transitions = |filter: fn(&Transition) -> bool| {
                state.transitions.iter().copied().filter(|&index| filter(&self.transitions[index])).collect()
            };
            (state.obligations, state.spontaneous) = (
                filter_transitions(|transition| transition.modality.is_obligation()),
                filter_transitions(|transition| !matches!(transition.trigger, Trigger::Event(_))),
            );
        }
    }

    fn add_routes(&mut self, index: usize, events: &mut [EventKind], in_capture: bool) {
        let outputs =
            self.views.keys().map(|&event| &events[event]).filter(|kind| kind.direction == Direction::Output);
        let output_ports = outputs.map(|kind| kind.port);
        self.has_multiple_output_ports = !in_capture && output_ports.clone().min() != output_ports.max();
        let mut by_event: BTreeMap<EventKindId, Vec<usize>> = BTreeMap::new();
        for (transition_index, transition) in self.transitions.iter_mut().enumerate() {
            let Trigger::Event(event) = transition.trigger else { continue };
            by_event.entry(event).or_default().push(transition_index);
            let kind = &mut events[event];
            if kind.port.is_some() && (kind.direction == Direction::Input || self.has_multiple_output_ports) {
                hoist_role_reads(&mut transition.condition, kind);
                hoist_role_reads_in_statements(&mut transition.actions, kind);
            }
        }
        for (&event, views) in &self.views {
            let on_event = || {
                by_event
                    .get(&event)
                    .into_iter()
                    .flatten()
                    .map(|&transition_index| &self.transitions[transition_index])
            };
            let only_prohibits = by_event.contains_key(&event)
                && on_event().all(|transition| transition.modality.is_prohibition());
            let constrains = events[event].port.is_some() && !only_prohibits;
            let always_ignored = on_event().any(|transition| {
                transition.modality == Modality::Ignore
                    && transition.stateless
                    && transition.condition == Expr::TRUE
            });
            let effective = on_event().filter(|transition| {
                transition.modality != Modality::Ignore && transition.condition != Expr::FALSE
            });
            let conditions: Vec<Expr> = effective.map(|transition| transition.condition.clone()).collect();
            let decided_by_event = conditions.iter().all(|condition| !ReadSet::from_expr(condition).instance);
            let is_filtered = (always_ignored || !constrains) && decided_by_event;
            self.unconstrained.extend((!constrains).then_some(event));
            if !(is_filtered && conditions.is_empty()) {
                let relevance = if is_filtered { Expr::any(conditions) } else { Expr::TRUE };
                events[event].routes.push(Route { machine: index, views: views.clone(), relevance });
            }
        }
        for state in &mut self.states {
            (state.events, state.reactions) =
                build_reactions(&state.transitions, &self.transitions).into_iter().unzip();
        }
    }
}

fn build_reactions(outgoing: &[usize], transitions: &[Transition]) -> BTreeMap<EventKindId, Reaction> {
    let mut reactions = BTreeMap::new();
    for &index in outgoing {
        let Transition { trigger: Trigger::Event(event), modality, is_immediate, .. } = transitions[index]
        else {
            continue;
        };
        let reaction = reactions.entry(event).or_insert(Reaction::NONE);
        if modality.is_prohibition() {
            reaction.prohibitions.push(index);
        } else if modality.is_fallback() {
            reaction.fallbacks.push(index);
        } else {
            reaction.ordinary.push(index);
            reaction.is_immediate |= is_immediate;
        }
    }
    for reaction in reactions.values_mut() {
        reaction.prohibitions.sort_by_key(|&index| transitions[index].modality != Modality::MustNot);
    }
    reactions
}

fn flatten_conditions(statements: &mut [Statement]) {
    for statement in statements {
        match statement {
            Statement::If(condition, then, otherwise) => {
                condition.flatten_condition();
                flatten_conditions(then);
                flatten_conditions(otherwise);
            }
            Statement::Let(_, body) | Statement::For(_, body) => flatten_conditions(body),
            Statement::Assign { .. } | Statement::Send(..) => {}
        }
    }
}
