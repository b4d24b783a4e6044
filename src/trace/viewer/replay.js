// Replays the events once, noting each change of each task and thread as a "moment". The state at
// any step is then a binary search away, so going back costs no more than going forward.

const trace = JSON.parse(document.getElementById("data").textContent);
const { events, tasks, threads, enums, awaits } = trace;
/** Each spawn and wake, with the step of the poll that it led to. */
const arrows = [];
/** The steps that raised a warning. */
const warnings = [];
/** The steps at which a task failed or panicked, and those at which one was stolen. */
const [failures, steals] = [[], []];

/** The index of the last item whose key is at most `limit`, or -1. */
function search(items, limit, key = item => item.step) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (key(items[middle]) <= limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

function at(moments, step) {
  return moments[search(moments, step)];
}

/** Where a task goes when this thread queues it. */
function queueFor(task, thread) {
  if (task.origin === "job") return "blocking pool";
  if (task.origin === "block_on") return "block_on";
  if (trace.single) return "run queue";
  return thread.worker === null ? "injector" : thread.name;
}

function replay() {
  for (const task of tasks) {
    Object.assign(task, { moments: [], steps: [], notes: [], stops: [], machines: new Map(), unanswered: [] });
  }
  for (const thread of threads) Object.assign(thread, { moments: [], polling: [] });

  events.forEach((event, step) => {
    const task = event.task = tasks[event.task];
    const thread = event.thread = threads[event.thread];
    event.by = tasks[event.by];
    event.step = step;
    task?.steps.push(event);
    const become = (status, more) => task.moments.push({ step, status, ...more });
    const enqueue = () => become("queued", { queue: queueFor(task, thread) });
    const startArrow = () => {
      event.arrow = { step, event, poll: null };
      arrows.push(event.arrow);
      task.unanswered.push(event.arrow);
    };
    const fail = why => {
      failures.push(step);
      task.failure = { step, why };
      for (const moment of [task.moments.at(-1), thread.moments.at(-1)]) if (moment) moment.failure = why;
    };
    const noteThread = () => {
      const poll = thread.polling.at(-1);
      thread.moments.push(poll ? { step, status: "running", task: poll } : { step, status: "awake" });
    };

    switch (event.kind) {
      case "park":
        thread.moments.push({ step, status: "asleep", reactor: event.reactor });
        break;
      case "unpark":
        noteThread();
        break;
      case "spawn":
        enqueue();
        startArrow();
        break;
      case "steal":
        event.from = threads.find(other => other.worker === event.victim);
        steals.push(step);
        enqueue();
        break;
      case "wake":
        if (event.effect === "queued") enqueue();
        if (event.effect !== "over") startArrow();
        break;
      case "poll":
      case "drop":
        become("running", { thread, label: event.kind === "poll" ? `poll ${event.number}` : "drop" });
        event.arrow = task.unanswered[0];
        for (const arrow of task.unanswered.splice(0)) arrow.poll = step;
        thread.polling.push(task);
        noteThread();
        break;
      case "state":
        if (!task.machines.has(event.enum)) task.machines.set(event.enum, []);
        event.from = task.machines.get(event.enum).at(-1)?.state;
        task.machines.get(event.enum).push(event);
        break;
      case "note":
        task.notes.push(event);
        break;
      case "failure":
        task.notes.push(event);
        fail(event.text);
        break;
      case "register":
        break;
      default: // a poll has ended
        if (event.long && task.moments.length) task.moments.at(-1).long = true;
        if (event.kind === "panicked") fail("it panicked");
        task.stops.push(event);
        if (event.kind === "pending") become("waiting", { waits: event.waits });
        else if (event.kind === "requeued") enqueue();
        else if (event.kind === "lost") become("stuck");
        else become("over", { failure: task.failure?.why });
        if (event.kind === "lost" || event.long) warnings.push(step);
        thread.polling.pop();
        noteThread();
    }
  });

  // The outermost future can report only once it is polled, but was Unpolled from the start.
  for (const task of tasks) {
    const [reports] = task.machines.values();
    const [first] = task.steps;
    if (reports && first.kind === "spawn" && enums[reports[0].enum].states[reports[0].state] === "Unpolled") {
      reports.unshift({ ...reports[0], step: first.step });
    }
  }
}

replay();
