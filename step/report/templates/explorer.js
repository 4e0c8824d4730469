// Draws the track that the reader picks. Names reach the page only as text nodes, never as markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const [points, segments, tracks] = [data.points, data.segments, data.tracks].map(unpack);
const [pointStarts, segmentStarts] = [tracks.n_drawn, tracks.n_listed].map(runningTotal);
const [across, up] = data.axes.map((name) => points[name]);
const everyTrack = range(0, data.ids.length);
const severalMovies = new Set(tracks.movie).size > 1;
const ROWS_AT_A_TIME = 200;
const NO_ESTIMATE = "#d0d0d0";
const view = { track: 0, colour: data.estimates[0], sortBy: "n_points", ascending: false, nRows: ROWS_AT_A_TIME };

// Data. A column is an array of numbers, with NaN where it is empty, or of names, with undefined.

function unpack(table) {
  return Object.fromEntries(Object.entries(table).map(([name, { values, origin, classes }]) => {
    const numbers = new Float32Array(Uint8Array.from(atob(values), (letter) => letter.charCodeAt(0)).buffer);
    return [name, Array.from(numbers, (value) => (classes ? classes[value] : value + origin))];
  }));
}

function runningTotal(counts) {
  let total = 0;
  return [0, ...counts.map((count) => (total += count))];
}

function range(start, stop) {
  return Array.from({ length: stop - start }, (_, index) => start + index);
}

const rowsOf = (track) => range(pointStarts[track], pointStarts[track + 1]);
const isEmpty = (value) => value === undefined || Number.isNaN(value);

function extent(values) {
  const known = values.filter(Number.isFinite);
  return [known.reduce((a, b) => Math.min(a, b), Infinity), known.reduce((a, b) => Math.max(a, b), -Infinity)];
}

function written(value, digits = 3) {
  if (isEmpty(value)) return "–";
  if (typeof value === "string") return value;
  const rounded = Number(value.toPrecision(digits));
  const [mantissa, exponent] = rounded.toExponential().split("e");
  if (!(exponent < -3)) return String(rounded).replace("Infinity", "∞").replace("-", "−");
  const power = `10⁻${String(-exponent).replace(/\d/g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit])}`;
  return mantissa === "1" ? power : `${mantissa.replace("-", "−")}×${power}`;
}

function withInterval(table, name, row) {
  const [value, low, high] = ["", "_low", "_high"].map((end) => written(table[name + end]?.[row]));
  return low === high ? [value] : [value, " ", html("span", {}, `(${low} to ${high})`)];
}

function colourOf(name, value) {
  const scale = data.scales[name];
  if (isEmpty(value)) return NO_ESTIMATE;
  if (scale.classes) return scale.classes[value];
  const [low, high, at] = [scale.low, scale.high, value].map(scale.log ? Math.log : Number);
  const shade = Math.floor(((at - low) / (high - low)) * scale.shades.length);
  return scale.shades[Math.max(0, Math.min(shade, scale.shades.length - 1))];
}

// Elements and axes. Charts are drawn at their size on screen, so their labels never shrink.

function make(namespace, tag, attributes, children) {
  const node = document.createElementNS(`http://www.w3.org/${namespace}`, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const html = (tag, attributes, ...children) => make("1999/xhtml", tag, attributes, children);
const svg = (tag, attributes, ...children) => make("2000/svg", tag, attributes, children);

function ticks([low, high], log) {
  if (log) {
    const decades = range(Math.floor(Math.log10(low)), Math.ceil(Math.log10(high)) + 1);
    const round = decades.flatMap((power) => (high < 300 * low ? [1, 3] : [1]).map((first) => first * 10 ** power));
    return round.filter((tick) => low <= tick && tick <= high);
  }
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => (high - low) / size <= 5.001);
  return range(Math.ceil(low / step), Math.floor(high / step) + 1).map((index) => index * step);
}

function padded([low, high]) {
  const margin = 0.04 * (high - low) || 0.5;
  return [low - margin, high + margin];
}

function chart(width, height, { title, names, limits: [xs, ys], log = false, equal = false }) {
  const [left, right, top, bottom] = [60, width - 12, 8, height - 38];
  if (equal) {
    const unit = Math.max((xs[1] - xs[0]) / (right - left), (ys[1] - ys[0]) / (bottom - top));
    const widen = ([low, high], pixels) => [-1, 1].map((side) => (low + high + side * unit * pixels) / 2);
    [xs, ys] = [widen(xs, right - left), widen(ys, bottom - top)];
  }
  const warp = log ? Math.log : Number;
  const x = (value) => left + ((value - xs[0]) / (xs[1] - xs[0])) * (right - left);
  const share = (value) => (warp(value) - warp(ys[0])) / (warp(ys[1]) - warp(ys[0]));
  const y = (value) => bottom - Math.max(0, Math.min(share(value), 1)) * (bottom - top);
  const text = (words, attributes) => svg("text", { "text-anchor": "middle", ...attributes }, words);
  const yTicks = names[1] in data.scales && data.scales[names[1]].classes ? [] : ticks(ys, log);
  const node = svg(
    "svg", { width, height, role: "img", "aria-label": title },
    svg("path", { d: `M${left} ${top}V${bottom}H${right}`, fill: "none", stroke: "#444" }),
    ...ticks(xs).map((tick) => text(written(tick, 8), { x: x(tick), y: bottom + 15 })),
    ...yTicks.map((tick) => text(written(tick, 8), { x: left - 4, y: y(tick) + 4, "text-anchor": "end" })),
    text(data.labels[names[0]], { x: (left + right) / 2, y: height - 5 }),
    text(data.labels[names[1]], { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)` }),
  );
  return { node, x, y, top, bottom };
}

// A row describes the step to the next point. All steps of one colour make one path, which keeps a full field fast.
function drawSteps(plot, rows, name, shape, width) {
  const paths = new Map();
  for (const row of rows) {
    const colour = colourOf(name, points[name]?.[row]);
    paths.set(colour, (paths.get(colour) ?? "") + shape(row));
  }
  for (const [stroke, d] of paths) {
    plot.node.append(svg("path", { d, stroke, fill: "none", "stroke-width": width, "stroke-linecap": "round" }));
  }
}

const placeOn = (plot, row) => `${plot.x(across[row]).toFixed(1)} ${plot.y(up[row]).toFixed(1)}`;

function drawTracks(holder, shown, title, height, width) {
  const rows = shown.flatMap(rowsOf);
  const limits = [across, up].map((column) => padded(extent(rows.map((row) => column[row]))));
  const plot = chart(holder.clientWidth, height, { title, names: data.axes, limits, equal: data.axes[0] !== "t" });
  const steps = shown.flatMap((track) => rowsOf(track).slice(0, -1));
  drawSteps(plot, steps, view.colour, (row) => `M${placeOn(plot, row)}L${placeOn(plot, row + 1)}`, width);
  holder.replaceChildren(plot.node);
  return plot;
}

// The field, the list and the chosen track.

function drawField() {
  const holder = byId("field");
  const movie = tracks.movie[view.track];
  const shown = everyTrack.filter((track) => tracks.movie[track] === movie);
  const plot = drawTracks(holder, shown, `The tracks of ${movie}`, Math.min(holder.clientWidth, 410), 1);
  const outline = rowsOf(view.track).map((row) => placeOn(plot, row));
  const halo = { stroke: "#00e0a0", "stroke-width": 9, "stroke-linejoin": "round", "stroke-linecap": "round" };
  plot.node.prepend(svg("path", { d: `M${outline[0]}L${outline.join("L")}`, fill: "none", ...halo }));
  plot.node.addEventListener("click", (event) => {
    const corner = plot.node.getBoundingClientRect();
    const [x, y] = [event.clientX - corner.left, event.clientY - corner.top];
    const distanceTo = (row) => Math.hypot(plot.x(across[row]) - x, plot.y(up[row]) - y);
    const visible = shown.filter((track) => tracks.n_points[track] > 1);
    const distances = visible.map((track) => extent(rowsOf(track).map(distanceTo))[0]);
    choose(visible[distances.indexOf(extent(distances)[0])] ?? view.track);
  });
}

function drawKey() {
  const scale = data.scales[view.colour];
  if (!scale) return;
  const values = scale.classes ? Object.keys(scale.classes) : ticks([scale.low, scale.high], scale.log);
  const swatch = (value) => html("i", { style: `background: ${colourOf(view.colour, value)}` });
  const entries = values.map((value) => html("span", {}, swatch(value), written(value)));
  byId("key").replaceChildren(`${data.labels[view.colour]}:`, ...entries);
}

function drawCourse(name, rows) {
  const scale = data.scales[name];
  const [t, values, lows, highs] = ["t", name, `${name}_low`, `${name}_high`].map((column) => points[column]);
  const steps = rows.slice(0, -1).filter((row) => !isEmpty(values[row]));
  if (!steps.length) return html("p", { class: "quiet" }, `${data.labels[name]}: no estimate for this track.`);
  let levels = [0, 2.05];
  if (scale.log) {
    // A lower limit near zero runs off the axis, so that it does not flatten the estimate.
    const [least, most] = extent(steps.flatMap((row) => [values[row] || NaN, highs?.[row]]));
    const lowest = Math.max(extent(steps.map((row) => (lows ?? values)[row]))[0], least / 5);
    const middle = Math.sqrt(lowest * most) || scale.low;
    levels = [Math.min(lowest / 1.2, middle / 3.2) || middle / 3.2, Math.max(most * 1.2, middle * 3.2)];
  }
  const title = `${data.labels[name]} over time`;
  const limits = [padded([t[rows[0]], t[rows.at(-1)]]), levels];
  const plot = chart(byId("courses").clientWidth, scale.classes ? 95 : 150, { title, names: ["t", name], limits, log: scale.log });
  const held = (row, level) => `M${plot.x(t[row])} ${plot.y(level)}H${plot.x(t[row + 1])}`;
  if (lows) {
    const known = steps.filter((row) => !isEmpty(lows[row]));
    const band = known.map((row) => `${held(row, lows[row])}V${plot.y(highs[row])}H${plot.x(t[row])}Z`);
    plot.node.append(svg("path", { d: band.join(""), fill: "#8c96a0", opacity: 0.25 }));
  }
  drawSteps(plot, steps, name, (row) => held(row, scale.classes ? 0.6 : values[row]), scale.classes ? 8 : 2.5);
  let taken = 0; // A class is named where it starts, if there is room.
  for (const row of steps.filter((row, index) => scale.classes && values[row] !== values[steps[index - 1]])) {
    const width = 7 * values[row].length;
    const x = Math.min(plot.x(t[row]) + 3, plot.x(limits[0][1]) - width);
    if (x < taken) continue;
    plot.node.append(svg("text", { x, y: plot.top + 20 }, values[row]));
    taken = x + width;
  }
  const changes = rows.slice(1).filter((row) => points.segment[row] !== points.segment[row - 1]);
  const d = changes.map((row) => `M${plot.x(t[row])} ${plot.top}V${plot.bottom}`).join("");
  plot.node.append(svg("path", { d, stroke: "#444", "stroke-dasharray": "2 3" }));
  return plot.node;
}

function drawSegments() {
  const rows = range(segmentStarts[view.track], segmentStarts[view.track + 1]);
  const names = [...data.estimates, "speed", "radius"].filter((name) => rows.some((row) => !isEmpty(segments[name]?.[row])));
  const header = ["frames", ...names.map((name) => data.labels[name])];
  const cells = (row) => [[`${segments.start[row]} to ${segments.stop[row] - 1}`], ...names.map((name) => withInterval(segments, name, row))];
  const line = (row) => html("tr", {}, ...cells(row).map((cell, index) => html("td", { "data-name": header[index] }, ...cell)));
  const head = html("thead", {}, html("tr", {}, ...header.map((name) => html("th", {}, name))));
  const more = tracks.n_segments[view.track] - rows.length;
  byId("segments").replaceChildren(
    html("table", { class: "cards" }, head, html("tbody", {}, ...rows.map(line))),
    more ? html("p", { class: "quiet" }, `The saved tables have ${more} more of its segments.`) : "",
  );
}

function drawChosen() {
  const rows = rowsOf(view.track);
  byId("chosen").textContent = `Track ${data.ids[view.track]} of ${tracks.movie[view.track]}`;
  const plot = drawTracks(byId("path"), [view.track], "The path of the chosen track", 320, 1.8);
  plot.node.append(svg("circle", { cx: plot.x(across[rows[0]]), cy: plot.y(up[rows[0]]), r: 4 }));
  byId("courses").replaceChildren(...data.estimates.map((name) => drawCourse(name, rows)));
  drawSegments();
}

const columns = { track: data.ids, ...tracks };
const listed = ["track", ...(severalMovies ? ["movie"] : []), "n_points", "n_segments", ...data.estimates].filter((name) => name in columns);
const byName = new Intl.Collator("en", { numeric: true }).compare;

function sortedTracks() {
  const wanted = byId("find").value.trim().toLowerCase();
  const names = (track) => (severalMovies ? [data.ids[track], tracks.movie[track]] : [data.ids[track]]);
  const found = everyTrack.filter((track) => names(track).some((name) => name.toLowerCase().includes(wanted)));
  const values = columns[view.sortBy];
  const order = (a, b) => (view.ascending ? 1 : -1) * (typeof a === "string" ? byName(a, b) : a - b);
  const known = found.filter((track) => !isEmpty(values[track])).sort((a, b) => order(values[a], values[b]));
  return [...known, ...found.filter((track) => isEmpty(values[track]))];
}

function drawList() {
  const found = sortedTracks();
  const heading = (name) => {
    const state = name === view.sortBy ? { "aria-sort": view.ascending ? "ascending" : "descending" } : {};
    return html("th", state, html("button", { "data-sort": name }, data.labels[name] ?? name));
  };
  const cell = (track, name) => {
    const text = written(columns[name][track], name.startsWith("n_") ? 9 : 2);
    return html("td", {}, name === "track" ? html("button", {}, text) : text);
  };
  const line = (track) => html("tr", { "data-track": track }, ...listed.map((name) => cell(track, name)));
  const body = html("tbody", {}, ...found.slice(0, view.nRows).map(line));
  const more = found.length - view.nRows;
  byId("list").replaceChildren(
    html("table", {}, html("thead", {}, html("tr", {}, ...listed.map(heading))), body),
    more > 0 ? html("button", { "data-more": "" }, `Show more of the other ${more}`) : found.length ? "" : "No track has such a name.",
  );
  markChosen();
}

function markChosen() {
  byId("list").querySelector("[aria-current]")?.removeAttribute("aria-current");
  byId("list").querySelector(`[data-track="${view.track}"]`)?.setAttribute("aria-current", "true");
}

function choose(track) {
  view.track = track;
  drawField();
  drawKey();
  drawChosen();
  markChosen();
}

byId("list").addEventListener("click", ({ target }) => {
  const { track, sort, more } = target.closest("[data-track], [data-sort], [data-more]")?.dataset ?? {};
  if (track !== undefined) choose(Number(track));
  if (sort !== undefined) {
    Object.assign(view, { sortBy: sort, ascending: sort !== view.sortBy || !view.ascending });
    drawList();
    byId("list").querySelector("[aria-sort] button").focus();
  }
  if (more !== undefined) {
    view.nRows *= 4;
    drawList();
  }
});
byId("find").addEventListener("input", drawList);
byId("colour").append(...data.estimates.map((name) => html("option", { value: name }, data.labels[name])));
byId("colour").addEventListener("change", ({ target }) => {
  view.colour = target.value;
  choose(view.track);
});
addEventListener("resize", () => byId("field").clientWidth && choose(view.track));

byId("explorer").hidden = false;
drawList();
choose(sortedTracks()[0]);
