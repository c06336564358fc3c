// Impressions and clicks by day, side by side.

import { addDays, dayAndMonth, daysBetween, moment, monthAndYear } from "../dates.js";
import { h } from "../dom.js";
import { Chart, colour } from "./chart.js";
import { MOST_DAYS } from "./range.js";
import { sumBy } from "./totals.js";
import { card } from "./widgets.js";

const MOST_TICKS = 5;

function bars(report, metric, series) {
  const days = [];
  // One impression counted under a wrong clock can make "all time" decades long.
  const first = daysBetween(report.from, report.to) > MOST_DAYS ? addDays(report.to, -MOST_DAYS) : report.from;
  for (let day = first; day <= report.to; day = addDays(day, 1)) days.push(day);
  const sumOn = sumBy(report.rows, "day");
  const y = days.map((day) => sumOn(day)[metric]);
  const step = Math.ceil(days.length / MOST_TICKS);
  const ticks = days.filter((_, index) => (days.length - 1 - index) % step === 0);
  const marker = { color: colour(series), cornerradius: 2 };
  return {
    traces: [{ type: "bar", x: days.map(moment), y, marker, hovertemplate: `%{y:,} ${metric}<extra></extra>` }],
    layout: {
      bargap: days.length < 4 ? 0.75 : 0.25,
      hovermode: "x unified",
      xaxis: {
        type: "category",
        tickvals: ticks.map(moment),
        ticktext: ticks.map(days.length > 300 ? monthAndYear : dayAndMonth),
        tickangle: 0,
        ticklabeloverflow: "allow",
      },
      yaxis: Math.max(...y) < 5 ? { range: [0, 4], dtick: 1 } : { separatethousands: true },
    },
  };
}

/** `draw` takes a report that is grouped by day, at least. */
export function dailyCharts(page) {
  const [impressions, clicks] = ["Impressions", "Clicks"].map(
    (name) => new Chart(page, `Bar chart: ${name} by day`, "Nothing was served in this range."),
  );
  return {
    element: h(
      "div",
      { class: "pair" },
      card("Impressions by day", {}, impressions.element),
      card("Clicks by day", {}, clicks.element),
    ),
    draw(report) {
      const any = report.total.impressions > 0;
      impressions.draw(any && (() => bars(report, "impressions", "series-1")));
      clicks.draw(any && (() => bars(report, "clicks", "series-3")));
    },
  };
}
