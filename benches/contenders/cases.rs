//! The cases that are timed, and how one sample of each is taken.

use std::time::{Duration, Instant};

use super::echo::Echo;
use super::{Runtime, Smol, Spawner, workloads};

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
    Tcp { connections: u64 },
}

/// A name, the work, and the operations in one iteration.
pub const CASES: [(&str, Work, u64); 12] = [
    ("spawn 1000", Work::Spawn, 1000),
    ("spawn 50000", Work::Spawn, 50_000),
    ("spawn outside", Work::SpawnFromOutside, 20_000),
    ("spawn chain", Work::Chain, 10_000),
    ("yield_now", Work::YieldNow, 100_000),
    ("yield self-wake", Work::SelfWake, 100_000),
    ("ping-pong", Work::PingPong, 10_000),
    ("timers", Work::Timers, 50_000),
    ("spawn_blocking", Work::Blocking, 100),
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
            Work::Tcp { .. } => unreachable!("measured as CPU time"),
        }
    }
    began.elapsed()
}

/// Times so many iterations of one case on one runtime.
pub type Sampler = Box<dyn FnMut(u64) -> Duration>;

/// The names and samplers of unpolled, tokio and smol, in that order.
pub fn samplers(threads: usize, work: Work, count: u64) -> [(&'static str, Sampler); 3] {
    [
        sampler::<unpolled::Runtime>(threads, work, count),
        sampler::<tokio::runtime::Runtime>(threads, work, count),
        sampler::<Smol>(threads, work, count),
    ]
}

fn sampler<R: Runtime + 'static>(
    threads: usize,
    work: Work,
    count: u64,
) -> (&'static str, Sampler) {
    let runtime = R::new(threads);
    let mut connected = None;
    let sample = move |iterations: u64| {
        let Work::Tcp { connections } = work else {
            return runtime.run(|spawner| time(spawner, work, count, iterations));
        };
        let (streams, server) = connected.take().unwrap_or_else(|| {
            let server = Echo::start();
            (
                runtime.run(|_| workloads::connect_all::<R::Spawner>(server.address, connections)),
                server,
            )
        });
        let began = cpu_time::ProcessTime::now();
        let each = iterations * count / connections;
        let streams = runtime
            .run(|spawner| async move { workloads::requests(&spawner, streams, each).await });
        connected = Some((streams, server));
        began.elapsed()
    };
    (R::NAME, Box::new(sample))
}
