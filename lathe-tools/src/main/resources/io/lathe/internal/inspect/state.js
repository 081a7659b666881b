// What the page shows, and what follows from that. Names reach the page through text() alone.
const page = JSON.parse(document.getElementById("data").textContent);

const state = {
  stage: page.stages[0],
  level: null,
  measure: null,
  chosen: null, // a box of the level
  found: new Set(), // indices of the stage's units
};

const KINDS = new Map([
  ["product", { label: "convolution, product", colour: "#b9d4f7" }],
  ["norm", { label: "normalization, reduction", colour: "#bfe6cd" }],
  ["other", { label: "element-wise, other", colour: "#f8dfb0" }],
  ["movement", { label: "shape, data movement", colour: "#e4e7eb" }],
  ["module", { label: "module", colour: "#ddd2f2" }],
  ["port", { label: "input, output", colour: "#ffffff" }],
]);
const UNMEASURED = "#e4e7eb";

const compact = (value) => d3.format(".3~s")(value).replace(/([kMGTPE])$/, " $1");
const whole = d3.format(",");

const MEASURES = {
  time: { combine: d3.sum, text: (ms) => (ms >= 1 ? `${ms.toFixed(2)} ms` : `${(ms * 1000).toFixed(1)} µs`) },
  count: { combine: d3.sum, text: compact },
  error: { combine: d3.max, text: (e) => (e > 1e300 ? "not finite" : e === 0 ? "0" : e.toExponential(1)) },
};

for (const stage of page.stages) {
  stage.units.forEach((unit, index) => Object.assign(unit, { index, stage, into: [] }));
  for (const level of stage.levels) {
    level.boxOf = [];
    for (const box of level.boxes) {
      box.members.forEach((member) => (level.boxOf[member] = box));
      Object.assign(box, { units: box.members.map((member) => stage.units[member]), above: [], below: [] });
    }
    for (const edge of level.edges) {
      Object.assign(edge, { source: level.boxes[edge.from], target: level.boxes[edge.to] });
      edge.source.below.push(edge.target);
      edge.target.above.push(edge.source);
    }
  }
}
for (const [before, after] of d3.pairs(page.stages)) {
  for (const unit of after.units) {
    unit.from = unit.origins.map((index) => before.units[index]);
    unit.from.forEach((origin) => origin.into.push(unit));
  }
}

/** The figure of some units together, or undefined if none of them has one. */
function figure(units, measure = state.measure) {
  const values = units.map((unit) => unit.figures[page.measures.indexOf(measure)]).filter((v) => v != null);
  return values.length ? MEASURES[measure.kind].combine(values) : undefined;
}

function figureText(units, measure = state.measure) {
  const value = measure ? figure(units, measure) : undefined;
  return value === undefined ? "" : MEASURES[measure.kind].text(value);
}

/** Colours the boxes of the level. Errors span many powers of ten, so their scale is logarithmic. */
function palette() {
  if (!state.measure) return { of: (box) => KINDS.get(box.kind).colour };
  const values = state.level.boxes.map((box) => figure(box.units)).filter((v) => v > 0 && v < 1e300);
  const top = d3.max(values) ?? 1;
  const position =
    state.measure.kind === "error"
      ? d3.scaleLog([Math.min(d3.min(values) ?? top, top / 10), top], [0, 1]).clamp(true)
      : d3.scaleLinear([0, top], [0, 1]);
  const share = (box) => {
    const value = figure(box.units);
    return value === undefined ? undefined : value > 0 ? position(value) : 0;
  };
  const of = (box) => (share(box) === undefined ? UNMEASURED : d3.interpolateYlOrRd(share(box)));
  return { of, share, ends: values.length ? position.domain() : null };
}

function matches(unit, words) {
  unit.text ??= [unit.name, unit.op, unit.module, unit.runs, ...unit.nodes.flatMap((node) => [node.name, node.op])]
    .concat([...unit.inputs, ...unit.outputs].map((value) => value.name))
    .join("\n")
    .toLowerCase();
  return words.every((word) => unit.text.includes(word));
}
