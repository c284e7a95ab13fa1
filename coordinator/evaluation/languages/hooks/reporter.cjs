// A reporter for node's test runner: one JSON line for each test. It also does what the runner has
// no option for: it leaves out the unneeded files, and stops at the first failure.
const { ChildProcess } = require("node:child_process");
const { appendFileSync } = require("node:fs");

const isUnneeded = require("./unneeded.cjs");

const { AILANG_TEST_RESULTS: folder, AILANG_TEST_STOP: stops, AILANG_TEST_UNNEEDED } = process.env;
const children = [];

// The runner starts a process for each test file, after it has loaded its reporters.
if (stops || AILANG_TEST_UNNEEDED) {
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    const isTestFile = options.envPairs?.some((pair) => pair.startsWith("NODE_TEST_CONTEXT="));
    if (isTestFile) children.push(this);
    const nothing = { ...options, file: "/bin/sh", args: ["sh", "-c", ":"] };
    return spawn.call(this, isTestFile && isUnneeded(options.args.at(-1)) ? nothing : options);
  };
}

module.exports = async function* report(events) {
  const open = new Map();
  for await (const { type, data } of events) {
    if (type === "test:start") {
      open.set(data.file, [...(open.get(data.file) ?? []).slice(0, data.nesting), data.name]);
    }
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details?.error;
    const isFile = data.file === data.name || data.file?.endsWith(`/${data.name}`);
    const container = isFile || data.details?.type === "suite";
    // A suite or a file counts only when it fails by itself, as on a syntax error.
    if (container && (!error || error.failureType === "subtestsFailed")) continue;
    const cause = error?.cause ?? error;
    const status = data.skip || data.todo ? "skipped" : error ? "failed" : "passed";
    const line = `${JSON.stringify({
      file: data.file ?? null,
      line: data.line ?? null,
      path: [...(open.get(data.file) ?? []).slice(0, data.nesting), data.name],
      status,
      details: error ? String(cause?.stack ?? cause) : "",
    })}\n`;
    if (!stops) {
      yield line;
      continue;
    }
    // What is yielded is written later, and would be lost at the exit.
    appendFileSync(`${folder}/node-stopping-${process.pid}.jsonl`, line);
    // A file that fails by itself has its reason in the output, which is yet to be printed.
    if (status === "failed" && !container) {
      for (const child of children) child.kill();
      process.exit(1);
    }
  }
};
