import { get } from "/static/studio.js";
import { mountGauges } from "./gauges.js";
import { mountSound } from "./sound.js";

export async function mount(root) {
  const facts = await get("live/facts");
  mountSound(root, facts.max_upload_bytes);
  mountGauges(root, facts.emotions);
}
