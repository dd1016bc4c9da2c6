//! Says how two states differ, such as `nginx 4 -> 8`.

use skx_core::{ABSENT, ActionType, Edit, Role, Scope};

use crate::table::shortened;

const MAX_LINES: usize = 3;
const MAX_NAME: usize = 24;

pub fn differences(scope: &Scope, from: &[i64], to: &[i64]) -> Vec<String> {
    let edits: Vec<Edit> = Edit::between(from, to).collect();
    let line = |(member, action, edit): (usize, ActionType, &Edit)| {
        let (name, own) = (name_of(scope, member), &scope.members[member]);
        match (scope.fields[edit.field].role, action) {
            (_, ActionType::Create) => format!("{name} created with {}", to[own.replicas_field()]),
            (_, ActionType::Delete) => format!("{name} deleted"),
            (Role::Manifest, _) => format!("{name} manifest {} -> {}", edit.from, edit.to),
            (Role::Request(container, resource), _) => {
                let spell = |amount| if amount == ABSENT { "none".to_owned() } else { resource.spell(amount) };
                let which = if container == 0 { String::new() } else { format!("[{container}]") };
                format!(
                    "{name}{which} {} {} -> {}",
                    skx_core::Measure::from(resource).name(),
                    spell(edit.from),
                    spell(edit.to)
                )
            }
            _ => format!("{name} {} -> {}", edit.from, edit.to),
        }
    };
    scope.classify(&edits).map(line).collect()
}

/// Kind and namespace are added only where two workloads would look alike.
fn name_of(scope: &Scope, member: usize) -> String {
    let key = |index: usize| scope.catalog.key(scope.members[index].object);
    let short = |index: usize| shortened(&key(index).name, MAX_NAME);
    let own = short(member);
    if (0..scope.members.len()).any(|other| other != member && short(other) == own) {
        shortened(&key(member).to_string(), usize::MAX)
    } else {
        own
    }
}

pub fn brief(lines: &[String]) -> Vec<String> {
    match lines.len() {
        0..=MAX_LINES => lines.to_vec(),
        count => {
            lines[..MAX_LINES - 1].iter().cloned().chain([format!("and {} more", count + 1 - MAX_LINES)]).collect()
        }
    }
}
