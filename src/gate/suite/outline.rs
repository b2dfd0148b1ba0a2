//! A test file as a list of whole tests and of the things around them.

use tree_sitter::Node;

use super::{
    doctest, inline,
    syntax::{Language, field, is_word, items, parse, tokens},
};

/// Groups nested deeper than this are taken whole.
const DEEPEST: usize = 32;

#[derive(Debug)]
pub struct Outline {
    pub language: Language,
    pub units: Vec<Unit>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    /// The groups around it, each followed by a newline.
    pub scope: String,
    pub role: Role,
    pub tokens: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Test(String),
    /// A doc test.
    Example,
    /// The head of a module, a class or a `describe`. Its contents are units of their own.
    Group(String),
    /// With the names that it brings into scope.
    Import(Vec<String>),
    Declaration(Vec<String>),
    Statement,
}

impl Unit {
    pub fn test_name(&self) -> Option<&str> {
        if let Role::Test(name) = &self.role { Some(name) } else { None }
    }

    /// A test without its name, by which it is known again after a rename.
    pub fn body(&self) -> Vec<&str> {
        let mut tokens: Vec<_> = self.tokens.iter().map(String::as_str).collect();
        if let Some(at) = tokens.iter().position(|token| Some(unquoted(token)) == self.test_name()) {
            tokens.remove(at);
        }
        tokens
    }
}

impl Outline {
    /// `None` if the language is not one of ours, or the file does not parse.
    pub fn of_test_file(path: &str, text: &str) -> Option<Self> {
        let (language, tree) = parse(path, text).filter(|(_, tree)| !tree.root_node().has_error())?;
        let mut outline = Self { language, units: Vec::new() };
        items(tree.root_node())
            .iter()
            .for_each(|(attributes, node)| outline.add(attributes, *node, "", text));
        Some(outline)
    }

    /// The tests inside a Rust source file.
    pub fn of_inline_tests(text: &str) -> Option<Self> {
        let (language, tree) = parse(".rs", text)?;
        let mut outline = Self { language, units: Vec::new() };
        for item in inline::find(&tree, text).0 {
            outline.add(&item.attributes, item.node, &item.module, text);
        }
        let as_unit = |example| Unit { scope: String::new(), role: Role::Example, tokens: vec![example] };
        outline.units.extend(inline::examples(text).into_iter().map(as_unit));
        Some(outline)
    }

    /// The doctests of a Python source file, or of prose.
    pub fn of_doctests(path: &str, text: &str) -> Self {
        let as_unit = |tokens| Unit { scope: String::new(), role: Role::Example, tokens };
        Self {
            language: Language::Python,
            units: doctest::doctests(path, text).into_iter().map(as_unit).collect(),
        }
    }

    pub fn tests(&self) -> impl Iterator<Item = (&str, &Unit)> {
        self.units.iter().filter_map(|unit| Some((unit.test_name()?, unit)))
    }

    fn add(&mut self, attributes: &[Node], node: Node, scope: &str, text: &str) {
        let attributes: Vec<_> = attributes.iter().map(|attribute| tokens(*attribute, text, None)).collect();
        let (role, body) = match self.language {
            Language::Rust => {
                rust(node, attributes.iter().any(|attribute| inline::marks_test(attribute)), text)
            }
            Language::Python => python(node, text),
            Language::Script => script(node, text),
            Language::Go => (go(node, text), None),
        };
        let body = body.filter(|_| scope.matches('\n').count() < DEEPEST);
        let own =
            attributes.into_iter().flatten().chain(tokens(node, text, body)).map(String::from).collect();
        let inner = if let Role::Group(name) = &role { format!("{scope}{name}\n") } else { String::new() };
        self.units.push(Unit { scope: scope.into(), role, tokens: own });
        for (attributes, node) in body.map(items).unwrap_or_default() {
            self.add(&attributes, node, &inner, text);
        }
    }
}

/// What a node is and, for a group, the node that holds its contents.
type Reading<'n> = (Role, Option<Node<'n>>);

fn rust<'n>(node: Node<'n>, is_test: bool, text: &str) -> Reading<'n> {
    let name = field(node, "name", text).map(String::from);
    match (node.kind(), name, node.child_by_field_name("body")) {
        ("mod_item", Some(name), Some(body)) => (Role::Group(name), Some(body)),
        ("function_item", Some(name), _) if is_test => (Role::Test(name), None),
        ("use_declaration", ..) => (import(node, text), None),
        (_, Some(name), _) => (Role::Declaration(vec![name]), None),
        ("impl_item", ..) => {
            (Role::Declaration(field(node, "type", text).map(String::from).into_iter().collect()), None)
        }
        _ => (Role::Statement, None),
    }
}

fn python<'n>(outer: Node<'n>, text: &str) -> Reading<'n> {
    let node = outer.child_by_field_name("definition").unwrap_or(outer);
    let assignment = node.named_child(0).filter(|child| child.kind() == "assignment");
    let assigned =
        assignment.and_then(|assignment| field(assignment, "left", text)).filter(|left| is_word(left));
    let name = field(node, "name", text).or(assigned).map(String::from);
    match (node.kind(), name) {
        ("import_statement" | "import_from_statement", _) => (import(node, text), None),
        ("class_definition", Some(name)) => (Role::Group(name), node.child_by_field_name("body")),
        ("function_definition", Some(name)) if name.starts_with("test") => (Role::Test(name), None),
        (_, Some(name)) => (Role::Declaration(vec![name]), None),
        _ => (Role::Statement, None),
    }
}

fn go(node: Node, text: &str) -> Role {
    let is_test = |name: &str| {
        name != "TestMain"
            && ["Test", "Example", "Fuzz", "Benchmark"].iter().any(|start| name.starts_with(start))
    };
    match (node.kind(), field(node, "name", text)) {
        ("import_declaration", _) => Role::Import(Vec::new()),
        ("function_declaration", Some(name)) if is_test(name) => Role::Test(name.into()),
        (_, Some(name)) => Role::Declaration(vec![name.into()]),
        _ => declared(node, text),
    }
}

fn script<'n>(outer: Node<'n>, text: &str) -> Reading<'n> {
    let node = outer.child_by_field_name("declaration").unwrap_or(outer);
    let role = match (node.kind(), field(node, "name", text)) {
        ("expression_statement", _) => return call(node, text).unwrap_or((Role::Statement, None)),
        ("import_statement", _) => import(node, text),
        (_, Some(name)) => Role::Declaration(vec![name.into()]),
        _ => match declared(node, text) {
            Role::Declaration(names) if tokens(node, text, None).contains(&"require") => Role::Import(names),
            role => role,
        },
    };
    (role, None)
}

/// `test("adds", ...)` or `describe("sums", () => { ... })`, with any `.each(...)` or the like.
fn call<'n>(statement: Node<'n>, text: &str) -> Option<Reading<'n>> {
    let call = statement.named_child(0).filter(|node| node.kind() == "call_expression")?;
    let callee = tokens(call.child_by_field_name("function")?, text, None);
    let arguments = items(call.child_by_field_name("arguments")?);
    let title = arguments.first().map(|(_, title)| *title).filter(|title| title.kind().contains("string"))?;
    let title = unquoted(text.get(title.byte_range())?).to_owned();
    match callee.as_slice() {
        ["describe" | "suite" | "context", ..] | ["test", ".", "describe", ..] => {
            let body = arguments.last()?.1.child_by_field_name("body");
            Some((Role::Group(title), body.filter(|body| body.kind() == "statement_block")))
        }
        [_, ".", hook, ..] if hook.starts_with("before") || hook.starts_with("after") => None,
        ["test" | "it" | "specify", ..] => Some((Role::Test(title), None)),
        _ => None,
    }
}

/// The names that `const a = 1, { b } = c` or Go's `var a = 1` declares.
fn declared(node: Node, text: &str) -> Role {
    let patterns = items(node).into_iter().filter_map(|(_, part)| part.child_by_field_name("name"));
    let names = patterns.flat_map(|pattern| tokens(pattern, text, None)).filter(|token| is_word(token));
    let names: Vec<_> = names.map(String::from).collect();
    if names.is_empty() || !node.kind().ends_with("declaration") {
        Role::Statement
    } else {
        Role::Declaration(names)
    }
}

/// In all three languages a name is bound where a path ends.
fn import(node: Node, text: &str) -> Role {
    let tokens = tokens(node, text, None);
    let ends_path =
        |at: usize| tokens.get(at + 1).is_none_or(|next| matches!(*next, "," | "}" | ")" | ";" | "from"));
    let bound =
        tokens.iter().enumerate().filter(|(at, token)| ends_path(*at) && (is_word(token) || **token == "*"));
    Role::Import(bound.map(|(_, token)| (*token).into()).collect())
}

fn unquoted(token: &str) -> &str {
    let quotes = ['"', '\'', '`'];
    token.strip_prefix(quotes).and_then(|inner| inner.strip_suffix(quotes)).unwrap_or(token)
}
