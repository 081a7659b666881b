// What the user can do.
const search = d3.select("#search");
const levels = d3.select("#level");
const FEW_NODES = 100;
const FEW_MODULES = 40;

function choose(box) {
  state.chosen = box;
  draw();
  showPanel();
}

function markFound(units) {
  if (units.length && units[0].stage !== state.stage) show(units[0].stage, units[0].stage.levels.at(-1));
  state.found = new Set(units.map((unit) => unit.index));
  drawStrip();
}

function find() {
  const words = search.property("value").toLowerCase().split(/\s+/).filter((word) => word);
  const units = words.length ? state.stage.units.filter((unit) => matches(unit, words)) : [];
  state.found = new Set(units.map((unit) => unit.index));
}

function show(stage, level) {
  const changed = stage !== state.stage;
  Object.assign(state, { stage, level, chosen: null });
  if (changed) find();
  d3.selectAll("#stages button").attr("aria-pressed", (each) => each === stage);
  levels.selectAll("option").data(stage.levels).join("option").text((each) => each.title);
  levels.property("selectedIndex", stage.levels.indexOf(level)).property("disabled", stage.levels.length === 1);
  redraw();
  showPanel();
}

/** Goes to a unit of any graph, at the finest detail. */
function reveal(unit) {
  const level = unit.stage.levels.at(-1);
  if (level !== state.level) show(unit.stage, level);
  choose(level.boxOf[unit.index]);
  centre(state.chosen);
}

/** Goes to the first level of detail that divides a module, and marks its parts. */
function unfold(box) {
  if (box.kind !== "module") return;
  const finer = state.stage.levels.slice(state.stage.levels.indexOf(state.level) + 1);
  const level = finer.find((each) => each.boxOf[box.members[0]].members.length < box.members.length);
  search.property("value", "");
  state.found = new Set(box.members);
  show(state.stage, level);
  const parts = box.members.map((member) => level.boxOf[member]);
  const [top, bottom] = d3.extent(parts, (part) => part.y + part.height / 2);
  const scale = Math.max(transform().k, 0.75);
  lookAt(d3.mean(parts, (part) => part.x + part.width / 2), Math.min((top + bottom) / 2, top + (0.4 * viewport().height) / scale), scale);
}

/** Changes the graph or its detail, and keeps the place: the chosen box, or the one in the middle. */
function switchTo(stage, level) {
  const { height } = viewport();
  const chosen = state.chosen;
  const atTop = transform().invertY(0) <= 0;
  const middle = transform().invertY(height / 2);
  const steps = page.stages.indexOf(stage) - page.stages.indexOf(state.stage);
  const follow = (box) =>
    d3.range(Math.abs(steps)).reduce((units) => units.flatMap((unit) => (steps > 0 ? unit.into : unit.from)), box.units)[0];
  const unit = chosen && follow(chosen);
  const place = unit ?? d3.sort(state.level.boxes, (box) => Math.abs(box.y - middle)).map(follow).find((each) => each);
  show(stage, level);
  if (unit) choose(level.boxOf[unit.index]);
  if (unit || (place && !atTop && fitScale() <= 0.6)) centre(level.boxOf[place.index]);
  else start();
}

function overview({ units, levels }) {
  if (units.length <= FEW_NODES) return levels.at(-1);
  return levels.findLast((level) => level.boxes.length <= FEW_MODULES) ?? levels[0];
}

d3.select("#stages").selectAll("button").data(page.stages).join("button")
  .text((stage) => `${stage.title} (${whole(stage.size)})`)
  .on("click", (_, stage) => {
    const finest = state.level === state.stage.levels.at(-1);
    switchTo(stage, finest ? stage.levels.at(-1) : overview(stage));
  });
levels.on("change", () => switchTo(state.stage, state.stage.levels[levels.property("selectedIndex")]));

const colourings = [null, ...page.measures];
state.measure = page.measures.find((measure) => measure.kind !== "count") ?? null;
d3.select("#colour")
  .call((select) => select.selectAll("option").data(colourings).join("option").text((each) => each?.title ?? "Operator"))
  .property("selectedIndex", colourings.indexOf(state.measure))
  .on("change", (event) => {
    state.measure = colourings[event.target.selectedIndex];
    redraw();
    showPanel();
  });

search.on("input", () => (find(), drawStrip(), choose(null))).on("keydown", (event) => {
  if (event.key !== "Enter" || !state.found.size) return;
  const found = [...state.found];
  const at = found.indexOf(state.chosen?.members[0]);
  const next = event.shiftKey ? Math.max(at, 0) - 1 : (at + 1) % found.length;
  reveal(state.stage.units[found.at(next)]);
});

function clear() {
  find();
  drawStrip();
  choose(null);
}

function neighbour(key) {
  const box = state.chosen;
  if (!box) return d3.least(state.level.boxes, (each) => Math.abs(each.y - transform().invertY(viewport().height / 2)));
  const near = (all) => d3.least(all, (each) => Math.hypot(each.x - box.x, each.y - box.y));
  const beside = (side) => state.level.boxes.filter((each) => Math.abs(each.y - box.y) < box.height && side * (each.x - box.x) > 0);
  return near({ ArrowUp: box.above, ArrowDown: box.below, ArrowLeft: beside(-1), ArrowRight: beside(1) }[key]);
}

canvas.on("click", clear).on("keydown", (event) => {
  if (event.key === "Enter" && state.chosen) unfold(state.chosen);
  const next = event.key.startsWith("Arrow") && neighbour(event.key);
  if (next) (choose(next), centre(next));
});
d3.select("body").on("keydown", (event) => {
  if (event.key === "Escape") (search.property("value", ""), clear());
  if (event.key === "/" && event.target !== search.node()) (event.preventDefault(), search.node().select());
});
d3.select("#closer").on("click", () => canvas.call(zoom.scaleBy, 1.4));
d3.select("#farther").on("click", () => canvas.call(zoom.scaleBy, 1 / 1.4));
d3.select("#fit").on("click", fit);
d3.select(window).on("resize", redraw);

show(state.stage, overview(state.stage));
start();
