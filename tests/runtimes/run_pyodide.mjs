// Runs a Python script on Pyodide, with a wheel installed and some files in its directory.
// Usage: node run_pyodide.mjs PYODIDE_DIRECTORY WHEEL SCRIPT [FILE ...]
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";

const [pyodideDirectory, wheel, script, ...files] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(join(pyodideDirectory, "pyodide.mjs")));
const pyodide = await loadPyodide();
pyodide.unpackArchive(new Uint8Array(readFileSync(wheel)), "wheel");
for (const file of files) pyodide.FS.writeFile(basename(file), readFileSync(file));
try {
  pyodide.runPython(readFileSync(script, "utf8"));
} catch (error) {
  console.error(error.message); // if uncaught, Node would print all of Pyodide's minified source
  process.exitCode = 1;
}
