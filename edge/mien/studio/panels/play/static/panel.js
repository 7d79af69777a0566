import { el, get, on, post } from "/static/studio.js";

const KEYS = { KeyA: 0, KeyL: 1 };
const RETRY_MS = 1000;

export function mount(root) {
  const [form, seats, lines, chosen, stop, log] = ["setup", "seats", "lines", "seat", "stop", "log"].map((name) =>
    root.querySelector(`#play-${name}`),
  );
  const down = new Set();
  let view = { number: -1, seats: [] };
  let cueMs = null;
  let sent = Promise.resolve();
  let isShown = true;
  let isPolling = false;

  function edge(seat, isDown, atMs) {
    if (down.has(seat) === isDown) return;
    down[isDown ? "add" : "delete"](seat);
    const after_cue_ms = cueMs !== null && atMs >= cueMs ? atMs - cueMs : null;
    const body = { seat, down: isDown, trial: view.trial, after_cue_ms };
    sent = sent.catch(() => {}).then(() => post("play/key", body)); // one at a time, so that they keep their order
  }

  function seatOf(event) {
    if (view.seats.length === 1 && (event.code === "Space" || event.code in KEYS)) return view.seats[0].seat;
    return view.seats.length === 2 ? KEYS[event.code] : undefined;
  }

  function column(own) {
    const circle = el("div", { className: `circle ${own.circle}` });
    circle.onpointerdown = (event) => {
      edge(own.seat, true, event.timeStamp);
      edge(own.seat, false, event.timeStamp);
    };
    const key = view.seats.length === 1 ? "space" : `key ${"AL"[own.seat]}`;
    const name = `${own.player} (${view.buttons ? `button ${own.seat + 1}` : key})`;
    const score = el("p", {}, own.score === null ? name : `${name}: ${own.score}`);
    return el("div", {}, el("h2", {}, own.heading), circle, el("p", { className: "verdict" }, own.text), score);
  }

  function draw(next) {
    if (next.trial !== view.trial) cueMs = null;
    view = next;
    seats.replaceChildren(...view.seats.map(column));
    if (view.seats[0]?.circle === "go") {
      requestAnimationFrame((frameMs) => next.trial === view.trial && (cueMs ??= frameMs));
    }
    const texts = view.playing && !view.seats.length ? ["Choose whose screen this is."] : view.lines;
    lines.replaceChildren(...texts.map((text) => el("p", { className: view.playing ? "hint" : "" }, text)));
    form.hidden = view.playing;
    stop.hidden = !view.playing;
    log.hidden = view.playing || !view.log;
  }

  async function poll() {
    if (isPolling) return;
    isPolling = true;
    for (let seat = null; isShown; ) {
      const after = seat === chosen.value ? view.number : -1;
      seat = chosen.value;
      try {
        const next = await get(`play/view?after=${after}${seat && `&seat=${seat}`}`);
        if (next.number !== after) draw(next);
      } catch {
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
    isPolling = false;
  }

  for (const [name, isDown] of [["keydown", true], ["keyup", false]]) {
    addEventListener(name, (event) => {
      const seat = seatOf(event);
      if (!isShown || seat === undefined || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      edge(seat, isDown, event.timeStamp);
    });
  }
  // A key that comes up elsewhere, or after the game, must not count as held in the next one.
  const release = (event) => [...down].forEach((seat) => edge(seat, false, event.timeStamp));
  addEventListener("blur", release);
  addEventListener("keyup", (event) => (isShown && view.seats.length) || release(event));

  form.onsubmit = (event) => {
    event.preventDefault();
    const fields = new FormData(form);
    const players = fields.getAll("player").filter((name) => name.trim());
    const trials = Number(fields.get("trials"));
    return post("play/start", { kind: fields.get("kind"), players, trials, buttons: fields.has("buttons") });
  };
  stop.onclick = () => post("play/stop");
  chosen.onchange = () => chosen.blur();
  on("tab", (name) => (isShown = name === "play") && poll());
  poll();
}
