// Steps through the run. Text from the scenario reaches the page only as `textContent`.
"use strict";
const byId = (id) => document.getElementById(id);
const panels = JSON.parse(byId("panels").textContent);
const steps = [...document.querySelectorAll(".step")];
let current = 0;

// A panel has only what changed in its step, so the rest comes from those before it.
function latest(index, pick) {
  for (; index >= 0; index--) {
    const found = pick(panels[index]);
    if (found) return found;
  }
  return [];
}

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function showEdits() {
  const before = new Map(latest(current - 1, (panel) => panel.edits));
  const rows = latest(current, (panel) => panel.edits).map(([name, places]) => {
    const row = element("tr", "", /[yq]/.test(places) ? "" : "nowhere");
    const cells = [...places].map((letter, place) => {
      if (letter !== "-") return element("td", letter === "q" ? "\u25b2" : "\u25cf", "there");
      const wasThere = (before.get(name)?.[place] ?? "-") !== "-";
      return wasThere ? element("td", "\u2715", "left") : element("td", "\u00b7", "muted");
    });
    row.append(element("th", name), ...cells);
    return row;
  });
  byId("edits").replaceChildren(...rows);
}

function showNodes() {
  [...byId("nodes").rows].forEach((row, node) => {
    const linesIn = (panel) => panel.nodes?.find(([index]) => index === node)?.[1];
    row.cells[1].textContent = latest(current, linesIn).join("\n") || "\u2014";
    row.classList.toggle("changed", Boolean(linesIn(panels[current])));
  });
}

function show(index) {
  steps[current].removeAttribute("aria-current");
  current = Math.max(0, Math.min(index, steps.length - 1));
  steps[current].setAttribute("aria-current", "step");
  steps[current].scrollIntoView({ block: "nearest" });
  const number = steps[current].firstElementChild.textContent;
  const name = number === "end" ? "The ending" : `Step ${number}`;
  byId("position").textContent = `${name}, at ${panels[current].time}`;
  byId("told").textContent = panels[current].told;
  byId("back").disabled = current === 0;
  byId("next").disabled = current === steps.length - 1;
  showEdits();
  showNodes();
}

if (steps.length > 0) {
  const wrong = Math.max(0, steps.findLastIndex((step) => step.classList.contains("wrong")));
  addEventListener("keydown", (event) => {
    const [back, next] = [current - 1, current + 1];
    const target = {
      ArrowLeft: back, ArrowUp: back, k: back, ArrowRight: next, ArrowDown: next, j: next,
      Home: 0, End: steps.length - 1, f: wrong,
    }[event.key];
    if (target === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    show(target);
  });
  document.querySelector("main").addEventListener("click", (event) => {
    const step = event.target.closest(".step");
    if (step) show(steps.indexOf(step));
  });
  byId("back").addEventListener("click", () => show(current - 1));
  byId("next").addEventListener("click", () => show(current + 1));
  show(wrong);
}
