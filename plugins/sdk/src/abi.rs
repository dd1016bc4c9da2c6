//! The C interface, and the safe objects that both sides build on it.
//!
//! All that crosses is an object: a handle with a table of two functions. A call carries a method's name, borrowed
//! buffers, and objects that are lent for its length. It gives back a status code, a buffer and perhaps an object. Each
//! side frees only what it allocated.
#![expect(unsafe_code, reason = "this is the plugin-library boundary")]

use std::cell::RefCell;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

use serde::Serialize;
use serde::de::DeserializeOwned;
use skx_core::{Error, Result};

use crate::panics::without_panic;

/// The version of the interface. skx loads libraries of this version alone.
pub const ABI_VERSION: u32 = 2;

const DONE: u32 = 0;
/// The buffer holds an [`Error`].
const FAILED: u32 = 1;

/// The object may be called and released from any thread, and from several at once.
const SHARED: u32 = 1;
/// It borrows nothing from the object that made it.
const LASTING: u32 = 2;

#[repr(C)]
#[derive(Clone, Copy)]
struct Buffer<T> {
    start: *const T,
    len: usize,
}

impl<T> Buffer<T> {
    fn of(items: &[T]) -> Self {
        Self { start: items.as_ptr(), len: items.len() }
    }

    /// # Safety
    /// The slice that it was made of must live for `'a`.
    unsafe fn items<'a>(self) -> &'a [T] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }
}

/// An object as it crosses the boundary.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Table {
    handle: *mut c_void,
    call: unsafe extern "C" fn(handle: *mut c_void, call: &RawCall) -> u32,
    release: unsafe extern "C" fn(handle: *mut c_void),
    flags: u32,
}

#[repr(C)]
struct RawCall {
    method: Buffer<u8>,
    /// MessagePack.
    arguments: Buffer<u8>,
    /// The integers of a state, apart from the other arguments so that they need no encoding.
    state: Buffer<i64>,
    lent: Buffer<Table>,
    inbox: *mut c_void,
    /// Is called once. It copies the buffer, and takes over the object.
    reply: unsafe extern "C" fn(inbox: *mut c_void, value: Buffer<u8>, object: Option<&Table>),
}

/// A call, as the object that serves it sees it.
pub(crate) struct Call<'a> {
    pub method: &'a str,
    pub state: &'a [i64],
    arguments: &'a [u8],
    lent: &'a [Table],
}

impl<'a> Call<'a> {
    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T> {
        decode(self.arguments)
    }

    pub fn lent(&self, index: usize) -> Result<Object<'a>> {
        let table = *self.lent.get(index).ok_or_else(|| self.unknown())?;
        Ok(Object {
            table: Table { flags: table.flags & SHARED, ..table },
            is_owned: false,
            plugin: None,
            life: PhantomData,
        })
    }

    pub fn unknown(&self) -> Error {
        Error::Plugin(format!("it does not know the call `{}`", self.method))
    }
}

/// What a call gives back. Its object may borrow for `'a` from the one that was called.
pub(crate) struct Answer<'a> {
    value: Vec<u8>,
    object: Option<Object<'a>>,
}

impl<'a> Answer<'a> {
    pub fn of(value: &impl Serialize) -> Result<Self> {
        Ok(Self { value: encode(value)?, object: None })
    }

    pub fn lasting(value: &impl Serialize, mut object: Object<'static>) -> Result<Self> {
        object.table.flags |= LASTING;
        Ok(Self { value: encode(value)?, object: Some(object) })
    }

    pub fn borrowing(object: Option<Object<'a>>) -> Result<Self> {
        Ok(Self { value: encode(&())?, object })
    }

    pub fn value<T: DeserializeOwned>(&self) -> Result<T> {
        decode(&self.value)
    }

    pub fn into_object(self) -> Option<Object<'a>> {
        self.object
    }

    pub fn into_lasting(self) -> Result<Object<'static>> {
        let lasting = self.object.filter(|object| object.table.flags & LASTING != 0);
        let object = ManuallyDrop::new(lasting.ok_or(Error::Plugin("a call gave back no lasting object".into()))?);
        Ok(Object { table: object.table, is_owned: object.is_owned, plugin: object.plugin, life: PhantomData })
    }
}

/// The side of an object that does the work.
pub(crate) trait Service {
    fn answer<'s>(&'s self, call: &Call<'_>) -> Result<Answer<'s>>;
}

struct Function<F>(F);

impl<F: Fn(&Call<'_>) -> Result<Answer<'static>>> Service for Function<F> {
    fn answer<'s>(&'s self, call: &Call<'_>) -> Result<Answer<'s>> {
        (self.0)(call)
    }
}

/// An object of either side, which is valid for `'a`.
pub(crate) struct Object<'a> {
    table: Table,
    is_owned: bool,
    /// The plugin that its errors are laid to.
    plugin: Option<&'static str>,
    life: PhantomData<&'a ()>,
}

impl<'a> Object<'a> {
    /// An object for one thread, which may change as it answers.
    pub fn local(answer: impl FnMut(&Call<'_>) -> Result<Answer<'static>> + 'a) -> Self {
        let answer = RefCell::new(answer);
        Self::new(Function(move |call: &Call<'_>| (answer.borrow_mut())(call)), 0)
    }

    pub fn shared(answer: impl Fn(&Call<'_>) -> Result<Answer<'static>> + Send + Sync + 'a) -> Self {
        Self::serving(Function(answer))
    }

    pub fn serving(service: impl Service + Send + Sync + 'a) -> Self {
        Self::new(service, SHARED)
    }

    fn new<S: Service + 'a>(service: S, flags: u32) -> Self {
        let table =
            Table { handle: Box::into_raw(Box::new(service)).cast(), call: serve::<S>, release: release::<S>, flags };
        Self { table, is_owned: true, plugin: None, life: PhantomData }
    }

    pub fn into_table(self) -> Table {
        ManuallyDrop::new(self).table
    }

    pub fn of_plugin(mut self, name: &'static str) -> Self {
        self.plugin = Some(name);
        self
    }

    pub fn into_shared(self) -> Result<Shared<'a>> {
        if self.table.flags & SHARED == 0 {
            Err(self.fault("its object is for one thread only"))
        } else {
            Ok(Shared(self))
        }
    }

    pub fn fault(&self, cause: impl ToString) -> Error {
        self.blame(Error::Plugin(cause.to_string()))
    }

    /// An error that has passed through this plugin from another keeps the other's name.
    fn blame(&self, error: Error) -> Error {
        match (self.plugin, error) {
            (None, error) | (_, error @ Error::Fault { .. }) => error,
            (Some(name), Error::Plugin(cause)) => Error::plugin(name, cause),
            (Some(name), error) => error.within(format!("plugin `{name}`")),
        }
    }

    pub fn call(
        &self,
        method: &str,
        arguments: &impl Serialize,
        state: &[i64],
        lent: &[&Object<'_>],
    ) -> Result<Answer<'_>> {
        let (arguments, lent): (_, Vec<Table>) = (encode(arguments)?, lent.iter().map(|object| object.table).collect());
        let mut answer = Answer { value: Vec::new(), object: None };
        let call = RawCall {
            method: Buffer::of(method.as_bytes()),
            arguments: Buffer::of(&arguments),
            state: Buffer::of(state),
            lent: Buffer::of(&lent),
            inbox: (&raw mut answer).cast(),
            reply: receive,
        };
        // SAFETY: the object is alive, and all that `call` points to outlives the call.
        let status = unsafe { (self.table.call)(self.table.handle, &call) };
        if let Some(object) = &mut answer.object {
            object.plugin = self.plugin;
        }
        if status == DONE { Ok(answer) } else { Err(self.blame(answer.value().unwrap_or_else(|garbled| garbled))) }
    }

    /// A call that gives back only a value.
    pub fn ask<T: DeserializeOwned>(
        &self,
        method: &str,
        arguments: &impl Serialize,
        state: &[i64],
        lent: &[&Object<'_>],
    ) -> Result<T> {
        self.call(method, arguments, state, lent)?.value().map_err(|error| self.blame(error))
    }

    /// A call that gives back only an object, from a trait method that cannot return an error.
    pub fn borrow(&self, method: &str, arguments: &impl Serialize) -> Object<'_> {
        let answer = self.call(method, arguments, &[], &[]).unwrap_or_else(|error| error.raise());
        answer.into_object().unwrap_or_else(|| self.fault("a call gave back no object").raise())
    }

    /// [`Object::ask`], from a trait method that cannot return an error.
    pub fn insist<T: DeserializeOwned>(
        &self,
        method: &str,
        arguments: &impl Serialize,
        state: &[i64],
        lent: &[&Object<'_>],
    ) -> T {
        self.ask(method, arguments, state, lent).unwrap_or_else(|error| error.raise())
    }

    /// A call that gives back only a lasting, shared object.
    pub fn make(&self, method: &str, arguments: &impl Serialize) -> Result<Shared<'static>> {
        self.call(method, arguments, &[], &[])?.into_lasting().map_err(|error| self.blame(error))?.into_shared()
    }
}

impl Object<'static> {
    /// # Safety
    /// `table` must come from [`Object::into_table`] of a `'static` object, in code that is never unloaded.
    pub unsafe fn from_table(table: Table) -> Self {
        Self { table, is_owned: true, plugin: None, life: PhantomData }
    }
}

impl Drop for Object<'_> {
    fn drop(&mut self) {
        if self.is_owned {
            // SAFETY: an object has one owner, and is not used again.
            unsafe { (self.table.release)(self.table.handle) }
        }
    }
}

/// An object whose side has marked it [`SHARED`].
pub(crate) struct Shared<'a>(Object<'a>);

// SAFETY: only `Object::serving` sets the mark, for a service that is `Send` and `Sync`.
unsafe impl Send for Shared<'_> {}
// SAFETY: as above.
unsafe impl Sync for Shared<'_> {}

impl<'a> std::ops::Deref for Shared<'a> {
    type Target = Object<'a>;

    fn deref(&self) -> &Object<'a> {
        &self.0
    }
}

unsafe extern "C" fn serve<S: Service>(handle: *mut c_void, raw: &RawCall) -> u32 {
    // SAFETY: the handle is the box of `Object::new`, and the caller keeps its buffers for the length of the call.
    let (service, method, arguments, state, lent) = unsafe {
        (&*handle.cast::<S>(), raw.method.items(), raw.arguments.items(), raw.state.items(), raw.lent.items())
    };
    let call = Call { method: str::from_utf8(method).unwrap_or_default(), state, arguments, lent };
    let (status, value, object) = match without_panic(|| service.answer(&call)) {
        Ok(answer) => (DONE, answer.value, answer.object.map(Object::into_table)),
        Err(error) => (FAILED, encode(&error).unwrap_or_default(), None),
    };
    // SAFETY: `reply` and `inbox` belong together.
    unsafe { (raw.reply)(raw.inbox, Buffer::of(&value), object.as_ref()) };
    status
}

unsafe extern "C" fn release<S>(handle: *mut c_void) {
    // SAFETY: the handle is the box of `Object::new`, and is released once.
    let service = unsafe { Box::from_raw(handle.cast::<S>()) };
    // The work is done by now, so a panic in a destructor has no result to spoil.
    _ = without_panic(|| {
        drop(service);
        Ok(())
    });
}

unsafe extern "C" fn receive(inbox: *mut c_void, value: Buffer<u8>, object: Option<&Table>) {
    // SAFETY: the inbox is the answer of the `Object::call` under way, and the buffer lives until this returns.
    let (answer, value) = unsafe { (&mut *inbox.cast::<Answer<'_>>(), value.items()) };
    answer.value = value.to_vec();
    answer.object = object.map(|&table| Object { table, is_owned: true, plugin: None, life: PhantomData });
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec_named(value).map_err(|error| Error::Plugin(format!("a message cannot be written: {error}")))
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(|error| Error::Plugin(format!("a message cannot be read: {error}")))
}
