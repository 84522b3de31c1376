// Prints a table for the module whose path and title are the arguments.
import { readFileSync } from "node:fs";

const [path, title] = process.argv.slice(2);
const { exports } = (await WebAssembly.instantiate(readFileSync(path))).instance;
const ROWS = 64;
const METHODS = [2, 0, 1];

/** The least nanoseconds a row of each method, which are sampled in turn. */
function times(network) {
  const sample = (method, passes) => {
    const start = process.hrtime.bigint();
    network(method, passes);
    return Number(process.hrtime.bigint() - start) / passes;
  };
  const best = METHODS.map((method) => sample(method, 1));
  for (let round = 0; round < 100; round++) {
    METHODS.forEach((method, at) => {
      best[at] = Math.min(best[at], sample(method, Math.ceil(500_000 / best[at])));
    });
  }
  return best.map((time) => time / ROWS);
}

const format = (time) => time.toLocaleString("en", { maximumFractionDigits: time < 100 ? 1 : 0 });
console.log(`### ${title}\n`);
console.log(`Nanoseconds a row under Node ${process.versions.node}. In brackets, the speed relative to the loops.\n`);
console.log("| Network | loops | `forward` | `forward_batch` |\n|---|--:|--:|--:|");
for (const name of ["demo", "small", "control", "odd", "policy", "mnist"]) {
  const [expected, ...ours] = METHODS.map((method) => exports[name](method, 1));
  if (!ours.every((sum) => Math.abs(sum - expected) <= 1e-4 * Math.max(1, Math.abs(expected)))) {
    throw new Error(`${name} gives ${ours}, and its loops ${expected}`);
  }
  const [loops, ...rest] = times(exports[name]);
  const cells = rest.map((time) => `${format(time)} (${(loops / time).toFixed(2)}×)`);
  console.log(`| ${[name, format(loops), ...cells].join(" | ")} |`);
}
console.log();
