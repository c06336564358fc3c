// Plotly, loaded when first needed and dressed in the page's colours.

import { h } from "../dom.js";
import { DECIMAL_MARK, GROUP_MARK } from "../numbers.js";

const CONFIG = { displayModeBar: false, showTips: false, scrollZoom: false };
const darkMode = matchMedia("(prefers-color-scheme: dark)");
let library;

function loadPlotly() {
  library ??= new Promise((resolve) => {
    const script = h("script", { src: "dashboard/plotly.js" });
    script.onload = () => resolve(window.Plotly);
    script.onerror = () => {
      script.remove();
      library = null;
      resolve(null);
    };
    document.head.append(script);
  });
  return library;
}

/** The value of a colour variable, such as `series-1`. */
export const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** Plotly reads tags in its labels, so users' text must pass through here. */
export const asText = (text) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function dressed({ xaxis, yaxis, ...layout }) {
  const axis = { fixedrange: true, automargin: true, zeroline: false, gridcolor: colour("line") };
  const family = getComputedStyle(document.body).fontFamily;
  return {
    margin: { l: 8, r: 20, t: 8, b: 8 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family, size: 12, color: colour("muted") },
    hoverlabel: {
      bgcolor: colour("surface"),
      bordercolor: colour("edge"),
      font: { family, color: colour("text") },
    },
    separators: DECIMAL_MARK + GROUP_MARK,
    showlegend: false,
    dragmode: false,
    hoverdistance: -1,
    xaxis: { ...axis, showgrid: false, ticklabelstandoff: 6, showspikes: false, ...xaxis },
    yaxis: { ...axis, rangemode: "tozero", ticklabelstandoff: 6, nticks: 6, ...yaxis },
    ...layout,
  };
}

export class Chart {
  #plot;
  #blank;
  #figure;
  #drawn;

  constructor(page, description, whenEmpty) {
    this.#plot = h("div", { class: "plot", role: "img", "aria-label": description });
    this.#blank = h("p", { class: "empty", hidden: true }, whenEmpty);
    this.element = h("div", { class: "chart" }, this.#plot, this.#blank);
    const resizing = new ResizeObserver(this.#paint);
    resizing.observe(this.element);
    darkMode.addEventListener("change", this.#paint, { signal: page.signal });
    page.signal.addEventListener("abort", () => {
      resizing.disconnect();
      window.Plotly?.purge(this.#plot);
    });
  }

  /** `figure()` gives `{traces, layout}`, and is asked again when the theme changes. Null: no data. */
  draw(figure) {
    this.#figure = figure;
    this.#plot.hidden = !figure;
    this.#blank.hidden = Boolean(figure);
    this.#paint();
  }

  #paint = async () => {
    const plotly = this.#figure && (await loadPlotly());
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!plotly || !this.#figure || !width) return;
    const { traces, layout } = this.#figure();
    const figure = [traces, { ...dressed(layout), width, height }];
    // Drawing the same again would only take away the label under the pointer.
    const signature = JSON.stringify(figure);
    if (signature === this.#drawn) return;
    this.#drawn = signature;
    plotly.react(this.#plot, ...figure, CONFIG);
  };
}
