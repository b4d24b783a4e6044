//! The cases that are timed, and how one sample of each is taken.

use std::time::{Duration, Instant};

use cpu_time::ProcessTime;

use super::echo::Echo;
use super::smol::{Smol, StaticSmol};
use super::{Runtime, Spawner, programs, workloads};

#[derive(Clone, Copy)]
pub enum Work {
    Spawn,
    SpawnFromOutside,
    Chain,
    YieldNow,
    SelfWake,
    PingPong,
    Timers,
    Blocking,
    Waiters,
    JoinTree,
    Queue,
    Actor {
        has_timeout: bool,
    },
    Lock,
    Sleepers,
    Compute,
    /// The client's CPU time, against a server in another process.
    Tcp {
        connections: u64,
    },
    /// Elapsed time, with both ends on the runtime.
    RoundTrips {
        connections: u64,
    },
}

impl Work {
    /// The group in whose mean it counts.
    pub fn group(self) -> &'static str {
        use Work::*;
        match self {
            Spawn | SpawnFromOutside | Chain | YieldNow | SelfWake | PingPong | Timers => "basics",
            Waiters | JoinTree | Queue | Actor { .. } | Lock | Sleepers => "waiting",
            Blocking | Compute => "threads",
            Tcp { .. } | RoundTrips { .. } => "sockets",
        }
    }
}

/// A name, the work, and the operations in one iteration.
pub const CASES: [(&str, Work, u64); 22] = [
    ("spawn 1000", Work::Spawn, 1000),
    ("spawn 50000", Work::Spawn, 50_000),
    ("spawn outside", Work::SpawnFromOutside, 20_000),
    ("spawn chain", Work::Chain, 10_000),
    ("yield_now", Work::YieldNow, 100_000),
    ("yield self-wake", Work::SelfWake, 100_000),
    ("ping-pong", Work::PingPong, 10_000),
    ("timers", Work::Timers, 50_000),
    ("waiters", Work::Waiters, 1000),
    ("join tree", Work::JoinTree, 8191),
    ("work queue", Work::Queue, 20_000),
    ("actor", Work::Actor { has_timeout: false }, 20_000),
    ("lock", Work::Lock, 10_000),
    ("timeouts", Work::Actor { has_timeout: true }, 20_000),
    ("sleepers", Work::Sleepers, 100_000),
    ("compute", Work::Compute, 80),
    ("spawn_blocking", Work::Blocking, 100),
    ("round trips 1", Work::RoundTrips { connections: 1 }, 200),
    (
        "round trips 100",
        Work::RoundTrips { connections: 100 },
        2000,
    ),
    ("tcp 1", Work::Tcp { connections: 1 }, 200),
    ("tcp 100", Work::Tcp { connections: 100 }, 2000),
    ("tcp 1000", Work::Tcp { connections: 1000 }, 5000),
];

async fn time<S: Spawner>(spawner: S, work: Work, count: u64, iterations: u64) -> Duration {
    let began = Instant::now();
    for _ in 0..iterations {
        match work {
            Work::Spawn => workloads::spawn_and_join(&spawner, count).await,
            Work::SpawnFromOutside => workloads::spawn_from_outside(&spawner, count).await,
            Work::Chain => workloads::chain(&spawner, count).await,
            Work::YieldNow => workloads::yields(&spawner, count, S::yield_now).await,
            Work::SelfWake => workloads::yields(&spawner, count, workloads::self_wake).await,
            Work::PingPong => workloads::ping_pong(&spawner, count).await,
            Work::Timers => workloads::timers::<S>(count).await,
            Work::Blocking => workloads::blocking_round_trips::<S>(count).await,
            Work::Waiters => programs::waiters(&spawner, count).await,
            Work::JoinTree => programs::join_tree(&spawner, count).await,
            Work::Queue => programs::work_queue(&spawner, count).await,
            Work::Actor { has_timeout } => programs::actor(&spawner, count, has_timeout).await,
            Work::Lock => programs::lock(&spawner, count).await,
            Work::Sleepers => programs::sleepers(&spawner, count).await,
            Work::Compute => programs::compute(&spawner, count).await,
            Work::Tcp { .. } | Work::RoundTrips { .. } => unreachable!("these keep their sockets"),
        }
    }
    began.elapsed()
}

/// Times so many iterations of one case on one runtime.
pub type Sampler = Box<dyn FnMut(u64) -> Duration>;

pub const CONTENDERS: usize = 4;

/// The names and samplers of unpolled, tokio and smol's two forms, in that order.
pub fn samplers(threads: usize, work: Work, count: u64) -> [(&'static str, Sampler); CONTENDERS] {
    [
        sampler::<unpolled::Runtime>(threads, work, count),
        sampler::<tokio::runtime::Runtime>(threads, work, count),
        sampler::<Smol>(threads, work, count),
        sampler::<StaticSmol>(threads, work, count),
    ]
}

fn sampler<R: Runtime + 'static>(
    threads: usize,
    work: Work,
    count: u64,
) -> (&'static str, Sampler) {
    let runtime = R::new(threads);
    let sample = match work {
        Work::Tcp { connections } => tcp(runtime, connections, count),
        Work::RoundTrips { connections } => round_trips(runtime, connections, count),
        _ => Box::new(move |iterations| runtime.run(|s| time(s, work, count, iterations))),
    };
    (R::NAME, sample)
}

fn tcp<R: Runtime + 'static>(runtime: R, connections: u64, count: u64) -> Sampler {
    let mut connected = None;
    Box::new(move |iterations| {
        let (streams, server) = connected.take().unwrap_or_else(|| {
            let server = Echo::start();
            let connect = |_| workloads::connect_all::<R::Spawner>(server.address, connections);
            (runtime.run(connect), server)
        });
        let (began, each) = (ProcessTime::now(), iterations * count / connections);
        let streams = runtime.run(|s| async move { workloads::requests(&s, streams, each).await });
        connected = Some((streams, server));
        began.elapsed()
    })
}

fn round_trips<R: Runtime + 'static>(runtime: R, connections: u64, count: u64) -> Sampler {
    /// Lets the echoing tasks end. smol's executors are never dropped, and would keep their sockets.
    struct Connected<R: Runtime, T>(R, Vec<T>);
    impl<R: Runtime, T> Drop for Connected<R, T> {
        fn drop(&mut self) {
            self.1.clear();
            let pause = || R::Spawner::sleep(Duration::from_millis(5));
            self.0.run(|_| async move { _ = pause().await });
        }
    }
    let streams = runtime.run(|spawner| programs::echo_pairs(spawner, connections));
    let mut connected = Connected(runtime, streams);
    Box::new(move |iterations| {
        let Connected(runtime, kept) = &mut connected;
        let (streams, each) = (std::mem::take(kept), iterations * count / connections);
        let began = Instant::now();
        *kept = runtime.run(|s| async move { programs::round_trips(&s, streams, each).await });
        began.elapsed()
    })
}
