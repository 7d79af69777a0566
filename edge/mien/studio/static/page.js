// The frame of the page: the twin, the status, the stop button and the tabs.

import { connect, el, emit, get, notify, post, unitContext } from "./studio.js";

const $ = (id) => document.getElementById(id);
const PICTURE_UNITS = 4096;

addEventListener("unhandledrejection", (event) => notify(event.reason.message, true));

function stop() {
  emit("stop");
  return post("stop");
}
$("stop").onclick = stop;
$("wake").onclick = () => post("wake");
addEventListener("keydown", (event) => event.key === "Escape" && stop());

function paint(words) {
  const context = unitContext($("twin"));
  context.scale(1 / PICTURE_UNITS, 1 / PICTURE_UNITS);
  for (let at = 0; at < words.length; ) {
    const [count, red, green, blue] = words.subarray(at, (at += 4));
    context.fillStyle = `rgb(${red} ${green} ${blue})`;
    context.beginPath();
    for (const end = at + 2 * count; at < end; at += 2) context.lineTo(words[at], words[at + 1]);
    context.fill();
  }
}

function showFace() {
  const socket = connect("face");
  socket.onopen = () => socket.send("");
  socket.onmessage = ({ data }) =>
    requestAnimationFrame(() => {
      if (socket.readyState === WebSocket.OPEN) socket.send("");
      paint(new Int16Array(data));
    });
  socket.onclose = () => setTimeout(showFace, 1000);
}

function showStatus(text, kind) {
  if ($("status").textContent !== text) $("status").textContent = $("status").title = text;
  document.body.dataset.status = kind;
  $("wake").hidden = kind !== "stopped";
}

function watch() {
  const socket = connect("watch");
  let revision;
  socket.onmessage = async ({ data }) => {
    const { state, frames = [], error } = JSON.parse(data);
    if (error) {
      revision = undefined;
      showStatus(error, "lost");
    }
    for (const frame of frames) emit("frame", frame);
    if (!state) return;
    const kind = !state.link_up ? "lost" : state.awake ? "live" : "stopped";
    const doing = state.calibrating ? `Calibrating ${state.calibrating}` : "Live";
    showStatus(state.reason ? `Not moving: ${state.reason.replace(/; run: .*/, "")}` : doing, kind);
    $("board").textContent = `Drawn from the pulses that ${state.board} reports`;
    emit("state", state);
    if (revision !== state.rig_revision) {
      revision = state.rig_revision;
      emit("rig", await get("rig"));
    }
  };
  socket.onclose = () => {
    showStatus("No connection", "lost");
    setTimeout(watch, 1000);
  };
}

const panels = new Map();

async function load(name, root) {
  const [response, module] = await Promise.all([fetch(`/panels/${name}/panel.html`), import(`/panels/${name}/panel.js`)]);
  root.innerHTML = await response.text(); // the package's own file
  root.inert = true; // a click before the panel has its data would be lost, or send nonsense
  await module.mount(root);
  root.inert = false;
}

async function openTab() {
  const wanted = panels.has(location.hash.slice(1)) ? location.hash.slice(1) : panels.keys().next().value;
  for (const [name, { link, root }] of panels) {
    root.hidden = name !== wanted;
    link.ariaCurrent = name === wanted ? "page" : null;
  }
  const panel = panels.get(wanted);
  emit("tab", wanted);
  await (panel.loaded ??= load(wanted, panel.root));
}

showFace();
watch();
for (const [name, title] of Object.entries(await get("panels"))) {
  const panel = { link: el("a", { href: `#${name}` }, title), root: el("section", { id: `panel-${name}` }) };
  panels.set(name, panel);
  $("tabs").append(panel.link);
  $("work").append(panel.root);
}
addEventListener("hashchange", openTab);
openTab();
