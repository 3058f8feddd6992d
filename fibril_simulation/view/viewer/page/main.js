import { Connection, Refusal } from "./connection.js";
import { LiveRun } from "./live.js";
import { disableControls, notify, showState } from "./page.js";
import { Playback } from "./playback.js";

// Wherever the server refuses a request, its reason is shown here.
for (const [type, key] of [["unhandledrejection", "reason"], ["error", "error"]]) {
  addEventListener(type, (event) => {
    if (!(event[key] instanceof Refusal)) return;
    event.preventDefault();
    notify(event[key].message, { passing: true });
  });
}

const connection = new Connection();
connection.onLost = () => {
  showState("disconnected");
  disableControls();
  notify("This page has lost its server, and shows the last that it got. Start the command again, then reload.", { bad: true });
};
const [run, geometry] = await Promise.all([connection.ask("run"), fetch("scene.bin").then((file) => file.arrayBuffer())]);
if (run.live) new LiveRun(connection, run, geometry);
else new Playback(connection, run, geometry);
