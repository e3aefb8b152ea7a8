/* How every part of the dashboard reads and writes a figure. */
/* global weir */

export const { chart, element, table, format } = weir;
export const { count, number, percent } = format;

export const note = (text) => element("p", "note", text);
export const timeOf = (text) => Date.parse(text);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const ratio = (part, whole) => (part !== null && whole > 0 ? part / whole : null);
export const perThousand = (cost, block) => ratio(cost, block.events / 1000);
export const isVerified = (block) => block.estimated.basis === "labels" || block.settled === 1;
export const isStarved = (details) => Object.values(details.sides).some((side) => side.starved);

// Wherever the page shows doubt, it is two standard deviations.
export const margin = (sd, write) => (sd > 0 ? ` ± ${write(Number((2 * sd).toPrecision(2)))}` : "");

// Options and `commands` in a sentence are set as code, which keeps each on one line.
export function prose(text) {
  const parts = text.split(/(`[^`]+`|--[a-z][a-z-]*)/);
  const code = (part) => element("code", "", part.replaceAll("`", ""));
  return element("span", "", ...parts.map((part, i) => (i % 2 ? code(part) : part)));
}

export function figure(value, doubt = "") {
  return element("div", "figure", element("span", "", value), element("small", "", doubt));
}
