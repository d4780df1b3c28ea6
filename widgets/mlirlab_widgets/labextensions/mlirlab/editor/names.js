// @ts-check
// The names that could go at a place in MLIR text. Text that is being typed does not parse, so this reads lines.

const COMMENT_OR_STRING = /\/\/.*|"(?:[^"\\\n]|\\.)*"?/g;
const RESULTS = /^\s*((?:%[\w$.-]+(?::\d+)?\s*,?\s*)+)=(?!\s*[%\d])/; // in `%i = %c0`, an argument gets its value
const OP = /^\s*([a-z_]\w*\.\w|(return|call|module)\b|""|\^)/;

/**
 * `%a, %b:2` defines `%a`, `%b#0` and `%b#1`.
 * @param {string} results
 */
function namesOf(results) {
  return [...results.matchAll(/(%[\w$.-]+)(?::(\d{1,3}))?/g)].flatMap(([, name, count]) =>
    count ? Array.from({ length: Number(count) }, (_, number) => `${name}#${number}`) : [name],
  );
}

/**
 * The values that are defined above the end of this text, in regions that are still open. The latest is first.
 * @param {string} text without comments, and with its strings emptied
 */
function valuesInScope(text) {
  // An op's results can be used once the next op begins. What else is new in it is an argument of its regions.
  /** @param {string[]} visible */
  const region = (visible) => ({ visible, results: namesOf(""), argumentNames: namesOf("") });
  /** @type {ReturnType<typeof region>[]} */
  const outer = [];
  let here = region([]);
  for (const line of text.split("\n")) {
    const results = line.match(RESULTS);
    if (results || OP.test(line)) {
      here.visible.push(...here.results);
      Object.assign(here, { results: namesOf(results?.[1] ?? ""), argumentNames: [] });
    }
    for (const [token] of line.slice(results?.[0].length).matchAll(/[{}]|%[\w$.-]+(?:#\d+)?/g)) {
      if (token === "{") {
        outer.push(here);
        here = region([...here.visible, ...here.argumentNames]);
      } else if (token === "}") {
        here = outer.pop() ?? here;
      } else if (!here.visible.includes(token)) {
        (line.trimStart().startsWith("^") ? here.visible : here.argumentNames).push(token);
      }
    }
  }
  return [...new Set(here.visible)].reverse();
}

/**
 * The word that `before` ends in, and the names that could replace it.
 * @param {string} before all the text up to the cursor
 * @param {string[]} opNames
 * @returns {{ word: string, names: string[] }}
 */
export function completions(before, opNames) {
  const code = before.replace(COMMENT_OR_STRING, (found) => (found.startsWith('"') ? '""' : ";"));
  const line = code.slice(code.lastIndexOf("\n") + 1);
  const value = line.match(/%[\w$.#-]*$/)?.[0];
  if (value) {
    const isBeingDefined = /^[\s,]*(%[\w$.:-]*[\s,]*)+$/.test(line);
    const names = isBeingDefined ? [] : valuesInScope(code.slice(0, -value.length));
    return { word: value, names: names.filter((name) => name.startsWith(value)) };
  }
  const word = line.match(/^\s*(?:%[^=(]*=\s*)?([a-z_][\w.]*)?$/);
  if (!word) return { word: "", names: [] };
  const start = word[1] ?? "";
  const inAnyDialect = start ? opNames.filter((name) => name.includes(`.${start}`)) : [];
  return { word: start, names: [...new Set([...opNames.filter((name) => name.startsWith(start)), ...inAnyDialect])] };
}
