//! Records each event, and holds, delivers, drops and duplicates the messages on links.

use std::time::Duration;

use iopkit_ir::{
    ConnectionId, Direction, Endpoint, LinkEvent, Message, MessageKind, MessageLabel, SimulatedStep, System,
};

use super::replanning::HistoryEvent;
use super::transcript::{LinkNote, TranscriptEvent};
use super::{Channel, TimedStrategy, UnmatchedOutput};
use crate::monitor::Event;
use crate::tester::execution::Execution;
use crate::tester::interface::{MessageId, TesterAction, Transmission};

/// A transmission that has not been delivered yet.
#[derive(Clone)]
pub(super) struct HeldMessage {
    pub transmission: Transmission,
    pub link: usize,
    pub receiver: Endpoint,
    /// The index of the step that sends it.
    pub step: Option<usize>,
    /// Its position in the transcript.
    pub position: u64,
    pub send_time: Duration,
}

impl HeldMessage {
    fn is_on_stream(&self, sender: Endpoint, connection: ConnectionId) -> bool {
        (self.transmission.sender, self.transmission.connection) == (sender, connection)
    }

    fn link_event(&self) -> Option<LinkEvent> {
        self.transmission.message.as_ref()?.link_event()
    }
}

/// Whether the specification says when the connections of `link` open. If not, the link has one from the start.
pub fn declares_opening(system: &System, link: usize) -> bool {
    let open = Message::from(MessageKind::Link(LinkEvent::Open));
    system.find_schema(system.link_endpoints(link)[0], Direction::Output, &open).is_some()
}

impl TimedStrategy {
    pub(super) fn open_implicit_connections(&mut self, execution: &mut Execution) {
        let system = execution.system();
        for link in (0..system.links().len()).filter(|&link| !declares_opening(system, link)) {
            let client = system.link_endpoints(link)[0];
            if !self.options.uses_datagrams && self.is_simulated(client.party) {
                let open = Message::from(MessageKind::Link(LinkEvent::Open));
                self.transmit_message(execution, client, open.into(), None);
            }
        }
    }

    pub(super) fn record_stimulus(&mut self, endpoint: Endpoint, message: &MessageLabel) {
        let event = TranscriptEvent::Message {
            sender: None,
            receiver: Some(endpoint.party),
            message: message.clone(),
        };
        let position = self.transcript.add_entry(self.now, event);
        self.history.push(HistoryEvent::new(endpoint, Direction::Input, message, position));
        self.record_input(endpoint, None, message, position);
    }

    /// Records an output, and returns its position and the step that it matches. With `step`, it is taken to match that one.
    pub(super) fn record_output(
        &mut self,
        execution: &mut Execution,
        sender: Endpoint,
        message: &MessageLabel,
        step: Option<usize>,
    ) -> (u64, Option<usize>) {
        self.record_activity();
        self.parties[sender.party].unread_channel = None;
        let receiver = execution.system().find_peer(sender).map(|peer| peer.party);
        let event =
            TranscriptEvent::Message { sender: Some(sender.party), receiver, message: message.clone() };
        let position = self.transcript.add_entry(self.now, event);
        self.history.push(HistoryEvent::new(sender, Direction::Output, message, position));
        self.unjudged.push(Event {
            time: self.now,
            position,
            sender: Some(sender),
            receiver: None,
            message: Message::clone(message),
        });
        let step = step.or_else(|| self.find_step(execution, sender, message));
        match step {
            Some(step) => self.match_step(execution, step, message),
            None => self.unmatched.push(UnmatchedOutput { sender, message: message.clone(), position }),
        }
        (position, step)
    }

    pub(super) fn match_step(&mut self, execution: &mut Execution, step: usize, observed: &Message) {
        execution.progress.mark_observed(step);
        if let Some(planned) = execution.script()[step].message() {
            self.matcher.record_match(planned, observed);
        }
    }

    fn record_input(&mut self, receiver: Endpoint, channel: Channel, message: &Message, position: u64) {
        self.record_activity();
        let party = &mut self.parties[receiver.party];
        party.unread_channel = Some(channel);
        if let Some(simulator) = &mut party.simulator {
            simulator.receive(receiver.port, message);
        }
        self.unjudged.push(Event {
            time: self.now,
            position,
            sender: None,
            receiver: Some(receiver),
            message: message.clone(),
        });
    }

    /// Makes the simulator of `party` take `chosen`.
    pub(super) fn simulate_step(
        &mut self,
        execution: &mut Execution,
        party: iopkit_ir::PartyId,
        chosen: &SimulatedStep,
        step: Option<usize>,
    ) {
        if let Some(simulator) = &mut self.parties[party].simulator {
            simulator.take_step(chosen);
        }
        let Some((port, message)) = chosen.output.clone() else { return };
        let sender = Endpoint { party, port };
        if execution.system().find_link(sender).is_some() {
            self.transmit_message(execution, sender, message.into(), step);
        } else {
            self.record_output(execution, sender, &message.into(), step);
        }
    }

    fn create_transmission(&mut self, sender: Endpoint, message: MessageLabel) -> Transmission {
        self.simulated_message_count += 1;
        Transmission::new(MessageId::Simulated(self.simulated_message_count), sender, message)
    }

    fn transmit_message(
        &mut self,
        execution: &mut Execution,
        sender: Endpoint,
        message: MessageLabel,
        step: Option<usize>,
    ) {
        let transmission = self.create_transmission(sender, message);
        execution.actions.push_back(TesterAction::Transmit(transmission.clone()));
        self.take_transmission(execution, transmission, step);
    }

    fn hold_transmission(
        &self,
        system: &System,
        transmission: Transmission,
        step: Option<usize>,
        position: u64,
    ) -> Option<HeldMessage> {
        let (link, end) = system.find_link(transmission.sender)?;
        let receiver = system.link_endpoints(link)[1 - end];
        Some(HeldMessage { transmission, link, receiver, step, position, send_time: self.now })
    }

    /// Takes what a party has sent. It is delivered at once unless the plan may need it held.
    pub(super) fn take_transmission(
        &mut self,
        execution: &mut Execution,
        transmission: Transmission,
        step: Option<usize>,
    ) {
        let (system, sender, connection) = (execution.system(), transmission.sender, transmission.connection);
        let (position, step) = match &transmission.message {
            Some(message) => self.record_output(execution, sender, message, step),
            None => {
                self.record_activity();
                self.transcript.filler_count += 1;
                (self.transcript.entries.len() as u64, None)
            }
        };
        let Some(held) = self.hold_transmission(system, transmission, step, position) else { return };
        self.record_reply(execution, &held);
        let is_planned_for = self.is_holding
            && held.transmission.message.is_some()
            && (held.link_event() != Some(LinkEvent::Open) || declares_opening(system, held.link));
        if self.cut_connections.contains(&(held.link, connection)) {
            self.add_link_note(&held, LinkNote::LostInCut);
        } else if is_planned_for || self.held.iter().any(|earlier| earlier.is_on_stream(sender, connection)) {
            self.held.push(held);
        } else {
            self.deliver_message(execution, held);
        }
    }

    /// Records `held` if the accepting end of its link sent it.
    fn record_reply(&mut self, execution: &Execution, held: &HeldMessage) {
        let Transmission { sender, connection, message: Some(message), .. } = &held.transmission else {
            return;
        };
        if *sender != execution.system().link_endpoints(held.link)[1] {
            return;
        }
        let later_steps = held.step.map_or(&[][..], |step| &execution.script()[step + 1..]);
        let next_output = later_steps
            .iter()
            .filter(|step| step.is_output() && step.endpoint == Some(*sender))
            .filter_map(|step| step.message())
            .find(|planned| planned.connection() == message.connection());
        let is_close_planned =
            next_output.is_some_and(|planned| planned.link_event() == Some(LinkEvent::Close));
        self.replies.record_reply(
            (sender.party, *connection),
            message,
            held.step.is_some(),
            is_close_planned,
        );
    }

    /// Delivers `held[index]`, after the messages that it may not overtake.
    pub(super) fn release_message(&mut self, execution: &mut Execution, index: usize) {
        let last = self.held.remove(index);
        let may_overtake =
            self.options.uses_datagrams && execution.system().links()[last.link].faults.reordering;
        let Transmission { sender, connection, .. } = last.transmission;
        let earlier: Vec<_> = self
            .held
            .extract_if(..index, |held| !may_overtake && held.is_on_stream(sender, connection))
            .collect();
        earlier.into_iter().chain([last]).for_each(|held| self.deliver_message(execution, held));
    }

    fn deliver_message(&mut self, execution: &mut Execution, held: HeldMessage) {
        let (party, channel) = (held.receiver.party, Some((held.link, held.transmission.connection)));
        if held.send_time < self.now {
            self.extensions.hold_intervals.push(held.send_time..self.now);
        }
        if let Some(message) = &held.transmission.message {
            let mut position = held.position;
            if self.transcript.has_later_event(party, position) {
                let event =
                    TranscriptEvent::Link { party, message: message.clone(), note: LinkNote::DeliveredLate };
                position = self.transcript.add_entry(self.now, event);
            }
            self.record_input(held.receiver, channel, message, position);
        } else {
            self.record_activity();
            self.parties[party].unread_channel = Some(channel);
        }
        execution.actions.push_back(TesterAction::Deliver { transmission: held.transmission, copies: 1 });
    }

    /// Ends `connection` as if `endpoint` had closed it: that party learns of it at once, and its peer after the
    /// messages in flight.
    pub(super) fn cut_connection(
        &mut self,
        execution: &mut Execution,
        endpoint: Endpoint,
        connection: ConnectionId,
    ) {
        let (system, cursor) = (execution.system(), execution.progress.cursor);
        let (Some((link, _)), Some(peer)) = (system.find_link(endpoint), system.find_peer(endpoint)) else {
            return;
        };
        let position =
            self.transcript.add_entry(self.now, TranscriptEvent::Cut { party: endpoint.party, connection });
        self.cut_connections.push((link, connection));
        let lost: Vec<_> = self.held.extract_if(.., |held| held.is_on_stream(peer, connection)).collect();
        lost.iter().for_each(|held| self.add_link_note(held, LinkNote::LostInCut));

        let close = MessageLabel::from(LinkEvent::Close.to_message(connection));
        self.history.push(HistoryEvent::new(endpoint, Direction::Output, &close, position));
        let [from_party, from_peer] =
            [endpoint, peer].map(|sender| self.create_transmission(sender, close.clone()));
        execution.actions.push_back(TesterAction::Transmit(from_peer.clone()));
        if let Some(held) = self.hold_transmission(system, from_peer, None, position) {
            self.deliver_message(execution, held);
        }
        let is_close = |held: &HeldMessage| {
            held.is_on_stream(endpoint, connection) && held.link_event() == Some(LinkEvent::Close)
        };
        if !self.held.iter().any(is_close) {
            let held = self.hold_transmission(system, from_party, Some(cursor), position);
            self.held.extend(held);
        }
    }

    pub(super) fn add_link_note(&mut self, held: &HeldMessage, note: LinkNote) {
        if let Some(message) =
            held.transmission.message.clone().filter(|_| held.link_event() != Some(LinkEvent::Close))
        {
            self.transcript
                .add_entry(self.now, TranscriptEvent::Link { party: held.receiver.party, message, note });
        }
    }
}
