// Yarn starts scripts with the Node that runs it, whatever PATH says. This makes that our launcher.
process.execPath = process.env.AILANG_TEST_NODE;
