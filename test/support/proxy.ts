import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** A TCP proxy to a local port that can swallow replies and cut its connections. */
export async function startProxy(port) {
  const sockets = new Set();
  const proxy = {
    swallowing: false,
    cut() {
      for (const socket of sockets) socket.destroy();
      proxy.swallowing = false;
    },
  };
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port, host: "127.0.0.1", noDelay: true });
    near.pipe(far);
    far.on("data", (bytes) => proxy.swallowing || near.write(bytes));
    for (const socket of [near, far]) {
      sockets.add(socket);
      socket.on("error", () => {}).on("close", () => sockets.delete(socket) && near.destroy() && far.destroy());
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    proxy.cut();
  });
  return Object.assign(proxy, { address: `127.0.0.1:${server.address().port}` });
}
