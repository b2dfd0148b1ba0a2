//! Reading a language's tests one by one.

use std::{collections::HashSet, fmt::Debug};

use tree_sitter::Node;

use super::{
    syntax::{is_word, items, tokens},
    unit::{Unit, UnitRole},
};

/// What a node is and, for a group, the node that holds its contents.
pub type Classified<'n> = (UnitRole, Option<Node<'n>>);

pub trait Language: Debug + Sync {
    /// Says what an item of a file or of a group is. Each of its attributes is given as tokens.
    fn classify<'n>(&self, node: Node<'n>, attributes: &[Vec<&str>], text: &str) -> Classified<'n>;

    /// Whether an ordinary run reports this test. A benchmark or a helper may have a test's name.
    fn is_run(&self, _name: &str, _test: &Unit) -> bool {
        true
    }

    /// Whether a unit can change how the tests of other files behave. `shared` names the imported and
    /// global objects that it can see.
    fn affects_other_tests(&self, _unit: &Unit, _shared: &HashSet<&str>) -> bool {
        false
    }

    /// Whether the doc test `new` runs all of `old` as it was, and then more.
    fn continues_example(&self, _old: &Unit, _new: &Unit) -> bool {
        false
    }

    /// Whether a new member of a group can override a method of the test framework.
    fn members_can_override(&self) -> bool {
        false
    }

    /// Whether a group's name is an identifier, which can shadow another, and not just a title.
    fn group_names_can_shadow(&self) -> bool {
        true
    }

    /// Whether adding to an import can change what a name in use means.
    fn imports_can_shadow(&self) -> bool {
        true
    }
}

/// The role of a node like `const a = 1, { b } = c` or `var a = 1`.
pub fn declaration(node: Node, text: &str) -> UnitRole {
    let patterns = items(node).into_iter().filter_map(|(_, part)| part.child_by_field_name("name"));
    let names = patterns.flat_map(|pattern| tokens(pattern, text, None)).filter(|token| is_word(token));
    let names: Vec<_> = names.map(String::from).collect();
    if names.is_empty() || !node.kind().ends_with("declaration") {
        UnitRole::Statement
    } else {
        UnitRole::Declaration(names)
    }
}

/// The role of an import, in a language where it binds the last name of each path.
pub fn import(node: Node, text: &str) -> UnitRole {
    let tokens = tokens(node, text, None);
    let ends_path =
        |at: usize| tokens.get(at + 1).is_none_or(|next| matches!(*next, "," | "}" | ")" | ";" | "from"));
    let bound =
        tokens.iter().enumerate().filter(|(at, token)| ends_path(*at) && (is_word(token) || **token == "*"));
    UnitRole::Import(bound.map(|(_, token)| (*token).into()).collect())
}

/// Whether the tokens assign to a member of one of the objects, as `a.b =` and `a["b"].c =` do.
pub fn assigns_into(tokens: &[String], objects: &HashSet<&str>) -> bool {
    let tokens: Vec<_> = tokens.iter().map(String::as_str).collect();
    tokens.iter().enumerate().filter(|(_, token)| objects.contains(**token)).any(|(at, _)| {
        let members = &tokens[at + 1..];
        let mut rest = members;
        while let [".", _, after @ ..] | ["[" | "(", _, "]" | ")", after @ ..] = rest {
            rest = after;
        }
        rest.len() < members.len() && rest.first() == Some(&"=")
    })
}
