// The waveform, the emotions, the servo bars and the link's health.

import { el, on, post, unitContext } from "/static/studio.js";

const KEPT_FRAMES = 300;
const MOOD_S = 60;
const COLOURS = ["#aab6c4", "#6fd6b4", "#f5cf58", "#7aa7f5", "#f57a70", "#c79bf2", "#a9cf5a", "#f5a25d"];

function drawWave(canvas, frames) {
  const context = unitContext(canvas);
  frames.forEach(({ peak, speech }, k) => {
    const height = Math.max(Math.sqrt(Math.min(peak, 1)), 0.03);
    context.fillStyle = speech > 0.5 ? "#3cbbe0" : "#5b6b7e";
    context.fillRect(1 - (frames.length - k) / KEPT_FRAMES, (1 - height) / 2, 0.7 / KEPT_FRAMES, height);
  });
}

function drawMood(canvas, emotions, moods) {
  const context = unitContext(canvas);
  emotions.forEach((name, k) => {
    context.beginPath();
    for (const { at_s, mood } of moods) context.lineTo(1 - (moods.at(-1).at_s - at_s) / MOOD_S, 0.97 - 0.94 * mood[name]);
    context.save();
    context.resetTransform(); // so that the line has one width
    Object.assign(context, { strokeStyle: COLOURS[k], lineWidth: 2 * devicePixelRatio }).stroke();
    context.restore();
  });
}

function servoBar(name, { min_us, rest_us, max_us }) {
  const [output, bar] = [el("output"), el("i")];
  const label = el("span", { className: "name", title: name }, name);
  const range = el("span", { className: "range" }, bar);
  const element = el("div", { className: "servo" }, label, output, el("span", {}, min_us), range, el("span", {}, max_us));
  output.ariaLive = "off";
  const percent = (span_us) => `${(100 * span_us) / (max_us - min_us || 1)}%`;
  let shown_us;
  function show(pulse_us) {
    if (pulse_us === shown_us) return;
    shown_us = pulse_us;
    output.value = pulse_us || "off";
    bar.hidden = !pulse_us;
    bar.style.left = percent(Math.min(pulse_us, rest_us) - min_us);
    bar.style.width = percent(Math.abs(pulse_us - rest_us));
    element.classList.toggle("at-limit", pulse_us !== rest_us && (pulse_us <= min_us || pulse_us >= max_us));
  }
  return { element, show };
}

function health(state, frames) {
  const latencies = frames.map((frame) => frame.latency_ms).sort((a, b) => a - b);
  const at = (share) => latencies[Math.floor(share * (latencies.length - 1))]?.toFixed(0) ?? "–";
  return {
    "Sound to pulse": `${at(0.5)} ms, p99 ${at(0.99)} ms`,
    Link: state.link_up ? `up, ${state.frames_lost} frames lost` : "down",
    Board: state.board_state,
    ...(state.voltage_v !== null && { "Servo supply": `${state.voltage_v.toFixed(2)} V` }),
    ...(state.narrowed.length && { "Not calibrated": `${state.narrowed.length} servos` }),
    ...(state.reason && { "Why it is still": state.reason }),
  };
}

export function mountGauges(root, emotions) {
  const $ = (id) => root.querySelector(`#${id}`);
  const [frames, moods] = [[], []];
  let servos = [];
  let isDue = false;

  const heardBars = emotions.map((emotion, k) => {
    const button = el("button", { onclick: () => post("feel", { emotion }) }, emotion, el("i"));
    button.style.setProperty("--colour", COLOURS[k]);
    $("emotions").append(button);
    return button.lastChild;
  });

  function drawFrames() {
    isDue = false;
    const { pulses_us, heard, speech } = frames.at(-1);
    drawWave($("wave"), frames);
    servos.forEach((servo, k) => servo.show(pulses_us[k]));
    emotions.forEach((name, k) => (heardBars[k].style.transform = `scaleX(${heard[name] * speech})`));
  }

  on("rig", (rig) => {
    servos = rig.servos.map((servo) => servoBar(servo.name, servo));
    $("servos").replaceChildren(...servos.map((servo) => servo.element));
  });
  on("frame", (frame) => {
    if (frames.push(frame) > KEPT_FRAMES) frames.shift();
    if (isDue || root.hidden) return;
    isDue = true;
    requestAnimationFrame(drawFrames);
  });
  on("state", (state) => {
    moods.push({ at_s: performance.now() / 1000, mood: state.mood });
    while (moods.at(-1).at_s - moods[0].at_s > MOOD_S) moods.shift();
    if (root.hidden || document.hidden) return;
    drawMood($("mood"), emotions, moods);
    const facts = Object.entries(health(state, frames));
    $("health").replaceChildren(...facts.map(([name, text]) => el("div", {}, el("dt", {}, name), el("dd", {}, text))));
  });
}
