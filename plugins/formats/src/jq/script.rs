//! Compiles and runs one jq script, with a limit on its time and on its depth.

use std::cell::Cell;
use std::time::{Duration, Instant};

use jaq_core::data::{DataT, HasLut};
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Filter, Lut, Vars};
use jaq_json::Val;
use skx_core::{Error, catching};

/// Half of what a thread has.
const MAX_STACK_BYTES: usize = 1 << 20;
/// Reading the clock at every step would take longer than the steps.
const STEPS_BETWEEN_CLOCKS: u32 = 256;
/// jaq's own `range` runs outside the interpreter, where no limit can end it. It stands on the script's first line.
const PRELUDE: &str = "def range($from; $to; $by): $from | if $by > 0 then while(. < $to; . + $by) \
    elif $by < 0 then while(. > $to; . + $by) else empty end; \
    def range($from; $to): range($from; $to; 1); def range($to): range(0; $to; 1); ";

pub struct Script(Filter<Watched>);

/// The interpreter asks for its table of terms at every step, so that is where the limits are kept.
struct Watched;

struct Watch<'a> {
    terms: &'a Lut<Watched>,
    limit: Duration,
    started: Instant,
    stack_start: usize,
    steps: Cell<u32>,
}

impl DataT for Watched {
    type V<'a> = Val;
    type Data<'a> = &'a Watch<'a>;
}

impl<'a> HasLut<'a, Watched> for &'a Watch<'a> {
    fn lut(&self) -> &'a Lut<Watched> {
        self.steps.set((self.steps.get() + 1) % STEPS_BETWEEN_CLOCKS);
        if stack_position().abs_diff(self.stack_start) > MAX_STACK_BYTES {
            Error::Plugin("it calls itself too deeply".into()).raise();
        } else if self.steps.get() == 0 && self.started.elapsed() > self.limit {
            Error::Plugin(format!("it has not ended after timeout = {}s on one state", self.limit.as_secs())).raise();
        }
        self.terms
    }
}

fn stack_position() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

impl Script {
    /// The error gives the line and the cause.
    pub fn compile(text: &str) -> Result<Self, String> {
        let code = format!("{PRELUDE}{text}");
        let at = |part: &str, cause: String| {
            let offset = part.as_ptr().addr().checked_sub(code.as_ptr().addr());
            let before = offset.and_then(|offset| code.get(..offset)).unwrap_or(&code);
            format!("line {}: {cause}", before.matches('\n').count() + 1)
        };
        let (arena, definitions) = (Arena::default(), jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()));
        let modules = Loader::new(definitions).load(&arena, File { code: &*code, path: () }).map_err(|errors| {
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
    pub fn run(&self, input: Val, limit: Duration) -> Result<Val, String> {
        let (started, stack_start) = (Instant::now(), stack_position());
        let watch = Watch { terms: &self.0.lut, limit, started, stack_start, steps: Cell::new(0) };
        let run = || {
            let mut outputs = Vec::new();
            for output in self.0.id.run((Ctx::<Watched>::new(&watch, Vars::new([])), input)).take(2) {
                let cause =
                    |stop: jaq_core::Exn<'_, Val>| stop.get_err().map_or("it halted".into(), |error| error.to_string());
                outputs.push(output.map_err(|stop| Error::Plugin(cause(stop)))?);
            }
            Ok(outputs)
        };
        match &catching(run).map_err(|error| error.to_string())?[..] {
            [only] => Ok(only.clone()),
            _ => Err("it must give exactly one array; put `[` and `]` around it".to_owned()),
        }
    }
}
