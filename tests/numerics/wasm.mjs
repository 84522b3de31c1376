// Runs a test program built for wasm32-unknown-unknown. A failed test traps.
import { readFileSync } from "node:fs";

const print = (text, length) => {
  console.log(new TextDecoder().decode(new Uint8Array(instance.exports.memory.buffer, text, length)));
};
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), { host: { print } });
process.exitCode = instance.exports.main(0, 0);
