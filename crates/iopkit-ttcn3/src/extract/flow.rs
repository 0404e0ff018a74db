//! The graph that evaluation leaves behind, before it is tidied into a test model.

use iopkit_audit::{Marks, Place};

use crate::terms::Term;

pub(super) type NodeId = u32;

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub label: Term,
    pub target: NodeId,
    pub place: Place,
}

#[derive(Clone, Copy, Default)]
pub(super) enum Exit {
    #[default]
    End,
    Goto(NodeId),
    /// The steps from this index, and how many. Two conditions make a branch.
    Steps {
        first: u32,
        count: u32,
        is_branch: bool,
    },
}

#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    pub exit: Exit,
    pub marks: Marks,
}

/// A component that was started, and whose behaviour follows its start in the graph.
#[derive(Clone, Copy)]
pub(super) struct Start {
    /// Its first step enters the behaviour, and its second passes it by.
    pub node: NodeId,
    pub component: Term,
    /// Its own first step, and the first that the starter makes afterwards.
    pub steps: [u32; 2],
    pub can_finish: bool,
}

/// Only a loop leads to a node with a lower number.
#[derive(Default)]
pub(super) struct Flow {
    pub nodes: Vec<Node>,
    pub steps: Vec<Step>,
    pub starts: Vec<Start>,
}

#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    pub at: NodeId,
    lengths: [usize; 3],
}

impl Flow {
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.steps.clear();
        self.starts.clear();
    }

    pub fn node(&mut self) -> NodeId {
        self.nodes.push(Node::default());
        self.nodes.len() as NodeId - 1
    }

    pub fn link(&mut self, from: NodeId, to: NodeId) {
        self.nodes[from as usize].exit = Exit::Goto(to);
    }

    /// A new node that follows `from`.
    pub fn after(&mut self, from: NodeId) -> NodeId {
        let next = self.node();
        self.link(from, next);
        next
    }

    pub fn leave(&mut self, from: NodeId, steps: &[Step], is_branch: bool) {
        let (first, count) = (self.steps.len() as u32, steps.len() as u32);
        self.nodes[from as usize].exit = Exit::Steps { first, count, is_branch };
        self.steps.extend_from_slice(steps);
    }

    pub fn steps_of(&self, node: NodeId) -> std::ops::Range<usize> {
        match self.nodes[node as usize].exit {
            Exit::Steps { first, count, .. } => first as usize..(first + count) as usize,
            _ => 0..0,
        }
    }

    pub fn checkpoint(&self, at: NodeId) -> Checkpoint {
        Checkpoint { at, lengths: [self.nodes.len(), self.steps.len(), self.starts.len()] }
    }

    pub fn nodes_since(&self, checkpoint: Checkpoint) -> usize {
        self.nodes.len() - checkpoint.lengths[0]
    }

    pub fn roll_back(&mut self, Checkpoint { at, lengths }: Checkpoint) {
        self.nodes.truncate(lengths[0]);
        self.steps.truncate(lengths[1]);
        self.starts.truncate(lengths[2]);
        self.nodes[at as usize].exit = Exit::End;
    }
}

/// What was added to a flow since a checkpoint, so that it can be added again.
pub(super) struct Fragment {
    origin: Checkpoint,
    entry: Exit,
    exit: NodeId,
    added: Flow,
}

impl Flow {
    pub fn fragment(&self, origin: Checkpoint, exit: NodeId) -> Fragment {
        let [nodes, steps, starts] = origin.lengths;
        let added = Flow {
            nodes: self.nodes[nodes..].to_vec(),
            steps: self.steps[steps..].to_vec(),
            starts: self.starts[starts..].to_vec(),
        };
        Fragment { origin, entry: self.nodes[origin.at as usize].exit, exit, added }
    }

    /// Continues from `at` with the fragment, and returns the node at its end.
    pub fn splice(&mut self, at: NodeId, fragment: &Fragment, mut context: impl FnMut(u32) -> u32) -> NodeId {
        let Checkpoint { at: former, lengths } = fragment.origin;
        let (first_node, first_step) = (self.nodes.len() as u32, self.steps.len() as u32);
        let node = |node: NodeId| if node == former { at } else { node - lengths[0] as u32 + first_node };
        let step = |step: u32| step - lengths[1] as u32 + first_step;
        let exit = |exit| match exit {
            Exit::End => Exit::End,
            Exit::Goto(next) => Exit::Goto(node(next)),
            Exit::Steps { first, count, is_branch } => Exit::Steps { first: step(first), count, is_branch },
        };
        self.nodes[at as usize].exit = exit(fragment.entry);
        self.nodes.extend(fragment.added.nodes.iter().map(|added| Node { exit: exit(added.exit), ..*added }));
        self.steps.extend(fragment.added.steps.iter().map(|&Step { label, target, place }| Step {
            label,
            target: node(target),
            place: Place { context: context(place.context), ..place },
        }));
        self.starts.extend(fragment.added.starts.iter().map(|start| Start {
            node: node(start.node),
            steps: start.steps.map(step),
            ..*start
        }));
        node(fragment.exit)
    }
}
