// Files and the microphone.

import { connect, latest, notify, on, post } from "/static/studio.js";

const DELAY_S = 0.4; // between the robot's taking a file and its first sound, for the page to get ready
const DRIFT_S = 0.06;
const RECENT_FRAMES = 25;
const BACKLOG_BYTES = 32768;

let context;
let playing; // the file whose sound this page plays
let listening; // ends the microphone
// For each recent frame, the audio clock at its arrival less the time that it depicts. The least is the true one.
let offsets = [];

function audio() {
  context ??= new AudioContext();
  context.resume();
  return context;
}

function hush() {
  playing?.node?.stop();
  playing = undefined;
}

/** Keep the sound at the moment that the twin shows. The robot's clock leads, since it cannot wait for a page. */
function follow(frame) {
  if (!playing) return;
  offsets = [...offsets.slice(1 - RECENT_FRAMES), context.currentTime - frame.time_s];
  const saying = latest.state?.saying;
  if (saying?.label !== playing.label || saying.started_s === playing.earlier_s) return;
  const start_s = saying.started_s + DELAY_S + Math.min(...offsets) - (context.outputLatency || 0);
  if (Math.abs(start_s - playing.start_s) < DRIFT_S) return;
  playing.node?.stop();
  playing.node = new AudioBufferSourceNode(context, { buffer: playing.buffer });
  playing.node.connect(context.destination);
  playing.start_s = start_s;
  playing.node.start(Math.max(start_s, 0), Math.max(context.currentTime - start_s, 0));
}

async function perform(file, isHeardHere) {
  const label = file.name.slice(0, 200);
  const send = (route, options) => post(`${route}?${new URLSearchParams({ label, ...options })}`, file);
  listening?.();
  hush();
  if (/\.csv$/i.test(file.name)) return send("play");
  if (!isHeardHere) return send("say");
  const buffer = await audio().decodeAudioData(await file.arrayBuffer()).catch(() => null);
  hush();
  const mine = (playing = buffer && { label, buffer, earlier_s: latest.state?.saying?.started_s });
  if (!buffer) notify(`This browser cannot play ${label}, so the face moves without sound.`, true);
  offsets = [];
  let finished = false;
  try {
    ({ finished } = await send("say", { aloud: false, delay_s: DELAY_S }));
  } finally {
    if (playing === mine && !finished) hush();
    if (playing === mine) playing = undefined;
  }
}

async function listen(button) {
  if (!navigator.mediaDevices) throw new Error("Browsers give the microphone only to localhost or HTTPS pages: see --tls.");
  const { audioWorklet, sampleRate } = audio();
  await audioWorklet.addModule("/panels/live/capture.js");
  const media = await navigator.mediaDevices.getUserMedia({ audio: true });
  const source = context.createMediaStreamSource(media);
  const capture = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
  const socket = connect(`stream?live=true&label=the+microphone&rate_hz=${sampleRate}`);
  capture.port.onmessage = ({ data }) => {
    if (socket.readyState === WebSocket.OPEN && socket.bufferedAmount < BACKLOG_BYTES) socket.send(data);
  };
  socket.onmessage = ({ data }) => JSON.parse(data).error && notify(JSON.parse(data).error, true);
  source.connect(capture);
  listening?.();
  button.ariaPressed = true;
  listening = socket.onclose = () => {
    listening = socket.onclose = null;
    button.ariaPressed = false;
    media.getTracks().forEach((track) => track.stop());
    source.disconnect();
    socket.close();
  };
}

export function mountSound(root, maxBytes) {
  const $ = (id) => root.querySelector(`#${id}`);
  const limit = `${maxBytes / 1024 ** 2} MiB`;

  async function take(file) {
    if (file?.size > maxBytes) throw new Error(`${file.name}: larger than the limit of ${limit}`);
    if (file) await perform(file, $("heard-on").value === "page");
  }

  function interrupt() {
    listening?.();
    hush();
    return post("interrupt");
  }

  $("sample").onclick = async () => {
    audio(); // Safari starts sound only within the click itself
    await take(new File([await (await fetch("/api/live/sample")).blob()], "the sample"));
  };
  $("choose").onclick = () => audio() && $("file").click();
  $("file").onchange = ({ target }) => {
    take(target.files[0]);
    target.value = "";
  };
  $("microphone").onclick = () => (listening ? listening() : listen($("microphone")));
  $("hush").onclick = interrupt;
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dropping", name === "dragover");
      if (name === "drop" && !root.hidden) take(event.dataTransfer.files[0]);
    });
  }
  on("stop", interrupt);
  on("frame", follow);
  on("state", ({ saying }) => {
    const idle = `Or drop a sound file or a track CSV here, up to ${limit}.`;
    $("saying").textContent = saying ? `Following ${saying.label || "a caller's sound"}` : idle;
  });
}
