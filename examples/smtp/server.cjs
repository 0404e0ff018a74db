// A server that takes every mail and keeps none: server.cjs HOST PORT.
const { SMTPServer } = require("smtp-server");

const [host, port] = process.argv.slice(2);
const server = new SMTPServer({ authOptional: true, disabledCommands: ["STARTTLS", "AUTH"], disableReverseLookup: true });
server.on("error", (error) => console.error(error.message));
server.listen(Number(port), host);
