#pragma once

#include <string_view>

namespace unspool::tools {

/// Hover, zoom and search. No name is part of it: it reads them from the image, and writes them
/// back only as text.
inline constexpr std::string_view flame_graph_script = R"js(
(() => {
"use strict";
const area = document.getElementById("frames");
const image = area.ownerSVGElement;
const details = document.getElementById("details");
const letterWidth = details.getComputedTextLength() / details.textContent.length || 7.25;
const hint = "Each function is drawn below its caller. Click one to zoom, and press / to search.";

// Each frame comes after its caller, and after all frames to its left.
const frames = new Map([...area.children].map(element => {
  const [title, box, label] = element.children;
  const start = Number(element.dataset.start);
  const text = title.textContent;
  return [element, {element, box, label, text, start, end: start + Number(element.dataset.samples),
                    y: Number(box.getAttribute("y")), name: text.slice(0, text.lastIndexOf(" ("))}];
}));
const all = frames.values().next().value;
let zoomed = all;
let status = hint;

function control(tag, properties) {
  return Object.assign(document.createElementNS("http://www.w3.org/1999/xhtml", tag), properties);
}
const input = control("input", {id: "search", type: "search", size: 28,
                                placeholder: "Search (regular expression)"});
const reset = control("button", {id: "reset", textContent: "Reset zoom"});
const bar = control("div", {style: "text-align: right"});
const holder = document.createElementNS(image.namespaceURI, "foreignObject");
bar.append(reset, input);
holder.append(bar);
image.append(holder);
image.setAttribute("width", "100%");

function draw() {
  const margin = Number(area.getAttribute("x"));
  const width = image.getBoundingClientRect().width - 2 * margin;
  area.setAttribute("width", width);
  for (const [key, value] of Object.entries({x: margin + width - 360, y: 6, width: 360, height: 26}))
    holder.setAttribute(key, value);
  reset.disabled = zoomed === all;
  const span = zoomed.end - zoomed.start;
  if (span === 0) return;
  for (const frame of frames.values()) {
    const start = Math.max(frame.start, zoomed.start);
    const share = (Math.min(frame.end, zoomed.end) - start) / span;
    frame.element.style.display = share > 0 ? "" : "none";
    if (share <= 0) continue;
    const x = 100 * (start - zoomed.start) / span + "%";
    frame.element.classList.toggle("outer", frame.y < zoomed.y);
    frame.box.setAttribute("x", x);
    frame.box.setAttribute("width", 100 * share + "%");
    frame.label.setAttribute("x", x);
    const room = Math.floor((share * width - 6) / letterWidth);
    frame.label.textContent = room < 3 ? "" : frame.name.length <= room ? frame.name :
        frame.name.slice(0, room - 2) + "..";
  }
}

function zoom(frame) {
  zoomed = frame;
  draw();
}

// C++ names are full of what a regular expression takes for operators, so the plain text counts too.
function search() {
  const wanted = input.value;
  let pattern = null;
  try { pattern = new RegExp(wanted); } catch (error) {}
  let matched = 0;
  let covered = 0;
  for (const frame of frames.values()) {
    const matches = wanted !== "" && frame !== all &&
        (frame.name.includes(wanted) || (pattern !== null && pattern.test(frame.name)));
    frame.element.classList.toggle("match", matches);
    if (!matches || frame.start < covered) continue;
    matched += frame.end - frame.start;
    covered = frame.end;
  }
  const share = all.end === 0 ? 0 : 100 * matched / all.end;
  status = wanted === "" ? hint : `Matched: ${matched} samples, ${share.toFixed(1)}%`;
  details.textContent = status;
}

const frameAt = event => frames.get(event.target.closest("g"));
area.addEventListener("click", event => zoom(frameAt(event) ?? zoomed));
area.addEventListener("mouseover", event => { details.textContent = frameAt(event)?.text ?? status; });
area.addEventListener("mouseout", () => { details.textContent = status; });
reset.addEventListener("click", () => zoom(all));
input.addEventListener("input", search);
window.addEventListener("resize", draw);
window.addEventListener("keydown", event => {
  const isFind = event.key === "f" && (event.ctrlKey || event.metaKey);
  if (isFind || (event.key === "/" && event.target !== input)) {
    event.preventDefault();
    input.focus();
  } else if (event.key === "Escape") {
    input.value = "";
    search();
    zoom(all);
  }
});

input.value = new URLSearchParams(location.search).get("s") ?? "";
search();
draw();
})();
)js";

}  // namespace unspool::tools
