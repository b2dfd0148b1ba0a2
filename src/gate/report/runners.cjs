// Loaded into every Node process of a gate. Jest, Vitest, Mocha and Playwright take a reporter only
// on the command line, which an npm script hides, so it is added here.
"use strict";
const fs = require("fs");
const path = require("path");

const script = (process.argv[1] || "").replace(/\.[cm]?js$/, "");
const args = process.argv.slice(2);
const is = (pattern) => pattern.test(script);
const has = (pattern) => args.some((arg) => pattern.test(arg));

// Returns the path of a report that is empty, and so reads as cut short, until the runner writes it.
function promised(extension) {
  const dir = fs.mkdtempSync(path.join(__dirname, `${Date.now()}-`));
  const file = path.join(dir, `results.${extension}`);
  fs.writeFileSync(file, "");
  return file;
}

function request() {
  if (has(/^--(version|help|list|listTests|showConfig|clearCache|outputFile)\b/)) return;
  if (is(/\/jest$/) || (is(/\/react-scripts$/) && args[0] === "test")) {
    return ["--json", `--outputFile=${promised("json")}`];
  }
  if (is(/\/vitest$/) && !["list", "bench", "init"].includes(args[0])) {
    const readable = has(/^--reporter/) ? [] : ["--reporter=default"];
    return [...readable, "--reporter=json", `--outputFile.json=${promised("json")}`];
  }
  if (is(/\/_?mocha$/) && !has(/^(-R|--reporter)\b/)) return ["--reporter=tap"];
  if (is(/\/playwright$|\/(playwright|@playwright\/test)\/cli$/) && args[0] === "test") {
    process.env.PLAYWRIGHT_JUNIT_OUTPUT_FILE = process.env.PLAYWRIGHT_JUNIT_OUTPUT_NAME = promised("xml");
    const at = args.findIndex((arg) => arg.startsWith("--reporter"));
    const own = at < 0 ? "list" : args[at].split("=")[1] || args[at + 1];
    return [`--reporter=${own.includes("junit") ? own : `${own},junit`}`];
  }
}

// A runner that the tests themselves start is left alone.
const extra = process.env.RALPH_RUNNER_ASKED ? undefined : request();
if (extra) {
  process.env.RALPH_RUNNER_ASKED = "1";
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...extra);
}
