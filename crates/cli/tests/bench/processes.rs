//! Children, limits and the figures that only Linux gives.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use unpolled_demo_server::Server;

use crate::{TOOL, bench, json, number, runs};

/// A `bench` that runs until it is dropped, and is then killed outright.
struct Running(Child);

impl Running {
    fn start(contender: &str, command: &mut Command) -> Self {
        command.args("--connections 1 --duration 10min --contenders".split(' '));
        command.arg(contender).process_group(0);
        Self(command.stderr(Stdio::null()).spawn().unwrap())
    }

    /// Waits until there are `count` children, each at work in more than one thread.
    fn children(&self, count: usize) -> Vec<String> {
        let parent = self.0.id().to_string();
        eventually(|| {
            let entries = fs::read_dir("/proc").unwrap().flatten();
            let children: Vec<String> = entries
                .filter_map(|entry| entry.file_name().into_string().ok())
                .filter(|id| status(id, "PPid:").as_ref() == Some(&parent))
                .filter(|id| status(id, "Threads:").is_some_and(|threads| threads != "1"))
                .collect();
            (children.len() == count).then_some(children)
        })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn status(process: &str, field: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(field))?;
    Some(value.trim().to_owned())
}

fn eventually<T>(attempt: impl Fn() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "it never happened"
        );
        thread::sleep(Duration::from_millis(20));
    }
}

fn wait_until_gone(processes: &[String]) {
    let is_gone = |id: &String| status(id, "State:").is_none_or(|state| state.starts_with('Z'));
    eventually(|| processes.iter().all(is_gone).then_some(()));
}

/// `unpolled bench` under a shell's `ulimit`.
pub fn limited(limit: &str, options: &str) -> Command {
    let mut command = Command::new("sh");
    command.env_remove("UNPOLLED_CONNECTION");
    command.args([
        "-c",
        &format!("ulimit {limit} && exec \"$@\""),
        "sh",
        TOOL,
        "bench",
    ]);
    command.args(options.split_whitespace());
    command
}

#[test]
fn children_end_when_their_parent_is_killed() {
    let parent = Running::start("single-threaded", &mut bench(""));
    let children = parent.children(2);
    drop(parent);
    wait_until_gone(&children);
}

#[test]
fn ctrl_c_leaves_no_child_and_no_temporary_file() {
    let directory = tempfile::tempdir().unwrap();
    let mut command = bench("");
    let parent = Running::start("thread-per-query", command.env("TMPDIR", directory.path()));
    let mut family = parent.children(2);
    family.push(parent.0.id().to_string());
    // A terminal signals the whole group.
    let group = Pid::from_raw(parent.0.id().try_into().unwrap());
    killpg(group, Signal::SIGINT).unwrap();
    wait_until_gone(&family);
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 0);
}

/// A future that `block_on` polls is woken across threads for every answer, which would make the
/// multi-threaded executor look many times slower than it is.
#[test]
fn the_multi_threaded_contender_queries_from_its_workers() {
    let server = Server::start().unwrap();
    let mut command = bench("-c");
    let parent = Running::start("multi-threaded", command.arg(server.connection_string()));
    let child = &parent.children(1)[0];
    let waits = |in_block_on: bool| -> u64 {
        let threads = fs::read_dir(format!("/proc/{child}/task")).unwrap();
        let ids =
            threads.map(|entry| format!("{child}/task/{}", entry.unwrap().file_name().display()));
        ids.filter(|id| (status(id, "Name:").as_deref() == Some("contender")) == in_block_on)
            .filter_map(|id| status(&id, "voluntary_ctxt_switches:")?.parse::<u64>().ok())
            .sum()
    };
    eventually(|| (waits(false) > 500).then_some(()));
    assert!((1..50).contains(&waits(true)), "{}", waits(true));
}

#[test]
fn pinned_and_unpinned_runs_stand_side_by_side_with_the_machine() {
    let options = "--scenario pinned --connections 2 --duration 100ms --repeats 1";
    let results = json(0, &mut bench(options));
    let pinned = Vec::from_iter(runs(&results).iter().map(|run| run["pinned"] == true));
    assert_eq!(pinned, [[false; 4], [true; 4]].concat());
    let machine = &results["machine"];
    assert_eq!(
        machine["cores"],
        thread::available_parallelism().unwrap().get()
    );
    assert!(machine["kernel"].is_string() && number(&machine["memory_bytes"]) > 1e8);
}

#[test]
fn the_connection_string_is_not_among_a_childs_arguments() {
    let server = Server::start().unwrap();
    let parent = Running::start(
        "single-threaded",
        bench("-c").arg(server.connection_string()),
    );
    let arguments = fs::read_to_string(format!("/proc/{}/cmdline", parent.children(1)[0])).unwrap();
    assert_eq!(
        Vec::from_iter(arguments.split_terminator('\0').skip(1)),
        ["bench", "--child"]
    );
}

#[test]
fn pinning_parts_the_contender_from_the_server() {
    let parent = Running::start("single-threaded", &mut bench("--pin"));
    let children = parent.children(2);
    let cores = [0, 1].map(|child| status(&children[child], "Cpus_allowed_list:").unwrap());
    assert!(
        cores.iter().any(|list| list.parse::<u32>().is_ok()),
        "{cores:?}"
    );
    let one_core = status("self", "Cpus_allowed_list:")
        .unwrap()
        .parse::<u32>()
        .is_ok();
    assert!(one_core || cores[0] != cores[1], "{cores:?}");
}

#[test]
fn threads_switches_and_the_servers_cpu_are_counted() {
    let mut command = bench("--connections 20 --duration 300ms --repeats 1");
    let results = json(
        0,
        command.args(["--contenders", "single-threaded,thread-per-connection"]),
    );
    let [tasks, threads] = runs(&results) else {
        panic!("{results}");
    };
    assert_eq!(
        (&tasks["threads"], &threads["threads"]),
        (&1.into(), &20.into())
    );
    // Each thread blocks for each answer, and reserves a stack of 2 MiB.
    let switches = number(&threads["context_switches"]);
    assert!(switches >= number(&threads["queries"]) / 2.0, "{threads}");
    let kinds = ["voluntary_context_switches", "forced_context_switches"];
    assert_eq!(
        switches,
        kinds.iter().map(|kind| number(&threads[kind])).sum::<f64>()
    );
    assert!(number(&threads["virtual_bytes"]) > 40e6);
    assert!(number(&threads["server_cpu_cores"]) > 0.0);
}

#[test]
fn the_load_is_fitted_to_the_limit_on_open_files() {
    let options = "--scenario scale --latency 1ms --duration 100ms --repeats 1";
    let results = json(0, &mut limited("-n 128", options));
    assert!(
        results["warnings"][0]
            .as_str()
            .unwrap()
            .contains("128 open files")
    );
    assert_eq!(runs(&results).last().unwrap()["connections"], 80);
    assert!(
        runs(&results).iter().all(|run| run["errors"] == 0),
        "{results}"
    );
}

#[test]
fn running_out_of_memory_for_stacks_is_a_result() {
    let options = "--connections 800 --duration 100ms --repeats 1 \
                   --contenders single-threaded,thread-per-connection";
    let results = json(0, &mut limited("-v 1500000", options));
    assert_eq!(runs(&results)[0]["errors"], 0, "{results}");
    assert_eq!(
        runs(&results)[1]["failure"]["system_limit"],
        true,
        "{results}"
    );
}

#[test]
#[ignore = "needs 10,000 threads and as many open files"]
fn ten_thousand_connections_fit_on_one_thread_in_a_third_of_the_memory() {
    let mut command = bench("--connections 10000 --duration 1s --repeats 1");
    let results = json(
        0,
        command.args(["--contenders", "single-threaded,thread-per-connection"]),
    );
    let [tasks, threads] = runs(&results) else {
        panic!("{results}");
    };
    assert!(
        tasks["connections"] == 10_000 && tasks["threads"] == 1,
        "{tasks}"
    );
    assert!(
        tasks["errors"] == 0 && number(&tasks["queries"]) > 0.0,
        "{tasks}"
    );
    assert!(3.0 * number(&tasks["peak_rss_bytes"]) <= number(&threads["peak_rss_bytes"]));
}
