"use strict";

// Choosing a sequence and zooming in time. The charts follow those of timeline.py, which drew the first view.
(() => {
  const data = JSON.parse(document.getElementById("steps").textContent);
  const { layout, stride, states } = data;
  const INK = "#1d2530", GREY = "#69727d", RULE = "#e2e6ea", ROW = 17, RIGHT = layout.width - 14;
  const LEAST_CELLS = 4;

  function unpack(text, Type) {
    const letters = atob(text), bytes = new Uint8Array(letters.length);
    for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
    return new Type(bytes.buffer);
  }

  const path = unpack(data.path, Uint8Array);
  const byState = (bytes) => states.map((_, state) => bytes.subarray(state * path.length, (state + 1) * path.length));
  const posterior = byState(unpack(data.posterior, Uint8Array));
  const shares = byState(unpack(data.shares, Uint8Array));
  const times = data.time && unpack(data.time.values, Float64Array);
  const columns = data.columns.map((column) => ({ ...column, values: unpack(column.values, Float32Array) }));
  const offsets = [0];
  for (const length of data.lengths) offsets.push(offsets.at(-1) + Math.ceil(length / stride));

  const figures = [...document.querySelectorAll("#charts figure")];
  const firstDrawings = figures.map((figure) => figure.querySelector("svg"));
  const firstNames = figures.map((figure) => figure.dataset.name);
  const chooser = document.getElementById("sequence");
  const view = { sequence: 0, from: 0, to: offsets[1], left: layout.margin }; // cells, counted through all sequences

  const range = (from, to) => Array.from({ length: to - from }, (_, at) => from + at);
  const place = (cell) => (times ? times[cell] : (cell - offsets[view.sequence]) * stride);

  // Where a cell begins: half-way from the one before.
  function edge(cell) {
    const first = offsets[view.sequence], last = offsets[view.sequence + 1] - 1;
    if (first === last) return place(first) + (cell - first - 0.5);
    if (cell === first) return 1.5 * place(first) - 0.5 * place(first + 1);
    if (cell > last) return 1.5 * place(last) - 0.5 * place(last - 1);
    return (place(cell - 1) + place(cell)) / 2;
  }

  // Cuts the view into at most so many stretches, as pairs of cells.
  function stretches(most) {
    const size = view.to - view.from, n = Math.min(size, most);
    return range(0, n).map((at) => [at, at + 1].map((end) => view.from + Math.floor((end * size) / n)));
  }

  function mean(value, [from, to]) {
    let sum = 0;
    for (let cell = from; cell < to; cell++) sum += value(cell);
    return sum / (to - from);
  }

  function numberTicks(low, high, most, { grouped = true, least = 0 } = {}) {
    const power = 10 ** Math.floor(Math.log10((high - low) / most));
    const step = Math.max(least, [1, 2, 5, 10].map((own) => own * power).find((own) => own * most >= high - low));
    const write = (value) => (value + 0).toLocaleString("en", { maximumSignificantDigits: 10, useGrouping: grouped });
    return range(Math.ceil(low / step), Math.floor(high / step) + 1).map((n) => [n * step, write(n * step).replace("-", "−")]);
  }

  const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR;
  const iso = (moment) => new Date(Math.round(moment / SECOND) * SECOND).toISOString().replace("T", " ");

  function dateTicks(low, high) {
    const units = [SECOND, 10 * SECOND, MINUTE, 10 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY];
    const unit = units.find((own) => high - low < (own < DAY ? 5 : 8) * own);
    if (unit) {
      const length = unit < MINUTE ? 19 : unit < DAY ? 16 : 10;
      return range(Math.ceil(low / unit), Math.floor(high / unit) + 1).map((n) => [n * unit, iso(n * unit).slice(0, length)]);
    }
    const [first, last] = [low, high].map((end) => new Date(end).getUTCFullYear() * 12 + new Date(end).getUTCMonth());
    const step = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600].find((own) => last - first <= 9 * own) ?? 1200;
    return range(Math.floor(first / step) + 1, Math.floor(last / step) + 1).map((n) => {
      const moment = Date.UTC(2000, n * step - 24000);
      return [moment, iso(moment).slice(0, step < 12 ? 7 : 4)];
    });
  }

  function timeAxis() {
    const low = edge(view.from), high = edge(view.to);
    if (data.time?.areDates) return { label: data.time.label, low, high, ticks: dateTicks(low, high) };
    const least = [view.from, view.to - 1].every((cell) => Number.isInteger(place(cell))) ? 1 : 0;
    return { label: data.time?.label ?? "step", low, high, ticks: numberTicks(low, high, 10, { grouped: !times, least }) };
  }

  const rowAxis = (names) => ({ label: "", low: names.length - 0.4, high: -0.6, ticks: names.map((name, row) => [row, name]) });

  function numberAxis(label, values) {
    let low = Infinity, high = -Infinity;
    for (const value of values) if (!Number.isNaN(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
    if (low > high) [low, high] = [0, 1];
    const margin = 0.04 * (high - low) || Math.max(Math.abs(low), 1) / 100;
    return { label, low: low - margin, high: high + margin, ticks: numberTicks(low - margin, high + margin, 5) };
  }

  // A mark is a function from the two scales to an element.
  const stroke = (colour, width) => ({ fill: "none", stroke: colour, "stroke-width": width, "stroke-linejoin": "round", "stroke-linecap": "round" });

  const line = (points, colour, width) => (x, y) => {
    const known = (at) => points[at] && !Number.isNaN(points[at][1]);
    const parts = points.map(([across, down], at) => (known(at) ? `${known(at - 1) ? "L" : "M"}${x(across)} ${y(down)}h0` : ""));
    return element("path", { d: parts.join(""), ...stroke(colour, width) });
  };

  const dots = (points, colour, size) => (x, y) => {
    const pixels = new Set(points.map(([across, down]) => `M${Math.round(x(across))} ${Math.round(y(down))}h.1`));
    return element("path", { d: [...pixels].join(""), ...stroke(colour, size) });
  };

  const bars = (parts, ends, colour) => (x, y) => {
    const boxes = parts.map((part) => {
      const [low, high] = ends(part);
      return low === high ? "" : `M${x(edge(part[0]))} ${y(low)}H${x(edge(part[1]))}V${y(high)}H${x(edge(part[0]))}Z`;
    });
    return element("path", { d: boxes.join(""), fill: colour });
  };

  function columnChart(column) {
    let points = range(view.from, view.to).map((cell) => [place(cell), column.low + column.range * column.values[cell], path[cell]]);
    let y, height = 240;
    if (column.levels && points.length > layout.points) {
      points = stretches(200).map((part) => {
        const held = shares.map((own) => mean((cell) => own[cell], part));
        const share = mean((cell) => column.leaning.includes(column.values[cell]), part);
        return [mean(place, part), share, held.indexOf(Math.max(...held))];
      });
      y = numberAxis(column.label, points.map((point) => point[1]));
    } else if (column.levels) {
      [y, height] = [rowAxis(column.levels), 70 + 22 * column.levels.length];
    } else {
      y = numberAxis("", points.map((point) => point[1]));
    }
    const isSparse = points.length <= 400;
    const groups = [...states.keys(), 255].map((state) => ({
      colour: states[state]?.colour ?? layout.other,
      points: points.filter((point) => point[2] === state && !Number.isNaN(point[1])),
    }));
    groups.sort((first, second) => second.points.length - first.points.length); // a rare state lies on top
    const marks = groups.map((group) => dots(group.points, group.colour, isSparse ? 6 : 3));
    if (isSparse && y.low < y.high) marks.unshift(line(points, "#cfd4da", 1));
    return { title: column.title, y, marks, height, hasLegend: true };
  }

  function posteriorChart() {
    const parts = stretches(layout.points), pooled = Math.round(((view.to - view.from) * stride) / parts.length);
    const title = `Posterior probability of each state${pooled > 1 ? `, as means of about ${pooled.toLocaleString("en")} steps` : ""}`;
    const chance = (state, part) => mean((cell) => posterior[state][cell] / 255, part);
    const chances = parts.map((part) => states.map((_, state) => chance(state, part)));
    const leaders = chances.map((own) => own.indexOf(Math.max(...own)));
    if (states.length <= 6 && leaders.filter((leader, at) => at && leader !== leaders[at - 1]).length < 50) {
      const y = { label: "p(state | all the steps)", low: -0.03, high: 1.03, ticks: range(0, 5).map((n) => [n / 4, `${n / 4}`]) };
      const marks = states.map(({ colour }, state) => line(parts.map((part, at) => [mean(place, part), chances[at][state]]), colour, 2));
      return { title, y, marks, height: 260, hasLegend: true };
    }
    const marks = states.map(({ colour }, row) => bars(parts, (part) => [row + 0.4 - 0.9 * chance(row, part), row + 0.4], colour));
    return { title, y: rowAxis(states.map((state) => state.title)), marks, height: 70 + Math.max(20 * states.length, 140) };
  }

  function pathChart() {
    const marks = states.map(({ colour }, row) => {
      const ends = (part) => {
        const share = mean((cell) => shares[row][cell] / 255, part);
        const half = share && 0.3 * (layout.leastBar + (1 - layout.leastBar) * share);
        return [row - half, row + half];
      };
      return bars(stretches(layout.pathPoints), ends, colour);
    });
    const height = 70 + (states.length <= 6 ? 30 : 20) * states.length;
    return { title: "Most probable path (Viterbi)", y: rowAxis(states.map((state) => state.title)), marks, height };
  }

  const ruler = element("canvas", {}).getContext("2d");
  ruler.font = "12px sans-serif";
  const widthOf = (text) => ruler.measureText(text).width;
  const label = (x, y, text, anchor, more = {}) => element("text", { x, y, "text-anchor": anchor, ...more }, text);
  const scale = ({ low, high }, start, end) => (value) => +(start + ((value - low) / (high - low)) * (end - start)).toFixed(1);

  function drawing(chart, axis) {
    const top = ROW * (chart.y.label ? 2 : 1) + 8, bottom = chart.height - 2 * ROW - 4;
    const x = scale(axis, view.left, RIGHT), y = scale(chart.y, bottom, top);
    const title = chooser ? `${data.sequences[view.sequence]}: ${chart.title}` : chart.title;
    const rules = [
      ...chart.y.ticks.map(([at]) => `M${view.left} ${y(at)}H${RIGHT}`),
      ...axis.ticks.map(([at]) => `M${x(at)} ${top}V${bottom + 3}`),
    ];
    const within = (at, text) => Math.max(Math.min(x(at), layout.width - widthOf(text) / 2), widthOf(text) / 2);
    const parts = [
      label(2, 13, title, "start", { "font-weight": 600, "font-size": 13, fill: INK }),
      label(2, top - 11, chart.y.label, "start"),
      label((view.left + RIGHT) / 2, chart.height - 4, axis.label, "middle"),
      element("path", { d: rules.join(""), stroke: RULE }),
      ...chart.y.ticks.map(([at, text]) => label(view.left - 6, y(at) + 4, text, "end")),
      ...axis.ticks.map(([at, text]) => label(within(at, text), bottom + ROW - 1, text, "middle")),
      ...chart.marks.map((mark) => mark(x, y)),
    ];
    let across = view.left, height = chart.height + (chart.hasLegend ? ROW : 0);
    for (const state of chart.hasLegend ? states : []) {
      if (across + 12 + widthOf(state.title) > layout.width) [across, height] = [view.left, height + ROW];
      parts.push(element("rect", { x: across, y: height - 15, width: 8, height: 8, rx: 4, fill: state.colour }));
      parts.push(label(across + 12, height - 7, state.title, "start"));
      across += 22 + widthOf(state.title);
    }
    const frame = { viewBox: `0 0 ${layout.width} ${height}`, role: "group", "aria-label": title };
    return element("svg", { ...frame, "font-family": "sans-serif", "font-size": 12, fill: GREY }, ...parts);
  }

  function describeView() {
    const first = offsets[view.sequence], length = data.lengths[view.sequence];
    const size = Math.min((view.to - first) * stride, length) - (view.from - first) * stride;
    let ends = [view.from, view.to - 1].map(place);
    if (data.time?.areDates) {
      ends = ends.map((end) => iso(end).slice(0, 19));
      for (const zeros of [":00", " 00:00"]) if (ends.every((end) => end.endsWith(zeros))) ends = ends.map((end) => end.slice(0, -zeros.length));
    } else {
      ends = times ? ends.map((end) => +end.toPrecision(12)) : [ends[0], ends[0] + size - 1].map((end) => end.toLocaleString("en"));
    }
    const what = data.time?.areDates ? "" : `${data.time?.label ?? "step"} `;
    return `From ${what}${ends[0]} to ${ends[1]}: ${size.toLocaleString("en")} of ${length.toLocaleString("en")} steps.`;
  }

  const buttons = Object.fromEntries([...document.querySelectorAll("#zoom button")].map((button) => [button.name, button]));

  // Shows so many cells around a middle, as far as the sequence reaches.
  function show(middle, size) {
    const first = offsets[view.sequence], last = offsets[view.sequence + 1];
    size = Math.min(Math.max(Math.round(size), LEAST_CELLS), last - first);
    view.from = Math.min(Math.max(Math.round(middle - size / 2), first), last - size);
    view.to = view.from + size;
    const isWhole = size === last - first;
    let drawings = firstDrawings;
    view.left = layout.margin;
    if (view.sequence || !isWhole) {
      const charts = [...columns.map(columnChart), posteriorChart(), pathChart()], axis = timeAxis();
      view.left = Math.ceil(Math.max(view.left, ...charts.flatMap((chart) => chart.y.ticks.map(([, text]) => widthOf(text) + 10))));
      drawings = charts.map((chart) => drawing(chart, axis));
    }
    figures.forEach((figure, at) => {
      figure.querySelector("svg").replaceWith(drawings[at]);
      figure.dataset.name = view.sequence ? `${firstNames[at]}-${view.sequence}` : firstNames[at];
    });
    const isIdle = { in: size <= LEAST_CELLS, out: isWhole, whole: isWhole, earlier: view.from === first, later: view.to === last };
    // Not `disabled`, which would throw the keyboard's focus off a button that has just been pressed.
    for (const [name, button] of Object.entries(buttons)) button.setAttribute("aria-disabled", isIdle[name]);
    document.getElementById("stretch").textContent = describeView();
  }

  const changes = { in: [0, 0.5], out: [0, 2], earlier: [-0.5, 1], later: [0.5, 1], whole: [0, Infinity] };
  for (const [name, [shift, factor]] of Object.entries(changes)) {
    buttons[name].onclick = () => show((view.from + view.to) / 2 + shift * (view.to - view.from), factor * (view.to - view.from));
  }

  // The cell that lies under a place on the screen.
  function cellAt(clientX, box) {
    const share = (((clientX - box.left) / box.width) * layout.width - view.left) / (RIGHT - view.left);
    const wanted = edge(view.from) + share * (edge(view.to) - edge(view.from));
    let cell = view.from;
    while (cell < view.to - 1 && edge(cell + 1) < wanted) cell++;
    return cell;
  }

  for (const figure of figures) {
    const area = figure.querySelector(".scroll");
    area.onpointerdown = (start) => {
      if (start.pointerType === "touch" || start.button || !start.target.closest("svg")) return; // a finger scrolls
      const svg = figure.querySelector("svg"), box = svg.getBoundingClientRect();
      const brush = svg.appendChild(element("rect", { height: "100%", fill: "#0072b2", opacity: 0.15 }));
      const ends = (event) => [Math.min(start.clientX, event.clientX), Math.max(start.clientX, event.clientX)];
      area.setPointerCapture(start.pointerId);
      area.onpointermove = (event) => {
        const [left, right] = ends(event).map((end) => ((end - box.left) / box.width) * layout.width);
        brush.setAttribute("x", left);
        brush.setAttribute("width", right - left);
      };
      area.onpointerup = area.onpointercancel = (event) => {
        area.onpointermove = area.onpointerup = area.onpointercancel = null;
        brush.remove();
        if (event.type === "pointercancel" || Math.abs(event.clientX - start.clientX) < 4) return;
        const [from, last] = ends(event).map((end) => cellAt(end, box));
        show((from + last + 1) / 2, last + 1 - from);
      };
    };
  }

  if (chooser) {
    chooser.append(...data.sequences.map((name, at) => element("option", { value: at }, name)));
    chooser.onchange = () => {
      view.sequence = Number(chooser.value);
      show(0, Infinity);
    };
  }
  document.getElementById("zoom").hidden = false;
  show(0, Infinity);
})();
