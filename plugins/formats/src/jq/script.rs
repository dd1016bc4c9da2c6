//! Compiles and runs one jq script.

use jaq_core::data::JustLut;
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Filter, Vars};
use jaq_json::Val;

pub struct Script(Filter<JustLut<Val>>);

impl Script {
    /// The error gives the line and the cause.
    pub fn compile(code: &str) -> Result<Self, String> {
        let at = |part: &str, cause: String| {
            let offset = part.as_ptr().addr().checked_sub(code.as_ptr().addr());
            let before = offset.and_then(|offset| code.get(..offset)).unwrap_or(code);
            format!("line {}: {cause}", before.matches('\n').count() + 1)
        };
        let (arena, definitions) = (Arena::default(), jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()));
        let modules = Loader::new(definitions).load(&arena, File { code, path: () }).map_err(|errors| {
            let first = errors.into_iter().find_map(|(_, error)| match error {
                load::Error::Io(all) => all.first().map(|(part, cause)| at(part, cause.clone())),
                load::Error::Lex(all) => {
                    all.first().map(|(wanted, part)| at(part, format!("expected {}", wanted.as_str())))
                }
                load::Error::Parse(all) => {
                    all.first().map(|(wanted, part)| at(part, format!("expected {}", wanted.as_str())))
                }
            });
            first.unwrap_or_default()
        })?;
        let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
        Compiler::default().with_funs(functions).compile(modules).map(Self).map_err(|errors| {
            let first = errors.into_iter().flat_map(|(_, all)| all).next();
            first.map(|(name, what)| at(name, format!("there is no {} `{name}`", what.as_str()))).unwrap_or_default()
        })
    }

    /// The one value that it makes of `input`.
    pub fn run(&self, input: Val) -> Result<Val, String> {
        let cause = |stop: jaq_core::Exn<'_, Val>| stop.get_err().map_or("it halted".into(), |error| error.to_string());
        let outputs = self.0.id.run((Ctx::<JustLut<Val>>::new(&self.0.lut, Vars::new([])), input)).take(2);
        match &outputs.map(|output| output.map_err(cause)).collect::<Result<Vec<_>, String>>()?[..] {
            [only] => Ok(only.clone()),
            _ => Err("it must give exactly one array; put `[` and `]` around it".to_owned()),
        }
    }
}
