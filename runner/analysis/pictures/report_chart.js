// Paints a view's series and scales as Plotly's traces and layout. Lengths are in pixels.

const SHAPES = ["circle", "square", "triangle-up", "diamond", "triangle-down"];
const LONE_BOUNDS = ["star-open", "pentagon-open", "cross-open", "x-open", "hexagon-open", "diamond-tall-open"];
const INK = "#222222";
const LETTER = 6.8;
const STRIP = 22;
const AXIS = { zeroline: false, showline: true, linecolor: INK, gridcolor: "#ebebeb", ticks: "outside" };

// Plotly reads tags and entities in its texts.
const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const cut = (text, most) => (text.length > most ? `${text.slice(0, most / 2)}…${text.slice(1 - most / 2)}` : text);
const groups = (items, key) => [...Map.groupBy(items, key)].sort(([a], [b]) => a - b).map(([, group]) => group);
const isKnown = (value) => !Number.isNaN(value);
const extent = (values) => values.reduce(([low, high], each) => [Math.min(low, each), Math.max(high, each)], [Infinity, -Infinity]);

function lines(text, width) {
  const most = Math.max(Math.floor(width / LETTER), 8);
  return (text.match(new RegExp(`\\S.{0,${most - 1}}(?=\\s|$)|\\S{${most}}`, "g")) ?? []).map(literal);
}

// Return the axis of a scale, the room that its ticks need, and where along it a place lies.
function placeAxis(scale, length, { upright = false, tight = false }) {
  const [low, high] = extent(scale.places);
  const range = tight || !scale.is_numeric || low === high ? extent(scale.edges) : [low - (high - low) / 12, high + (high - low) / 12];
  const unit = length / (range[1] - range[0]);
  const step = Math.min(unit * extent(scale.ticks.slice(1).map((tick, at) => tick - scale.ticks[at]))[0], length);
  const texts = scale.labels.map((text) => cut(text, 22));
  const longest = LETTER * Math.max(extent(texts.map((text) => text.length))[1], 0) + 6;
  const isTurned = !upright && longest > step * scale.stride;
  const kept = (_, at) => at % Math.ceil((upright || isTurned ? 14 : longest) / step) === 0;
  if (upright && !scale.is_numeric) range.reverse();
  return {
    axis: {
      ...AXIS, type: "linear", range, showgrid: scale.is_numeric && !tight,
      tickvals: scale.ticks.filter(kept), ticktext: texts.filter(kept).map(literal), tickangle: isTurned ? -90 : 0,
    },
    room: upright || isTurned ? longest + 6 : 22,
    unit,
    pixel: (place) => (length * (place - range[0])) / (range[1] - range[0]),
  };
}

// Return the axis that holds some cells' values, its two ends, and which of those need a strip for marks.
function valueAxis(data, { series, bounds }, cells) {
  const [to, from] = series.is_log ? [Math.log10, (each) => 10 ** each] : [Number, Number];
  const reach = series.reach[+bounds].flatMap((column) => cells.map((cell) => to(column[cell.number]))).filter(isKnown);
  const [low, high] = reach.length ? extent(reach) : series.shades.places;
  const margin = (high - low || Math.abs(low) || 1) / 20;
  const range = [low - margin, high + margin];
  const ends = [from(range[0] + margin / 1e3), from(range[1] - margin / 1e3)];
  const ticks = series.ladder.map((rung) => rung.filter(([tick]) => ends[0] <= tick && tick <= ends[1])).find((rung) => rung.length <= data.most.ticks);
  const chosen = ticks?.length > 2 ? { tickvals: ticks.map(([tick]) => tick), ticktext: ticks.map(([, text]) => text) } : {};
  const bare = cells.filter((cell) => !isKnown(series.heights[cell.number]));
  return {
    axis: { ...AXIS, type: series.is_log ? "log" : "linear", range, exponentformat: "power", minorloglabels: "complete", ...chosen },
    ends,
    strips: [false, true].map((onTop) => bare.some((cell) => data.marks[series.marks[cell.number]].on_top === onTop)),
  };
}

function runsOf(cells, has) {
  const runs = [[]];
  for (const cell of cells) has(cell) ? runs.at(-1).push(cell) : runs.push([]);
  return runs.filter((run) => run.length);
}

const glyphs = (cells, x, y, text, color) => ({ mode: "text", x: cells.map(x), y: cells.map(y), text: cells.map(text), textfont: { color, size: 14 } });

function curveTraces(data, view, curve, ends, legend) {
  const { series } = view;
  const number = curve[0].hue;
  const color = (view.parts.hue ?? data.no_field).colours[number];
  const count = sizeOf(view.parts.hue);
  const isJoined = view.x.is_numeric;
  const x = (cell) => view.x.places[cell.x] + (isJoined ? 0 : (0.7 * (number - (count - 1) / 2)) / count);
  const read = (column) => (cell) => column[cell.number];
  const has = (column) => (cell) => isKnown(column[cell.number]);
  const end = (column, [least, most] = ends) => (cell) => Math.min(Math.max(column[cell.number], least), most);
  // Cut off at the panel's edge, a band would seem to end there.
  const far = series.is_log ? [ends[0] * 1e-30, ends[1] * 1e30] : [-1, 1].map((side, at) => ends[at] + 100 * side * (ends[1] - ends[0]));
  const trace = (mode, cells, column, look) => ({ mode, x: cells.map(x), y: cells.map(read(column)), ...look });
  const bars = (cells, [low, high], width, opacity) => ({
    mode: "lines", line: { color, width }, opacity,
    x: cells.flatMap((cell) => [x(cell), x(cell), null]), y: cells.flatMap((cell) => [end(low)(cell), end(high)(cell), null]),
  });
  const alone = (column) => runsOf(curve, has(column)).filter((run) => !isJoined || run.length === 1).flat();
  const [low, high] = series.bands;
  const traces = (isJoined ? runsOf(curve, (cell) => has(low)(cell) && has(high)(cell)) : []).map((run) => ({
    mode: "none", fill: "toself", fillcolor: `${color}30`,
    x: [...run, ...run.toReversed()].map(x), y: [...run.map(end(low, far)), ...run.toReversed().map(end(high, far))],
  }));
  view.overlays.forEach((overlay, at) => {
    const look = (ink) => ({
      line: { color: ink, width: 1.2, dash: overlay.dashes.map((each) => `${1.5 * each}px`).join() },
      marker: { color: ink, symbol: LONE_BOUNDS[at % LONE_BOUNDS.length], size: 11 },
    });
    const lone = alone(overlay.values);
    for (const [mode, cells] of [["lines", lone.length < curve.filter(has(overlay.values)).length ? curve : []], ["markers", lone]]) {
      if (!cells.length) continue;
      traces.push(trace(mode, cells, overlay.values, look(color)));
      legend.set(overlay, { name: overlay.title, mode: (legend.get(overlay)?.mode ?? mode) === mode ? mode : "lines+markers", ...look(INK) });
    }
  });
  const dotted = curve.length <= data.most.markers ? curve.filter(has(series.values)) : alone(series.values);
  const placed = curve.filter(has(series.heights));
  const [height, mark] = [read(series.heights), read(series.marks)];
  return [
    ...traces,
    bars(curve.filter(has(series.unfinished[0])), series.unfinished, 9, 0.25),
    bars(dotted, series.bands, 1.3, 1),
    trace(isJoined ? "lines" : "none", curve, series.values, { meta: "estimate", line: { color, width: 2 } }),
    trace("markers", dotted.filter((cell) => !mark(cell)), series.values, { marker: { color, size: 7, symbol: SHAPES[number % SHAPES.length] } }),
    { ...glyphs(placed.filter(read(series.doubtful)), x, height, read(series.doubtful), color), textposition: "top right" },
    { ...glyphs(placed.filter(mark), x, height, (cell) => data.marks[mark(cell)].glyph, color), meta: "marks" },
  ];
}

// Mark the cells without a value side by side in the strips: in a curve's colour, or in ink if several share the mark.
function stripTraces(data, view, cells, ends, unit) {
  const mark = (cell) => data.marks[view.series.marks[cell.number]];
  const bare = cells.filter((cell) => !isKnown(view.series.heights[cell.number]));
  return groups(bare, (cell) => +mark(cell).on_top).map((strip) => {
    const marks = groups(strip, (cell) => cell.x).flatMap((place) => [...Map.groupBy(place, mark)].map(([{ glyph }, alike], at, row) => ({
      glyph,
      x: view.x.places[alike[0].x] + ((at - (row.length - 1) / 2) * 13) / unit,
      color: alike.length > 1 ? INK : (view.parts.hue ?? data.no_field).colours[alike[0].hue],
    })));
    const onTop = mark(strip[0]).on_top;
    const trace = glyphs(marks, (each) => each.x, () => ends[+onTop], (each) => each.glyph, marks.map((each) => each.color));
    return { ...trace, meta: "marks", cliponaxis: false, textposition: onTop ? "top center" : "bottom center" };
  });
}

function heatTraces({ x, y, series }, cells) {
  const { shades } = series;
  const z = y.places.map(() => x.places.map(() => NaN));
  for (const cell of cells) z[cell.y][cell.x] = series.values[cell.number];
  const glyph = (cell) => series.glyphs[cell.number];
  const marks = glyphs(cells.filter(glyph), (cell) => x.places[cell.x], (cell) => y.places[cell.y], glyph, INK);
  marks.textfont.shadow = "0 0 2px white, 0 0 2px white, 0 0 2px white";
  const isSurface = [x, y].every((each) => each.is_numeric && each.places.length > 1) && cells.length > 100;
  const contours = (isSurface ? shades.ticks : []).map((tick) => {
    const level = shades.is_log ? 10 ** tick : tick;
    const color = tick > (shades.places[0] + shades.places[1]) / 2 ? "black" : "white"; // Viridis runs from dark to light
    return {
      type: "contour", x: x.places, y: y.places, z, autocontour: false, showscale: false, connectgaps: false, line: { color, width: 1, smoothing: 0 },
      contours: { start: level, end: level, coloring: "none", showlabels: true, labelformat: "~g", labelfont: { color } },
    };
  });
  const [least, most] = extent(z.flat().filter(isKnown));
  return [
    { type: "heatmap", meta: "estimate", x: x.edges, y: y.edges, z: shades.is_log ? z.map((row) => row.map(Math.log10)) : z, coloraxis: "coloraxis" },
    ...contours.filter(({ contours: { start } }) => least < start && start < most),
    { ...marks, meta: "marks" },
  ];
}

function legendTraces(data, { parts: { hue, y }, series }, cells, overlays, width) {
  const curves = (hue?.in_legend ?? []).map((at) => ({
    name: hue.phrases[at], mode: "lines+markers", line: { color: hue.colours[at] }, marker: { symbol: SHAPES[at % SHAPES.length], size: 7 },
  }));
  const present = new Set(cells.map((cell) => series.marks[cell.number]));
  const marks = Object.entries(data.marks).filter(([word]) => present.has(word)).map(([, mark]) => `${mark.glyph} ${mark.meaning}`);
  if (cells.some((cell) => isKnown(series.unfinished[0][cell.number]))) marks.push(`${y ? "•" : "pale bar:"} trials failed or ran out of budget`);
  return [...curves, ...overlays.values(), ...marks.map((name) => ({ name, mode: "markers", marker: { color: "rgba(0,0,0,0)" } }))]
    .map((each) => ({ ...each, name: lines(each.name, width - 50).join("<br>"), x: [null], y: [null], showlegend: true }));
}

// Return the figure of one page, and its stops: the groups of cells that are read out together, each with its box.
function chartOf(data, view, every, width) {
  const { x, y, col, row } = view.parts;
  const cells = every.filter((cell) => Math.floor(cell.panel / PANELS_A_PAGE) === view.page - 1);
  const panels = groups(cells, (cell) => cell.panel);
  const left = 34 + (y ? placeAxis(view.y, 300, { upright: true }).room : 38);
  const across = row && view.pages === 1 ? sizeOf(col) : panels.length;
  const columns = Math.ceil(across / Math.ceil(across / Math.max(Math.floor(width / (left + 200)), 1))) || 1;
  const wide = width / columns - left - 14;
  const tall = Math.max(Math.min(Math.max(0.7 * wide, 210), 400), y && !view.y.is_numeric ? Math.min(18 * sizeOf(y), 700) : 0);
  const along = placeAxis(view.x, wide, { tight: !!y });
  const upright = placeAxis(view.y, tall, { upright: true, tight: true });
  const titles = panels.map(([cell]) => lines(placeText(view, cell, ["row", "col"]), wide));
  const above = 12 + 16 * Math.max(...titles.map((each) => each.length), 0);
  const pitch = above + tall + along.room + 36;

  const shared = valueAxis(data, view, cells);
  const values = panels.map((own) => (y ? { axis: upright.axis, strips: [false, false] } : view.free ? valueAxis(data, view, own) : shared));
  const overlays = new Map();
  const drawn = panels.map((own, at) => (y ? heatTraces(view, own) : [
    ...groups(own, (cell) => cell.hue).flatMap((curve) => curveTraces(data, view, curve.sort((a, b) => a.x - b.x), values[at].ends, overlays)),
    ...stripTraces(data, view, own, values[at].ends, along.unit),
  ]));
  const entries = legendTraces(data, view, cells, overlays, width);
  const names = entries.map((each) => each.name.split("<br>"));
  const abreast = Math.max(Math.floor(width / (50 + LETTER * Math.max(...names.flat().map((each) => each.length), 0))), 1);
  const legendHeight = entries.length && 14 + 20 * Math.max(...names.map((each) => each.length)) * Math.ceil(entries.length / abreast);
  const height = Math.max(Math.ceil(panels.length / columns), 1) * pitch + (y ? 70 : 0) + legendHeight;
  const { shades } = view.series;
  const layout = {
    width, height, margin: { l: 0, r: 0, t: 0, b: 0, autoexpand: false }, font: { family: "system-ui, sans-serif", size: 12, color: INK },
    annotations: [], shapes: [], plot_bgcolor: y ? "#e6e6e6" : "white", showlegend: true,
    legend: { orientation: "h", x: 0, y: legendHeight / height, yanchor: "top", maxheight: legendHeight + 2 },
    coloraxis: {
      colorscale: "Viridis", cmin: shades.places[0], cmax: shades.places[1],
      colorbar: {
        orientation: "h", thickness: 12, len: Math.min(0.9, 420 / width), y: legendHeight / height, yanchor: "bottom",
        tickvals: shades.ticks, ticktext: shades.labels, title: { side: "top", text: literal(view.form.title) },
      },
    },
  };
  const suffix = (number) => (number ? number + 1 : "");
  const traces = drawn.flatMap((own, number) => own.filter((trace) => trace.x.length)
    .map((trace) => ({ ...trace, xaxis: `x${suffix(number)}`, yaxis: `y${suffix(number)}`, showlegend: false })));
  const stops = panels.flatMap((own, number) => {
    const [start, top] = [((number % columns) * width) / columns + left, Math.floor(number / columns) * pitch + above];
    const level = (pixels) => 1 - (top + pixels) / height;
    const [x0, x1] = [start / width, (start + wide) / width];
    // The strips are shaded and lie outside the axis, so that a mark's height is not read as a value.
    const [below, over] = values[number].strips.map((has) => has * STRIP);
    for (const [y0, y1] of [[tall, tall - below], [over, 0]].filter(([a, b]) => a > b).map((each) => each.map(level))) {
      layout.shapes.push({ type: "rect", xref: "paper", yref: "paper", x0, x1, y0, y1, fillcolor: `${INK}12`, line: { width: 0 }, layer: "below" });
    }
    const text = titles[number].join("<br>");
    if (text) layout.annotations.push({ text, xref: "paper", yref: "paper", x: (x0 + x1) / 2, y: level(0), xanchor: "center", yanchor: "bottom", showarrow: false });
    layout[`xaxis${suffix(number)}`] = {
      ...along.axis, anchor: "free", position: level(tall), domain: [x0, x1],
      title: { text: literal(cut(x?.heading ?? "", 44)), standoff: 6, font: { size: 12 } },
    };
    layout[`yaxis${suffix(number)}`] = {
      ...values[number].axis, anchor: `x${suffix(number)}`, domain: [level(tall - below), level(over)],
      title: { text: lines(y ? y.heading : view.form.title, tall).join("<br>"), standoff: 4, font: { size: 12 } },
    };
    return groups(own, (cell) => cell.y * sizeOf(x) + cell.x).map((group) => ({
      cells: group, left: start + along.pixel(view.x.places[group[0].x]) - 6, width: 12,
      top: y ? top + tall - upright.pixel(view.y.places[group[0].y]) - 6 : top, height: y ? 12 : tall,
    }));
  });
  return { traces: [...traces, ...entries], layout, stops };
}

// Return a copy of a figure that can stand alone, with a title above it and a caption below.
function captioned({ traces, layout }, title, caption) {
  const [above, below] = [title, caption].map((text) => lines(text, layout.width - 20));
  const [t, b] = [above, below].map((each) => 16 * each.length + 10);
  const text = (each, y, yanchor) => ({ text: each.join("<br>"), xref: "paper", yref: "paper", x: 0, y, xanchor: "left", yanchor, align: "left", showarrow: false });
  const annotations = [...layout.annotations, text(below, 0, "top"), ...(title ? [text(above, 1, "bottom")] : [])];
  return { data: traces, layout: { ...layout, annotations, height: layout.height + t + b, margin: { ...layout.margin, t, b } } };
}
