// Listens beside Mocha's own reporter, and writes one JSON line for each test.
const fs = require("node:fs");
const { createRequire } = require("node:module");

const { Runner } = createRequire(fs.realpathSync(process.env.AILANG_TEST_MOCHA))("..");
const results = `${process.env.AILANG_TEST_RESULTS}/mocha-${process.pid}.jsonl`;
// A test may replace these, as libraries that fake the file system do.
const { appendFileSync } = fs;
const { stringify } = JSON;

const record = (status) => (test, error) => {
  const details = error ? String(error.stack ?? error) : "";
  const entry = { file: test.file ?? null, path: test.titlePath(), status, details };
  appendFileSync(results, `${stringify(entry)}\n`);
};

// `--grep` cannot do this: the project may have its own, or invert it.
const names = JSON.parse(process.env.AILANG_TEST_NAMES ?? "null");
const keepChosen = (suite) => {
  suite.tests = suite.tests.filter((test) => names.includes(test.title));
  suite.suites.forEach(keepChosen);
};

const { run } = Runner.prototype;
Runner.prototype.run = function (...given) {
  if (names) keepChosen(this.suite);
  this.on("pass", record("passed"));
  this.on("fail", record("failed"));
  this.on("pending", record("skipped"));
  return run.apply(this, given);
};
