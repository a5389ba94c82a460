// Numbers and quoted words, as the page writes them.

import { session } from "./session.js";
import { direction } from "./text.js";

export const number = (value) => Number(value).toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${value === 1 ? noun : `${noun.replace(/ity$/, "itie")}s`}`;
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const interval = ({ value, low, high }) => `${percent(value)} (${percent(low)} to ${percent(high)})`;
export const clamp = (index, items) => Math.max(0, Math.min(index, items.length - 1));
export const moment = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

// A template tag. In a project of entities, the page's own words say so; what is filled in stays as it is.
export function worded(parts, ...values) {
  const reworded = (text) => text.replace(/\b([Ee])vent(s?)\b/g, (_, first, plural) => first + (plural ? "ntities" : "ntity"));
  return String.raw({ raw: session.settings?.entities ? parts.map(reworded) : parts }, ...values);
}

export function duration(seconds) {
  const minutes = Math.max(1, Math.round(seconds / 60));
  return minutes < 90 ? `${minutes} min` : `${(minutes / 60).toFixed(minutes < 600 ? 1 : 0)} h`;
}

// Right-to-left words are isolated, or they would reorder the sentence around them.
export function quote(words) {
  const letters = [...words];
  const short = letters.length > 60 ? `${letters.slice(0, 60).join("")}…` : words;
  return direction(short) === "rtl" ? `“\u2067${short}\u2069”` : `“${short}”`;
}
