//! No code of a user's unwinds through the runtime, however it panics.

use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};

use unpolled::time::sleep;
use unpolled::{Runtime, spawn, yield_now};

use crate::support::*;

/// Panics with a payload whose destructor does the same.
fn fail_endlessly() {
    std::panic::resume_unwind(Box::new(OnDrop::new(fail_endlessly)));
}

struct Hostile(Count);

impl Wake for Hostile {
    fn wake(self: Arc<Self>) {
        self.0.add();
        fail_endlessly();
    }
}

#[test]
fn a_payload_that_panics_as_it_is_dropped_loses_no_local_task() {
    guarded(|| {
        let (runtime, wakes) = (Runtime::single_threaded().unwrap(), Count::default());
        let waker = Waker::from(Arc::new(Hostile(wakes.clone())));
        let (local, seen) = (Rc::new(()), wakes.clone());
        let held = Rc::clone(&local);
        let yielder = runtime.spawn_local(async move {
            let (mut timer, mut task) = (sleep(ms(1)), spawn(yield_now()));
            let cx = &mut Context::from_waker(&waker);
            assert!(Pin::new(&mut timer).poll(cx).is_pending());
            assert!(Pin::new(&mut task).poll(cx).is_pending());
            while seen.get() < 2 {
                yield_now().await;
            }
            drop(held);
        });
        runtime.block_on(yielder).unwrap();
        assert_eq!(Rc::strong_count(&local), 1);
    });
}

#[test]
fn such_a_payload_from_a_detached_task_or_a_hook_stops_nothing() {
    for (builder, has_hook) in builders().into_iter().zip([true, false, true]) {
        guarded(move || {
            let builder = match has_hook {
                true => {
                    builder.on_detached_panic(|error| (std::mem::forget(error), fail_endlessly()).1)
                }
                false => builder,
            };
            let runtime = builder.build().unwrap();
            drop(runtime.spawn(async { fail_endlessly() }));
            runtime.block_on(runtime.spawn(sleep(ms(2)))).unwrap();
        });
    }
}

#[test]
fn an_unwanted_output_panics_in_nobodys_face_whoever_drops_it() {
    as_task(|| async {
        for waits_for_the_end in [false, true] {
            let drops = Count::default();
            let output = (drops.on_drop(), OnDrop::new(|| fail()));
            let task = spawn(async { output });
            while waits_for_the_end && !task.is_finished() {
                yield_now().await;
            }
            drop(task);
            while drops.get() == 0 {
                yield_now().await;
            }
        }
    });
}

#[test]
fn a_hand_written_future_that_panics_is_dropped_while_its_thread_panics() {
    as_task(|| async {
        let (sender, seen) = mpsc::channel();
        let guard = OnDrop::new(move || {
            sender.send(std::thread::panicking()).unwrap();
            fail(); // and even this does not abort
        });
        let task = spawn(poll_fn(move |_| -> Poll<()> {
            let _ = &guard;
            fail()
        }));
        assert!(task.await.unwrap_err().is_panic());
        assert_eq!(seen.try_recv(), Ok(true));
    });
}
