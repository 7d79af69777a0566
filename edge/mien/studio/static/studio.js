// What the page shares with its panels.

const events = new EventTarget();
let noticeTimer;

/** The newest "state", "rig" and "frame", each absent until its first event. */
export const latest = {};

/**
 * Call `listener(value)` at each event, and now if there has been one:
 * "frame" (50 a second) and "state" (10 a second) as in docs/api.md, "rig" when the rig changes,
 * "tab" with the name of the panel that has come into view, and "stop" when the stop button is pressed.
 */
export function on(name, listener) {
  events.addEventListener(name, (event) => listener(event.detail));
  if (latest[name] !== undefined) listener(latest[name]);
}

export function emit(name, value) {
  latest[name] = value;
  events.dispatchEvent(new CustomEvent(name, { detail: value }));
}

/** Make an element. Strings among the children stay text. */
export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Show one line for a while. An error that nothing catches is shown this way too. */
export function notify(text, isError = false) {
  const notice = Object.assign(document.getElementById("notice"), { textContent: text, hidden: false });
  notice.classList.toggle("bad", isError);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), 8000);
}

async function ask(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("The studio does not answer.");
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** Return the JSON at /api/`path`, or throw the server's one line. */
export const get = (path) => ask(path);

/** As `get`, sending a file as it is or anything else as JSON. */
export function post(path, body = {}) {
  if (body instanceof Blob) return ask(path, { method: "POST", body });
  return ask(path, { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });
}

/** Open a WebSocket to /api/`path`. */
export function connect(path) {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/${path}`);
  socket.binaryType = "arraybuffer";
  return socket;
}

/** Return a canvas's context, with as many pixels as it covers on the screen, and (1, 1) at its bottom right. */
export function unitContext(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.setTransform(width, 0, 0, height, 0, 0);
  context.clearRect(0, 0, 1, 1);
  return context;
}
