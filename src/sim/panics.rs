//! Noticing the panics of a run.
//!
//! Only the process's panic hook sees them all, with their place: a task's `JoinHandle` may keep
//! one to itself. Ours also spares the user the hundreds that shrinking causes. On a thread that
//! is not simulating, it calls the hook that was there before.

use std::any::Any;
use std::cell::RefCell;
use std::panic;
use std::sync::{Arc, Mutex, Weak};

use crate::util::contain_panic;

thread_local!(static FIRST: RefCell<Option<String>> = const { RefCell::new(None) });

/// Installs the hook, unless it is still there.
pub(super) fn watch() {
    static HOOK: Mutex<Weak<()>> = Mutex::new(Weak::new());
    let Ok(mut hook) = HOOK.lock() else { return };
    if hook.strong_count() > 0 || std::thread::panicking() {
        return;
    }
    let (earlier, alive) = (panic::take_hook(), Arc::default());
    *hook = Arc::downgrade(&alive);
    panic::set_hook(Box::new(move |info| {
        let _dropped_with_the_hook = &alive;
        // A second panic in one step may be about to abort the process, so it is printed.
        if super::choices::with(|_| ()).is_none() || is_any() {
            return earlier(info);
        }
        crate::trace::note(info);
        FIRST.set(Some(info.to_string()));
    }));
}

/// Notes a panic that has unwound, in case it passed no hook of ours, as `resume_unwind` does not.
pub(super) fn caught(payload: Box<dyn Any + Send>) {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or(payload.downcast_ref::<&str>().copied());
    let text = format!("panicked: {}", message.unwrap_or("with no message"));
    FIRST.with_borrow_mut(|first| _ = first.get_or_insert(text));
    contain_panic(|| drop(payload));
}

pub(super) fn is_any() -> bool {
    FIRST.with_borrow(Option::is_some)
}

/// The first panic since the last call, as `panicked at PLACE: MESSAGE`.
pub(super) fn take() -> Option<String> {
    FIRST.take()
}
