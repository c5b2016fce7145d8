// Plots side by side, as the text of an SVG file.
/* exported drawSheet */

/** @type {(panels: {title: string, figure: Figure, axes: number[]}[], style: string) => string} */
function drawSheet(panels, style) {
  const plots = panels.map(({ figure, axes }) => drawPlot(figure, axes));
  const columns = Math.min(panels.length, 2);
  const step = plots.reduce((most, plot) => Math.max(most, plot.height), 0) + 38;
  const [width, height] = [WIDTH * columns, step * Math.ceil(panels.length / columns)];
  const placed = plots.map(({ parts }, n) => {
    const transform = `translate(${WIDTH * (n % columns)} ${step * Math.floor(n / columns) + 42})`;
    return shape("g", { transform }, shape("text", { class: "title", x: 290, y: -24 }, panels[n].title), ...parts);
  });
  const root = shape(
    "svg",
    { xmlns: SVG, class: "plot", role: "img", width, height, viewBox: `0 0 ${width} ${height}` },
    shape("title", {}, plots[0].title),
    shape("style", {}, style),
    HATCH,
    shape("rect", { class: "paper", width: "100%", height: "100%" }),
    shape("g", {}, ...placed),
  );
  return markup(root);
}

/** @type {(node: Shape | string) => string} */
function markup(node) {
  if (typeof node === "string") return escaped(node);
  const attributes = Object.entries(node.attributes).map(([name, value]) => ` ${name}="${escaped(`${value}`)}"`);
  return `<${node.tag}${attributes.join("")}>${node.children.map(markup).join("")}</${node.tag}>\n`;
}

/** @type {Record<string, string>} */
const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

/** XML has no way to write most control characters. @param {string} text */
const escaped = (text) => text.replace(/[&<>"]|[^\t\n\r -\ufffd]/g, (own) => ENTITIES[own] ?? "\ufffd");
