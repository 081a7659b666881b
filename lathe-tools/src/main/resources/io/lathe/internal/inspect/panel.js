// The side panel: the summary, what a search found, or the chosen box.
const panel = d3.select("#panel");
const LISTED = 40;
const HEAVIEST = 10;

/** A cell is text, or a link: { text, go }. A long table shows its rest on request. */
function table(heading, rows, style = "") {
  if (!rows.length) return;
  if (heading) panel.append("h3").text(heading);
  const body = panel.append("table").attr("class", style).append("tbody");
  const add = (some) => {
    for (const row of some) {
      const line = body.append("tr");
      for (const cell of row) {
        if (cell.go) line.append("td").append("button").text(cell.text).on("click", cell.go);
        else line.append("td").text(cell);
      }
    }
  };
  add(rows.slice(0, LISTED));
  if (rows.length > LISTED) {
    const more = panel.append("button").text(`Show all ${whole(rows.length)}`);
    more.on("click", () => (add(rows.slice(LISTED)), more.remove()));
  }
}

const note = (text) => text && panel.append("p").text(text);
const link = (unit) => ({ text: unit.name, go: () => reveal(unit) });
const listing = (units) => units.map((unit) => [link(unit), figureText([unit]) || unit.op]);
const lineage = (units) => units.map((unit) => [link(unit), unit.op]);

function showSummary() {
  panel.append("h2").text(state.stage.title);
  note(state.stage.note);
  if (state.measure) {
    const ranked = d3.sort(state.level.boxes.filter((box) => figure(box.units) > 0), (box) => -figure(box.units));
    const row = (box) => [
      { text: box.kind === "module" ? box.title : `${box.title} ${box.subtitle}`, go: () => (choose(box), centre(box)) },
      figureText(box.units),
    ];
    panel.append("h3").text(`${state.measure.title}: the largest`);
    note(state.measure.notes[page.stages.indexOf(state.stage)]);
    table("", ranked.slice(0, HEAVIEST).map(row), "figures");
  }
  const fused = d3.rollups(
    state.stage.units.filter((unit) => unit.from?.length > 1),
    (all) => all,
    (unit) => `${tally(unit.from)} → ${unit.op}`);
  const go = (all) => () => (markFound(all), reveal(all[0]));
  const counted = (groups) => d3.sort(groups, ([, all]) => -all.length).map(([text, all]) => [{ text, go: go(all) }, whole(all.length)]);
  table("What was fused", counted(fused), "figures");
  const before = page.stages[page.stages.indexOf(state.stage) - 1];
  table("What was removed", counted(d3.groups(before?.units.filter((unit) => unit.fate) ?? [], (unit) => unit.fate)), "figures");
  table("Operators", counted(d3.groups(state.stage.units.filter((unit) => unit.nodes.length), (unit) => unit.op)), "figures");
  table("The model", page.facts);
  note("Scroll or drag to move, and Ctrl+scroll or pinch to zoom. Double-click a module to open it. Arrow keys follow the edges.");
}

function tally(units) {
  return d3.rollups(units, (all) => all.length, (unit) => unit.op).map(([op, n]) => (n > 1 ? `${n} ${op}` : op)).join(" + ");
}

function figures(units) {
  return page.measures.map((measure) => [measure.title, figureText(units, measure)]).filter(([, text]) => text);
}

function showModule(box) {
  panel.append("h2").text(box.title);
  panel.append("button").text(`Open its ${box.subtitle}`).on("click", () => unfold(box));
  table("Together", figures(box.units), "figures");
  table("Nodes", listing(state.measure ? d3.sort(box.units, (unit) => -(figure([unit]) ?? 0)) : box.units), "figures");
}

function showUnit(unit) {
  const stages = page.stages.indexOf(unit.stage);
  const value = (each) => [
    each.unit == null ? each.name : { text: each.name, go: () => reveal(unit.stage.units[each.unit]) },
    each.contents ? `${each.type}\n${each.contents}` : each.type,
  ];
  panel.append("h2").text(unit.op);
  const facts = [["name", unit.name], ["module", unit.module], ["runs as", unit.runs]].filter(([, text]) => text);
  table("", facts.concat(figures([unit])));
  table("Inputs", unit.inputs.map(value));
  table("Outputs", unit.outputs.map(value));
  for (const node of unit.nodes) {
    const several = unit.nodes.length > 1;
    table(several ? node.op : "Attributes", (several ? [["name", node.name]] : []).concat(node.attributes));
  }
  if (unit.from) table(`Stands for, in “${page.stages[stages - 1].title}”`, lineage(unit.from), "figures");
  if (unit.into.length) {
    const fused = unit.into.some((next) => next.from.length > 1);
    table(`${fused ? "Fused into" : "Kept as"}, in “${page.stages[stages + 1].title}”`, lineage(unit.into), "figures");
  }
  if (unit.fate) {
    panel.append("h3").text(`Not in “${page.stages[stages + 1].title}”`);
    note(unit.fate);
  }
}

function showPanel() {
  panel.text("").property("scrollTop", 0);
  const query = search.property("value").trim();
  if (state.chosen) {
    panel.append("button").text(query ? "← Matches" : "← Summary").on("click", () => choose(null));
    state.chosen.kind === "module" ? showModule(state.chosen) : showUnit(state.chosen.units[0]);
  } else if (query) {
    panel.append("h2").text(`${whole(state.found.size)} ${state.found.size === 1 ? "match" : "matches"}`);
    if (state.found.size) note("Enter goes to the next.");
    table("", listing([...state.found].map((index) => state.stage.units[index])), "figures");
  } else {
    showSummary();
  }
}
