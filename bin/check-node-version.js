// Plain CommonJS, so that any Node can parse it and print the message in place of a syntax error.
if (Number.parseInt(process.versions.node, 10) < 26) {
  console.error(`squall: ${process.execPath} is Node ${process.versions.node}. Install Node 26 or later.`);
  process.exit(3);
}
