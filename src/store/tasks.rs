//! Finding and reading tasks, and their graph.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{
    View,
    files::{ListedFile, sharded},
    index::{IndexKey, Section},
    view::{TASKS, decode_task, task_path},
};
use crate::{
    error::Problem,
    graph::{FeatureName, Graph, MAX_NESTING, Node, Status, Task, TaskId},
};

fn no_such_task(text: &str) -> Problem {
    Problem::new(format!("there is no task '{text}'"))
        .hint("`git ralph list --all` shows them all, and `git ralph sync` brings those of other clones")
}

impl View {
    pub fn has_task(&self, id: TaskId) -> Result<bool> {
        Ok(self.index.touched.contains_key(&id) || self.files.has(&task_path(id))?)
    }

    pub fn try_task(&self, id: TaskId) -> Result<Option<Task>> {
        let path = task_path(id);
        self.files.get(&path)?.map(|bytes| decode_task(&path, &bytes)).transpose()
    }

    pub fn task(&self, id: TaskId) -> Result<Task> {
        Ok(self.try_task(id)?.ok_or_else(|| no_such_task(id.as_str()))?)
    }

    /// The task that a person means: by id, by source id (`FEATURE/SOURCE` where several features have
    /// it), or by the start of an id.
    pub fn find(&self, text: &str) -> Result<Task> {
        let (text, lower) = (text.trim(), text.trim().to_lowercase());
        if let Some(task) =
            TaskId::from_ascii(lower.as_bytes()).map(|id| self.try_task(id)).transpose()?.flatten()
        {
            return Ok(task);
        }
        let mut found = self.with_source_id(text)?;
        if let Some((feature, source_id)) = text.split_once('/').filter(|_| found.is_empty()) {
            found = self.with_source_id(source_id)?;
            found.retain(|task| task.feature.as_str() == feature);
        }
        if found.is_empty() && !lower.is_empty() {
            found = self.starting_with(&lower, 6)?;
        }
        if found.len() > 1 {
            let ambiguous = Problem::new(format!("'{text}' could mean several tasks"));
            let name = |task: &Task| format!("{} is \"{}\" in '{}'", task.id, task.title, task.feature);
            return Err(found.iter().take(5).map(name).fold(ambiguous, Problem::hint).into());
        }
        Ok(found.pop().ok_or_else(|| no_such_task(text))?)
    }

    /// The first few tasks whose ids start like this.
    pub fn starting_with(&self, prefix: &str, limit: usize) -> Result<Vec<Task>> {
        if !prefix.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Ok(Vec::new());
        }
        let files = self.files.list(&sharded(TASKS, prefix))?;
        files.iter().take(limit).map(|file| self.listed_task(file)).collect()
    }

    /// The tasks with this source id, or failing that with it in another case.
    pub fn with_source_id(&self, source_id: &str) -> Result<Vec<Task>> {
        let mut found = self.keyed(IndexKey::source(source_id))?;
        let is_exact = |task: &Task| task.source_id.as_deref() == Some(source_id);
        if found.iter().any(is_exact) {
            found.retain(is_exact);
        }
        found.retain(|task| {
            task.source_id.as_ref().is_some_and(|id| id.to_lowercase() == source_id.to_lowercase())
        });
        Ok(found)
    }

    /// A task's subtasks, ended ones too, in order of creation.
    pub fn children(&self, id: TaskId) -> Result<Vec<Task>> {
        let mut children = self.keyed(IndexKey::parent(id))?;
        children.retain(|child| child.parent == Some(id));
        Ok(children)
    }

    /// A task's parent, its parent, and so on.
    pub fn ancestors(&self, task: &Task) -> Result<Vec<Task>> {
        let (mut ancestors, mut seen, mut next) = (Vec::new(), BTreeSet::from([task.id]), task.parent);
        while let Some(id) = next.filter(|&id| seen.insert(id) && ancestors.len() < MAX_NESTING) {
            let parent = self.task(id)?;
            next = parent.parent;
            ancestors.push(parent);
        }
        Ok(ancestors)
    }

    /// Everything below a task, each before its own subtasks.
    pub fn descendants(&self, id: TaskId) -> Result<Vec<Task>> {
        let (mut found, mut parents) = (Vec::new(), vec![id]);
        while let Some(parent) = parents.pop() {
            for child in self.children(parent)?.into_iter().filter(|child| child.id != id) {
                parents.push(child.id);
                found.push(child);
            }
        }
        Ok(found)
    }

    /// Whether a task's subtasks did its work: all have ended, and some are done. Only its checks are
    /// then left to run. If all were dropped, the work is its own again.
    pub fn subtasks_are_done(&self, id: TaskId) -> Result<bool> {
        let mut some_done = false;
        for child in self.index.find(&self.files, IndexKey::parent(id))? {
            match self.node(child)? {
                child if child.parent != Some(id) => {}
                child if child.needs_work() => return Ok(false),
                child => some_done |= child.status != Status::Dropped,
            }
        }
        Ok(some_done && self.task(id)?.is_divisible())
    }

    pub(super) fn keyed(&self, key: IndexKey) -> Result<Vec<Task>> {
        self.in_order(self.index.find(&self.files, key)?.into_iter().map(|id| self.task(id)))
    }

    fn in_order(&self, tasks: impl Iterator<Item = Result<Task>>) -> Result<Vec<Task>> {
        let mut tasks = tasks.collect::<Result<Vec<_>>>()?;
        tasks.sort_by_cached_key(|task| (task.order(), task.id));
        Ok(tasks)
    }

    /// Every task of a feature, ended ones too, in order of creation.
    pub fn tasks_of(&self, feature: &FeatureName) -> Result<Vec<Task>> {
        let nodes = self.all_nodes()?.into_iter();
        self.in_order(nodes.filter(|node| node.feature == *feature).map(|node| self.task(node.id)))
    }

    /// The same without proposals, which are no part of the feature's work until they are approved.
    pub fn work_of(&self, feature: &FeatureName) -> Result<Vec<Task>> {
        Ok(self.tasks_of(feature)?.into_iter().filter(|task| !task.is_proposal()).collect())
    }

    /// Only a task that is held is read.
    pub fn is_proposal(&self, node: &Node) -> Result<bool> {
        Ok(node.status == Status::Held && self.task(node.id)?.is_proposal())
    }

    /// Every task, in order of creation.
    pub fn all_tasks(&self) -> Result<Vec<Task>> {
        self.in_order(self.files.decode_all("tasks/", decode_task)?.into_iter().map(Ok))
    }

    pub(super) fn each_task(&self) -> Result<impl Iterator<Item = Result<Task>>> {
        Ok(self.files.list("tasks/")?.into_iter().map(|file| self.listed_task(&file)))
    }

    fn listed_task(&self, file: &ListedFile) -> Result<Task> {
        decode_task(&file.path, &self.files.read(file)?)
    }

    /// A node for every task, in no order and without reading any. Done ones may lack their edges.
    pub fn all_nodes(&self) -> Result<Vec<Node>> {
        let mut nodes = self.nodes(Section::Live)?;
        nodes.extend(self.nodes(Section::Done)?);
        Ok(nodes)
    }

    /// The graph of the tasks that have not ended.
    pub fn graph(&self) -> Result<Graph> {
        self.mark_unmerged(Graph::new(self.nodes(Section::Live)?))
    }

    /// Just enough of the graph to tell what blocks one task.
    pub fn graph_around(&self, task: &Task) -> Result<Graph> {
        let lineage: Vec<_> = [task.clone()].into_iter().chain(self.ancestors(task)?).collect();
        for &earlier in lineage.iter().flat_map(|task| &task.only_order) {
            let earlier = self.node(earlier)?;
            // Whether that one is passed over depends on everything before it.
            if earlier.status != Status::Done && !earlier.is_pending {
                return self.graph();
            }
        }
        let mut ids = self.index.find(&self.files, IndexKey::parent(task.id))?;
        ids.extend(lineage.iter().flat_map(|task| task.depends_on.iter().chain([&task.id])));
        let mut nodes = Vec::new();
        for id in ids {
            nodes.push(match lineage.iter().find(|task| task.id == id) {
                Some(task) => self.located(Node::of(task))?,
                None => self.node(id)?,
            });
        }
        self.mark_unmerged(Graph::new(nodes))
    }

    /// The tasks that may start, the most urgent first.
    pub fn ready(&self) -> Result<Vec<Node>> {
        Ok(self.graph()?.ready().into_iter().cloned().collect())
    }

    pub(super) fn nodes(&self, section: Section) -> Result<Vec<Node>> {
        let mut nodes = self.index.untouched(&self.files, section)?;
        for node in self.index.touched_in(section) {
            nodes.push(self.located(node.clone())?);
        }
        Ok(nodes)
    }

    pub(super) fn node(&self, id: TaskId) -> Result<Node> {
        match self.index.touched.get(&id) {
            Some(touched) => Ok(touched.after.clone()),
            None => Ok(Node::of(&self.task(id)?)),
        }
    }

    /// Fill in which of a node's dependencies belong to other features.
    pub(super) fn located(&self, node: Node) -> Result<Node> {
        let mut elsewhere = Vec::new();
        for &id in node.needs().filter(|_| node.status != Status::Done) {
            if self.has_task(id)? && self.node(id)?.feature != node.feature {
                elsewhere.push(id);
            }
        }
        Ok(Node { elsewhere: elsewhere.into(), ..node })
    }
}
