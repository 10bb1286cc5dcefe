"use strict";
const element = (id) => document.getElementById(id);
const scene = JSON.parse(element("scene").textContent);
const [plot, slider, playButton] = ["plot", "frame", "play"].map(element);
const JOINTS = scene.left.length;

const decode = (text, Type) => text && new Type(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
const people = scene.people.map((person, index) => {
  const roots = decode(person.roots, Float32Array);
  const [poses, radii, hypotheses] = [person.poses, person.radii, person.hypotheses].map((t) => decode(t, Int16Array));
  return { ...person, roots, poses, radii, hypotheses, frames: roots.length / 3, colour: index % scene.colours.length };
});

// Plotly's third axis is up, so (x, y, z) is shown as (x, -z, y).
class Lines {
  x = [];
  y = [];
  z = [];
  add(points) {
    for (const [x, y, z] of points) this.x.push(x), this.y.push(-z), this.z.push(y);
    for (const axis of [this.x, this.y, this.z]) axis.push(null);
  }
}

function pose(person, values, frame, copy = 0) {
  const first = (copy * person.frames + frame) * JOINTS * 3;
  return scene.left.map((_, j) => [0, 1, 2].map((c) => person.roots[3 * frame + c] + values[first + 3 * j + c] / 1000));
}

function addSphere(lines, centre, radius) {
  for (const axis of [0, 1, 2]) {
    lines.add(Array.from({ length: 21 }, (_, step) => {
      const point = [...centre];
      point[axis] += radius * Math.cos((step * Math.PI) / 10);
      point[(axis + 1) % 3] += radius * Math.sin((step * Math.PI) / 10);
      return point;
    }));
  }
}

// People share a few traces for each colour, so that a crowd draws as fast as one person.
const colours = scene.colours.slice(0, people.length);
function moving(now) {
  const layers = colours.map(() => [new Lines(), new Lines(), new Lines()]);
  const labels = { ...new Lines(), text: [] };
  for (const person of people) {
    const frame = now - person.start;
    if (frame < 0 || frame >= person.frames) continue;
    const [right, left, faint] = layers[person.colour];
    const joints = pose(person, person.poses, frame);
    for (const [a, b] of scene.bones) (scene.left[b] ? left : right).add([joints[a], joints[b]]);
    if (element("radii").checked && person.radii) {
      joints.forEach((joint, j) => addSphere(faint, joint, person.radii[frame * JOINTS + j] / 1000));
    }
    const copies = element("hypotheses").checked && person.hypotheses ? person.hypotheses.length / person.poses.length : 0;
    for (let copy = 0; copy < copies; copy++) {
      const other = pose(person, person.hypotheses, frame, copy);
      for (const [a, b] of scene.bones) faint.add([other[a], other[b]]);
    }
    const [x, y, z] = joints[0];
    labels.x.push(x), labels.y.push(-z), labels.z.push(y + 0.9), labels.text.push(`person ${person.id}`);
  }
  return [...layers.flat(), labels];
}

const low = [Infinity, 0, Infinity];
const high = [-Infinity, 1, -Infinity];
const paths = colours.map(() => new Lines());
for (const { roots, frames, colour } of people) {
  roots.forEach((value, i) => {
    low[i % 3] = Math.min(low[i % 3], value);
    high[i % 3] = Math.max(high[i % 3], value);
  });
  const step = Math.ceil(frames / 2000);
  paths[colour].add(Array.from({ length: Math.ceil(frames / step) }, (_, i) => [roots[3 * i * step], 0, roots[3 * i * step + 2]]));
}
const ranges = [[low[0] - 1, high[0] + 1], [-high[2] - 1, -low[2] + 1], [Math.min(0, low[1]) - 0.05, high[1] + 1.3]];
const spans = ranges.map(([from, to]) => to - from);
const unit = Math.max(...spans) / 1.7;

const line = (color, width, opacity) => ({ type: "scatter3d", mode: "lines", hoverinfo: "skip", line: { color, width }, opacity });
const styles = [
  ...colours.flatMap((colour) => [line(colour, 8, 1), line(colour, 8, 0.5), line(colour, 2, 0.35)]),
  { type: "scatter3d", mode: "text", hoverinfo: "skip", visible: people.length > 1 },
];
const axis = (range, floor) => ({
  range, title: { text: floor ? "height (m)" : "" }, showspikes: false, zeroline: false, showgrid: !floor,
  showbackground: floor, backgroundcolor: "#eef1f4", gridcolor: "#cfd6dd",
});
const layout = {
  margin: { l: 0, r: 0, t: 0, b: 0 },
  showlegend: false,
  uirevision: "keep the camera",
  scene: {
    xaxis: axis(ranges[0], false), yaxis: axis(ranges[1], false), zaxis: axis(ranges[2], true),
    aspectmode: "manual", aspectratio: { x: spans[0] / unit, y: spans[1] / unit, z: spans[2] / unit },
    camera: { eye: { x: 0.6, y: -0.8 - 0.8 * (spans[2] + spans[1] / 2) / unit, z: 0.45 }, center: { x: 0, y: 0, z: -0.1 } },
    dragmode: "turntable",
  },
};
const floorPaths = paths.map((path, i) => ({ ...line(colours[i], 3, 0.6), ...path }));

function draw() {
  const frame = Number(slider.value);
  element("time").textContent = `frame ${frame}, ${(frame / scene.fps).toFixed(2)} s`;
  const traces = moving(frame).map((lines, i) => ({ ...styles[i], ...lines }));
  Plotly.react(plot, [...traces, ...floorPaths], layout, { responsive: true, displayModeBar: false });
}

let clock = null;
let dragging = false;
function tick() {
  if (!clock) return;
  const frame = Math.floor(clock.frame + ((performance.now() - clock.time) / 1000) * scene.fps) % scene.frames;
  // A redraw in the middle of a drag would snap the camera back.
  if (!dragging && frame !== Number(slider.value)) (slider.value = frame), draw();
  requestAnimationFrame(tick);
}
const startClock = () => ({ time: performance.now(), frame: Number(slider.value) });

slider.max = scene.frames - 1;
slider.value = Math.min(...people.map((person) => person.start));
slider.oninput = () => ((clock &&= startClock()), draw());
playButton.onclick = () => {
  clock = clock ? null : startClock();
  playButton.textContent = clock ? "Pause" : "Play";
  tick();
};
plot.addEventListener("pointerdown", () => (dragging = true));
addEventListener("pointerup", () => setTimeout(() => (dragging = false)));
for (const id of ["hypotheses", "radii"]) {
  element(id).disabled = !people.some((person) => person[id]);
  element(id).onchange = draw;
}
draw();
