import { el, get, on, post } from "/static/studio.js";

export function mount(root) {
  const $ = (name) => root.querySelector(`#taste-${name}`);
  let round;

  function draw(next) {
    round = next;
    const { ratings, waiting, population, outcome } = round;
    Object.assign($("outcome"), { textContent: outcome ? `Saved. ${outcome}` : "", hidden: !outcome });
    $("begin").textContent = ratings ? "Start again" : "Begin a round";
    $("begin").className = ratings ? "" : "primary";
    $("round").hidden = !ratings;
    if (!ratings) return;
    $("place").textContent =
      waiting === null ? "All rated" : `Generation ${Math.floor(waiting / population) + 1}, number ${(waiting % population) + 1}`;
    $("show").hidden = $("scale").hidden = waiting === null;
    if (!$("scale").children.length) {
      $("scale").append(...round.scale.map((rating) => el("button", { onclick: () => rate(rating) }, String(rating))));
    }
    $("tired").disabled = ratings.length < round.min_ratings;
    Object.assign($("progress"), { max: round.max_ratings, value: ratings.length });
    $("count").textContent = `${ratings.length} rated, of ${round.max_ratings} at most`;
  }

  const refresh = async () => draw(await get("taste/round"));
  const show = () => post("taste/show", { place: round.waiting });

  async function change(path, body) {
    try {
      draw(await post(`taste/${path}`, body));
    } catch (error) {
      await refresh(); // the terminal may have moved the round on
      throw error;
    }
  }

  async function rate(rating) {
    await change("rate", { place: round.waiting, rating });
    await (round.waiting === null ? change("finish") : show());
  }

  $("begin").onclick = async () => {
    if (round?.ratings?.length && !confirm("Put this round aside and start again?")) return;
    await change("begin");
    await show();
  };
  $("show").onclick = show;
  $("tired").onclick = () => change("finish");
  on("tab", (name) => name === "taste" && refresh());
}
