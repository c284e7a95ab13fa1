// The test files that a narrowed run need not load, by their real paths.
const fs = require("node:fs");

const list = process.env.AILANG_TEST_UNNEEDED;
const unneeded = new Set(list ? fs.readFileSync(list, "utf8").split("\n") : []);

module.exports = (file) => fs.existsSync(file) && unneeded.has(fs.realpathSync(file));
