import { el, get, latest, notify, on, post } from "/static/studio.js";

/** Return a function that runs `send` with one request in flight at most, so that a drag never queues up. */
function coalesced(send) {
  let [isBusy, isDue] = [false, false];
  return async () => {
    isDue = true;
    if (isBusy) return;
    isBusy = true;
    try {
      while (isDue) {
        isDue = false;
        await send();
      }
    } finally {
      isBusy = false;
    }
  };
}

export async function mount(root) {
  const $ = (id) => root.querySelector(`#${id}`);
  let servos = [];
  let jog_us;
  let posed_us = {};
  let isHolding = false;
  const chosen = () => servos[$("servo").selectedIndex];

  /** Return the range in which a servo may move now. */
  function clear(servo) {
    const near_us = latest.state?.narrowed.includes(servo.name) && !servo.calibrated ? servo.narrow_us : Infinity;
    return { min: Math.max(servo.min_us, servo.rest_us - near_us), max: Math.min(servo.max_us, servo.rest_us + near_us) };
  }

  function showServo() {
    const servo = chosen();
    const { min, max } = clear(servo);
    jog_us ??= servo.rest_us;
    Object.assign($("jog"), { min: Math.min(min, jog_us), max: Math.max(max, jog_us), value: jog_us });
    for (const button of $("marks").children) button.lastElementChild.textContent = `now ${servo[button.value]} µs`;
    const ends = Object.entries({ "Longer pulses": servo.at_max, "Shorter pulses": servo.at_min }).filter(([, does]) => Object.keys(does).length);
    const says = ends.map(([way, does]) => `${way}: ${Object.keys(does).join(", ")}.`);
    $("does").textContent = [...says, servo.calibrated ? "" : "Its ends have not been found on a real head."].join(" ");
  }

  const sendJog = coalesced(async () => {
    const asked_us = jog_us;
    isHolding = true;
    const { pulse_us } = await post("calibrate/jog", { servo: chosen().name, pulse_us: asked_us });
    if (jog_us !== asked_us) return;
    const { min, max } = clear(chosen());
    // The robot gives new ground a step at a time. Where it is known to be clear, keep asking.
    if (pulse_us !== asked_us && min <= asked_us && asked_us <= max && latest.state.awake) {
      return setTimeout(() => jog_us === asked_us && isHolding && sendJog(), 40);
    }
    jog_us = pulse_us;
    showServo();
  });

  const sendPose = coalesced(() => {
    isHolding = true;
    return post("calibrate/hold", { pulses_us: posed_us });
  });

  function slider(servo) {
    const input = el("input", { type: "range", ...clear(servo), value: posed_us[servo.name] ?? servo.rest_us });
    input.oninput = () => {
      posed_us = { ...posed_us, [servo.name]: input.valueAsNumber };
      return sendPose();
    };
    return el("label", {}, servo.name, input);
  }

  function offer(select, names) {
    const before = select.value;
    select.replaceChildren(...names.map((name) => new Option(name, name, false, name === before)));
  }

  async function refresh() {
    const { rig, changed, blendshapes, narrow_us } = await get("calibrate/draft");
    servos = rig.servos.map((servo) => ({ ...servo, narrow_us }));
    offer($("servo"), servos.map((servo) => servo.name));
    offer($("blendshape"), blendshapes);
    $("sliders").replaceChildren(...servos.map(slider));
    $("unsaved").textContent = changed.length ? `Not saved: ${changed.join(", ")}` : `${rig.name}: no changes`;
    $("save").disabled = $("discard").disabled = !changed.length;
    showServo();
  }

  /** Send a request that gives the head back to the face. */
  async function letGo(route, body) {
    jog_us = undefined;
    const answer = await post(`calibrate/${route}`, body).finally(showServo);
    [isHolding, jog_us, posed_us] = [false, undefined, {}];
    await refresh();
    return answer;
  }

  $("servo").onchange = () => {
    jog_us = undefined;
    showServo();
  };
  $("jog").oninput = () => {
    jog_us = $("jog").valueAsNumber;
    return sendJog();
  };
  for (const button of $("steps").children) {
    button.onclick = () => {
      jog_us += Number(button.value);
      return sendJog();
    };
  }
  for (const button of $("marks").children) {
    button.onclick = () => post("calibrate/mark", { servo: chosen().name, key: button.value }).then(refresh);
  }
  $("reverse").onclick = () => letGo("reverse", { servo: chosen().name });
  $("try").onclick = () => letGo("try");
  $("discard").onclick = () => letGo("discard");
  $("save").onclick = async () => notify(`Saved ${(await letGo("save")).path}`);
  $("preview").onclick = async () => {
    await letGo("try");
    await post("pose", { weights: { [$("blendshape").value]: $("weight").valueAsNumber }, seconds: 4 });
  };
  $("teach").onclick = async () => {
    const lesson = { blendshape: $("blendshape").value, weight: $("weight").valueAsNumber, pulses_us: posed_us };
    const played = Object.entries((await letGo("teach", lesson)).pulses_us);
    const pulses = played.map(([name, pulse_us]) => `${name} ${pulse_us} µs (posed ${lesson.pulses_us[name]})`);
    $("taught").textContent = `${lesson.blendshape} at ${lesson.weight} now gives ${pulses.join(", ")}.`;
  };

  await refresh();
  on("frame", ({ pulses_us }) => {
    const pulse_us = pulses_us[$("servo").selectedIndex];
    if (!root.hidden) $("pulse").value = pulse_us ? `${pulse_us} µs` : "off";
  });
  on("rig", () => isHolding || refresh());
  on("tab", () => root.hidden && isHolding && letGo("try"));
  on("stop", () => isHolding && letGo("try")); // or Wake would drive the servo back into whatever made them stop it
  addEventListener("pagehide", () => isHolding && navigator.sendBeacon("/api/calibrate/try"));
}
