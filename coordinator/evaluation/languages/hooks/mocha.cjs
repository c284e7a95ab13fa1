// Listens beside Mocha's own reporter, and writes one JSON line for each test.
const fs = require("node:fs");
const { createRequire } = require("node:module");

const isUnneeded = require("./unneeded.cjs");

const Mocha = createRequire(fs.realpathSync(process.env.AILANG_TEST_MOCHA))("..");
const { Runner } = Mocha;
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

for (const method of ["loadFiles", "loadFilesAsync"]) {
  const load = Mocha.prototype[method];
  if (!load) continue;
  Mocha.prototype[method] = function (...given) {
    this.files = this.files.filter((file) => !isUnneeded(file));
    return load.apply(this, given);
  };
}

const { run } = Runner.prototype;
Runner.prototype.run = function (...given) {
  if (names) keepChosen(this.suite);
  this.on("pass", record("passed"));
  this.on("fail", record("failed"));
  this.on("pending", record("skipped"));
  return run.apply(this, given);
};
