// What a planted fault calls: it turns a value into a wrong one of the same type and shape.
// Its text is written into the source, so that it works in a browser too.
function nudge(value, depth = 0) {
  const inner = (item) => nudge(item, depth + 1);
  const next = { z: "a", Z: "A", 9: "8" };
  try {
    if (typeof value === "boolean") return !value;
    if (typeof value === "number") return value + 1;
    if (typeof value === "bigint") return value + 1n;
    if (typeof value === "string") {
      try {
        const end = value.endsWith("\n") ? "\n" : "";
        if (/^[[{]/.test(value)) return JSON.stringify(inner(JSON.parse(value))) + end;
      } catch {
        // It is not JSON.
      }
      const shift = (c) => next[c] ?? String.fromCharCode(c.charCodeAt(0) + 1);
      const changed = value.replace(/[a-z\d]/gi, shift);
      return changed === value ? `${value}x` : changed;
    }
    if (depth > 8) return value;
    if (value instanceof Promise) return value.then(inner);
    if (value instanceof Date) return new Date(value.getTime() + 86_400_000);
    if (Array.isArray(value)) return value.length ? value.map(inner) : [0];
    if (value instanceof Set) return new Set(inner([...value]));
    if (value instanceof Map) return new Map([...value].map(([key, item]) => [key, inner(item)]));
    if (Object.getPrototypeOf(value) === Object.prototype) {
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inner(item)]));
    }
  } catch {
    // What cannot be changed stays as it is.
  }
  return value;
}
