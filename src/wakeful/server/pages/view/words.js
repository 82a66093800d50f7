// Wording, spans of time and dates, in the page's language.

import en from "./words-en.js";
import zh from "./words-zh.js";

const UNITS = { d: 86400, h: 3600, m: 60, s: 1 };

export function wording(language) {
  const words = language === "zh" ? zh : en;
  const dates = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "medium" });

  /** `key.one` is used when `n` is 1, in a language that has it. */
  function t(key, values = {}) {
    const text = (values.n === 1 && words[`${key}.one`]) || words[key] || key;
    return text.replace(/\{(\w+)\}/g, (_, name) => values[name]);
  }

  /** The largest units. */
  function span(ms, units = 2) {
    let left = Math.max(1, Math.floor(ms / 1000));
    const parts = Object.entries(UNITS).map(([unit, size]) => {
      const n = Math.floor(left / size);
      left %= size;
      return n && t(`unit.${unit}`, { n });
    });
    const first = parts.findIndex(Boolean);
    return parts
      .slice(first, first + units)
      .filter(Boolean)
      .join(" ");
  }

  return { t, span, date: (at) => dates.format(new Date(at)) };
}
