//! The graph by itself, against a slow and obvious model of it.

use git_ralph::graph::{Graph, Node, Status};

use super::*;

fn node(n: usize, after: &[usize]) -> Node {
    let id = |n: &usize| id_of(&n.to_string());
    Node {
        order: (n as u64, 0),
        depends_on: after.iter().map(id).collect(),
        ..Node::of(&task(&n.to_string()))
    }
}

fn numbers(nodes: Vec<&Node>) -> Vec<u64> {
    nodes.iter().map(|node| node.order.0).collect()
}

#[test]
fn order_is_priority_then_longest_chain_then_age() {
    let urgent = Node { priority: 1, ..node(6, &[]) };
    let graph = Graph::new(vec![
        node(0, &[]),
        node(1, &[]),
        node(2, &[]),
        node(3, &[2]),
        node(4, &[3]),
        node(5, &[1]),
        urgent,
    ]);
    assert_eq!(numbers(graph.ready()), [6, 2, 1, 0]);
    assert_eq!(numbers(graph.schedule()), [6, 2, 1, 3, 0, 4, 5]);
}

#[test]
fn a_very_long_chain_or_cycle_needs_no_deep_stack() {
    const LENGTH: usize = 20_000;
    let mut nodes: Vec<_> = (0..LENGTH).map(|n| node(n, &[n + 1])).collect();
    assert_eq!(Graph::new(nodes.clone()).schedule().len(), LENGTH);
    nodes.push(node(LENGTH, &[0]));
    let graph = Graph::new(nodes);
    assert_eq!((graph.cycles().len(), graph.ready().len()), (1, 0));
}

struct Model(Vec<Node>);

impl Model {
    fn get(&self, id: TaskId) -> Option<&Node> {
        self.0.iter().find(|node| node.id == id && node.status != Status::Done)
    }

    fn above(&self, node: &Node) -> Vec<&Node> {
        let parent = |node: &Node| self.get(node.parent?);
        std::iter::successors(parent(node), |node| parent(node)).collect()
    }

    fn has_open_subtasks(&self, node: &Node) -> bool {
        self.0.iter().any(|other| other.parent == Some(node.id) && !other.status.has_ended())
    }

    fn waits(&self, node: &Node) -> bool {
        let is_below = |other| self.has_open_subtasks(node) && self.above(other).contains(&node);
        node.depends_on.iter().filter_map(|&id| self.get(id)).any(|other| !is_below(other))
    }

    fn is_ready(&self, node: &Node) -> bool {
        let lets_pass = |up: &&Node| matches!(up.status, Status::Open | Status::Running) && !self.waits(up);
        node.status == Status::Open
            && !self.has_open_subtasks(node)
            && !self.waits(node)
            && self.above(node).iter().all(lets_pass)
    }
}

fn random_nodes(seed: u64, statuses: &[Status]) -> Vec<Node> {
    let mut random = fastrand::Rng::with_seed(seed);
    let random_node = |n| {
        let after: Vec<_> = (0..random.usize(0..5) / 2).map(|_| random.usize(0..10)).collect();
        let parent = (n > 0 && random.u8(0..3) == 0).then(|| id_of(&random.usize(0..n).to_string()));
        Node { parent, status: *random.choice(statuses).unwrap(), ..node(n, &after) }
    };
    (0..10).map(random_node).collect()
}

#[test]
fn readiness_matches_the_model() {
    use Status::*;
    for seed in 0..300 {
        let model = Model(random_nodes(seed, &[Open, Open, Open, Open, Running, Held, Done, Done, Dropped]));
        let graph = Graph::new(model.0.clone());
        let mut ready = numbers(graph.ready());
        ready.sort();
        assert_eq!(
            ready,
            numbers(model.0.iter().filter(|node| model.is_ready(node)).collect()),
            "seed {seed}"
        );
    }
}

#[test]
fn work_gets_stuck_exactly_when_there_is_a_cycle() {
    let mut stuck = 0;
    for seed in 0..300 {
        let mut model = Model(random_nodes(seed, &[Status::Open]));
        let graph = Graph::new(model.0.clone());
        for next in graph.schedule() {
            assert!(model.is_ready(next), "seed {seed}");
            model.0.retain(|node| node.id != next.id);
        }
        assert!(!model.0.iter().any(|node| model.is_ready(node)), "seed {seed}");
        assert_eq!(graph.cycles().is_empty(), model.0.is_empty(), "seed {seed}");
        stuck += usize::from(!model.0.is_empty());
    }
    assert!((30..270).contains(&stuck), "{stuck} of the graphs had cycles, so one side is hardly tested");
}

#[test]
fn mere_order_delays_a_task_and_never_keeps_it_from_running() {
    use Status::*;
    let mut passed_over = 0;
    for seed in 0..1000 {
        let mut nodes = random_nodes(seed, &[Open, Open, Open, Held, Dropped]);
        let mut unordered = nodes.clone();
        for (node, unordered) in nodes.iter_mut().zip(&mut unordered).step_by(2) {
            node.only_order = std::mem::take(&mut unordered.depends_on);
            node.only_order.sort();
        }
        let graph = Graph::new(nodes.clone());
        if !graph.cycles().is_empty() {
            continue;
        }
        for next in graph.schedule() {
            assert!(Graph::new(nodes.clone()).is_ready(next.id), "seed {seed}");
            passed_over += graph.passed_over(next.id).len();
            nodes.retain(|node| node.id != next.id);
        }
        assert_eq!(numbers(Graph::new(nodes).ready()), [0; 0], "seed {seed}");
        let [mut with, mut without] = [graph, Graph::new(unordered)].map(|graph| numbers(graph.schedule()));
        with.sort();
        without.sort();
        assert_eq!(with, without, "seed {seed}");
    }
    assert!(passed_over > 100, "only {passed_over} tasks were passed over");
}
