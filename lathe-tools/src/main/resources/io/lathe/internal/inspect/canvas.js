// Draws the part of the graph that is in view, so that the size of the model costs little.
const canvas = d3.select("#canvas");
const zoom = d3.zoom().filter((event) => (event.type === "wheel" ? event.ctrlKey || event.metaKey : !event.button));
const READABLE = 0.3;
const MARGIN = 40;
const ruler = document.createElement("canvas").getContext("2d");
let colours;

const viewport = () => canvas.node().getBoundingClientRect();
const transform = () => d3.zoomTransform(canvas.node());

function fitScale() {
  const { width, height } = viewport();
  return Math.min(1, (width - 2 * MARGIN) / state.level.width, (height - 2 * MARGIN) / state.level.height);
}

function lookAt(x, y, scale) {
  const { width, height } = viewport();
  canvas.call(zoom.transform, d3.zoomIdentity.translate(width / 2, height / 2).scale(scale).translate(-x, -y));
}

function centre(box) {
  lookAt(box.x + box.width / 2, box.y + box.height / 2, Math.max(transform().k, 0.9));
}

function fit() {
  lookAt(state.level.width / 2, state.level.height / 2, Math.max(fitScale(), zoom.scaleExtent()[0]));
}

/** Shows all of the graph if it can be read at that size, and otherwise its top. */
function start() {
  if (fitScale() > 0.6) return fit();
  const { width, height } = viewport();
  const scale = Math.max(0.75, Math.min(1, width / state.level.width));
  const first = d3.least(state.level.boxes, (box) => box.y);
  const x = state.level.width * scale <= width ? state.level.width / 2 : first.x + first.width / 2;
  lookAt(x, (height / 2 - MARGIN) / scale, scale);
}

/** Cuts text to a width. Names differ at their ends, so those lose their start. */
function clip(text, width, font, keepEnd) {
  ruler.font = `${font} system-ui, sans-serif`;
  if (ruler.measureText(text).width <= width) return text;
  const letters = keepEnd ? [...text].slice(-80) : [...text].slice(0, 80);
  const shown = () => (keepEnd ? `…${letters.join("").replace(/^\./, "")}` : `${letters.join("")}…`);
  while (letters.length && ruler.measureText(shown()).width > width) letters[keepEnd ? "shift" : "pop"]();
  return shown();
}

function label(group, box) {
  const line = (y, left, right, font, keepEnd) => {
    const tail = clip(right, box.width * 0.45, "11px");
    const room = box.width - 24 - ruler.measureText(tail).width;
    group.append("text").attr("class", "right").attr("x", box.width - 8).attr("y", y).text(tail);
    return group.append("text").attr("x", 8).attr("y", y).text(clip(left, room, font, keepEnd));
  };
  line(17, box.title, figureText(box.units), "600 13px", box.kind === "module").classed("title", true);
  line(33, box.subtitle, box.shape, "11px", true);
}

function drawBox(box) {
  const group = d3.select(this).attr("transform", `translate(${box.x},${box.y})`);
  const fill = colours.of(box);
  const rectangle = (name) =>
    group.append("rect").attr("class", name).attr("width", box.width).attr("height", box.height)
      .attr("rx", box.kind === "port" ? 12 : 4);
  if (box.kind === "module") rectangle("behind").attr("x", 4).attr("y", 4);
  rectangle("face").attr("fill", fill);
  group.attr("color", d3.lab(fill).l > 55 ? "#1c2128" : "#fff");
  group.append("title").text(`${box.title}\n${box.subtitle}`);
}

function route(edge) {
  if (edge.points.length) return `M${edge.points.join(" ")}`;
  const { source, target } = edge;
  const [x0, y0] = [source.x + source.width, source.y + source.height / 2];
  const [x1, y1] = [target.x + target.width, target.y + target.height / 2];
  const bow = Math.max(x0, x1) + 40 + 2 * Math.sqrt(Math.abs(y1 - y0));
  return `M${x0} ${y0}C${bow} ${y0} ${bow} ${y1} ${x1} ${y1}`;
}

function draw() {
  const view = transform();
  const { height } = viewport();
  const [top, bottom] = [view.invertY(0) - 60, view.invertY(height) + 60];
  const inView = (a, b = a) => Math.max(a.y, b.y) >= top && Math.min(a.y, b.y) <= bottom;
  const touches = (edge) => edge.source === state.chosen || edge.target === state.chosen;
  d3.select("#scene").attr("transform", view).classed("distant", view.k < READABLE).classed("searching", state.found.size > 0);
  d3.select("#edges").selectAll("path")
    .data(state.level.edges.filter((edge) => inView(edge.source, edge.target)), (edge) => `${edge.from} ${edge.to}`)
    .join((enter) => enter.append("path").attr("d", route).classed("far", (edge) => !edge.points.length))
    .classed("chosen", touches).filter(touches).raise();
  const boxes = d3.select("#boxes").selectAll(".box")
    .data(state.level.boxes.filter((box) => inView(box)), (box) => box.members[0])
    .join((enter) =>
      enter.append("g").attr("class", "box").classed("minor", (box) => box.units.every((unit) => unit.free)).each(drawBox)
        .on("click", (event, box) => (event.stopPropagation(), choose(box)))
        .on("dblclick", (_, box) => unfold(box)))
    .classed("chosen", (box) => box === state.chosen)
    .classed("found", isFound);
  if (view.k >= READABLE) boxes.filter(":not(:has(text))").each(function (box) { label(d3.select(this), box); });
  const share = d3.scaleLinear([0, state.level.height], [0, 100]).clamp(true);
  d3.select("#window").style("top", `${share(view.invertY(0))}%`).style("bottom", `${100 - share(view.invertY(height))}%`);
}

const isFound = (box) => box.members.some((member) => state.found.has(member));

/** A network is far taller than wide, so its map is a strip: a bar for each box, as long as its figure. */
function drawStrip() {
  const strip = document.querySelector("#strip canvas");
  const { width, height } = strip.getBoundingClientRect();
  Object.assign(strip, { width, height });
  const pen = strip.getContext("2d");
  const scale = height / state.level.height;
  const length = (box) => (colours.share ? (colours.share(box) ?? 0) : 1);
  const bar = (box, x, across) => pen.fillRect(x, box.y * scale, across, Math.max(box.height * scale, 1.5));
  for (const box of d3.sort(state.level.boxes, length)) {
    pen.fillStyle = colours.of(box);
    bar(box, 0, 4 + (width - 12) * length(box));
  }
  pen.fillStyle = getComputedStyle(document.body).getPropertyValue("--link");
  state.level.boxes.filter(isFound).forEach((box) => bar(box, width - 7, 7));
}

function drawLegend() {
  const legend = d3.select("#legend").text("");
  const key = (colour, text) => {
    const row = legend.append("div");
    row.append("i").style("background", colour).style("outline", "1px solid var(--rule)");
    row.append("span").text(text);
  };
  if (!state.measure) {
    for (const [kind, { label, colour }] of KINDS) if (state.level.boxes.some((box) => box.kind === kind)) key(colour, label);
    return;
  }
  legend.append("div").text(state.measure.title);
  if (colours.ends) {
    legend.append("div").attr("class", "ramp")
      .style("background", `linear-gradient(to right, ${d3.quantize(d3.interpolateYlOrRd, 9)})`);
    legend.append("div").attr("class", "ends").selectAll("span").data(colours.ends).join("span")
      .text((value) => MEASURES[state.measure.kind].text(value));
  }
  key(UNMEASURED, "no figure");
}

/** Starts afresh, after a change of graph, detail or colour. */
function redraw() {
  colours = palette();
  // Farther out, a huge graph would put more in view than a browser can move smoothly.
  zoom.scaleExtent([Math.min(0.2, Math.max(fitScale(), (fitScale() * state.level.boxes.length) / 3000)), 3]);
  d3.selectAll("#edges, #boxes").text("");
  drawLegend();
  drawStrip();
  draw();
}

canvas.call(zoom.on("zoom", draw)).on("dblclick.zoom", null);
zoom.wheelDelta((event) => -Math.max(-30, Math.min(30, event.deltaY * (event.deltaMode ? 20 : 1))) / 80);
canvas.on("wheel.pan", (event) => {
  if (event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const step = -(event.deltaMode ? 20 : 1) / transform().k;
  canvas.call(zoom.translateBy, event.deltaX * step, event.deltaY * step);
}, { passive: false });

d3.select("#strip").call(d3.drag().container(function () { return this; }).on("start drag", (event) => {
  const y = Math.max(0, Math.min(1, event.y / viewport().height)) * state.level.height;
  const nearest = d3.least(state.level.boxes, (box) => Math.abs(box.y - y));
  const fits = state.level.width * transform().k <= viewport().width;
  lookAt(fits ? state.level.width / 2 : nearest.x + nearest.width / 2, y, transform().k);
}));
