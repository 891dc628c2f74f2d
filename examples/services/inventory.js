import { createServer } from 'node:http';

const { PORT } = process.env;

createServer((_request, response) => {
  response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ quantity: 7 }));
}).listen(PORT, () => console.log(`inventory is listening on port ${PORT}`));
